package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"pcop/internal/catalog"
	"pcop/internal/chart"
	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/session"
)

// chooseModel returns the model of the flags, or else the session's, the first
// of the scoped ones, or the one that the agent is routed to.
func chooseModel(ctx context.Context, project *harness.Project, s *session.Session, opts *agentOptions, fallback string) (catalog.Choice, error) {
	name := cmp.Or(opts.model, project.Route("agent", fallback))
	if opts.provider != "" {
		name = opts.provider + "/" + strings.TrimPrefix(name, opts.provider+"/")
	}
	if opts.apiKey != "" {
		// A guess could send the key to a vendor that it is not for.
		if opts.model == "" {
			return catalog.Choice{}, fault.New(fault.Usage, "--api-key needs --model, to say whose key it is")
		}
		choice, err := project.Resolve(ctx, name)
		if err != nil {
			return choice, err
		}
		project.Keys.Set(choice.Model.Provider, opts.apiKey, "--api-key")
	}
	if opts.model == "" {
		if stored := project.StoredModel(ctx, s.Context()); stored != nil {
			return catalog.Choice{Model: stored}, nil
		}
		if scope := project.ScopedModels(ctx); len(scope) > 0 {
			usual := slices.IndexFunc(scope, func(c catalog.Choice) bool { return c.Model.String() == name })
			return scope[max(usual, 0)], nil
		}
	}
	choice, err := project.Choose(ctx, name)
	project.Warn(choice.Warning)
	return choice, err
}

// listModels prints the models that have a key and every word of the arguments in their name.
func (a *app) listModels(opts *agentOptions) error {
	words, err := opts.arguments(nil)
	if err != nil {
		return err
	}
	user, err := harness.LoadUser(a.dirs)
	if err != nil {
		return err
	}
	yes := map[bool]string{true: "yes", false: "no"}
	rows := [][]string{{"provider", "model", "context", "max-out", "thinking", "images"}}
	for _, m := range user.AvailableModels() {
		lacks := func(word string) bool { return !strings.Contains(strings.ToLower(m.String()), strings.ToLower(word)) }
		if !slices.ContainsFunc(words, lacks) {
			rows = append(rows, []string{m.Provider, m.ID, strconv.Itoa(m.ContextWindow), strconv.Itoa(m.MaxTokens), yes[m.Reasoning], yes[m.SeesImages()]})
		}
	}
	if len(rows) == 1 {
		a.notify("no model with a key matches; `pcop models` shows which keys are set")
		return nil
	}
	chart.Table(a.stdout, "llrrll", rows)
	return nil
}
