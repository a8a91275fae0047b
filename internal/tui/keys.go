package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/text"
	"pcop/internal/tui/console"
	"pcop/internal/tui/editor"
)

// twice is how soon a second Ctrl+C or Escape must follow the first.
const twice = time.Second

type keyPress struct {
	name string
	at   time.Time
}

func (k keyPress) was(name string) bool { return k.name == name && time.Since(k.at) < twice }

func (u *UI) readKeys() {
	for {
		keys, err := u.con.Read()
		if err != nil {
			u.must(err) // does nothing if the UI has closed it
			return
		}
		u.locked(func() {
			for _, key := range keys {
				if u.ctx.Err() == nil {
					u.press(key)
				}
			}
			u.draw()
		})
	}
}

func (u *UI) press(key console.Key) {
	before := u.lastKey
	u.lastKey = keyPress{}
	switch {
	case key.Name == "ctrl+z":
		u.must(u.con.Suspend())
	case len(u.dialogs) > 0:
		u.pressInDialog(key)
	case u.pager != nil && key.Name == console.Typed && utf8.RuneCountInString(key.Text) > 1: // each letter is a command
		for _, r := range key.Text {
			u.press(console.Key{Name: console.Typed, Text: string(r)})
		}
	case u.pager != nil:
		if !u.pager.press(key) {
			u.pager = nil
		}
	case u.h == nil && key.Name == "ctrl+c":
		u.quit(fault.Interrupt(syscall.SIGINT))
	case u.h == nil: // the conversation is still loading
		u.typedAhead = append(u.typedAhead, key)
	case u.pressInMenu(key):
	case u.shortcut(key.Name, before):
	default:
		u.editor.Press(key)
		u.suggest()
	}
}

// shortcut handles the keys that are not the editor's, and reports whether this was one.
func (u *UI) shortcut(key string, before keyPress) bool {
	switch key {
	case "enter":
		u.enter(agent.Steer)
	case "alt+enter":
		u.enter(agent.FollowUp)
	case "esc":
		u.escape(before)
	case "ctrl+c":
		u.cancel(before)
	case "ctrl+d":
		if !u.editor.Empty() {
			return false
		}
		u.quit(errQuit)
	case "tab":
		u.completePath()
	case "alt+up":
		u.takeBackTasks()
		u.detach(func() error { return u.dequeue(u.ctx) })
	case "ctrl+g":
		u.editOutside(&u.editor)
	case "ctrl+o":
		u.pager = &pager{blocks: u.transcript.blocks, mask: u.view().mask}
	case "ctrl+t":
		how := "folded"
		if u.transcript.thinking = !u.transcript.thinking; u.transcript.thinking {
			how = "shown in full"
		}
		u.add(noteBlock("Thinking is " + how + " from now on."))
	case "ctrl+l":
		u.enqueue("", func(ctx context.Context) error { return u.chooseModel(ctx, "") })
	case "ctrl+x":
		u.enqueue("", func(ctx context.Context) error { return u.copyReply(ctx, "") })
	case "ctrl+p":
		u.enqueue("", func(ctx context.Context) error { return u.cycleModel(ctx, 1) })
	case "ctrl+shift+p", "alt+p":
		u.enqueue("", func(ctx context.Context) error { return u.cycleModel(ctx, -1) })
	case "shift+tab":
		u.enqueue("", u.cycleThinking)
	default:
		return false
	}
	return true
}

func (u *UI) enter(delivery agent.Delivery) {
	if strings.HasSuffix(u.editor.Before(), `\`) { // for terminals that cannot tell Shift+Enter from Enter
		u.editor.Complete(1, "\n")
		return
	}
	typed := u.editor.Text()
	if strings.TrimSpace(typed) == "" {
		return
	}
	u.editor.Remember(typed)
	u.editor.Set("")
	u.menu.close()
	u.submit(typed, delivery)
}

func (u *UI) escape(before keyPress) {
	working := u.working() || u.h.Busy()
	if working || u.tasks.running {
		u.interrupt()
	}
	switch {
	case working:
	case before.was("esc") && u.editor.Empty():
		if action := cmp.Or(u.h.Project.Settings.DoubleEscapeAction, "tree"); action != "none" {
			u.submit("/"+action, "")
		}
	default:
		u.lastKey = keyPress{"esc", time.Now()}
	}
}

// cancel stops the work or else clears the editor. Pressed twice, it quits.
func (u *UI) cancel(before keyPress) {
	switch u.lastKey = (keyPress{"ctrl+c", time.Now()}); {
	case before.was("ctrl+c"):
		u.quit(errQuit)
	case u.working() || u.h.Busy():
		u.interrupt()
	default:
		u.editor.Set("")
		u.menu.close()
	}
	time.AfterFunc(twice, func() { u.update(func() {}) }) // takes the footer's hint away
}

// editOutside lends the terminal to the user's editor. It gives up the lock meanwhile, so that the agent works on.
func (u *UI) editOutside(e *editor.Editor) {
	draft := e.Text()
	program := cmp.Or(u.h.Project.Settings.ExternalEditor, os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	u.con.Release()
	u.mu.Unlock()
	edited, err := runEditor(u.ctx, program, draft)
	u.mu.Lock()
	if !u.closed {
		u.must(u.con.Take())
	}
	if err != nil {
		u.add(errorBlock(err.Error(), "the text is as it was; $VISUAL or $EDITOR names the editor"))
		return
	}
	e.Set(edited)
}

func runEditor(ctx context.Context, program, draft string) (string, error) {
	const maxDraft = 64 << 20
	f, err := os.CreateTemp("", "pcop-*.md")
	if err != nil {
		return "", err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(draft)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+program+` "$1"`, "sh", f.Name())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // lets it restore the screen
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w", program, err)
	}
	if f, err = os.Open(f.Name()); err != nil {
		return "", err
	}
	defer f.Close()
	edited, err := text.Read(f, "the edited text", maxDraft)
	return strings.TrimSuffix(edited, "\n"), err
}
