package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pcop/internal/display"
	"pcop/internal/harness"
	"pcop/internal/job"
	"pcop/internal/sandbox"
	"pcop/internal/text"
	"pcop/internal/trust"
	"pcop/internal/tui"
	"pcop/internal/workspace"
)

// A chat is the conversation that a command runs inside.
type chat struct {
	*tui.UI
	job string // the one that the command started, if any
}

// slashCommands offers some of the command line inside a conversation.
func (a *app) slashCommands(ui *tui.UI, h *harness.Harness, opts *agentOptions) []tui.Command {
	startJob := func(build func(*app) *cobra.Command, onThisModel bool) func(context.Context, string) error {
		return func(ctx context.Context, line string) error {
			flags := inheritedFlags(h.Project, opts)
			if onThisModel && h.Model() != nil {
				flags = append(flags, "--model="+h.Model().String())
			}
			c := &chat{UI: ui}
			err := a.runInside(ctx, c, build, append(flags, splitTyped(line)...))
			if c.job == "" {
				return err
			}
			return errors.Join(err, a.adoptJob(h, c.job))
		}
	}
	return []tui.Command{
		{Name: "context", About: "Show what fills the model's window", Echo: true, Run: func(context.Context, string) error {
			showContext(ui, h)
			return nil
		}},
		{Name: "cost", Args: "[flags]", About: "Show what was spent", Echo: true, Run: func(ctx context.Context, line string) error {
			used := h.Session().Stats().Usage
			ui.Print(fmt.Sprintf("%s in this session: %s tokens in, %s cached, %s out",
				text.Dollars(used.Cost.Total), text.Tokens(used.Input+used.CacheWrite), text.Tokens(used.CacheRead), text.Tokens(used.Output)))
			return a.runInside(ctx, &chat{UI: ui}, (*app).costCommand, splitTyped(line))
		}},
		{Name: "till-done", Args: "<task>", About: "Work in rounds until --check passes", Idle: true, Echo: true, Run: startJob((*app).tillDoneCommand, true)},
		{Name: "burst", Args: "<flags>", About: "Do --op for each of --files", Idle: true, Echo: true, Run: startJob((*app).burstCommand, true)},
		{Name: "pipeline", Args: "<name>", About: "Run a pipeline's stages", Idle: true, Echo: true, Run: startJob((*app).pipelineCommand, false)},
	}
}

func showContext(ui *tui.UI, h *harness.Harness) {
	var b strings.Builder
	if used := h.ContextUsage(); used != nil && used.Tokens > 0 {
		fmt.Fprintf(&b, "The conversation takes %s of %s tokens (%.0f%%).\n", text.Tokens(used.Tokens), text.Tokens(used.Window), used.Percent)
	}
	explainContext(h, false).describe(&b, ui.Width())
	ui.Print(b.String())
}

// inheritedFlags holds a job to the limits of the conversation that starts it. Flags that are typed come later, and win.
func inheritedFlags(p *harness.Project, opts *agentOptions) []string {
	flags := []string{"--cwd=" + p.Dir}
	for flag, set := range map[string]bool{
		"--read-only": opts.readOnly, "--yolo": opts.yolo, "--no-extensions": opts.noExtensions,
		"--approve": p.Trust.Level == trust.Trusted, "--sandbox=require": opts.sandbox == string(sandbox.Require),
		fmt.Sprint("--budget=", opts.budget): opts.budget > 0,
	} {
		if set {
			flags = append(flags, flag)
		}
	}
	for name, values := range map[string][]string{"focus": opts.focus, "protect": opts.protect, "allow-write": opts.allowWrite, "extension": opts.extensions} {
		for _, value := range values {
			flags = append(flags, "--"+name+"="+value)
		}
	}
	return flags
}

// adoptJob puts a job's changes within reach of /diff and /undo.
func (a *app) adoptJob(h *harness.Harness, id string) error {
	record, err := job.In(a.dirs).Find(id, "")
	if err != nil {
		return err
	}
	files, err := record.Diffstat()
	if err != nil || len(files) == 0 {
		return err
	}
	h.AddChanges(&harness.ChangeSet{Prompt: record.Title(), Files: files, Patch: record.Diff, Revert: func() (workspace.Reverted, error) {
		result, err := record.Undo(workspace.SkipConflicts)
		if err != nil {
			return workspace.Reverted{}, err
		}
		if result.Status != job.StatusOK {
			err = errors.New(result.Error)
		}
		return workspace.Reverted{Restored: result.Restored, Conflicts: result.Conflicts}, err
	}})
	return nil
}

// runInside runs a command with no input, and adds what it prints to the transcript.
func (a *app) runInside(ctx context.Context, ui *chat, build func(*app) *cobra.Command, args []string) error {
	nothing, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer nothing.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return err
	}
	defer r.Close()
	printed := make(chan []byte)
	go func() {
		data, _ := io.ReadAll(r) // what came before an error is still worth showing
		printed <- data
	}()

	cmd := build(&app{stdin: nothing, stdout: w, stderr: w, dirs: a.dirs, ui: ui})
	root := &cobra.Command{Use: "pcop", SilenceErrors: true, SilenceUsage: true}
	root.AddCommand(cmd)
	root.SetOut(w)
	root.SetErr(w)
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(slices.Concat([]string{cmd.Name()}, args))
	if err = root.ExecuteContext(ctx); errors.As(err, new(exitStatus)) {
		err = nil
	}
	err = errors.Join(err, w.Close())
	ui.Print(string(<-printed))
	return err
}

// splitTyped splits a line into arguments, with no expansion. A quote counts only at the start
// of a word or after "=", and only if it is closed, so that prose may have apostrophes.
func splitTyped(line string) (args []string) {
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimLeft(line, " \t\n") {
		var word strings.Builder
		for mayQuote := true; line != "" && !strings.ContainsAny(line[:1], " \t\n"); {
			if mark := line[:1]; mayQuote && (mark == `"` || mark == "'") && strings.Contains(line[1:], mark) {
				var quoted string
				quoted, line, _ = strings.Cut(line[1:], mark)
				word.WriteString(quoted)
				continue
			}
			word.WriteByte(line[0])
			mayQuote, line = line[0] == '=', line[1:]
		}
		args = append(args, word.String())
	}
	return args
}

// A jobPane shows a job in a conversation's live area.
type jobPane struct {
	display.Feed
	ui   *chat
	done func()
}

func newJobPane(ui *chat) *jobPane {
	const mostLines = 12
	p := &jobPane{ui: ui}
	p.done = ui.Busy("", func(width, height int) []string {
		if snap := p.Snapshot(); snap.Job != "" {
			return display.Look{Width: width, Color: true}.Live(snap, time.Now(), min(height, mostLines))
		}
		return nil
	})
	return p
}

func (p *jobPane) Show(e job.Event, snap job.Snapshot) {
	p.Feed.Show(e, snap)
	if e.Kind != job.EventActivity {
		p.ui.PrintLines(p.Notes(display.Look{Width: p.ui.Width(), Color: true}))
	}
}

func (p *jobPane) Close() {
	p.ui.job = p.Snapshot().Job
	p.done()
}
