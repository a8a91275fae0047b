package harness

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"pcop/internal/agent"
	"pcop/internal/extension"
	"pcop/internal/prompt"
	"pcop/internal/session"
	"pcop/internal/text"
)

const (
	// shutdownTime is how long extensions may keep pcop from exiting.
	shutdownTime = 30 * time.Second
	// lastWords is how long they have for an event that comes after an abort.
	lastWords = 3 * time.Second
)

// extensions is a conversation's side of its extensions.
type extensions struct {
	host           atomic.Pointer[extension.Host] // nil while there is no extension
	opened, closed atomic.Bool
	latest         atomic.Pointer[work] // of the newest run, which may have released the conversation but not ended

	mu       sync.Mutex
	shutdown chan struct{}
	started  []chan error // work that extensions started, and that nobody has waited for
}

// LoadExtensions runs the factories of the project's extensions, once. [Harness.Start]
// does so too; call it first to learn their flags and tools.
func (h *Harness) LoadExtensions(ctx context.Context) error {
	set := h.Project.compiled.Load()
	if set.Empty() || h.Extensions() != nil {
		return nil
	}
	// As in Pi, each session gets fresh instances. This comes before their own handlers.
	remove := agent.On(&h.Hooks, func(ctx context.Context, e *session.Start) error {
		if e.Reason == session.ReasonStartup || e.Reason == session.ReasonReload {
			return nil
		}
		return h.Extensions().Load(ctx, h.Project.compiled.Load())
	})
	config := h.Project.extensionConfig()
	config.UI, config.Run, config.Hooks, config.Conversation, config.Report = h.UI, h.Run, &h.Hooks, extended{h}, h.reportFailure
	if config.Mode == extension.Terminal && h.UI != nil {
		config.Output = notices{h}
	}
	host, err := set.Start(ctx, config)
	if err != nil {
		remove()
		return err
	}
	h.extensions.host.Store(host)

	agent.Last(&h.Hooks, func(ctx context.Context, e *session.Start) error {
		reason := session.ReasonStartup
		if e.Reason == session.ReasonReload {
			reason = e.Reason
		}
		found, err := host.Resources(ctx, reason)
		if err != nil {
			return err
		}
		return h.Project.addResources(ctx, found)
	})
	// The built-in tools hide keys themselves. An extension's tool or handler can read them, and need not.
	agent.Last(&h.Hooks, func(_ context.Context, e *agent.ToolResult) error {
		for i, block := range e.Content {
			e.Content[i].Text = h.Project.Secrets.Mask(block.Text)
		}
		return nil
	})
	agent.Last(&h.Hooks, func(context.Context, *agent.Start) error {
		h.extensions.latest.Store(h.current())
		return nil
	})
	return nil
}

func (h *Harness) stopExtensions() {
	if host := h.Extensions(); host != nil {
		host.Close()
	}
}

// Extensions returns the conversation's running extensions, or nil if it has none.
func (h *Harness) Extensions() *extension.Host { return h.extensions.host.Load() }

// Reload reads the extensions, skills, templates and instructions again. If an
// extension no longer compiles, those that are running stay.
func (h *Harness) Reload(ctx context.Context) error {
	if h.Busy() {
		return ErrBusy
	}
	set, err := h.Project.compileExtensions()
	if err == nil {
		err = h.Project.loadResources(ctx)
	}
	if err != nil {
		return err
	}
	h.tell(ctx, &session.Shutdown{Reason: session.ReasonReload})
	h.Project.compiled.Store(set)
	if host := h.Extensions(); host != nil {
		err = host.Load(ctx, set)
	} else {
		err = h.LoadExtensions(ctx)
	}
	h.tell(ctx, &session.Start{Reason: session.ReasonReload})
	return err
}

// Commands returns all that can follow a slash: extensions' commands, templates and skills.
func (h *Harness) Commands() []prompt.Command {
	commands := h.Project.Resources().Commands()
	if host := h.Extensions(); host != nil {
		commands = slices.Concat(host.Commands(), commands)
	}
	return h.withOwnCommands(commands)
}

// extensionCommand returns the extension's command that an input names, or nil.
func (h *Harness) extensionCommand(in Input) func(context.Context) error {
	if host := h.Extensions(); host != nil && !in.Literal {
		return host.Command(in.Text)
	}
	return nil
}

// ShutdownRequested is closed when an extension has asked pcop to exit, and the conversation is idle.
func (h *Harness) ShutdownRequested() <-chan struct{} {
	h.extensions.mu.Lock()
	defer h.extensions.mu.Unlock()
	if h.extensions.shutdown == nil {
		h.extensions.shutdown = make(chan struct{})
	}
	return h.extensions.shutdown
}

func (h *Harness) requestShutdown() {
	requested := h.ShutdownRequested()
	h.extensions.mu.Lock()
	defer h.extensions.mu.Unlock()
	select {
	case <-requested:
	default:
		close(h.extensions.shutdown)
	}
}

// conclude emits an event that handlers must get even if ctx has ended. They then have a few seconds.
func (h *Harness) conclude(ctx context.Context, e agent.Event) error {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, cancel) })()
	return h.Hooks.Emit(late, e)
}

// reportFailure makes an extension's failure a warning, and an event for front ends.
func (h *Harness) reportFailure(f *extension.Failure) {
	h.Project.Warn(f.Error())
	if h.Project.opts.Extensions.Mode != extension.JSON { // whose events, as in Pi, are only the run's
		h.Hooks.Show(f)
	}
}

// inBackground does work for an extension, once the run that the extension was called from has ended.
func (h *Harness) inBackground(work func() error) {
	done := make(chan error, 1)
	h.extensions.mu.Lock()
	// A front end with a UI never waits for these: it has seen how they ended in the events.
	h.extensions.started = append(slices.DeleteFunc(h.extensions.started, func(c chan error) bool { return len(c) > 0 && h.UI != nil }), done)
	h.extensions.mu.Unlock()
	latest := h.extensions.latest.Load()
	go func() {
		if latest != nil {
			<-latest.done
		}
		done <- work()
	}()
}

// awaitExtensions waits for the work that extensions have started, and returns its first error.
func (h *Harness) awaitExtensions(ctx context.Context) (first error) {
	if h.Extensions() == nil {
		return nil
	}
	defer context.AfterFunc(ctx, h.Abort)()
	for {
		h.extensions.mu.Lock()
		started := h.extensions.started
		h.extensions.started = nil
		h.extensions.mu.Unlock()
		if len(started) == 0 {
			h.Wait(ctx) // for a compaction
			return first
		}
		for _, done := range started {
			select {
			case err := <-done:
				if first == nil {
					first = err
				}
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
	}
}

// notices shows what extensions print, which would tear a full-screen display.
type notices struct{ h *Harness }

func (n notices) Write(p []byte) (int, error) {
	if strings.HasPrefix(string(p), "\x1b]") && text.Plain(string(p)) == "" {
		return os.Stderr.Write(p) // a message to the terminal itself, such as a desktop notification
	}
	n.h.UI.Show(agent.Display{Kind: agent.DisplayNotify, Text: n.h.Project.Secrets.Mask(strings.TrimRight(string(p), "\n"))})
	return len(p), nil
}
