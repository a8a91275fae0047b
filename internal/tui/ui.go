// Package tui is the interactive terminal: one more reader of a conversation's
// events, with no agent logic of its own.
//
// One lock guards the screen and all that is drawn on it. Keys and events change
// the state under that lock, and a frame follows. Whatever calls the harness or
// waits for an answer is a task, and runs without it. Nothing runs while idle.
package tui

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/style"
	"pcop/internal/tui/console"
	"pcop/internal/tui/editor"
)

// frameDelay gathers the events of a stream into frames.
const frameDelay = 30 * time.Millisecond

// errQuit is why the UI ends when the user asks it to.
var errQuit = &fault.Error{Reason: fault.Interrupted, Err: errors.New("the user quit"), Signal: syscall.SIGINT}

// A UI is a terminal with a person at it. It implements [agent.UI], and takes
// questions from the moment it is open, before there is a conversation.
type UI struct {
	ctx        context.Context // ends when the UI should
	quit       context.CancelCauseFunc
	background sync.WaitGroup

	// Run sets these once.
	h        *harness.Harness
	commands []Command

	mu       sync.Mutex
	con      *console.Console
	closed   bool
	timer    *time.Timer
	frameDue bool

	transcript transcript
	turn       turn
	tasks      tasks
	editor     editor.Editor
	menu       menu
	footer     footer
	widgets    map[string]widget
	looks      looks
	dialogs    []*dialog // the first is shown
	pager      *pager
	lastKey    keyPress
	typedAhead []console.Key // before there was a conversation
}

// Open takes over a terminal. The caller must Close the UI.
func Open(ctx context.Context, in, out *os.File) (*UI, error) {
	if os.Getenv("TERM") == "dumb" {
		return nil, fault.New(fault.Usage, "this terminal cannot move its cursor (TERM=dumb)").WithHint(`use another, or ask with pcop -p "PROMPT"`)
	}
	con, err := console.Open(in, out)
	if err != nil {
		return nil, fmt.Errorf("setting up the terminal: %w", err)
	}
	u := &UI{con: con, widgets: map[string]widget{}, footer: footer{statuses: map[string]string{}}}
	u.ctx, u.quit = context.WithCancelCause(ctx)
	u.tasks.renew(u.ctx)
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGWINCH, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGQUIT)
	go u.guarded(func() { u.watch(signals) })
	go u.guarded(u.readKeys)
	return u, nil
}

// Close restores the terminal, and waits for what the UI started. Later notices are still printed.
func (u *UI) Close() {
	u.quit(errQuit)
	u.locked(func() {
		if u.closed {
			return
		}
		u.closed = true
		defer u.con.Close() // also if drawing panics; there is nobody left to tell of an error
		u.endReply()
		if u.transcript.release(u.view()); u.con.Held() {
			u.con.Draw(console.Frame{Done: u.transcript.take()})
		}
	})
	u.background.Wait()
}

// Options describe what [UI.Run] starts with.
type Options struct {
	Version  string
	Inputs   []harness.Input // are sent one after another
	Commands []Command       // beside the built-in ones
}

// Run starts a conversation and holds it until the user quits. It closes the UI.
func (u *UI) Run(h *harness.Harness, opts Options) error {
	defer u.Close()
	header, history := headerBlock(h, opts.Version), h.Agent.History()
	h.Hooks.Observe(u.observe)
	u.locked(func() {
		u.h, u.commands = h, u.builtins(opts.Commands)
		u.footer.describe(h)
		u.transcript.open(header, u.view())
		u.replay(history)
		u.enqueue("", u.start)
		u.submitAll(opts.Inputs)
		for _, key := range u.typedAhead {
			u.press(key)
		}
		u.draw()
	})
	select {
	case <-u.ctx.Done():
	case <-h.ShutdownRequested():
	}
	h.Abort()
	u.Close()
	if s := h.Session(); s.Path() != "" && s.Stats().UserMessages > 0 {
		u.note("To go on: pcop --session %s", s.ID())
	}
	if err := context.Cause(u.ctx); !errors.Is(err, errQuit) {
		return err
	}
	return nil
}

func (u *UI) start(ctx context.Context) error {
	if err := u.h.Start(u.ctx); err != nil {
		u.quit(err)
		return nil
	}
	u.refresh()
	if u.h.Model() == nil && len(u.h.Project.AvailableModels()) == 0 {
		return u.login(ctx, "")
	}
	return nil
}

func (u *UI) watch(signals chan os.Signal) {
	defer signal.Stop(signals)
	for {
		select {
		case <-u.ctx.Done():
			return
		case sig := <-signals:
			u.locked(func() { u.signalled(sig.(syscall.Signal)) })
		}
	}
}

func (u *UI) signalled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGQUIT:
		u.quit(fault.Interrupt(sig))
	case sig == syscall.SIGTSTP:
		u.must(u.con.Suspend())
	case !u.con.Held():
	case sig == syscall.SIGCONT:
		u.must(u.con.Resume())
	default:
		u.con.Resize()
	}
	u.draw()
}

// must ends the UI after an error of the terminal itself, which means that it
// has gone. That may show before SIGHUP does, or in the SIGCONT that comes with it.
func (u *UI) must(err error) {
	if err != nil {
		u.quit(fault.Interrupt(syscall.SIGHUP))
	}
}

// guarded runs one of the UI's goroutines. A panic ends the UI in order, so that the terminal is restored.
func (u *UI) guarded(run func()) {
	defer func() {
		if r := recover(); r != nil {
			u.quit(fault.New(fault.System, "panic: %v\n%s", r, debug.Stack()).WithHint("this is a fault in pcop; `pcop -c` goes on with the session"))
		}
	}()
	run()
}

func (u *UI) locked(run func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	run()
}

// update changes what is shown. The frame follows shortly.
func (u *UI) update(change func()) {
	u.locked(func() {
		change()
		if u.closed {
			for _, line := range u.transcript.take() {
				u.con.Send(line + "\n")
			}
		} else if !u.frameDue {
			u.frameDue = true
			u.drawAfter(frameDelay)
		}
	})
}

func (u *UI) drawAfter(delay time.Duration) {
	if u.timer != nil {
		u.timer.Reset(delay)
		return
	}
	u.timer = time.AfterFunc(delay, func() { u.guarded(func() { u.locked(u.draw) }) })
}

func (u *UI) draw() {
	u.frameDue = false
	switch {
	case !u.con.Held():
	case u.pager != nil && len(u.dialogs) == 0:
		u.con.Page(u.pager.view(u.con.Width, u.con.Height))
	default:
		u.con.Draw(u.frame())
		if u.working() && len(u.dialogs) == 0 || u.con.Resizing() {
			u.drawAfter(style.SpinDelay)
		}
	}
}
