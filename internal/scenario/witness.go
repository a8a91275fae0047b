package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/llm"
)

// sightings are what happened during one step.
type sightings struct {
	results, errors, system, sent, shown []string
	answers                              []string // that no dialog has asked for yet
	requests                             int
	failure                              error // the first
}

// A witness watches a conversation, and is its user interface.
type witness struct {
	mu   sync.Mutex
	seen sightings
}

func (w *witness) note(change func(*sightings)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.seen)
}

// take returns what was seen since the last call.
func (w *witness) take() (seen sightings) {
	w.note(func(s *sightings) { seen, *s = *s, sightings{} })
	return seen
}

func (w *witness) answer(answers []string) {
	w.note(func(s *sightings) { s.answers = answers })
}

func (w *witness) observe(e agent.Event) {
	w.note(func(s *sightings) {
		switch e := e.(type) {
		case *agent.TurnStart:
			s.requests++
		case *agent.ToolEnd:
			if e.IsError {
				s.errors = append(s.errors, e.Result.Text())
			} else {
				s.results = append(s.results, e.Result.Text())
			}
		case *extension.Failure:
			s.failure = cmp.Or(s.failure, error(e))
		}
	})
}

// wrap notes each request, and keeps the extension from reaching a real model.
func (w *witness) wrap(next llm.Client) llm.Client {
	return llm.ClientFunc(func(ctx context.Context, req *llm.Request, emit func(llm.Delta)) (*llm.Message, error) {
		if req.Model.API != llm.APIScript {
			return llm.NewReply(req).Fail(ctx, errors.New("a scenario asks no real model"))
		}
		w.note(func(s *sightings) {
			s.system, s.sent = []string{req.System}, nil
			for _, m := range llm.Sendable(req.Messages, req.Model) {
				s.sent = append(s.sent, m.Text())
			}
		})
		return next.Stream(ctx, req, emit)
	})
}

func (w *witness) Show(d agent.Display) {
	w.note(func(s *sightings) { s.shown = append(s.shown, d.Text+strings.Join(d.Lines, "\n")) })
}

func (w *witness) Ask(_ context.Context, d agent.Dialog) (answer string, ok bool) {
	w.note(func(s *sightings) {
		s.shown = append(s.shown, strings.Join(append([]string{d.Title, d.Text}, d.Options...), "\n"))
		if len(s.answers) == 0 {
			s.failure = cmp.Or(s.failure, fmt.Errorf("the dialog %q has no answer among the step's answers", d.Title))
			return
		}
		answer, s.answers = s.answers[0], s.answers[1:]
		switch {
		case d.Kind == agent.DialogConfirm:
			ok = answer == "true" || strings.EqualFold(answer, "yes")
		case answer == "false": // dismissed
		case d.Kind == agent.DialogSelect && !slices.Contains(d.Options, answer):
			s.failure = cmp.Or(s.failure, fmt.Errorf("the answer %q is not among the options %q", answer, d.Options))
		default:
			ok = true
		}
	})
	return answer, ok
}
