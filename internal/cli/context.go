package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"pcop/internal/chart"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/prompt"
	"pcop/internal/text"
	"pcop/internal/trust"
)

// contextRows is how many parts of one kind are listed; the smallest of the rest are added up.
const contextRows = 10

type contextOptions struct {
	cwd                          string
	show, full, approve, compare bool
}

type contextResult struct {
	Status   string         `json:"status"`
	Bytes    int            `json:"bytes"`
	Tokens   int            `json:"tokens"`
	Trust    trust.Decision `json:"trust"`
	Parts    []prompt.Part  `json:"parts"`
	OnDemand []prompt.Part  `json:"on_demand"`
	Skipped  []prompt.Skip  `json:"skipped"`
	Omitted  int            `json:"skipped_omitted,omitempty"`
}

// A firstRequest is all that a model is sent before the user's first words.
type firstRequest struct {
	Status string         `json:"status"`
	System string         `json:"system"`
	Tools  []llm.ToolSpec `json:"tools"`
}

func (a *app) contextCommand() *cobra.Command {
	var opts contextOptions
	cmd := &cobra.Command{
		Use:   "context",
		Short: "Show what is in the prompt, and what was skipped",
		Long:  "Show each part of the first request with its file and estimated tokens, and what was skipped and why. No request is sent.",
		Example: `  pcop context
  pcop context --show | less
  pcop context --compare`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.context(cmd.Context(), opts) },
	}
	cmd.Flags().StringVarP(&opts.cwd, "cwd", "d", "", "the project's `FOLDER`")
	cmd.Flags().BoolVar(&opts.show, "show", false, "print the exact system prompt and tool definitions")
	cmd.Flags().BoolVar(&opts.compare, "compare", false, "measure claude, pcop lean and pi too, against a recorder on this machine")
	cmd.Flags().BoolVar(&opts.full, "full", false, fmt.Sprintf("list every part, not the %d largest of each kind", contextRows))
	cmd.Flags().BoolVarP(&opts.approve, "approve", "a", false, "as if the project were trusted")
	return a.withResult(cmd)
}

func (a *app) context(ctx context.Context, opts contextOptions) (err error) {
	if opts.show && opts.compare {
		return fault.New(fault.Usage, "--show and --compare do not go together").WithHint("give one of them")
	}
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return err
	}
	options := harness.ProjectOptions{Dir: opts.cwd}
	if opts.approve {
		options.Trust.Flag = trust.Trusted
	}
	project, err := harness.Open(ctx, user, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, project.Close()) }()
	h, err := project.New(harness.Options{Preview: true})
	if err != nil {
		return err
	}
	// Extensions add tools and skills as they start. With no model, they can send nothing.
	defer func() { err = errors.Join(err, h.Close(ctx)) }()
	if err := h.Start(ctx); err != nil {
		return err
	}
	if opts.compare {
		return a.compare(ctx, h)
	}
	if opts.show {
		return a.showRequest(firstRequest{"ok", h.SystemPrompt().String(), h.Agent.Request().Tools})
	}

	result := explainContext(h, opts.full)
	return a.printResult(result, func(w io.Writer) { result.describe(w, a.width()) })
}

func explainContext(h *harness.Harness, full bool) contextResult {
	project, system, tools := h.Project, h.SystemPrompt(), h.Agent.Request().Tools
	r := project.Resources()
	result := contextResult{Status: "ok", Trust: project.Trust, Parts: r.Explain(system, tools), OnDemand: r.OnDemand(), Skipped: []prompt.Skip{}}
	for _, part := range result.Parts {
		result.Bytes, result.Tokens = result.Bytes+part.Bytes, result.Tokens+part.Tokens
	}
	for _, s := range r.Skipped {
		s.Path = r.Short(s.Path)
		result.Skipped = append(result.Skipped, s)
	}
	if project.Trust.Level != trust.Trusted {
		for _, path := range trust.Gated(project.Dir) {
			result.Skipped = append(result.Skipped, prompt.Skip{Path: r.Short(path), Cause: prompt.NeedsTrust, Why: "code and settings load only in a trusted project"})
		}
	}
	if !full {
		result.Parts, result.OnDemand = foldParts(result.Parts), foldParts(result.OnDemand)
		result.Omitted = max(len(result.Skipped)-2*contextRows, 0)
		result.Skipped = result.Skipped[:len(result.Skipped)-result.Omitted]
	}
	result.OnDemand = append([]prompt.Part{}, result.OnDemand...)
	return result
}

// showRequest prints text even into a pipe, where it is most likely on its way to a pager or a diff.
func (a *app) showRequest(request firstRequest) error {
	if a.asJSON {
		return a.printJSON(request)
	}
	shown := request.System + "\n"
	for _, tool := range request.Tools {
		data, err := json.Marshal(tool)
		if err != nil {
			return err
		}
		shown += "\n" + string(data) + "\n"
	}
	if isTerminal(a.stdout) {
		shown = text.Plain(shown)
	}
	_, err := io.WriteString(a.stdout, shown)
	return err
}

// foldParts keeps the largest parts of each kind in their order, and adds up the others.
func foldParts(parts []prompt.Part) []prompt.Part {
	var folded []prompt.Part
	for len(parts) > 0 {
		end := slices.IndexFunc(parts, func(p prompt.Part) bool { return p.Kind != parts[0].Kind })
		if end < 0 {
			end = len(parts)
		}
		kind := parts[:end]
		if parts = parts[end:]; len(kind) <= contextRows+1 {
			folded = append(folded, kind...)
			continue
		}
		largest := slices.SortedStableFunc(slices.Values(kind), func(a, b prompt.Part) int { return cmp.Compare(b.Bytes, a.Bytes) })[:contextRows]
		rest := prompt.Part{Kind: kind[0].Kind, Name: fmt.Sprintf("%d more (--full)", len(kind)-contextRows)}
		for _, part := range kind {
			if slices.Contains(largest, part) {
				folded = append(folded, part)
			} else {
				rest.Bytes, rest.Tokens = rest.Bytes+part.Bytes, rest.Tokens+part.Tokens
			}
		}
		folded = append(folded, rest)
	}
	return folded
}

func (r contextResult) describe(w io.Writer, width int) {
	label := func(p prompt.Part) string { return text.Tail(cmp.Or(p.Source, p.Name), max(width/2, 20)) }
	fmt.Fprintf(w, "About %s tokens (%s) go to the model before your first word.\n\n", text.Tokens(r.Tokens), text.Size(r.Bytes))
	rows := [][]string{{"part", "from", "tokens"}}
	var values []float64
	for _, p := range r.Parts {
		rows, values = append(rows, []string{p.Kind, label(p), strconv.Itoa(p.Tokens)}), append(values, float64(p.Tokens))
	}
	chart.Bars(w, width, "llr", rows, values)

	if len(r.OnDemand) > 0 {
		rows = [][]string{{"later", "from", "for"}}
		for _, p := range r.OnDemand {
			rows = append(rows, []string{p.Kind, label(p), p.Note})
		}
		fmt.Fprintln(w)
		chart.Table(w, "lll", rows)
	}
	if len(r.Skipped) > 0 {
		fmt.Fprintln(w, "\nLeft out:")
	}
	for _, s := range r.Skipped {
		fmt.Fprintln(w, " ", s)
	}
	if r.Omitted > 0 {
		fmt.Fprintf(w, "  and %d more; --full lists them\n", r.Omitted)
	}
	if slices.ContainsFunc(r.Skipped, func(s prompt.Skip) bool { return s.Cause == prompt.NeedsTrust }) {
		fmt.Fprintln(w, "hint:", trust.Hint)
	}
}
