package tui

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"pcop/internal/style"
	"pcop/internal/tree"
	"pcop/internal/tui/console"
)

const menuRows = 8

// A menu offers completions for the word before the cursor.
type menu struct {
	list
	word  string // what a choice replaces
	lead  string // what stands before its label: "@", a folder, or nothing
	slash bool   // the choices are commands

	files   []item // the project's, listed once for each "@"
	listing bool
}

func (m *menu) close() { m.list = list{} }

func (u *UI) wordBeforeCursor() string {
	before := u.editor.Before()
	return before[strings.LastIndexAny(before, " \t\n")+1:]
}

// suggest opens, narrows or closes the menu after an edit.
func (u *UI) suggest() {
	m, word := &u.menu, u.wordBeforeCursor()
	m.close()
	if !strings.HasPrefix(word, "@") {
		m.files = nil
	}
	switch m.word, m.lead, m.slash = word, "", false; {
	case u.editor.Browsing():
	case strings.HasPrefix(word, "/") && word == u.editor.Before():
		m.items, m.slash = u.commandItems(), true
		m.narrow(func(it item) (int, bool) {
			at := strings.Index(strings.ToLower(it.label), strings.ToLower(word[1:]))
			if it.label == word {
				return -1, true
			}
			return at, at >= 0
		})
	case strings.HasPrefix(word, "@~") || strings.HasPrefix(word, "@/") || strings.HasPrefix(word, "@../"):
		u.listFolder("@", word[1:])
	case strings.HasPrefix(word, "@"):
		u.listFiles()
		m.items, m.lead = m.files, "@"
		m.narrow(fileRank(strings.ToLower(word[1:])))
	}
}

// fileRank prefers a match in the file's name, then one in its path, then scattered letters; and short paths to long ones.
func fileRank(query string) func(item) (int, bool) {
	const tier = 1 << 12
	return func(it item) (int, bool) {
		name := strings.ToLower(it.label)
		switch {
		case strings.HasPrefix(path.Base(name), query):
			return len(name), true
		case strings.Contains(name, query):
			return tier + len(name), true
		}
		for _, r := range query {
			var found bool
			if _, name, found = strings.Cut(name, string(r)); !found {
				return 0, false
			}
		}
		return 2*tier + len(it.label), true
	}
}

// typable reports whether a name can stand in the editor as it is.
func typable(name string) bool { return style.Visible(name) == name }

func (u *UI) listFiles() {
	if u.menu.files != nil || u.menu.listing {
		return
	}
	u.menu.listing = true
	u.detach(func() error {
		names, err := tree.List(u.ctx, u.h.Project.Dir, typable)
		files := make([]item, len(names))
		for i, name := range names {
			files[i].label = name
		}
		u.update(func() {
			u.menu.files, u.menu.listing = files, false
			u.suggest()
		})
		return err
	})
}

// listFolder offers the names that a partial path could go on with.
func (u *UI) listFolder(mark, partial string) {
	dir, start := filepath.Split(partial)
	entries, _ := os.ReadDir(u.h.Project.Dirs.Abs(u.h.Project.Dir, dir)) // a path that leads nowhere has no completions
	m := &u.menu
	m.close()
	m.word, m.lead, m.slash = mark+partial, mark+dir, false
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, start) || start == "" && name[0] == '.' || !typable(name) {
			continue
		}
		if entry.IsDir() {
			name += "/"
		}
		m.items = append(m.items, item{label: name})
	}
	m.narrow(hasWords(""))
}

// completePath is Tab outside a menu.
func (u *UI) completePath() {
	word := u.wordBeforeCursor()
	partial := strings.TrimLeft(word, "@!")
	if u.listFolder(word[:len(word)-len(partial)], partial); len(u.menu.shown) == 1 {
		u.complete()
	}
}

// pressInMenu reports whether the menu took the key.
func (u *UI) pressInMenu(key console.Key) bool {
	m := &u.menu
	if len(m.shown) == 0 || m.word != u.wordBeforeCursor() {
		m.close()
		return false
	}
	switch chosen := m.items[m.shown[m.selected]]; key.Name {
	case "esc":
		m.close()
	case "enter":
		if m.lead+chosen.label == m.word {
			return false // it is typed in full
		}
		runs := m.slash && !strings.HasPrefix(chosen.note, "<")
		u.complete()
		return !runs
	case "tab":
		u.complete()
	default:
		return m.move(key.Name)
	}
	return true
}

func (u *UI) complete() {
	m := &u.menu
	whole := m.lead + m.items[m.shown[m.selected]].label
	if name := strings.TrimLeft(whole, "@!"); strings.Contains(name, " ") {
		whole = whole[:len(whole)-len(name)] + `"` + name + `"`
	}
	if !strings.HasSuffix(whole, "/") {
		whole += " "
	}
	u.editor.Complete(len(m.word), whole)
	u.suggest()
}
