package doctor

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"pcop/internal/config"
	"pcop/internal/gate"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

const areaDrift = "drift"

// A Project is what [Drift] looks at.
type Project struct {
	Dir       string
	Dirs      paths.Dirs
	Resources *prompt.Resources
	// Extensions are the files and folders that hold extensions. They are read, not run.
	Extensions []string
}

type drift struct {
	Project
	gate          *gate.Project
	extensionCode func() string
	findings      []Finding
}

// Drift returns where the prompt files name something that does not exist, or
// are themselves not read as their author will have meant.
func Drift(p Project) []Finding {
	r := p.Resources
	d := &drift{Project: p, gate: gate.In(r.Root(), p.Dir), extensionCode: sync.OnceValue(p.readExtensions)}
	system := slices.Clone(r.Append)
	if r.System != nil {
		system = append(system, *r.System)
	}
	files := slices.Concat(system, r.Context)
	for _, rule := range r.Rules {
		files = append(files, rule.Files...)
	}
	for i, f := range files {
		if strings.EqualFold(filepath.Ext(f.Path), ".md") && f.Scope != prompt.Managed {
			d.check(f, i < len(system))
		}
	}
	d.skipped()
	d.unread()
	if len(d.findings) == 0 {
		return []Finding{Found(OK, areaDrift, "none in %s, %s and %s",
			text.Count(len(files), "instruction file"), text.Count(len(r.Skills), "skill"), text.Count(len(r.Templates), "template"))}
	}
	slices.SortFunc(d.findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
	})
	return slices.Compact(d.findings)
}

func (d *drift) add(f Finding) { d.findings = append(d.findings, f) }

func (d *drift) check(f prompt.File, system bool) {
	content, err := text.ReadFile(f.Path) // as written, for its line numbers
	if err != nil {
		d.add(Found(Problem, areaDrift, "%v", err).At(f.Path, 0))
		return
	}
	p := parsePage(content)
	d.hooks(f.Path, p, system)
	d.tools(f.Path, p, system)
	if f.Scope != prompt.Project || !paths.Within(d.Resources.Root(), f.Path) {
		return // its commands are for other projects too
	}
	for _, m := range p.commands() {
		for _, missing := range d.gate.Missing(m.text) {
			d.add(Found(Problem, areaDrift, "`%s` cannot run: %s", text.Line(m.text, 80), missing).At(f.Path, m.line.number).WithHint(keepHint))
		}
	}
}

func (d *drift) skipped() {
	for _, s := range d.Resources.Skipped {
		switch s.Cause {
		case prompt.Broken, prompt.BadImport, prompt.Incomplete:
			d.add(Found(Problem, areaDrift, "%s", s.Why).At(s.Path, s.Line))
		case prompt.NeedsTrust, prompt.Distrusted:
			d.add(Found(Warning, areaDrift, "%s", s.Why).At(s.Path, s.Line))
		case prompt.Shadowed, prompt.Off: // on purpose
		}
	}
}

func (d *drift) extensionsName(tool string) bool {
	return slices.ContainsFunc([]string{`"`, "'", "`"}, func(quote string) bool {
		return strings.Contains(d.extensionCode(), quote+tool+quote)
	})
}

func (p Project) readExtensions() string {
	var code strings.Builder
	for _, top := range p.Extensions {
		_ = filepath.WalkDir(paths.Real(top), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Name() == "node_modules" {
				return fs.SkipDir
			}
			if ext := filepath.Ext(path); (ext == ".ts" || ext == ".js") && isFile(path) {
				source, _ := text.ReadFile(path) // one that cannot be read registers nothing
				code.WriteString(source)
			}
			return nil
		})
	}
	return code.String()
}

func (d *drift) hasMCP() bool {
	return isFile(filepath.Join(d.Resources.Root(), ".mcp.json")) || len(config.MCPFiles(d.Dirs, d.Dir)) > 0
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
