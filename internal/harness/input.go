package harness

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
)

// Input is something that the user says.
type Input struct {
	Text   string
	Images []llm.Block
	Source string // as in [agent.Input]; by default "interactive"
	// Delivery says what to do if the agent is working. Without it, that is [ErrBusy].
	Delivery agent.Delivery
	// Literal sends the text as it is, even if it starts like a command.
	Literal bool
	// Attached, if set, is the start of a Literal text. What follows it may name a skill or a template.
	Attached string
}

// Disposition says what became of an input, in the words of Pi's RPC.
type Disposition string

// The dispositions.
const (
	Started Disposition = "started"
	Queued  Disposition = "queued"
	Handled Disposition = "handled"
)

// A Submission is an input that was accepted.
type Submission struct {
	Disposition Disposition
	// Run does the work of a Started input, and must be called once. For the others it does nothing.
	Run func() error
}

func idle(d Disposition) Submission { return Submission{d, func() error { return nil }} }

// Prompt sends an input, and returns when the agent has finished with it.
func (h *Harness) Prompt(ctx context.Context, in Input) error {
	submission, err := h.Submit(ctx, in)
	if err != nil {
		return err
	}
	return cmp.Or(submission.Run(), h.awaitExtensions(ctx))
}

// Submit is the first half of [Harness.Prompt], for a caller that must answer before the run's events.
func (h *Harness) Submit(ctx context.Context, in Input) (Submission, error) {
	if command := h.extensionCommand(in); command != nil {
		return idle(Handled), command(ctx)
	}
	if command, args := h.ownCommand(in); command != nil {
		return h.startCommand(ctx, command, args)
	}
	m, err := h.interpret(ctx, in)
	if m == nil {
		return idle(Handled), err
	}
	return h.Send(ctx, m, in.Delivery)
}

// Queue holds an input for its Delivery, whether or not the agent is working. It starts no run.
func (h *Harness) Queue(ctx context.Context, in Input) (Disposition, error) {
	if own, _ := h.ownCommand(in); own != nil || h.extensionCommand(in) != nil {
		return Handled, errors.New("this command cannot be queued; send it as a prompt")
	}
	m, err := h.interpret(ctx, in)
	if m == nil {
		return Handled, err
	}
	h.Agent.Enqueue(ctx, in.Delivery, m)
	return Queued, nil
}

// interpret passes an input through the hooks, skills and templates. It returns nil if a hook handled it.
func (h *Harness) interpret(ctx context.Context, in Input) (*llm.Message, error) {
	e := &agent.Input{Text: in.Text, Images: in.Images, Source: cmp.Or(in.Source, "interactive")}
	if h.Busy() {
		e.Delivery = in.Delivery
	}
	if err := h.Hooks.Emit(ctx, e); err != nil || e.Handled {
		return nil, err
	}
	if typed, ok := strings.CutPrefix(e.Text, in.Attached); ok && (!in.Literal || in.Attached != "") {
		expanded, err := h.Project.Resources().Expand(ctx, typed, h.output)
		if err != nil {
			return nil, err
		}
		if strings.TrimSpace(expanded) == "" && expanded != typed {
			return nil, fault.New(fault.Usage, "%s expands to nothing", typed).WithHint("check its file, which `pcop context` names, and its arguments")
		}
		if expanded != typed { // it may have attached a file
			e.Text = in.Attached + h.Project.Secrets.Mask(expanded)
		}
	}
	return llm.NewMessage(llm.RoleUser, append([]llm.Block{llm.Text(e.Text)}, e.Images...)...), nil
}

// Send starts a run with a user or custom message or, if the agent is working, queues it for delivery.
func (h *Harness) Send(ctx context.Context, m *llm.Message, delivery agent.Delivery) (Submission, error) {
	h.gate.Lock()
	runCtx, w, err := h.claim(ctx)
	if err != nil && delivery != "" {
		h.Agent.Enqueue(ctx, delivery, m)
		h.gate.Unlock()
		return idle(Queued), nil
	}
	h.gate.Unlock()
	if err != nil {
		return Submission{}, err
	}
	w.isRun.Store(true)
	if err := h.ready(ctx); err != nil {
		w.end()
		return Submission{}, err
	}
	return Submission{Started, func() error { return h.run(runCtx, w, m) }}, nil
}

// SendNext holds a message until the next prompt. It never starts a run.
func (h *Harness) SendNext(m *llm.Message) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.nextTurn = append(h.nextTurn, m)
}
