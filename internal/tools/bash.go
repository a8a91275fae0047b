package tools

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"pcop/internal/agent"
	"pcop/internal/secret"
	"pcop/internal/shell"
	"pcop/internal/text"
)

type bashArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout"`
}

func (s *Set) bashTool() *agent.Tool {
	return define("bash", "Run a command, with no input. timeout is in seconds.",
		`{"type":"object","properties":{"command":{"type":"string"},"timeout":{"type":"number"}},"required":["command"]}`,
		s.bash)
}

func (s *Set) bash(ctx context.Context, args bashArgs, call agent.Call) (agent.Result, error) {
	if s.opts.Secrets.HasMask(args.Command) {
		return agent.Result{}, secret.ErrMask
	}
	const longest = 7 * 24 * time.Hour
	c := shell.Command{Script: args.Command}
	if args.Timeout > 0 {
		c.Timeout = time.Duration(min(args.Timeout, longest.Seconds()) * float64(time.Second))
	}
	if s.opts.CommandPrefix != "" {
		c.Script = s.opts.CommandPrefix + "\n" + c.Script
	}
	if s.opts.Env != nil {
		c.Env = s.opts.Env()
	}
	if call.Update != nil {
		p := &progress{update: call.Update}
		defer p.stop()
		c.OnOutput = p.add
	}
	res, err := s.opts.Runner.Run(ctx, c)
	if err != nil {
		return agent.Result{}, err
	}

	var d details
	if out := res.Output; out.Truncated {
		d.Truncation, d.FullOutputPath = truncated(out.Text, out.Lines, out.Bytes), out.Spill
		if out.SpillErr != nil {
			d.FullOutputError = out.SpillErr.Error()
		}
	}
	report, status := res.Report(), res.Status()
	if status == "" {
		if strings.TrimSpace(report) == "" {
			report = "(no output)"
		}
		return result(report, d), nil
	}
	report = strings.TrimRight(strings.TrimSuffix(report, status), "\n")
	if res.TimedOut {
		status += "; give a longer timeout, or start a server in the background with &"
	}
	if report == "" {
		return agent.Result{}, errors.New(status)
	}
	return result(report, d), errors.New(status)
}

// progress reports a command's latest output a few times a second, so that a
// quick command costs no update at all.
type progress struct {
	update func(agent.Result)

	mu      sync.Mutex
	chunks  []string
	size    int
	timer   *time.Timer // set while an update is due
	stopped bool
}

func (p *progress) add(chunk string) {
	const interval = 100 * time.Millisecond
	p.mu.Lock()
	defer p.mu.Unlock()
	p.chunks, p.size = append(p.chunks, chunk), p.size+len(chunk)
	for p.size-len(p.chunks[0]) >= MaxBytes {
		p.chunks, p.size = p.chunks[1:], p.size-len(p.chunks[0])
	}
	if p.timer == nil {
		p.timer = time.AfterFunc(interval, p.send)
	}
}

func (p *progress) send() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.stopped {
		p.timer = nil
		p.update(agent.TextResult(shell.Plain(text.Tail(strings.Join(p.chunks, ""), MaxBytes))))
	}
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	if p.timer != nil {
		p.timer.Stop()
	}
}
