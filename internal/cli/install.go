package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pcop/internal/claude"
	"pcop/internal/doctor"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

type installOptions struct {
	extras          claude.Extras
	project, dryRun bool
	flags           *pflag.FlagSet
}

type installResult struct {
	Status  string          `json:"status"`
	DryRun  bool            `json:"dry_run,omitempty"`
	Changes []claude.Change `json:"changes"`
	Keys    []string        `json:"keys,omitempty"`
	Notes   []string        `json:"notes"`
}

// An installer sets one other agent up to use pcop, and takes that back.
type installer struct {
	install, uninstall func(context.Context, installOptions) (installResult, error)
}

// installers are by the argument of `pcop install`.
func (a *app) installers() map[string]installer {
	return map[string]installer{
		"claude": {a.installClaude, a.uninstallClaude},
		"pi":     {a.installPi, a.uninstallPi},
	}
}

func (a *app) installCommand() *cobra.Command {
	var opts installOptions
	cmd := &cobra.Command{
		Use:   "install [claude|pi]",
		Short: "Set Claude Code up to delegate to pcop, or Pi to use its firewall",
		Long: `Set Claude Code up with one plugin folder: a skill on when and how to delegate, and the firewall as a hook.
Also write a starter config, if you have none. Claude Code's settings are not touched.
Run it again after an upgrade: it keeps the extras that you chose, until --mcp=false or --skills=false.

"install pi" installs Pi with npm if it is missing, gives it a default model if it has none,
and adds an extension that puts its tool calls under pcop's firewall.`,
		Example: `  pcop install
  pcop install --mcp --skills
  pcop install --project --dry-run
  pcop install pi`,
	}
	cmd.Flags().BoolVar(&opts.extras.MCP, "mcp", false, "also add pcop as an MCP server")
	cmd.Flags().BoolVar(&opts.extras.Skills, "skills", false, "also link your Pi skills; with --project, the project's")
	return a.withInstaller(cmd, &opts, false)
}

func (a *app) uninstallCommand() *cobra.Command {
	return a.withInstaller(&cobra.Command{
		Use:   "uninstall [claude|pi]",
		Short: "Remove what install added",
		Long:  "Remove what install added. A file that you have changed since is kept.",
		Example: `  pcop uninstall
  pcop uninstall --project`,
	}, &installOptions{}, true)
}

func (a *app) withInstaller(cmd *cobra.Command, opts *installOptions, undo bool) *cobra.Command {
	opts.flags = cmd.Flags()
	opts.flags.BoolVar(&opts.project, "project", false, "for this repository only")
	opts.flags.BoolVar(&opts.dryRun, "dry-run", false, "show the changes, and make none")
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		chosen, ok := a.installers()[cmp.Or(strings.Join(args, ""), "claude")]
		if !ok {
			return fault.New(fault.Usage, "pcop cannot %s %q", cmd.Name(), args[0]).
				WithHint("the usage is `%s`; Pi's packages are managed with pi itself", cmd.UseLine())
		}
		run := chosen.install
		if undo {
			run = chosen.uninstall
		}
		result, err := run(cmd.Context(), *opts)
		if err != nil {
			return err
		}
		result.Status, result.DryRun = "ok", opts.dryRun
		result.Changes, result.Notes = append([]claude.Change{}, result.Changes...), append([]string{}, result.Notes...)
		return a.printResult(result, func(w io.Writer) { a.describeInstall(w, result) })
	}
	return a.withResult(cmd)
}

func (a *app) claudeTarget(project bool) claude.Target {
	target := claude.Target{Dirs: a.dirs}
	if dir := paths.Real(a.dirs.Abs("", ".")); project {
		if target.Project = paths.GitRoot(dir); target.Project == "" || target.Project == a.dirs.Home {
			target.Project = dir
		}
	}
	return target
}

func (a *app) installClaude(ctx context.Context, opts installOptions) (result installResult, err error) {
	setup := claude.Setup{Target: a.claudeTarget(opts.project), DryRun: opts.dryRun}
	if setup.Self, err = lastingSelf(); err != nil {
		return result, err
	}
	setup.Extras, _ = setup.Installed()
	if opts.flags.Changed("mcp") {
		setup.MCP = opts.extras.MCP
	}
	if opts.flags.Changed("skills") {
		setup.Skills = opts.extras.Skills
	}
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return result, err
	}
	dir := cmp.Or(setup.Project, a.dirs.Home)
	if setup.Skills {
		if setup.PiSkills, err = skillsIn(ctx, user, dir); err != nil {
			return result, err
		}
	}
	if result.Changes, err = claude.Install(setup); err != nil {
		return result, err
	}

	if result.Keys = doctor.KeySources(user.Catalog, user.Keys); len(result.Keys) == 0 {
		result.Notes = append(result.Notes, "No API key was found. Jobs need one: set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY.")
	}
	if _, err := claude.Find(); err != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("%v; %s.", err, fault.HintOf(err)))
	}
	if !opts.dryRun {
		for _, f := range claude.Check(a.dirs, dir, nil) {
			if f.File = a.dirs.Short(f.File); f.Level != doctor.OK {
				result.Notes = append(result.Notes, f.String()+"; "+f.Hint)
			}
		}
		result.Notes = append(result.Notes, `Start claude, and ask for something like "use pcop to add a doc comment to every file in src".`)
	}
	return result, nil
}

// lastingSelf returns the path by which another agent is to run pcop.
func lastingSelf() (string, error) {
	self, err := claude.Self()
	if strings.Contains(self, "/go-build") {
		return "", fault.New(fault.Usage, "this pcop is a temporary build, and the hook would block every command once it is gone").
			WithHint("run `go install ./cmd/pcop`, and then `pcop install`")
	}
	return self, err
}

func skillsIn(ctx context.Context, user *harness.User, dir string) ([]prompt.Skill, error) {
	project, err := harness.Open(ctx, user, harness.ProjectOptions{Dir: dir})
	if err != nil {
		return nil, err
	}
	return project.Resources().Skills, project.Close()
}

func (a *app) uninstallClaude(_ context.Context, opts installOptions) (result installResult, err error) {
	target, other := a.claudeTarget(opts.project), a.claudeTarget(!opts.project)
	result.Changes, err = claude.Uninstall(target, opts.dryRun)
	if _, installed := other.Installed(); installed && other.Dir() != target.Dir() {
		flag := map[bool]string{false: " --project"}[opts.project]
		result.Notes = append(result.Notes, fmt.Sprintf("pcop is still installed in %s; `pcop uninstall%s` removes that.", a.dirs.Short(other.Dir()), flag))
	}
	return result, err
}

func (a *app) describeInstall(w io.Writer, r installResult) {
	for _, change := range r.Changes {
		why := ""
		if change.Action == claude.Keep {
			why = " (you changed it)"
		}
		fmt.Fprintf(w, "%-7s%s%s\n", change.Action, text.Plain(a.dirs.Short(change.Path)), why)
	}
	switch {
	case len(r.Changes) == 0:
		fmt.Fprintln(w, "There is nothing to change.")
	case r.DryRun:
		fmt.Fprintln(w, "This was a dry run: nothing changed.")
	}
	if len(r.Keys) > 0 {
		r.Notes = append([]string{"Keys found: " + strings.Join(r.Keys, ", ")}, r.Notes...)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintln(w, text.Plain("\n"+strings.Join(r.Notes, "\n")))
	}
}
