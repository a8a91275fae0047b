package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
	"pcop/internal/trust"
)

func (a *app) extCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ext",
		Short: "List, test and deploy extensions",
		Example: `  pcop ext list
  pcop ext test ./word-count.ts
  pcop ext deploy word-count`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	list := a.withResult(&cobra.Command{
		Use:   "list",
		Short: "List the extensions that load here, and the drafts; it runs none",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.listExtensions(cmd.Context()) },
	})
	types := &cobra.Command{
		Use:     "types",
		Short:   "Print the TypeScript declarations of the extension API",
		Example: "  pcop ext types > pi.d.ts",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := io.WriteString(a.stdout, extension.Types)
			return err
		},
	}
	cmd.AddCommand(list, a.extTestCommand(), a.extDeployCommand(), types)
	return cmd
}

// A listedExtension is one that pcop can see from the working directory.
type listedExtension struct {
	Name string `json:"name"`
	extension.Source
	State string `json:"state"` // "on", "draft", "untrusted" or "broken"
	Error string `json:"error,omitempty"`
}

func listed(project *harness.Project, source extension.Source) listedExtension {
	state := "on"
	if source.Scope == extension.Draft {
		state = "draft"
	} else if source.Scope == prompt.Project && project.Trust.Level != trust.Trusted {
		state = "untrusted"
	}
	return listedExtension{Name: source.Name(), Source: source, State: state}
}

// openWithoutExtensions opens the project in a way that runs and compiles none.
func (a *app) openWithoutExtensions(ctx context.Context, opts harness.ProjectOptions) (*harness.Project, error) {
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return nil, err
	}
	opts.Extensions.OnlyNamed = true
	return harness.Open(ctx, user, opts)
}

// knownExtensions returns the drafts first, as a name means a draft before the deployed one that it is to replace.
func knownExtensions(project *harness.Project) ([]listedExtension, error) {
	drafts, err := extension.Drafts(project.Dir)
	if err != nil {
		return nil, err
	}
	search := project.ExtensionSearch()
	search.OnlyNamed, search.Trusted = false, true
	found, err := extension.Discover(search)
	known := []listedExtension{}
	for _, source := range slices.Concat(drafts, found) {
		known = append(known, listed(project, source))
	}
	return known, err
}

func (a *app) listExtensions(ctx context.Context) error {
	project, err := a.openWithoutExtensions(ctx, harness.ProjectOptions{})
	if err != nil {
		return err
	}
	defer project.Close()
	known, err := knownExtensions(project)
	if err != nil {
		return err
	}
	for i, e := range known {
		if _, err := extension.Compile(project.ExtensionCache(), []extension.Source{{Path: e.Path}}, nil); err != nil {
			known[i].State, known[i].Error = "broken", text.Line(err.Error(), 300)
		}
	}
	result := struct {
		Status     string            `json:"status"`
		Extensions []listedExtension `json:"extensions"`
	}{"ok", known}
	return a.printResult(result, func(w io.Writer) { a.describeExtensions(w, known) })
}

func (a *app) describeExtensions(w io.Writer, known []listedExtension) {
	if len(known) == 0 {
		fmt.Fprintf(w, "No extensions. They load from %s and .pi/extensions.\n", a.dirs.Short(filepath.Join(a.dirs.Pi, "extensions")))
		return
	}
	rows := [][]string{{"name", "state", "scope", "path"}}
	var notes []string
	for _, e := range known {
		rows = append(rows, []string{text.Line(e.Name, 40), e.State, string(e.Scope), text.Line(a.dirs.Short(e.Path), 200)})
		if e.Error != "" {
			notes = append(notes, e.Error)
		} else if e.State == "untrusted" && !slices.Contains(notes, trust.Hint) {
			notes = append(notes, trust.Hint)
		}
	}
	chart.Table(w, "llll", rows)
	for _, note := range notes {
		fmt.Fprintln(w, note)
	}
}

// findExtension returns the extension at a path or, for a bare name, the known one of that name.
func (a *app) findExtension(ctx context.Context, name string) (listedExtension, error) {
	project, err := a.openWithoutExtensions(ctx, harness.ProjectOptions{})
	if err != nil {
		return listedExtension{}, err
	}
	defer project.Close()
	if !strings.ContainsAny(name, "/.") {
		known, err := knownExtensions(project)
		if err != nil {
			return listedExtension{}, err
		}
		var names []string
		for _, e := range known {
			if e.Name == name {
				return e, nil
			}
			names = append(names, e.Name)
		}
		if _, err := os.Stat(name); err != nil {
			hint := "`pcop ext list` shows them; a path works too"
			if near := text.Closest(name, names); near != "" {
				hint = "did you mean " + near + "?"
			}
			return listedExtension{}, fault.New(fault.Usage, "there is no extension or draft named %q", name).WithHint("%s", hint)
		}
	}
	return extensionAt(project, project.Dirs.Abs("", name))
}

// extensionAt gives the extension at a path the state that it has under its name.
func extensionAt(project *harness.Project, path string) (listedExtension, error) {
	entries, err := extension.Entries(path)
	if err == nil && len(entries) != 1 {
		err = fmt.Errorf("%s holds %s", path, text.Count(len(entries), "extension"))
	}
	if err != nil {
		return listedExtension{}, fault.New(fault.Usage, "%w", err).WithHint("name one .ts or .js file, or a folder with an index.ts")
	}
	source := extension.Source{Path: paths.Real(entries[0]), Scope: prompt.Temporary}
	switch {
	case extension.IsDraft(entries[0]) || extension.IsDraft(source.Path):
		source.Scope = extension.Draft
	case paths.Within(paths.Real(filepath.Join(project.Dir, ".pi", "extensions")), source.Path):
		source.Scope = prompt.Project
	}
	return listed(project, source), nil
}
