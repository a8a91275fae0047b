// Package prompt turns the files that people write for Pi and Claude Code
// into a system prompt and slash commands.
//
// [Load] reads a project's [Resources] once, and any number of conversations
// then share them. Each calls [Resources.Compose] for its system prompt,
// [Resources.Expand] on what the user types, and keeps a [Tracker] for the
// instructions that apply only to some files.
package prompt

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"runtime"
	"slices"

	"pcop/internal/paths"
	"pcop/internal/trust"
)

// Options say where to look, and what to add or leave out.
type Options struct {
	Dir   string // the working directory, absolute
	Dirs  paths.Dirs
	Trust trust.Level
	// Managed is Claude Code's policy folder, if not the usual one for the system.
	Managed string

	// System and Append are from --system-prompt and --append-system-prompt:
	// each is a file's path, or else the text. They replace SYSTEM.md and APPEND_SYSTEM.md.
	System string
	Append []string

	NoContextFiles  bool // --no-context-files
	NoSkillCommands bool // the setting enableSkillCommands is false
	Skills          Sources
	Templates       Sources
	// The "packages" of the two settings.json files; see [ParsePackage].
	UserPackages, ProjectPackages []json.RawMessage
}

// Sources change where skills or templates come from.
type Sources struct {
	// Off is --no-skills or --no-prompt-templates: only Extra loads.
	Off bool
	// User and Project are the "skills" or "prompts" lists of the two settings.json
	// files, as written: paths, and patterns that start with !, + or -.
	User, Project []string
	// Extra are files or folders from flags, and from extensions' resources_discover.
	Extra []string
}

// Scope says whose a file is. The names are Pi's, and Claude Code's for the last.
type Scope string

// The scopes.
const (
	User      Scope = "user"
	Project   Scope = "project"
	Temporary Scope = "temporary" // from a flag or an extension
	Managed   Scope = "managed"
)

// A File is text for the prompt, and where it came from.
type File struct {
	Path       string // "" for the text of a flag
	Text       string
	Scope      Scope
	ImportedBy string
}

// A Rule is instructions that arrive when a matching file is touched.
type Rule struct {
	Files []File // the rule's own file, then what it imports
	Paths Globs
}

// Resources is all that a project and its user wrote for the agent. It does
// not change once loaded, and is safe for concurrent use.
type Resources struct {
	System    *File // nil for the default prompt
	Append    []File
	Context   []File
	Rules     []Rule
	Skills    []Skill
	Templates []Template
	Skipped   []Skip

	opts Options
	root string // the project's top folder
	seen seen   // the files of Context
}

// Load reads the resources. A file that cannot or may not be loaded is listed
// in Skipped; only a custom system prompt that cannot be read is an error.
func Load(opts Options) (*Resources, error) {
	if opts.Managed == "" {
		opts.Managed = ManagedDir()
	}
	r := &Resources{opts: opts, root: opts.Dir, seen: seen{}}
	// A repository of dotfiles does not make the whole home folder one project.
	if root := paths.GitRoot(opts.Dir); root != "" && root != opts.Dirs.Home {
		r.root = root
	}
	l := r.newLoader(r.seen)

	var flag []string
	if opts.System != "" {
		flag = []string{opts.System}
	}
	system, err := l.systemFiles("SYSTEM.md", flag)
	if err != nil {
		return nil, err
	}
	if len(system) > 0 {
		r.System = &system[0]
	}
	if r.Append, err = l.systemFiles("APPEND_SYSTEM.md", opts.Append); err != nil {
		return nil, err
	}
	if !opts.NoContextFiles {
		l.loadContext()
	}
	r.Context, r.Rules = l.context, l.rules
	r.Skills, r.Templates = l.loadSkills(), l.loadTemplates()
	r.Skipped = l.skipped
	return r, nil
}

// ManagedDir returns the folder where an organization keeps its policy for Claude Code.
func ManagedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// Root returns the project's top folder: its repository, or else the working directory.
func (r *Resources) Root() string { return r.root }

// Files returns the path of every file that was loaded, or skipped for a reason.
func (r *Resources) Files() []string {
	files := slices.Concat(r.Append, r.Context)
	if r.System != nil {
		files = append(files, *r.System)
	}
	for _, rule := range r.Rules {
		files = append(files, rule.Files...)
	}
	all := slices.Collect(maps.Values(r.seen))
	for _, f := range files {
		all = append(all, f.Path)
	}
	for _, s := range r.Skills {
		all = append(all, s.Source.Path)
	}
	for _, t := range r.Templates {
		all = append(all, t.Source.Path)
	}
	for _, s := range r.Skipped {
		all = append(all, s.Path)
	}
	return all
}

// Short returns path as people would type it in the working directory.
func (r *Resources) Short(path string) string {
	if paths.Within(r.root, path) {
		if rel, err := filepath.Rel(r.opts.Dir, path); err == nil {
			return rel
		}
	}
	return r.opts.Dirs.Short(path)
}
