package agent

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// An Event is something that happens in a conversation. Events are pointers to
// structs whose JSON is Pi's, less the "type". A handler takes effect by
// changing the fields that an event documents as changeable.
type Event interface {
	// EventName returns Pi's name for the event. It works on a nil pointer.
	EventName() string
}

// A Handler handles one event. An error blocks a [ToolCall]; from any other
// event of a run, it ends the run as an abort does, and Run returns it.
type Handler func(ctx context.Context, e Event) error

// A phase orders the handlers of one event. Within a phase they run as they were added.
type phase int

const (
	changing phase = iota
	judging
	observing
)

type hook struct {
	name    string // "" for every event
	phase   phase
	handler Handler
}

// Hooks is the one way to watch or change what an agent does. Built-in guards,
// extensions and front ends all use it. The zero value is ready to use.
//
// The events of a run arrive one at a time. Others, such as [QueueUpdate],
// arrive on the goroutine that caused them, so an observer needs its own lock.
type Hooks struct {
	mu    sync.Mutex // held to replace hooks
	hooks atomic.Pointer[[]*hook]
}

// On adds a handler for events of type E, and returns a func that removes it.
func On[E Event](h *Hooks, fn func(context.Context, E) error) (remove func()) {
	return h.add(typed(changing, fn))
}

// Last is like [On], but its handler runs after all of those, and so sees the
// event as it will take effect. Guards judge calls here.
func Last[E Event](h *Hooks, fn func(context.Context, E) error) (remove func()) {
	return h.add(typed(judging, fn))
}

func typed[E Event](p phase, fn func(context.Context, E) error) *hook {
	var zero E
	return &hook{zero.EventName(), p, func(ctx context.Context, e Event) error { return fn(ctx, e.(E)) }}
}

// OnName is [On] for a caller that knows an event only by its name.
func (h *Hooks) OnName(name string, fn Handler) (remove func()) {
	return h.add(&hook{name, changing, fn})
}

// Observe shows fn every event once its handlers are done, whether or not they
// failed. It must not change or keep the event.
func (h *Hooks) Observe(fn func(Event)) (remove func()) {
	return h.add(&hook{"", observing, func(_ context.Context, e Event) error { fn(e); return nil }})
}

// Has reports whether an event of this name has a handler. Observers do not count.
func (h *Hooks) Has(name string) bool {
	return slices.ContainsFunc(h.list(), func(k *hook) bool { return k.name == name })
}

// Emit runs e's handlers until one fails, then its observers.
func (h *Hooks) Emit(ctx context.Context, e Event) error {
	err := h.handle(ctx, e)
	h.Show(e)
	return err
}

func (h *Hooks) handle(ctx context.Context, e Event) error {
	name := e.EventName()
	for _, k := range h.list() {
		if k.name != name {
			continue
		}
		if err := k.handler(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// Show gives e to the observers alone, for something that has taken effect already.
func (h *Hooks) Show(e Event) {
	for _, k := range h.list() {
		if k.phase == observing {
			_ = k.handler(context.Background(), e) // an observer cannot fail
		}
	}
}

func (h *Hooks) list() []*hook {
	if hooks := h.hooks.Load(); hooks != nil {
		return *hooks
	}
	return nil
}

func (h *Hooks) add(k *hook) (remove func()) {
	h.replace(func(hooks []*hook) []*hook {
		hooks = append(hooks, k)
		slices.SortStableFunc(hooks, func(a, b *hook) int { return cmp.Compare(a.phase, b.phase) })
		return hooks
	})
	return func() {
		h.replace(func(hooks []*hook) []*hook {
			return slices.DeleteFunc(hooks, func(other *hook) bool { return other == k })
		})
	}
}

// replace changes a copy of the list, so that a handler may add or remove others.
func (h *Hooks) replace(change func([]*hook) []*hook) {
	h.mu.Lock()
	defer h.mu.Unlock()
	hooks := change(slices.Clone(h.list()))
	h.hooks.Store(&hooks)
}
