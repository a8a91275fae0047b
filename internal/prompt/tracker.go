package prompt

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pcop/internal/paths"
)

// A Tracker hands one conversation the instructions that hold for only some
// files: rules and skills with paths, and the instruction files of folders
// below the working directory. Each comes once. It is safe for concurrent use.
type Tracker struct {
	r  *Resources
	mu sync.Mutex
	// These are made on first use.
	loader  *loader
	visited map[string]bool // folders
	sent    map[string]bool // files
}

// NewTracker returns the tracker for a new conversation.
func (r *Resources) NewTracker() *Tracker { return &Tracker{r: r} }

// Reset forgets what was sent. Call it when the history is compacted or replaced.
func (t *Tracker) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.loader = nil
}

// Touch returns the text that the model should get now that it works on the
// files, or "". A job that puts a file in its first message should add this there.
func (t *Tracker) Touch(files ...string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.loader == nil {
		t.loader, t.visited, t.sent = t.r.newLoader(maps.Clone(t.r.seen)), map[string]bool{}, map[string]bool{}
		t.loader.rules = slices.Clone(t.r.Rules)
		for _, f := range t.r.Context {
			t.sent[f.Path] = true
		}
	}
	var blocks []string
	for _, file := range files {
		file = t.r.opts.Dirs.Abs(t.r.opts.Dir, file)
		for _, f := range t.instructions(file) {
			if t.first(f.Path) {
				blocks = append(blocks, f.Block())
			}
		}
		for _, s := range t.r.Skills {
			if !s.UserOnly && s.Paths.Match(file) && t.first(s.Source.Path) {
				blocks = append(blocks, "<skills>\n"+skillsLead+"\n"+s.Listing()+"\n</skills>")
			}
		}
	}
	for _, s := range t.loader.skipped {
		if s.worthAWarning() {
			blocks = append(blocks, "["+t.r.describe(s)+"]")
		}
	}
	t.loader.skipped = nil
	return strings.Join(blocks, "\n\n")
}

func (t *Tracker) first(path string) bool {
	first := !t.sent[path]
	t.sent[path] = true
	return first
}

func (t *Tracker) instructions(file string) []File {
	l := t.loader
	var below []string
	for dir := filepath.Dir(file); dir != l.opts.Dir && paths.Within(l.opts.Dir, dir) && !t.visited[dir]; dir = filepath.Dir(dir) {
		below, t.visited[dir] = append(below, dir), true
	}
	if !l.opts.NoContextFiles {
		for _, dir := range slices.Backward(below) {
			l.addFolder(l.placeOf(dir))
		}
	}
	files := l.context
	l.context = nil
	for _, rule := range l.rules {
		if rule.Paths.Match(file) {
			files = append(files, rule.Files...)
		}
	}
	return files
}
