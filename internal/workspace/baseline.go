package workspace

import (
	"cmp"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/tools"
)

// A command can change any file without notice, so before the first one the
// content of every file must be within reach: in git if it is clean there, and
// in the scratch pack if not. The manifest lists them, for use after a crash.

// Copying this little is quicker than asking git.
const smallTreeFiles, smallTreeBytes = 200, 1 << 20

// A manifest is the scanner's state after a number of logged changes. In its
// file, batches of entries follow it.
type manifest struct {
	Changes, Entries int
	Skipped, Loose   map[string]bool
}

// A listed is an entry of the manifest.
type listed struct {
	Path  string
	Entry entry
}

const manifestBatch = 512

func (t *Tree) secure() error {
	if t.secured {
		return nil
	}
	t.leanOnGit()
	var rest []string
	for p, e := range t.entries {
		if e.Stamp.isFile() && e.Sum == "" {
			rest = append(rest, p)
		}
	}
	// Smallest first: if room runs out, source files matter more than data.
	slices.SortFunc(rest, func(a, b string) int { return int(t.entries[a].Stamp.Size - t.entries[b].Stamp.Size) })
	t.unsaved = nil
	for _, p := range rest {
		if err := t.remember(p, t.scratch, t.scratchRoom()); err != nil {
			return err
		}
		if t.entries[p].Sum == "" {
			t.unsaved = append(t.unsaved, p)
		}
	}
	err := t.writeManifest()
	t.secured = err == nil
	return err
}

// leanOnGit gives each file that git holds byte for byte its sum from there.
func (t *Tree) leanOnGit() {
	if t.repo == nil || t.isSmall() {
		return
	}
	git := t.repo.firstStatus()
	for _, f := range git.clean {
		if e := t.entries[f.path]; e.Stamp.isFile() && e.Sum == "" && e.Stamp.Size == f.size && !e.Stamp.racy(git.time) {
			e.Sum = f.sum
			t.entries[f.path] = e
		}
	}
}

func (t *Tree) isSmall() bool {
	if len(t.entries) >= smallTreeFiles {
		return false
	}
	var size int64
	for _, e := range t.entries {
		size += e.Stamp.Size
	}
	return size < smallTreeBytes
}

func (t *Tree) writeManifest() error {
	// The old one must last until this one is whole, if a command is running.
	file, err := os.CreateTemp(t.store, manifestFile)
	if err != nil {
		return err
	}
	out := gob.NewEncoder(file)
	err = out.Encode(manifest{len(t.changes), len(t.entries), t.skipped, t.loose})
	batch := make([]listed, 0, manifestBatch)
	for p, e := range t.entries {
		if batch = append(batch, listed{p, e}); len(batch) == manifestBatch {
			batch, err = batch[:0], cmp.Or(err, out.Encode(batch))
		}
	}
	if err = cmp.Or(err, out.Encode(batch), file.Close()); err != nil {
		os.Remove(file.Name())
		return err
	}
	return os.Rename(file.Name(), filepath.Join(t.store, manifestFile))
}

func (t *Tree) readManifest() error {
	file, err := os.Open(filepath.Join(t.store, manifestFile))
	if err != nil {
		return err
	}
	defer file.Close()
	var m manifest
	in := gob.NewDecoder(file)
	for err = in.Decode(&m); err == nil && len(t.entries) < m.Entries; {
		var batch []listed
		err = in.Decode(&batch)
		for _, l := range batch {
			t.entries[l.Path] = l.Entry
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	maps.Copy(t.skipped, m.Skipped)
	maps.Copy(t.loose, m.Loose)
	for _, r := range t.changes[min(m.Changes, len(t.changes)):] {
		t.assume(string(r.Path), r.After)
	}
	t.scanned, t.secured = true, true
	return t.scratch.load()
}

// assume has the next scan compare a path's content with a version.
func (t *Tree) assume(p string, v Version) {
	e := entry{Stamp: stamp{Mode: v.Mode, Size: v.Size}, Sum: v.Sum}
	if v.isFile() && !t.watched(path.Dir(p)) {
		t.loose[p] = true
	}
	t.set(p, e)
}

func (t *Tree) dropBaseline() {
	for _, file := range []string{manifestFile, scratchFile} {
		_ = os.Remove(filepath.Join(t.store, file)) // if it stays, it only takes room
	}
}

// recover closes the spans that a dead process left open. They own what
// changed until its last sign of life; anything later is someone else's.
func (t *Tree) recover(unfinished []*span, alive time.Time) error {
	if len(unfinished) == 0 {
		return nil
	}
	t.spans = unfinished
	var written []string
	for _, s := range unfinished {
		s.until = alive.Add(pulseSlack)
		if s.Write != "" {
			written = append(written, string(s.Write))
			t.removeTempFiles(s)
		}
	}
	commands := len(written) < len(unfinished)
	if commands {
		if err := t.readManifest(); err != nil {
			return fmt.Errorf("cannot tell what an interrupted command changed: %w", err)
		}
	}
	for _, s := range unfinished {
		if s.Write != "" {
			t.assume(string(s.Write), s.Before)
		}
	}
	var err error
	known := len(t.changes)
	if commands {
		err = t.sync(nil)
	} else {
		err = t.syncPaths(nil, written...)
	}
	for _, s := range slices.Clone(unfinished) {
		if s.Write == "" {
			foreign, _ := (&Actor{tree: t, protect: s.Protect, checked: known}).news()
			t.doubtful = append(t.doubtful, foreign...)
		}
		if err == nil {
			err = t.closeSpan(s)
		}
	}
	return err
}

// removeTempFiles removes what a write leaves beside its file when it is cut short.
func (t *Tree) removeTempFiles(s *span) {
	dir := filepath.Dir(t.abs(string(s.Write)))
	files, _ := os.ReadDir(dir) // the write may not have got as far as making it
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), tools.TempPrefix) {
			continue
		}
		if info, err := file.Info(); err == nil && info.ModTime().Before(s.until) {
			_ = os.Remove(filepath.Join(dir, file.Name())) // if it stays, it only takes room
		}
	}
}
