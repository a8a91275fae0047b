package workspace

import (
	"bufio"
	"encoding/gob"
	"errors"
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

// A manifest is the scanner's state after a number of logged changes.
type manifest struct {
	Changes        int
	Paths          []string
	Entries        []entry
	Skipped, Loose map[string]bool
}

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
	var size int64
	hasAttributes := false
	for p, e := range t.entries {
		size += e.Stamp.Size
		hasAttributes = hasAttributes || strings.HasSuffix(p, ".gitattributes")
	}
	if t.repo == nil || len(t.entries) < smallTreeFiles && size < smallTreeBytes {
		return
	}
	clean := t.repo.cleanFiles()
	var sizes map[string]int64 // conversions change the size
	if hasAttributes || t.repo.mayConvert() {
		sizes = t.repo.blobSizes(clean)
	}
	for _, f := range clean {
		e := t.entries[f.path]
		if size, ok := sizes[f.sum]; sizes != nil && (!ok || size != e.Stamp.Size) {
			continue
		}
		if e.Stamp.isFile() && e.Sum == "" && !e.Racy {
			e.Sum = f.sum
			t.entries[f.path] = e
		}
	}
}

func (t *Tree) writeManifest() error {
	m := manifest{
		Changes: len(t.changes), Skipped: t.skipped, Loose: t.loose,
		Paths: make([]string, 0, len(t.entries)), Entries: make([]entry, 0, len(t.entries)),
	}
	for p, e := range t.entries {
		m.Paths, m.Entries = append(m.Paths, p), append(m.Entries, e)
	}
	file, err := os.OpenFile(filepath.Join(t.store, manifestFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(gob.NewEncoder(file).Encode(m), file.Close())
}

func (t *Tree) readManifest() error {
	file, err := os.Open(filepath.Join(t.store, manifestFile))
	if err != nil {
		return err
	}
	defer file.Close()
	var m manifest
	if err := gob.NewDecoder(bufio.NewReader(file)).Decode(&m); err != nil {
		return fmt.Errorf("%s: %w", file.Name(), err)
	}
	for i, p := range m.Paths {
		t.entries[p] = m.Entries[i]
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
	if commands {
		err = t.sync(nil)
	} else {
		err = t.syncPaths(nil, written...)
	}
	for _, s := range slices.Clone(unfinished) {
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
