// Package mcp offers pcop's jobs as the tools of a Model Context Protocol server.
//
// A tool is a command, and its arguments are that command's flags: the server
// runs pcop itself and passes on what it prints, so validation and results cannot
// differ from the command line's. Jobs are started detached and then followed,
// which lets them outlive the call and the server.
package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// DefaultWait ends a call before the minute after which many clients give up.
const DefaultWait = 50 * time.Second

// Options configure a server.
type Options struct {
	Dirs    paths.Dirs
	Self    string // the pcop binary
	Version string
	Dir     string        // the project of calls that name none
	Reach   []string      // the real folders that calls may work in
	Wait    time.Duration // how long a call follows a job, unless it says otherwise
	Flags   []string      // for every job
}

type server struct {
	Options
	alive context.Context
}

// Serve answers one client until its input or ctx ends. Running jobs go on.
func Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser, opts Options) error {
	s := &server{opts, ctx}
	protocol := sdk.NewServer(&sdk.Implementation{Name: "pcop", Version: opts.Version},
		&sdk.ServerOptions{Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}})
	for _, t := range tools() {
		protocol.AddTool(&sdk.Tool{Name: t.name, Description: t.description, InputSchema: t.schema()},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				result, err := s.handle(ctx, t, req)
				if err != nil {
					return answer(job.FailureOf(err), true)
				}
				return result, nil
			})
	}
	err := protocol.Run(ctx, &sdk.IOTransport{Reader: in, Writer: out})
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		err = fmt.Errorf("the MCP connection broke: %w", err)
	}
	return cmp.Or(context.Cause(ctx), err)
}

func (s *server) handle(ctx context.Context, t tool, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
	c, err := t.parse(req.Params.Arguments, s.Options)
	if err == nil && !c.help {
		err = s.confine(c)
	}
	if err != nil {
		return nil, err
	}
	printed, failed, err := s.pcop(c.args)
	if err != nil {
		return nil, err
	}
	var result job.Result
	if json.Unmarshal(printed, &result) != nil || result.Job == "" || result.State != job.StateRunning {
		return textResult(printed, failed || result.Status == job.StatusError), nil
	}
	record, err := job.In(s.Dirs).Find(result.Job, "")
	if err != nil {
		return nil, err
	}
	latest, err := s.follow(ctx, record, c.wait, req)
	// Only the client's own word stops a job: a lost connection has another cause.
	if c.starts && errors.Is(context.Cause(ctx), context.Canceled) {
		_, err := record.Cancel(context.WithoutCancel(ctx))
		return nil, cmp.Or(err, context.Cause(ctx))
	} else if err != nil {
		return nil, err
	}
	if latest.State == job.StateRunning {
		latest.Hint = `the work is not done yet: call the tool "job" with action "wait"`
	}
	if !slices.Contains(c.args, "--full=true") {
		latest = latest.Brief()
	}
	return answer(latest, latest.Status == job.StatusError)
}

// pcop runs a command to its end, even if the call is cancelled meanwhile: an
// undo must not stop halfway, and a job must be known before it can be stopped.
func (s *server) pcop(args []string) (printed []byte, failed bool, err error) {
	cmd := exec.Command(s.Self, args...)
	cmd.Dir = s.Dir
	printed, err = cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if len(printed) == 0 {
			return nil, true, fmt.Errorf("pcop %s: %w: %s", args[0], err, text.Line(string(exit.Stderr), 500))
		}
		return printed, true, nil
	}
	if errors.Is(err, syscall.E2BIG) || errors.Is(err, syscall.EINVAL) {
		err = fault.New(fault.Usage, "an argument is too long for a command line, or holds a NUL").WithHint("put the text in a file, and name that in the prompt")
	}
	return printed, false, err
}

// follow reports a job's progress until it ends or the time is up, and returns how it stands.
func (s *server) follow(ctx context.Context, record *job.Record, wait time.Duration, req *sdk.CallToolRequest) (*job.Result, error) {
	if wait > 0 {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.alive, cancel)()
		if result, err := record.Wait(ctx, wait, reporter(ctx, req)); err != nil || result.State != job.StateRunning {
			return result, err
		}
	}
	return record.Result()
}

// reporter returns what sends a job's snapshots to a client that asked for progress.
func reporter(ctx context.Context, req *sdk.CallToolRequest) func(job.Snapshot) {
	note := sdk.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken()}
	if note.ProgressToken == nil {
		return nil
	}
	return func(now job.Snapshot) {
		// The protocol wants each figure above the one before. A burst's final check counts as one more item.
		if now.Kind == job.KindBurst {
			note.Progress, note.Total = max(float64(now.Items.Ended()), note.Progress+1e-6), float64(now.Items.Total()+1)
		} else {
			note.Progress++
		}
		note.Message = describe(now)
		_ = req.Session.NotifyProgress(ctx, new(note)) // the result will fail too if the client has gone
	}
}

func describe(now job.Snapshot) string {
	parts := []string{"job " + now.Job, text.Dollars(now.CostUSD)}
	if items := now.Items; items.Total() > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d files, %d failed", items.Ended(), items.Total(), items.Failed))
	}
	if len(now.Workers) == 1 {
		parts = append(parts, now.Workers[0].Name+": "+now.Workers[0].Activity)
	}
	return strings.Join(parts, ", ")
}

func answer(result any, failed bool) (*sdk.CallToolResult, error) {
	data, err := text.JSON(result)
	return textResult(data, failed), err
}

func textResult(data []byte, failed bool) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(bytes.TrimSpace(data))}}, IsError: failed}
}
