package job

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/fault"
	"pcop/internal/focus"
	"pcop/internal/guard"
	"pcop/internal/job/expand"
	"pcop/internal/paths"
	"pcop/internal/text"
	"pcop/internal/tree"
)

// errNoMatch is in the chain of the error for a burst that has no file to work on.
var errNoMatch = errors.New("no file to work on")

// listItems returns a burst's files, from the working directory and in order.
func (j *Job) listItems(ctx context.Context, work Work) ([]string, error) {
	burst, dir := work.Burst, j.record.Spec.Dir
	files, err := j.matchFiles(ctx, burst)
	if err != nil {
		return nil, err
	}
	excluded, err := focus.Compile(dir, focus.Patterns{Globs: burst.Exclude})
	if err != nil {
		return nil, err
	}
	if files = slices.DeleteFunc(files, excluded.Match); len(files) > MaxItems {
		return nil, fault.New(fault.Usage, "%d files match, and a burst takes at most %d", len(files), MaxItems).WithHint("narrow --files, and run it in parts")
	}
	if files, err = j.workable(files, work); err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.New(fault.Usage, "%w: all that match are excluded or skipped", errNoMatch).WithHint("look at --files and --exclude")
	}
	if err := distinctOutputs(work, files); err != nil {
		return nil, err
	}
	// A name's shard depends on nothing else, so machines agree even if their lists differ.
	return slices.DeleteFunc(files, func(file string) bool {
		return burst.Shard.Count > 0 && hashOf(file)%uint64(burst.Shard.Count) != uint64(burst.Shard.Index-1)
	}), nil
}

// distinctOutputs refuses an --out that is named after each file, and yet is the
// same for two: the second task would write over the work of the first.
func distinctOutputs(work Work, files []string) error {
	if !strings.Contains(work.Burst.Out, "{stem}") {
		return nil
	}
	sources := map[string]string{}
	for _, file := range files {
		out := path.Clean(work.values(file).Text(work.Burst.Out))
		if first, taken := sources[out]; taken {
			return fault.New(fault.Usage, "--out is %s for both %s and %s", out, first, file).
				WithHint("put {dir} or {file} in --out, or --exclude one of them")
		}
		sources[out] = file
	}
	return nil
}

func hashOf(name string) uint64 {
	sum := sha256.Sum256([]byte(name))
	return binary.BigEndian.Uint64(sum[:])
}

func (j *Job) matchFiles(ctx context.Context, burst *Burst) ([]string, error) {
	var files []string
	for _, name := range burst.Files {
		if _, err := os.Stat(j.abs(name)); err != nil {
			return nil, fault.New(fault.Usage, "%w: %q does not exist in %s", errNoMatch, name, j.record.Spec.Dir).
				WithHint("a pattern goes after --files and the task after --op, in quotes; a list from git diff needs --relative --diff-filter=d")
		}
		files = append(files, j.relative(j.abs(name)))
	}
	for _, pattern := range burst.Globs {
		matches, err := j.glob(ctx, pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, fault.New(fault.Usage, "%w: nothing in %s matches %s", errNoMatch, j.record.Spec.Dir, pattern).
				WithHint("ignored files are skipped, and only ** reaches into folders, as in '**/*.go'")
		}
		files = append(files, matches...)
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

// glob returns the files that match a pattern and are not ignored. One with
// no star that is the name of a file or a folder, as "[id].tsx" may be, means that.
func (j *Job) glob(ctx context.Context, pattern string) ([]string, error) {
	base, rest := pattern, "**"
	if info, err := os.Stat(j.abs(pattern)); err != nil || strings.Contains(pattern, "*") {
		base, rest = doublestar.SplitPattern(filepath.Clean(pattern))
	} else if !info.IsDir() {
		return []string{j.relative(j.abs(pattern))}, nil
	}
	if !doublestar.ValidatePattern(rest) {
		return nil, fault.New(fault.Usage, "%q is not a valid glob", pattern).WithHint("close each [ and {")
	}
	if _, err := os.Stat(j.abs(base)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names, err := tree.List(ctx, j.abs(base), func(name string) bool { return doublestar.MatchUnvalidated(rest, name) })
	for i, name := range names {
		names[i] = j.relative(filepath.Join(j.abs(base), name))
	}
	return names, err
}

func (j *Job) relative(file string) string {
	name, _ := filepath.Rel(j.record.Spec.Dir, file) // both are absolute
	return name
}

// workable leaves out the files that no task could or should work on, and says so.
func (j *Job) workable(files []string, work Work) ([]string, error) {
	protected, err := focus.Compile(j.record.Spec.Dir, focus.Patterns{Globs: work.Protect})
	if err != nil {
		return nil, err
	}
	isOutput := outputsOf(work.Burst.Values.Text(work.Burst.Out), files)
	summary := paths.Real(j.abs(work.Burst.Summary))
	skipped, seen := map[string][]string{}, map[string]bool{}
	files = slices.DeleteFunc(files, func(file string) bool {
		var why string
		target := paths.Real(j.abs(file))
		switch {
		case seen[target]:
			why = "the same as another, through a link"
		case target == summary:
			why = "the --summary file"
		case isOutput(file):
			why = "named like what --out writes"
		case work.Burst.Out == "" && !work.ReadOnly && protected.Match(target):
			why = "protected"
		case !utf8.ValidString(file):
			why = "the name is not UTF-8"
		case !paths.Within(j.project.Root, target) && target != j.abs(file):
			why = "a link that leaves the project"
		case j.project.Guard.File(guard.Read, target, guard.Caller{}).Level != guard.Allow:
			why = "the firewall keeps it from models"
		default:
			why = notText(target)
		}
		if why != "" {
			skipped[why] = append(skipped[why], file)
		}
		seen[target] = seen[target] || why == ""
		return why != ""
	})
	for _, why := range slices.Sorted(maps.Keys(skipped)) {
		j.Warn("skipped %s (%s), such as %s", text.Count(len(skipped[why]), "file"), why, skipped[why][0])
	}
	return files, nil
}

// outputsOf returns a test for the files that look like a burst's own output, as
// a_test.go does for '{dir}/{stem}_test.go'. If all do, that tells nothing.
func outputsOf(out string, files []string) func(string) bool {
	shape := path.Clean(expand.Values{"{dir}": "**", "{stem}": "*", "{file}": "**/*"}.Text(out))
	matches := func(file string) bool { ok, _ := doublestar.Match(shape, file); return ok }
	if out == "" || !slices.ContainsFunc(files, func(file string) bool { return !matches(file) }) {
		return func(string) bool { return false }
	}
	return matches
}

// notText says why a path is not a text file, or returns "".
func notText(file string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return "not a file"
	}
	f, err := os.Open(file)
	if err != nil {
		return "unreadable"
	}
	defer f.Close()
	var start [8000]byte
	n, _ := io.ReadFull(f, start[:]) // a short file is the usual case
	isUTF16 := bytes.HasPrefix(start[:n], []byte{0xff, 0xfe}) || bytes.HasPrefix(start[:n], []byte{0xfe, 0xff})
	if !isUTF16 && bytes.IndexByte(start[:n], 0) >= 0 {
		return "binary"
	}
	return ""
}

// placeholders returns what {file}, {dir} and {stem} stand for in an item's work.
func placeholders(file string) expand.Values {
	dir, base := path.Split(file)
	stem := cmp.Or(strings.TrimSuffix(base, path.Ext(base)), base)
	// "{dir}/" is a placeholder too, so that the top folder makes no double slash.
	return expand.Values{"{file}": "./" + file, "{dir}": "./" + strings.TrimSuffix(dir, "/"), "{dir}/": "./" + dir, "{stem}": stem}
}

// values returns all the placeholders of work on a file.
func (w Work) values(file string) expand.Values {
	values := placeholders(file)
	if w.Burst != nil {
		maps.Copy(values, w.Burst.Values)
	}
	return values
}

// perItem reports whether a check runs for each item, and not once at the end.
func perItem(check string) bool { return placeholders("").In(check) }

// forItem returns a burst's work as it applies to one file, and the names that its task may write.
func forItem(work Work, file string) (_ Work, writes []string, err error) {
	values, burst := work.values(file), work.Burst
	item := work
	item.Burst, item.Prompt, item.Checks, item.Focus = nil, values.Text(work.Prompt), nil, nil
	for _, glob := range work.Focus {
		item.Focus = append(item.Focus, values.Glob(glob))
	}
	for _, check := range work.Checks {
		if !perItem(check) {
			continue
		}
		if strings.HasPrefix(values["{stem}"], "-") { // it must not pass for a flag
			check = strings.NewReplacer(" {stem}", " ./{stem}", ` "{stem}`, ` "./{stem}`, " '{stem}", " './{stem}").Replace(check)
		}
		if check, err = values.Shell(check); err != nil {
			return item, nil, fmt.Errorf("--check for %s: %w", file, err)
		}
		item.Checks = append(item.Checks, check)
	}
	switch {
	case work.ReadOnly:
	case burst.Out != "":
		writes = []string{path.Clean(values.Text(burst.Out))}
	default:
		writes = []string{file}
	}
	return item, writes, nil
}

// ParseNames reads a list of files as people write it, or as git and find print it.
func ParseNames(list string) (names []string) {
	if strings.Contains(list, "\x00") {
		return strings.FieldsFunc(list, func(c rune) bool { return c == 0 })
	}
	for line := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.TrimSpace(line)
		if unquoted, err := strconv.Unquote(line); err == nil && line[0] == '"' { // git quotes unusual names
			line = unquoted
		}
		if line != "" {
			names = append(names, line)
		}
	}
	return names
}

// itemName returns the name of an item in the journal and in the tree.
func itemName(step, file string) string { return step + "/" + url.PathEscape(file) }
