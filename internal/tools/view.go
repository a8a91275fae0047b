package tools

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
)

type digest = [sha256.Size]byte

// A view is what the model has seen of one version of a file.
type view struct {
	sum   digest
	total int      // lines in that version
	seen  [][2]int // first and last lines
	whole bool
}

// unread returns the first line that the model has not seen.
func (v view) unread() int {
	next := 1
	for _, lines := range v.seen {
		if lines[0] <= next {
			next = max(next, lines[1]+1)
		}
	}
	return next
}

func (s *Set) saw(path string, p *Page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.views[path]
	if v.sum != p.sum {
		v = view{sum: p.sum}
	}
	v.total = p.total
	if !p.cutLine {
		v.seen = append(v.seen, [2]int{p.first, p.last})
		slices.SortFunc(v.seen, func(a, b [2]int) int { return a[0] - b[0] })
	}
	v.whole = v.whole || p.Whole() || v.total > 0 && v.unread() > v.total
	s.views[path] = v
}

// wrote notes that the model knows a file, having written all of it.
func (s *Set) wrote(path, content string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views[path] = view{sum: sha256.Sum256([]byte(content)), whole: true}
}

// edited carries a view over the model's own edit. One that was stale stays so.
func (s *Set) edited(path, before, after string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if v, ok := s.views[path]; ok && v.sum == sha256.Sum256([]byte(before)) {
		s.views[path] = view{sum: sha256.Sum256([]byte(after)), total: lineCount(after), whole: v.whole}
	}
}

// checkRewrite refuses to replace content that the model has read only in
// part, or that has changed since. It reports whether the model has read it at all.
func (s *Set) checkRewrite(path, content string) (read bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v, read := s.views[path]
	switch {
	case !read || content == "":
		return read, nil
	case v.sum != sha256.Sum256([]byte(content)):
		return true, errors.New("it has changed since you last saw it; read it again, or use edit")
	case !v.whole:
		return true, fmt.Errorf("you have read only part of its %d lines, and the rest would be lost; use edit, or read on from offset=%d", v.total, v.unread())
	}
	return true, nil
}
