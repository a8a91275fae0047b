package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"

	"pcop/internal/chart"
	"pcop/internal/claude"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/prompt"
	"pcop/internal/text"
	"pcop/internal/trust"
)

type compareResult struct {
	Status string           `json:"status"`
	Agents []claude.Measure `json:"agents"`
}

// compare measures h's first request beside those of the other agents.
func (a *app) compare(ctx context.Context, h *harness.Harness) error {
	lean, err := a.newLean(h.Project.Dir)
	if err != nil {
		return err
	}
	own := h.Agent.Request()
	own.System = h.SystemPrompt().String()
	// Claude Code's default, so that all four requests have one format.
	own.Model = h.Project.Catalog.Provider("anthropic").Model("claude-opus-5-6")
	own.Thinking = own.Model.Clamp(llm.ThinkingMedium)
	comparison := claude.Comparison{Lean: lean, Trusted: h.Project.Trust.Level == trust.Trusted, Own: own}
	result := compareResult{"ok", comparison.Run(ctx)}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return a.printResult(result, func(w io.Writer) { result.describe(w, a.width()) })
}

func (r compareResult) describe(w io.Writer, width int) {
	fmt.Fprint(w, "The first request in this project, in estimated tokens. No model was called.\n\n")
	rows := [][]string{{"agent", "system", "tools", "messages", "total", ""}}
	var values []float64
	tokens := func(bytes int) string { return strconv.Itoa(prompt.Tokens(bytes)) }
	for i, m := range r.Agents {
		change := ""
		if base := r.Agents[0].Bytes; i > 0 && base > 0 {
			change = fmt.Sprintf("%+.0f%%", 100*float64(m.Bytes-base)/float64(base))
		}
		if m.Error == "" {
			rows = append(rows, []string{m.Agent, tokens(m.System), tokens(m.Tools), tokens(m.Messages), tokens(m.Bytes), change})
			values = append(values, float64(m.Bytes))
		}
	}
	chart.Bars(w, width, "lrrrrr", rows, values)
	for _, m := range r.Agents {
		if m.Error != "" {
			fmt.Fprintf(w, "%s was not measured: %s\n", m.Agent, text.Plain(m.Error))
		}
	}
}
