package prompt

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/paths"
)

// maxHops is how far Claude Code follows a chain of imports.
const maxHops = 4

// loadContext loads the instructions that hold everywhere, from the widest scope to the narrowest.
func (l *loader) loadContext() {
	managed := place{dir: l.opts.Managed, scope: Managed}
	l.addFirst(managed, "CLAUDE.md")
	l.addRules(managed.sub(".claude"), l.opts.Dir)

	l.addFolderFiles(place{dir: l.opts.Dirs.Pi, scope: User})
	claude := place{dir: l.opts.Dirs.Claude, scope: User}
	l.addFirst(claude, "CLAUDE.md")
	l.addRules(claude, l.opts.Dir)

	main := mainWorktree(l.root)
	for _, at := range slices.Backward(l.upTo("")) {
		if at.dir != l.root && main != "" && paths.Real(at.dir) == main {
			l.hideCopies(at)
		}
		l.addFolder(at)
	}
}

// addFolder loads the instructions of one folder of a project.
func (l *loader) addFolder(at place) {
	l.addFolderFiles(at)
	if claude := at.sub(".claude"); claude.dir != l.opts.Dirs.Claude && exists(claude.dir) {
		l.addFirst(claude, "CLAUDE.md")
		l.addFirst(claude, "AGENTS.md")
		l.addRules(claude, at.dir)
	}
	l.addFirst(at, "CLAUDE.local.md")
}

func (l *loader) addFolderFiles(at place) {
	if used := l.addFirst(at, "AGENTS.override.md", "AGENTS.md", "AGENTS.MD"); used == "AGENTS.override.md" {
		if hidden := filepath.Join(at.dir, "AGENTS.md"); exists(hidden) {
			l.skip(hidden, Shadowed, "%s is used instead", used)
		}
	}
	l.addFirst(at, "CLAUDE.md", "CLAUDE.MD")
}

// addFirst loads the first of the names that is a file in at, and returns that name.
func (l *loader) addFirst(at place, names ...string) string {
	e, ok := l.find(at, names...)
	if !ok {
		return ""
	}
	if l.seen[seenKey{real: e.real}] == "" {
		if content, ok := l.read(e.path); ok {
			l.context = append(l.context, l.withImports(e, content, "", 0)...)
		}
	}
	return filepath.Base(e.path)
}

// addRules loads the rules of a .claude folder. Their globs start at base.
func (l *loader) addRules(claude place, base string) {
	dir, ok := l.open(claude.sub("rules"))
	if !ok || !dir.isDir {
		return
	}
	l.walk(dir, false, func(e entry, _ int) bool {
		if e.isDir || l.seen[seenKey{real: e.real}] != "" {
			return true
		}
		content, ok := l.read(e.path)
		if !ok {
			return true
		}
		header, _ := splitFrontmatter(content)
		patterns := header.list("paths")
		if len(patterns) == 0 || slices.Equal(patterns, []string{"**"}) {
			l.context = append(l.context, l.withImports(e, content, "", 0)...)
			return true
		}
		// A rule that may never arrive must not count as having brought its imports.
		aside := l.newLoader(seen{})
		l.rules = append(l.rules, Rule{aside.withImports(e, content, "", 0), Globs{base, patterns}})
		l.skipped = append(l.skipped, aside.skipped...)
		return true
	})
}

// withImports returns a file and, depth first, those that it imports, less any that are loaded already.
func (l *loader) withImports(e entry, content, importer string, hops int) []File {
	l.seen[seenKey{real: e.real}] = e.path
	body := content
	if isMarkdown(e.path) {
		_, body = splitFrontmatter(content)
	}
	bare, refs := scanMarkdown(body)
	if !isMarkdown(e.path) {
		bare = body
	}
	bare = strings.TrimSpace(bare)
	headerLines := strings.Count(content[:len(content)-len(body)], "\n")

	var imported []File
	words := strings.Fields(bare)
	onlyImports := len(words) == len(refs)
	for _, ref := range refs {
		ref.line += headerLines
		files, ok := l.importFile(e, ref, hops)
		imported, onlyImports = append(imported, files...), onlyImports && ok
	}
	if onlyImports { // or empty
		return imported
	}
	if twin := l.seen[seenKey{text: bare}]; twin != "" && filepath.Dir(twin) == filepath.Dir(e.path) {
		l.skip(e.path, Shadowed, "it has the same text as %s", l.Short(twin))
		return imported
	}
	l.seen[seenKey{text: bare}] = e.path
	return append([]File{{Path: e.path, Text: bare, Scope: e.from.scope, ImportedBy: importer}}, imported...)
}

// importFile follows one reference, and reports whether its file is now loaded.
func (l *loader) importFile(from entry, ref reference, hops int) ([]File, bool) {
	e := entry{path: l.opts.Dirs.Abs(filepath.Dir(from.real), ref.path), from: from.from}
	if beside := l.opts.Dirs.Abs(filepath.Dir(from.path), ref.path); paths.Real(beside) == paths.Real(e.path) || !exists(e.path) {
		e.path = beside
	}
	info, err := os.Stat(e.path)
	if err != nil && isMarkdown(from.path) && looksLikeFile(ref.path) {
		l.skipLine(from.path, ref.line, BadImport, "cannot import %s: %v", ref.path, cause(err))
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	e.real, e.from = paths.Real(e.path), l.reach(from.from, e.path)
	switch {
	case l.seen[seenKey{real: e.real}] != "":
		return nil, true
	case l.escapes(e.from, e.real):
		l.skipLine(from.path, ref.line, NeedsTrust, "did not import %s, which is outside a project that is not trusted", ref.path)
		return nil, false
	case hops == maxHops:
		l.skipLine(from.path, ref.line, BadImport, "did not import %s: imports go at most %d deep", ref.path, maxHops)
		return nil, false
	}
	content, err := readText(e.path)
	if err != nil {
		l.skipLine(from.path, ref.line, BadImport, "importing %s: %v", ref.path, err)
	}
	if content == "" {
		return nil, err == nil
	}
	return l.withImports(e, content, from.path, hops+1), true
}

// looksLikeFile tells a broken import from a handle, a decorator or a package such as @types/node.
func looksLikeFile(path string) bool {
	for _, prefix := range []string{"./", "../", "~/"} {
		if strings.HasPrefix(path, prefix) {
			return true
		}
	}
	return slices.Contains([]string{".md", ".mdc", ".mdx", ".txt", ".rst", ".json", ".yaml", ".yml", ".toml"}, strings.ToLower(filepath.Ext(path)))
}

// mainWorktree returns the real path of the repository that root is a linked worktree of, or "".
func mainWorktree(root string) string {
	if own, common := paths.GitDirs(root); own != common && filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return ""
}

// hideCopies keeps out the files of a repository that a worktree inside it has its own version of.
func (l *loader) hideCopies(main place) {
	for _, name := range []string{"AGENTS.override.md", "AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"} {
		theirs, ours := filepath.Join(main.dir, name), filepath.Join(l.root, name)
		if exists(theirs) && exists(ours) && paths.Real(theirs) != paths.Real(ours) {
			l.seen[seenKey{real: paths.Real(theirs)}] = ours
			l.skip(theirs, Shadowed, "the worktree's %s is used instead", name)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
