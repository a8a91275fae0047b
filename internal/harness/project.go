// Package harness assembles agents. It is the one place where config, prompt,
// tools, guards, models and sessions meet, so every front end and job gets the
// same behaviour.
//
// There are three lifetimes:
//
//	user, _ := harness.LoadUser(dirs)           // config, catalog, keys
//	project, _ := harness.Open(ctx, user, opts) // prompt files, firewall, shell, ledger
//	h, _ := project.New(options)                // one conversation; a burst has many
//
// Attach to [Harness.Hooks], call [Harness.Start], and then [Harness.Prompt].
package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"pcop/internal/config"
	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/guard"
	"pcop/internal/ledger"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/sandbox"
	"pcop/internal/secret"
	"pcop/internal/session"
	"pcop/internal/shell"
	"pcop/internal/trust"
)

// ProjectOptions describe a project, and what all its conversations share.
type ProjectOptions struct {
	Dir string // the working directory; by default the process's
	// Trust holds what the caller knows or can ask: Flag and Ask.
	Trust trust.Query
	// Prompt holds what flags say of the prompt's files. Open adds the rest.
	Prompt     prompt.Options
	Extensions ExtensionOptions

	Sandbox    sandbox.Mode
	AllowWrite []string
	Env        []string // NAME=value, for every command

	Terms ledger.Terms // whom requests are charged to; Open adds the project
	// Warn, if set, is told each distinct warning once. [Project.Warnings] has them too.
	Warn func(string)
}

// A Project is a working directory made ready for agents. It is safe for concurrent use.
type Project struct {
	*User
	Dir     string // absolute, with links resolved
	Root    string // the git work tree around Dir, or else Dir
	Trust   trust.Decision
	Secrets *secret.Masker
	Guard   *guard.Guard
	Shell   *shell.Runner
	Account *ledger.Account
	// Client is rate limited and metered. Each conversation adds its own retries.
	Client llm.Client

	opts      ProjectOptions
	resources atomic.Pointer[prompt.Resources]
	compiled  atomic.Pointer[extension.Set]
	adding    sync.Mutex // held while resources_discover takes effect

	mu       sync.Mutex
	warnings []string
	added    extension.Resources // by resources_discover
}

// Open prepares a project. It starts no process and sends no request. Close it when done.
func Open(ctx context.Context, user *User, opts ProjectOptions) (*Project, error) {
	own := *user // a project's settings are laid over a copy of the user's
	p := &Project{User: &own, Dir: paths.Real(user.Dirs.Abs("", opts.Dir)), opts: opts}
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return nil, fault.New(fault.Usage, "%s is not a folder", p.Dir).WithHint("name the project's folder")
	}
	p.Root = cmp.Or(paths.GitRoot(p.Dir), p.Dir)
	p.Secrets = secret.New()
	user.Keys.Watch(func(key string) { p.Secrets.Add(key) })

	for _, step := range []func(context.Context) error{p.decideTrust, p.loadResources, p.openGuard, p.openShell, p.openExtensions} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	opts.Terms.Project = p.Root
	p.Account = ledger.In(user.Dirs.State).Account(opts.Terms)
	p.Client = p.newClient()
	return p, nil
}

// Close ends whatever commands left running, and the project's account.
func (p *Project) Close() error { return errors.Join(p.Shell.Close(), p.Account.Close()) }

// Resources returns the project's prompt files, skills and templates.
func (p *Project) Resources() *prompt.Resources { return p.resources.Load() }

// Sessions returns where conversations are stored: in dir if it is set, or else where Pi would.
func (p *Project) Sessions(dir string) session.Store {
	store := session.Store{Root: filepath.Join(p.Dirs.Pi, "sessions"), Secrets: p.Secrets}
	if dir = cmp.Or(dir, os.Getenv("PI_CODING_AGENT_SESSION_DIR"), p.Settings.SessionDir); dir != "" {
		store.Dir = p.Dirs.Abs(p.Dir, dir)
	}
	return store
}

// Warn records something that the user should know, unless it is empty or known.
func (p *Project) Warn(warning string) {
	warning = p.Secrets.Mask(warning)
	p.mu.Lock()
	known := warning == "" || slices.Contains(p.warnings, warning)
	if !known {
		p.warnings = append(p.warnings, warning)
	}
	p.mu.Unlock()
	if !known && p.opts.Warn != nil {
		p.opts.Warn(warning)
	}
}

// Warnings returns the warnings so far, the sandbox's included.
func (p *Project) Warnings() []string {
	for _, warning := range p.Shell.Sandbox().Warnings() {
		p.Warn(warning)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.warnings)
}

func (p *Project) decideTrust(ctx context.Context) (err error) {
	query := p.opts.Trust
	query.Handler = func() (trust.Level, bool) { return p.askExtensionsForTrust(ctx) }
	query.Dir, query.Dirs, query.Default = p.Dir, p.Dirs, p.Settings.DefaultProjectTrust
	if p.Trust, err = trust.Decide(query); err != nil {
		return err
	}
	if p.Trust.Level == trust.Trusted {
		p.Settings, err = p.Settings.WithProject(p.Dir)
	} else if slices.Contains(trust.Gated(p.Dir), filepath.Join(p.Dir, ".pi", "settings.json")) {
		p.Warn(".pi/settings.json: skipped; " + trust.Hint)
	}
	return err
}

func (p *Project) loadResources(context.Context) error {
	opts := p.opts.Prompt
	opts.Dir, opts.Dirs, opts.Trust = p.Dir, p.Dirs, p.Trust.Level
	opts.NoSkillCommands = !p.Settings.EnableSkillCommands
	opts.Skills.User, opts.Skills.Project = p.Settings.User.Skills, p.Settings.Project.Skills
	opts.Templates.User, opts.Templates.Project = p.Settings.User.Prompts, p.Settings.Project.Prompts
	opts.UserPackages, opts.ProjectPackages = p.Settings.User.Packages, p.Settings.Project.Packages
	p.mu.Lock()
	opts.Skills.Extra, opts.Templates.Extra = slices.Concat(opts.Skills.Extra, p.added.Skills), slices.Concat(opts.Templates.Extra, p.added.Templates)
	p.mu.Unlock()
	resources, err := prompt.Load(opts)
	if err != nil {
		return err
	}
	p.resources.Store(resources)
	for _, warning := range resources.Warnings() {
		p.Warn(warning)
	}
	return nil
}

func (p *Project) openGuard(context.Context) error {
	own, err := config.LoadProject(p.Dir, p.Root)
	if err != nil {
		return err
	}
	p.Guard = guard.New(guard.Options{Dirs: p.Dirs, Workspace: p.Root, User: p.Config.Guard, Project: own.Guard, Mask: p.Secrets.Mask})
	return nil
}

func (p *Project) openShell(context.Context) error {
	box, err := sandbox.New(sandbox.Options{
		Mode: p.opts.Sandbox, Dirs: p.Dirs, Dir: p.Dir,
		AllowWrite: slices.Concat(p.Config.Sandbox.AllowWrite, p.opts.AllowWrite),
	})
	if err != nil {
		return err
	}
	opts := shell.Options{
		Dir: p.Dir, Sandbox: box, Secrets: p.Secrets, Hide: p.Keys.Variables(), Pass: p.Config.PassEnv, Env: p.opts.Env,
	}
	if path := p.Settings.ShellPath; path != "" {
		opts.Shell = p.Dirs.Abs(p.Dir, path)
	}
	p.Shell = shell.New(opts)
	return nil
}
