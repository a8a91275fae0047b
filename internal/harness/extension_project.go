package harness

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/guard"
	"pcop/internal/shell"
	"pcop/internal/text"
	"pcop/internal/trust"
)

// ExtensionOptions say which extensions a project loads, and what they are told.
type ExtensionOptions struct {
	Named     []string       // -e
	OnlyNamed bool           // --no-extensions
	Mode      extension.Mode // by default print
	UI        agent.UI       // for the question of trust, which comes before any conversation
}

// ExtensionSearch returns where the project looks for extensions.
func (p *Project) ExtensionSearch() extension.Search {
	user, project := p.Settings.User, p.Settings.Project
	return extension.Search{
		Dirs: p.Dirs, Dir: p.Dir, Trusted: p.Trust.Level == trust.Trusted, Warn: p.Warn,
		Named: p.opts.Extensions.Named, OnlyNamed: p.opts.Extensions.OnlyNamed,
		User:    extension.Listed{Extensions: user.Extensions, Packages: user.Packages},
		Project: extension.Listed{Extensions: project.Extensions, Packages: project.Packages},
	}
}

// ExtensionCache returns the folder of compiled extensions.
func (p *Project) ExtensionCache() string { return filepath.Join(p.Dirs.State, "cache", "extensions") }

// HasExtensions reports whether conversations will load any extension.
func (p *Project) HasExtensions() bool { return !p.compiled.Load().Empty() }

func (p *Project) compileExtensions() (*extension.Set, error) {
	sources, err := extension.Discover(p.ExtensionSearch())
	if err != nil {
		return nil, err
	}
	return extension.Compile(p.ExtensionCache(), sources, p.Warn)
}

// openExtensions compiles the extensions, and learns the providers that they add, since a model is chosen next.
func (p *Project) openExtensions(ctx context.Context) error {
	set, err := p.compileExtensions()
	if err != nil {
		return err
	}
	p.compiled.Store(set)
	if p.Trust.Level == trust.Undecided && !p.opts.Extensions.OnlyNamed {
		if skipped, _ := extension.Entries(filepath.Join(p.Dir, ".pi", "extensions")); len(skipped) > 0 {
			p.Warn(fmt.Sprintf("skipped %s in .pi/extensions; %s", text.Count(len(skipped), "extension"), trust.Hint))
		}
	}
	if set = set.Mentioning("registerProvider"); set.Empty() {
		return nil
	}
	host, err := set.Start(ctx, p.extensionConfig())
	if err == nil {
		host.Close()
	}
	return err
}

// askExtensionsForTrust lets the user's own extensions decide whether the project's code may load.
func (p *Project) askExtensionsForTrust(ctx context.Context) (level trust.Level, remember bool) {
	set, err := p.compileExtensions()
	if set = set.Mentioning("project_trust"); err != nil || set.Empty() {
		return trust.Undecided, false // what does not compile fails again, and is reported, in a moment
	}
	// The project's own firewall and runner wait for the answer, so handlers get ones made without it.
	early := &Project{User: p.User, Dir: p.Dir, Root: p.Root, Secrets: p.Secrets, opts: p.opts}
	var host *extension.Host
	if err = cmp.Or(early.openGuard(ctx), early.openShell(ctx)); err == nil {
		defer early.Shell.Close()
		host, err = set.Start(ctx, early.extensionConfig())
	}
	if err == nil {
		defer host.Close()
		level, remember, err = host.Trust(ctx)
	}
	if err != nil {
		p.Warn("project_trust: " + err.Error())
	}
	return level, remember
}

// extensionConfig returns the surroundings of extensions that have no conversation.
func (p *Project) extensionConfig() extension.Config {
	opts := p.opts.Extensions
	return extension.Config{
		Dir: p.Dir, AgentDir: p.Dirs.Pi, Mode: cmp.Or(opts.Mode, extension.Print), UI: opts.UI,
		Output: maskedOutput{p.Secrets.Mask}, Register: p.Catalog.Register, Warn: p.Warn,
		Report: func(f *extension.Failure) { p.Warn(f.Error()) },
		Run: func(ctx context.Context, command shell.Command) (*shell.Result, error) {
			return p.run(ctx, p.Shell, guard.Caller{}, command)
		},
	}
}

// maskedOutput is standard error, with keys hidden.
type maskedOutput struct{ mask func(string) string }

func (m maskedOutput) Write(p []byte) (int, error) {
	_, err := os.Stderr.WriteString(m.mask(string(p)))
	return len(p), err
}

// addResources loads the skills and templates that extensions name, unless all are known.
func (p *Project) addResources(ctx context.Context, found extension.Resources) error {
	grew := false
	add := func(known *[]string, paths []string) {
		for _, path := range paths {
			if path = p.Dirs.Abs(p.Dir, path); !slices.Contains(*known, path) {
				*known, grew = append(*known, path), true
			}
		}
	}
	// One at a time, so that no worker of a burst starts before the prompt has them.
	p.adding.Lock()
	defer p.adding.Unlock()
	p.mu.Lock()
	add(&p.added.Skills, found.Skills)
	add(&p.added.Templates, found.Templates)
	p.mu.Unlock()
	if !grew {
		return nil
	}
	return p.loadResources(ctx)
}
