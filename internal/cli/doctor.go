package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/claude"
	"pcop/internal/config"
	"pcop/internal/doctor"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/prompt"
	"pcop/internal/sandbox"
	"pcop/internal/text"
)

// doctorFindings keeps the JSON under 8,000 characters.
const doctorFindings = 20

type doctorResult struct {
	Status   string           `json:"status"`
	Reason   fault.Reason     `json:"reason,omitempty"`
	Problems int              `json:"problems"`
	Warnings int              `json:"warnings"`
	Findings []doctor.Finding `json:"findings"`
	Omitted  int              `json:"omitted,omitempty"`
	ExitCode int              `json:"exit_code"`
}

func (a *app) doctorCommand() *cobra.Command {
	var cwd string
	var full bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the set-up, and the prompt files against the project",
		Long: `Check keys, config, trust and the sandbox, and find drift: prompt files that name hooks, tools or commands
that do not exist, broken imports, and files in places that no agent reads. Also find what silently breaks Claude Code.
It exits 1 on a problem. A warning, such as having no key, does not fail it, so it can run in CI.`,
		Example: `  pcop doctor
  pcop doctor --json --full`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.doctor(cmd.Context(), cwd, full) },
	}
	cmd.Flags().StringVarP(&cwd, "cwd", "d", "", "the project's `FOLDER`")
	cmd.Flags().BoolVar(&full, "full", false, fmt.Sprintf("list every finding in the JSON, not the %d worst", doctorFindings))
	return a.withResult(cmd)
}

func (a *app) doctor(ctx context.Context, cwd string, full bool) error {
	dir, err := a.folder(cwd)
	if err != nil {
		return err
	}
	project, findings := a.examineSetup(ctx, dir)
	findings = append(findings, doctor.Sandbox(sandbox.Options{Dirs: a.dirs, Dir: dir}))
	if project.Resources != nil {
		findings = append(findings, doctor.Drift(project)...)
	}
	findings = append(findings, claude.Check(a.dirs, dir, project.Resources)...)

	result := doctorResult{Status: "ok"}
	for _, f := range findings {
		if f.File != "" && project.Resources != nil {
			f.File = project.Resources.Short(f.File)
		}
		switch result.Findings = append(result.Findings, f); f.Level {
		case doctor.Problem:
			result.Problems++
			result.Status, result.Reason, result.ExitCode = "error", fault.CheckFailed, 1
		case doctor.Warning:
			result.Warnings++
		case doctor.OK:
		}
	}
	if a.wantsJSON() && !full && len(findings) > doctorFindings {
		order := []doctor.Level{doctor.Problem, doctor.Warning, doctor.OK}
		slices.SortStableFunc(result.Findings, func(a, b doctor.Finding) int {
			return slices.Index(order, a.Level) - slices.Index(order, b.Level)
		})
		result.Findings, result.Omitted = result.Findings[:doctorFindings], len(findings)-doctorFindings
	}
	if err := a.printResult(result, result.describe); err != nil || result.ExitCode == 0 {
		return err
	}
	return exitStatus(result.ExitCode)
}

// examineSetup opens the project as a run would. If that fails, it still loads the prompt files, for the other checks.
func (a *app) examineSetup(ctx context.Context, dir string) (doctor.Project, []doctor.Finding) {
	subject := doctor.Project{Dir: dir, Dirs: a.dirs, Extensions: []string{filepath.Join(a.dirs.Pi, "extensions"), filepath.Join(dir, ".pi", "extensions")}}
	var project *harness.Project
	user, err := harness.LoadUser(a.dirs)
	if err == nil {
		project, err = harness.Open(ctx, user, harness.ProjectOptions{Dir: dir})
	}
	if err != nil {
		subject.Resources, _ = prompt.Load(prompt.Options{Dir: dir, Dirs: a.dirs}) // one error at a time
		return subject, []doctor.Finding{doctor.Failed("config", err)}
	}
	subject.Resources = project.Resources()
	subject.Extensions = slices.Concat(subject.Extensions,
		prompt.List{Base: a.dirs.Pi, Dirs: a.dirs, Entries: project.Settings.User.Extensions}.Paths(),
		prompt.List{Base: filepath.Join(dir, ".pi"), Dirs: a.dirs, Entries: project.Settings.Project.Extensions}.Paths())
	findings := slices.Concat(doctor.Keys(a.dirs, project.Catalog, project.Keys), a.examineRoutes(ctx, project))
	findings = append(findings, doctor.Unused(project.Settings.Unused, config.MCPFiles(a.dirs, dir))...)
	findings = append(findings, doctor.Trust(dir, project.Trust))
	if err := project.Close(); err != nil {
		findings = append(findings, doctor.Failed("config", err))
	}
	return subject, findings
}

// examineRoutes checks that each model that the user's files name exists, and has a key.
func (a *app) examineRoutes(ctx context.Context, project *harness.Project) []doctor.Finding {
	var findings []doctor.Finding
	checked := []string{""}
	for _, command := range config.Routes() {
		name := project.Route(command, "")
		if slices.Contains(checked, name) {
			continue
		}
		checked = append(checked, name)
		switch choice, err := project.Resolve(ctx, name); {
		case err != nil:
			findings = append(findings, doctor.Failed("config", fmt.Errorf("the model for %s: %w", command, err)))
		case choice.Warning != "":
			findings = append(findings, doctor.Found(doctor.Warning, "config", "the model for %s: %s", command, choice.Warning))
		case !project.Keys.Has(choice.Model.Provider):
			findings = append(findings, doctor.Found(doctor.Warning, "config", "the model for %s, %s, has no key", command, choice.Model).
				WithHint("`pcop models` shows what to set"))
		}
	}
	if len(findings) > 0 {
		return findings
	}
	var files []string
	for _, path := range []string{a.dirs.ConfigFile(), filepath.Join(a.dirs.Pi, "settings.json"), filepath.Join(a.dirs.Pi, "models.json")} {
		if _, err := os.Stat(path); err == nil {
			files = append(files, a.dirs.Short(path))
		}
	}
	return []doctor.Finding{doctor.Found(doctor.OK, "config", "%s", cmp.Or(strings.Join(files, ", "), "no files, so the defaults apply"))}
}

func (r doctorResult) describe(w io.Writer) {
	const maxLine = 600
	marks := map[doctor.Level]string{doctor.OK: "✓", doctor.Warning: "!", doctor.Problem: "✗"}
	for _, f := range r.Findings {
		fmt.Fprintf(w, "%s %-8s%s\n", marks[f.Level], f.Area, text.Line(f.String(), maxLine))
		if f.Hint != "" {
			fmt.Fprintf(w, "%10shint: %s\n", "", text.Line(f.Hint, maxLine))
		}
	}
	fmt.Fprintf(w, "\n%s, %s\n", text.Count(r.Problems, "problem"), text.Count(r.Warnings, "warning"))
}
