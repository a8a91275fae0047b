package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/text"
)

type modelRow struct {
	Alias  string   `json:"alias,omitempty"`
	Model  string   `json:"model"`
	Use    string   `json:"use,omitempty"`
	Window int      `json:"context_window,omitempty"`
	Input  *float64 `json:"input_price"` // US dollars per million tokens; null if unknown
	Output *float64 `json:"output_price"`
	Ready  bool     `json:"ready"`
	Key    string   `json:"key,omitempty"` // where it was found, or else what to set
	Error  string   `json:"error,omitempty"`
}

type modelsResult struct {
	Status  string     `json:"status"`
	Default string     `json:"default"`
	Models  []modelRow `json:"models"`
}

func (a *app) modelsCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "models [TEXT]",
		Short: "List model aliases with their use, price and key status",
		Long:  "List model aliases with their use, price and key status. With TEXT, list the known models whose name holds it.",
		Example: `  pcop models
  pcop models gemini
  pcop models --all --json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			return a.models(all || len(args) > 0, strings.Join(args, ""))
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every known model in place of the aliases")
	return a.withResult(cmd)
}

func (a *app) models(all bool, search string) error {
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return err
	}
	result := modelsResult{Status: "ok", Default: user.Route("run", "fast"), Models: []modelRow{}}
	if all {
		for _, m := range user.Catalog.Models(func(string) bool { return true }) {
			if strings.Contains(strings.ToLower(m.String()), strings.ToLower(search)) {
				result.Models = append(result.Models, describeModel(user, m))
			}
		}
	} else {
		for _, alias := range user.Catalog.Aliases() {
			row := modelRow{Model: alias.Targets[0]}
			if choice, err := user.Catalog.Find(alias.Name, user.Keys.Has); err != nil {
				row.Error = err.Error()
			} else {
				row = describeModel(user, choice.Model)
			}
			row.Alias, row.Use = alias.Name, alias.Use
			result.Models = append(result.Models, row)
		}
	}
	if _, err := user.Catalog.Find(result.Default, user.Keys.Has); err != nil {
		a.notify("the default model cannot be used: " + err.Error())
	}
	return a.printResult(result, func(w io.Writer) { result.describe(w, all) })
}

func describeModel(user *harness.User, m *llm.Model) modelRow {
	row := modelRow{Model: m.String(), Ready: user.Keys.Has(m.Provider), Key: user.Keys.Source(m.Provider)}
	if user.Catalog.Provider(m.Provider).Model(m.ID) != nil { // any other's is a guess
		row.Window = m.ContextWindow
	}
	if m.Price != nil {
		row.Input, row.Output = &m.Price.Input, &m.Price.Output
	}
	if vars := user.Catalog.Provider(m.Provider).KeyVars; !row.Ready && len(vars) > 0 {
		row.Key = vars[0]
	}
	return row
}

func (r modelsResult) describe(w io.Writer, all bool) {
	rows, align := [][]string{{"alias", "model", "$/M in/out", "key"}}, "llrl"
	if all {
		rows, align = [][]string{{"model", "window", "$/M in/out", "key"}}, "lrrl"
	}
	var uses []string
	aliases := map[string][]string{} // by use
	for _, m := range r.Models {
		price, key := "unknown", "set "+cmp.Or(m.Key, "one in models.json")
		if m.Input != nil {
			price = fmt.Sprintf("%g/%g", *m.Input, *m.Output)
		}
		if m.Ready {
			key = "✓ " + cmp.Or(m.Key, "needs none")
		}
		if all {
			rows = append(rows, []string{m.Model, text.Tokens(m.Window), price, key})
			continue
		}
		rows = append(rows, []string{m.Alias, m.Model, price, cmp.Or(m.Error, key)})
		if aliases[m.Use] == nil {
			uses = append(uses, m.Use)
		}
		aliases[m.Use] = append(aliases[m.Use], m.Alias)
	}
	if len(r.Models) == 0 {
		fmt.Fprintln(w, "No known model has that in its name.")
		return
	}
	chart.Table(w, align, rows)
	fmt.Fprintln(w)
	for _, use := range uses {
		fmt.Fprintf(w, "%s: %s\n", use, text.Plain(strings.Join(aliases[use], ", ")))
	}
	fmt.Fprintf(w, "Jobs use %s unless -m names an alias, provider/model-id or ollama/NAME.\n", text.Plain(r.Default))
}
