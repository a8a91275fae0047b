package session

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
)

// A File is a session on disk, known by its first line.
type File struct {
	Header
	Path     string
	Modified time.Time
}

// Info is what a list of sessions shows of one.
type Info struct {
	File
	Name         string
	FirstMessage string // the first thing that the user said
	Messages     int
}

// Files returns the sessions of a working directory, or of all if cwd is empty,
// the last changed first. Files that are not sessions are left out.
func (st Store) Files(cwd string) []File {
	var files []File
	for _, f := range st.candidates(cwd) {
		if f.readHeader(cwd) {
			files = append(files, f)
		}
	}
	return files
}

// Latest returns the path of the last changed session of a working directory, or "".
func (st Store) Latest(cwd string) string {
	for _, f := range st.candidates(cwd) {
		if f.readHeader(cwd) {
			return f.Path
		}
	}
	return ""
}

// List is like [Store.Files], but reads each session.
func (st Store) List(cwd string) []Info {
	var infos []Info
	for _, f := range st.Files(cwd) {
		s, err := st.Open(f.Path)
		if err != nil {
			continue
		}
		info := Info{File: f, Name: s.Name()}
		for _, e := range s.Entries() {
			if e.Type == TypeMessage {
				info.Messages++
			}
			if info.FirstMessage == "" && e.Role() == llm.RoleUser && e.Message() != nil {
				info.FirstMessage = e.Message().Text()
			}
		}
		infos = append(infos, info)
	}
	return infos
}

// Find returns the session whose id is id or starts with it. It looks among
// the sessions of cwd first, and then among all.
func (st Store) Find(cwd, id string) (File, error) {
	for _, scope := range []string{cwd, ""} {
		matches := slices.DeleteFunc(st.Files(scope), func(f File) bool { return !strings.HasPrefix(f.ID, id) })
		if i := slices.IndexFunc(matches, func(f File) bool { return f.ID == id }); i >= 0 {
			return matches[i], nil
		}
		if len(matches) == 1 {
			return matches[0], nil
		}
		if len(matches) > 1 {
			return File{}, fault.New(fault.Usage, "%d sessions have an id that starts with %q", len(matches), id).
				WithHint("give more of it; the newest two are %s and %s", matches[0].ID, matches[1].ID)
		}
	}
	return File{}, fault.New(fault.Usage, "no session has an id that starts with %q", id).
		WithHint("`pcop --resume` lists the sessions of this folder")
}

// candidates returns the files that may be sessions of cwd, the last changed first.
func (st Store) candidates(cwd string) []File {
	folders := []string{st.Folder(cwd)}
	if cwd == "" && st.Dir == "" {
		folders = nil
		children, _ := os.ReadDir(st.Root) // no folder, no sessions
		for _, child := range children {
			folders = append(folders, filepath.Join(st.Root, child.Name()))
		}
	}
	var files []File
	for _, folder := range folders {
		children, _ := os.ReadDir(folder)
		for _, child := range children {
			path := filepath.Join(folder, child.Name())
			if filepath.Ext(path) != ".jsonl" {
				continue
			}
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, File{Path: path, Modified: info.ModTime()})
			}
		}
	}
	slices.Reverse(files) // names start with the time, which settles ties
	slices.SortStableFunc(files, func(a, b File) int { return b.Modified.Compare(a.Modified) })
	return files
}

// readHeader fills in the header, and reports whether the file is a session of
// cwd. The folder does not settle that: /a/b-c and /a/b/c share one.
func (f *File) readHeader(cwd string) bool {
	const maxHeader = 16 << 10 // it holds two paths
	file, err := os.Open(f.Path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, maxHeader)
	n, _ := file.Read(start) // what cannot be read has no header
	var ok bool
	f.Header, _, ok = split(start[:n])
	return ok && (cwd == "" || f.Cwd == "" || f.Cwd == cwd || paths.Real(f.Cwd) == paths.Real(cwd))
}
