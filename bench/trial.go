package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
	"pcop/internal/text"
)

// A trial is one side's one run. Its commands may run at the same time. Those
// made by [testkit.Account.Command] are not measured.
type trial struct {
	*testkit.Account
	server *modelserver.Server
	log    string // a reading for each measured command
	own    float64

	mu     sync.Mutex
	stdout string // of the commands that run has finished
}

// command returns a command that is measured.
func (t *trial) command(name string, args ...string) *exec.Cmd {
	self, _ := os.Executable() // a failure shows when the command starts
	return t.Command(context.Background(), self, append([]string{meterFlag, t.log, name}, args...)...)
}

// run runs and measures a command that must succeed.
func (t *trial) run(name string, args ...string) error {
	var stdout, stderr strings.Builder
	cmd := t.command(name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%w\n%s", err, text.Tail(stdout.String()+stderr.String(), 2000))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stdout += stdout.String()
	return nil
}

// answered returns a check that stdout holds want, after that many whole replies.
func answered(want string, replies int) func(*trial) error {
	return func(t *trial) error {
		if got := t.server.Totals(); !strings.Contains(t.stdout, want) || got.Answered != replies || got.Rejected > 0 {
			return fmt.Errorf("want %q after %d replies, got %q after %+v", want, replies, text.Head(t.stdout, 500), got)
		}
		return nil
	}
}

// A reading is what one command used, with the children that it waited for.
type reading struct {
	Start, End int64 // Unix nanoseconds
	CPU        time.Duration
	Peak       int64 // bytes, of the largest process
}

func (t *trial) sample() (sample, error) {
	data, err := os.ReadFile(t.log)
	if err != nil {
		return sample{}, fmt.Errorf("no command was measured: %w", err)
	}
	var sum reading
	for line := range strings.Lines(string(data)) {
		var r reading
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return sample{}, err
		}
		if sum.Start == 0 {
			sum.Start = r.Start
		}
		sum = reading{min(sum.Start, r.Start), max(sum.End, r.End), sum.CPU + r.CPU, max(sum.Peak, r.Peak)}
	}
	totals := t.server.Totals()
	return sample{
		cpuMS:     sum.CPU.Seconds() * 1000,
		wallMS:    float64(sum.End-sum.Start) / 1e6,
		peakMB:    float64(sum.Peak) / (1 << 20),
		requests:  float64(totals.Requests),
		bytesSent: float64(totals.Bytes),
	}, nil
}

const (
	meterFlag    = "-meter"
	commandLimit = 2 * time.Minute // ends an agent that loops on its script
)

// meter runs a command and appends its reading to log. It is a process of its
// own because Linux starts a child's peak memory at its parent's, and the model
// server would hide pcop's.
func meter(log string, argv []string) int {
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, err)
		return 127
	}
	state := cmd.ProcessState
	r := reading{start.UnixNano(), time.Now().UnixNano(), state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS != "darwin" { // which counts bytes already
		r.Peak *= 1024
	}
	f, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		err = errors.Join(json.NewEncoder(f).Encode(r), f.Close())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return testkit.ExitCode(state)
}
