package harness

import (
	"cmp"
	"context"
	"fmt"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/session"
	"pcop/internal/session/export"
)

// NewSession stops any work and starts an empty conversation. parent, if set,
// is the file that it follows from. Like the other operations here, it returns
// [ErrCancelled] if a hook refuses.
func (h *Harness) NewSession(ctx context.Context, parent string) error {
	before := &session.BeforeSwitch{Reason: session.ReasonNew}
	if err := h.ask(ctx, before, &before.Cancel); err != nil {
		return err
	}
	return h.replace(ctx, session.ReasonNew, func(old *session.Session) (*session.Session, error) {
		return old.Store().NewWith(session.Header{Cwd: h.Project.Dir, Parent: parent}), nil
	})
}

// Elsewhere is the error for a session of another folder. That needs a [Project]
// of its own, as trust, the firewall and the prompt's files go with the folder.
type Elsewhere struct{ Path, Dir string }

func (e *Elsewhere) Error() string { return "that session belongs to " + e.Dir }

// SwitchSession stops any work and goes on with the session in a file, on its model if that is usable.
func (h *Harness) SwitchSession(ctx context.Context, path string) error {
	path = h.Project.Dirs.Abs(h.Project.Dir, path)
	next, err := h.Session().Store().Open(path)
	if err != nil {
		return err
	}
	before := &session.BeforeSwitch{Reason: session.ReasonResume, TargetFile: path}
	if err := h.ask(ctx, before, &before.Cancel); err != nil {
		return err
	}
	if cwd := next.Header().Cwd; cwd != "" && paths.Real(cwd) != h.Project.Dir {
		return fault.New(fault.Usage, "%w", &Elsewhere{path, cwd}).
			WithHint("`pcop --session %s` goes on with it there, and `pcop --fork %[1]s` copies it here", path)
	}
	return h.replace(ctx, session.ReasonResume, func(old *session.Session) (*session.Session, error) {
		if old.Path() == path { // it may have grown since it was read
			return old.Store().Open(path)
		}
		return next, nil
	})
}

// Fork goes on in a new session that ends just before one of the user's
// messages, and returns that message's text.
func (h *Harness) Fork(ctx context.Context, entryID string) (string, error) {
	entry := h.Session().Entry(entryID)
	if entry == nil || entry.Role() != llm.RoleUser || entry.Message() == nil {
		return "", fault.New(fault.Usage, "cannot fork at %q: it is not the id of a user message", entryID)
	}
	if err := h.fork(ctx, &session.BeforeFork{EntryID: entryID, Position: "before"}, entry.ParentID); err != nil {
		return "", err
	}
	return entry.Message().Text(), nil
}

// Clone goes on in a new session that ends at an entry, usually the leaf.
func (h *Harness) Clone(ctx context.Context, entryID string) error {
	if h.Session().Entry(entryID) == nil {
		return fault.New(fault.Usage, "cannot clone at %q: the session has no such entry", entryID)
	}
	return h.fork(ctx, &session.BeforeFork{EntryID: entryID, Position: "at"}, entryID)
}

func (h *Harness) fork(ctx context.Context, before *session.BeforeFork, leaf string) error {
	if err := h.ask(ctx, before, &before.Cancel); err != nil {
		return err
	}
	return h.replace(ctx, session.ReasonFork, func(old *session.Session) (*session.Session, error) { return old.Fork(leaf) })
}

// A ForkPoint is one of the user's messages.
type ForkPoint struct {
	EntryID string `json:"entryId"`
	Text    string `json:"text"`
}

// ForkPoints returns the messages that [Harness.Fork] takes, oldest first.
func (h *Harness) ForkPoints() []ForkPoint {
	points := []ForkPoint{}
	for _, e := range h.Session().Entries() {
		if e.Role() == llm.RoleUser && e.Message() != nil && e.Message().Text() != "" {
			points = append(points, ForkPoint{e.ID, e.Message().Text()})
		}
	}
	return points
}

// ask emits an event whose handlers may set *cancel.
func (h *Harness) ask(ctx context.Context, e agent.Event, cancel *bool) error {
	if err := h.Hooks.Emit(ctx, e); err != nil || !*cancel {
		return err
	}
	return ErrCancelled
}

// replace stops any work, and then makes the session that open returns the current one.
func (h *Harness) replace(ctx context.Context, reason string, open func(old *session.Session) (*session.Session, error)) error {
	_, w, err := h.takeOver(ctx)
	if err != nil {
		return err
	}
	defer w.end()
	old := h.Session()
	next, err := open(old)
	if err != nil {
		return err
	}
	h.tell(ctx, &session.Shutdown{Reason: reason, TargetFile: next.Path()})
	if h.Agent.Pending() > 0 {
		h.Agent.ClearQueues(ctx)
	}
	h.mu.Lock()
	h.nextTurn = nil
	h.mu.Unlock()
	h.restoreModel(ctx, h.load(next))
	err = h.recordModel()
	w.release() // a handler of the next event may start a run
	h.tell(ctx, &session.Start{Reason: reason, PreviousFile: old.Path()})
	return err
}

// restoreModel goes back to the model and thinking level that a session last used.
func (h *Harness) restoreModel(ctx context.Context, stored session.Context) {
	previous := h.Model()
	model := previous
	if previous == nil || stored.Provider != previous.Provider || stored.ModelID != previous.ID {
		model = cmp.Or(h.Project.StoredModel(ctx, stored), previous)
	}
	if model == nil {
		return
	}
	h.Agent.Configure(func(s *agent.Settings) {
		s.Model, s.Thinking = model, model.Clamp(cmp.Or(stored.Thinking, s.Thinking))
	})
	if model != previous {
		h.tell(ctx, &agent.ModelSelect{Model: model, Previous: previous, Source: "restore"})
	}
}

// StoredModel returns the model that a session last used. It returns nil if
// there is none or, with a warning, if that cannot be used now.
func (p *Project) StoredModel(ctx context.Context, stored session.Context) *llm.Model {
	if stored.ModelID == "" {
		return nil
	}
	name := stored.Provider + "/" + stored.ModelID
	choice, err := p.Choose(ctx, name)
	if err != nil {
		p.Warn(fmt.Sprintf("the session's model %s is not used: %v", name, err))
		return nil
	}
	return choice.Model
}

// Navigate moves to another entry of the session's tree; the branch that it
// leaves stays there. If the target is one of the user's messages, it moves to
// just before that, and returns its text for the editor.
func (h *Harness) Navigate(ctx context.Context, targetID string, options session.MoveOptions) (string, error) {
	workCtx, w, err := h.claim(ctx)
	if err != nil {
		return "", err
	}
	defer w.end()
	s := h.Session()
	move, leaf, editorText, err := s.PlanMove(targetID, options)
	if err != nil || leaf == targetID && leaf == s.Leaf() {
		return "", err
	}
	before := &session.BeforeTree{Move: move}
	if err := h.ask(workCtx, before, &before.Cancel); err != nil {
		return "", err
	}
	summary, err := h.summarizeBranch(workCtx, before)
	if err != nil {
		return "", err
	}
	moved, err := s.Move(move, leaf, summary, before.Summary != nil)
	h.load(s)
	if err != nil {
		return "", err
	}
	w.release()
	h.tell(ctx, moved)
	return editorText, nil
}

func (h *Harness) summarizeBranch(ctx context.Context, before *session.BeforeTree) (*session.Summary, error) {
	if !before.Move.Summarize {
		return nil, nil
	}
	if before.Summary != nil {
		return before.Summary, nil
	}
	if err := h.ready(ctx); err != nil {
		return nil, err
	}
	h.compacting.Store(true)
	defer h.compacting.Store(false)
	summarizer, done := h.summarizer(ctx, h.Model(), &session.SummaryAttempt{Source: "branchSummary"})
	defer done()
	return summarizer.Branch(ctx, before.Move)
}

// SetName names the session.
func (h *Harness) SetName(ctx context.Context, name string) error {
	s := h.Session()
	if _, err := s.SetName(name); err != nil {
		return err
	}
	h.tell(ctx, &session.InfoChanged{Name: s.Name()})
	return nil
}

// ContextUsage is how full the model's window is. Its JSON is Pi's.
type ContextUsage struct {
	Tokens  int     `json:"tokens"` // an estimate until the model has counted
	Window  int     `json:"contextWindow"`
	Percent float64 `json:"percent"`
}

// ContextUsage returns how full the window is, or nil if that has no known size.
func (h *Harness) ContextUsage() *ContextUsage {
	model := h.Model()
	if model == nil || model.ContextWindow <= 0 {
		return nil
	}
	tokens, _ := h.Session().Context().Tokens()
	return &ContextUsage{tokens, model.ContextWindow, 100 * float64(tokens) / float64(model.ContextWindow)}
}

// Export writes the session to a file, as [export.File] does, and returns the file's path.
func (h *Harness) Export(path string) (string, error) {
	s := h.Session()
	path = h.Project.Dirs.Abs(h.Project.Dir, cmp.Or(path, export.Name(s)))
	return path, export.File(path, s)
}
