package prompt

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"pcop/internal/text"
)

const skillFile = "SKILL.md"

// Kind says which rules a skill follows.
type Kind string

// The kinds. Claude Code treats its commands as skills, and so does pcop.
const (
	PiSkill       Kind = "skill"
	ClaudeSkill   Kind = "claude-skill"
	ClaudeCommand Kind = "claude-command"
)

// A Skill is instructions that the prompt lists, and that are read when used.
type Skill struct {
	Name         string
	Alias        string // a second name that Claude Code takes from the header
	Description  string
	ArgumentHint string
	Kind         Kind
	Source       SourceInfo
	UserOnly     bool  // the model is not told of it
	ModelOnly    bool  // it is no slash command
	Paths        Globs // if any, it is listed only once a matching file is touched

	from place
}

// Listed reports whether the system prompt names the skill.
func (s Skill) Listed() bool { return !s.UserOnly && len(s.Paths.Patterns) == 0 }

// Listing returns the skill's line in the prompt.
func (s Skill) Listing() string {
	const maxDescription = 1536 // where Claude Code cuts it
	description := text.Head(strings.Join(strings.Fields(s.Description), " "), maxDescription)
	return "- " + s.Name + " (" + s.Source.Path + "): " + description
}

// A skillSet gathers skills, of which the first of each name wins.
type skillSet struct {
	*loader
	skills []Skill
	done   map[string]bool
	names  map[string]string
	head   [2048]byte
}

func (l *loader) loadSkills() []Skill {
	set := &skillSet{loader: l, done: map[string]bool{}, names: map[string]string{}}
	for _, s := range append(l.sources("skills", l.opts.Skills), l.claudeSources("skills", l.opts.Skills)...) {
		if top, ok := l.openSource(s); ok && set.visit(s, top, -1) {
			l.walk(top, !s.claude, func(e entry, depth int) bool { return set.visit(s, e, depth) })
		}
	}
	for _, s := range l.claudeSources("commands", l.opts.Templates) {
		if top, ok := l.openSource(s); ok && top.isDir {
			l.walk(top, false, func(e entry, _ int) bool {
				if !e.isDir {
					rel := e.path[len(top.path)+1 : len(e.path)-len(".md")]
					set.add(s, e, strings.ReplaceAll(strings.TrimSuffix(rel, "/SKILL"), "/", ":"), ClaudeCommand)
				}
				return true
			})
		}
	}
	return set.skills
}

// visit adds e if it is a skill, and otherwise reports whether to look inside it.
func (set *skillSet) visit(s source, e entry, depth int) bool {
	kind := PiSkill
	if s.claude {
		kind = ClaudeSkill
	}
	if !e.isDir {
		name := stem(e.path)
		if strings.EqualFold(name, "SKILL") {
			name = filepath.Base(filepath.Dir(e.path))
		} else if strings.EqualFold(name, "README") || (depth > 0 && filepath.Base(s.list.Base) != ".agents") {
			return false
		}
		set.add(s, e, name, kind)
		return false
	}
	if s.claude && depth == 0 && exists(filepath.Join(e.path, ".claude-plugin")) {
		set.addPlugin(s, e)
		return false
	}
	return !set.addFolder(s, e, filepath.Base(e.path), kind) && (!s.claude || depth < 1)
}

// addFolder adds the SKILL.md of dir, and reports whether it has one.
func (set *skillSet) addFolder(s source, dir entry, name string, kind Kind) bool {
	info, err := os.Lstat(filepath.Join(dir.path, skillFile))
	if err != nil {
		return false
	}
	if file, ok := set.child(dir, skillFile, info.Mode()); ok && !file.isDir {
		set.add(s, file, name, kind)
	}
	return true
}

// addPlugin adds the skills of a plugin that lies among Claude Code's skills.
func (set *skillSet) addPlugin(s source, plugin entry) {
	name := filepath.Base(plugin.path)
	if name == "pcop" {
		return // it tells Claude Code to hand work to us
	}
	set.addFolder(s, plugin, name, ClaudeSkill)
	set.walk(plugin, false, func(e entry, depth int) bool {
		if depth == 1 && e.isDir {
			set.addFolder(s, e, name+":"+filepath.Base(e.path), ClaudeSkill)
		}
		return depth == 0 && filepath.Base(e.path) == "skills"
	})
}

func (set *skillSet) add(s source, e entry, name string, kind Kind) {
	if !set.wanted(s, e, set.done) {
		return
	}
	header, body := set.peek(e.path), ""
	if strings.TrimSpace(header["description"]) == "" {
		content, ok := set.read(e.path)
		if !ok {
			return
		}
		header, body = splitFrontmatter(content)
	}
	skill := Skill{
		Name: name, Description: header.text("description"), ArgumentHint: header.text("argument-hint"),
		Kind: kind, Source: s.info(e.path), from: e.from,
		UserOnly:  header.is("disable-model-invocation", "true"),
		ModelOnly: header.is("user-invocable", "false"),
	}
	if kind == PiSkill {
		skill.Name = cmp.Or(header.text("name"), name)
	} else {
		skill.Alias = header.text("name")
		skill.Description = cmp.Or(skill.Description, strings.TrimLeft(firstLine(body), "# "))
		if when := header.text("when_to_use"); when != "" {
			skill.Description += " - " + when
		}
		skill.Paths = Globs{set.opts.Dir, header.list("paths")}
		if s.scope == Project {
			skill.Paths.Dir = filepath.Dir(s.list.Base)
		}
	}
	switch winner := set.names[skill.Name]; {
	case skill.Description == "":
		set.skip(e.path, Incomplete, `it has no description; start it with "description: ..." between two lines of ---`)
	case winner != "":
		set.skip(e.path, Shadowed, "%s has the same name, and is used instead", set.Short(winner))
	default:
		set.names[skill.Name] = e.path
		set.skills = append(set.skills, skill)
	}
}

// peek returns a file's header if that is short and needs no decoding, as most
// do. A skill's body is many times as long, and is not wanted until it is used.
func (set *skillSet) peek(path string) frontmatter {
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	n, _ := f.Read(set.head[:]) // on an error, reading the whole file will report it
	end := bytes.Index(set.head[:n], []byte("\n---\n"))
	if end < 0 || !utf8.Valid(set.head[:end]) {
		return nil
	}
	header, _ := splitFrontmatter(string(set.head[:end+len("\n---")]))
	return header
}
