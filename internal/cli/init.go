package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/fault"
	"pcop/internal/gate"
	"pcop/internal/paths"
	"pcop/internal/starter"
	"pcop/internal/text"
)

type initResult struct {
	Status  string   `json:"status"`
	Created []string `json:"created"`
	Kept    []string `json:"kept"`
	Gate    string   `json:"gate"`
	Notes   []string `json:"notes"`
}

func (a *app) initCommand() *cobra.Command {
	var cwd, command string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write prompt files for test-first work",
		Long: `Write .pi/SYSTEM.md (how the agent works), AGENTS.md (the repository's contract) and a CLAUDE.md that imports it.
A file that exists is never changed.`,
		Example: `  pcop init
  pcop init --gate 'just check'`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return a.initProject(cwd, command) },
	}
	cmd.Flags().StringVarP(&cwd, "cwd", "d", "", "the project's `FOLDER`")
	cmd.Flags().StringVar(&command, "gate", "", "the `COMMAND` that checks the project (default: from its build files)")
	return a.withResult(cmd)
}

// folder returns the absolute folder that a --cwd flag names.
func (a *app) folder(flag string) (string, error) {
	dir := a.dirs.Abs("", flag)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fault.New(fault.Usage, "%s is not a folder", dir).WithHint("name a folder that exists")
	}
	return paths.Real(dir), nil
}

func (a *app) initProject(cwd, command string) error {
	dir, err := a.folder(cwd)
	if err != nil {
		return err
	}
	var from []string
	if command == "" {
		command, from = gate.Detect(dir)
	}
	result := initResult{Status: "ok", Created: []string{}, Kept: []string{}, Gate: command, Notes: []string{}}
	for _, file := range starter.Files(command) {
		created, err := file.Create(dir)
		switch {
		case err != nil:
			return fault.New(fault.System, "writing %s: %w", file.Path, err).WithHint("mend that, and run `pcop init` again")
		case created:
			result.Created = append(result.Created, file.Path)
		default:
			result.Kept = append(result.Kept, file.Path)
		}
	}
	switch {
	case slices.Contains(result.Kept, "AGENTS.md"):
	case command == "":
		result.Notes = append(result.Notes, "No gate command was found. Write yours in AGENTS.md, or the agent will make one first.")
	case len(from) > 0:
		result.Notes = append(result.Notes, fmt.Sprintf("The gate is `%s`, going by %s. Change it in AGENTS.md if CI runs more.", command, strings.Join(from, " and ")))
	}
	claude, agents := filepath.Join(dir, "CLAUDE.md"), filepath.Join(dir, "AGENTS.md")
	if content, _ := text.ReadFile(claude); !strings.Contains(content, "@AGENTS.md") && paths.Real(claude) != paths.Real(agents) {
		result.Notes = append(result.Notes, "Add the line @AGENTS.md to CLAUDE.md, so that Claude Code reads it too.")
	}
	return a.printResult(result, result.describe)
}

func (r initResult) describe(w io.Writer) {
	for _, path := range r.Created {
		fmt.Fprintln(w, "created", path)
	}
	for _, path := range r.Kept {
		fmt.Fprintln(w, "kept   ", path, "(it exists)")
	}
	fmt.Fprintln(w)
	for _, note := range r.Notes {
		fmt.Fprintln(w, note)
	}
	fmt.Fprintln(w, "`pcop context` shows the prompt, and `pcop doctor` checks it against the project.")
}
