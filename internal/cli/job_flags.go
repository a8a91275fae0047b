package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pcop/internal/job"
	"pcop/internal/llm"
	"pcop/internal/sandbox"
)

// jobFlags are the flags of every command that runs a job. Each one that is
// given adds a change to the spec, so that resume keeps whatever is not.
type jobFlags struct {
	cwd                  string
	dryRun, detach, full bool
	changes              []func(*job.Spec)
}

// withJobFlags gives cmd the flags that all jobs take, and a result.
func (a *app) withJobFlags(cmd *cobra.Command, o *jobFlags) *cobra.Command {
	f := cmd.Flags()
	f.SortFlags = false
	specFlag(o, f, "model", "m", "the `MODEL`: an alias such as fast or smart, or provider/id", asText, func(s *job.Spec, v string) { s.Work.Model = v })
	specList(o, f, "check", "", "a `COMMAND` that must succeed for the work to count as done; repeatable", func(s *job.Spec, v []string) { s.Work.Checks = v })
	specFlag(o, f, "retries", "", fmt.Sprintf("send a failed check back to the model `N` times (default %d)", job.DefaultRetries),
		job.AtLeast(0), func(s *job.Spec, v int) { s.Work.Retries = &v })
	specFlag(o, f, "escalate", "", "then hand the task to this `MODEL`", asText, func(s *job.Spec, v string) { s.Work.Escalate = v })
	specFlag(o, f, "budget", "", "spend at most this many `USD` (default 5)", job.ParseDollars, func(s *job.Spec, v float64) { s.BudgetUSD = v })
	specFlag(o, f, "timeout", "t", "the `TIME` for a task or a round, as 90s or 1h; a bare number is milliseconds (default 15m)",
		job.ParseDuration, func(s *job.Spec, v time.Duration) { s.Work.Timeout = v })
	specFlag(o, f, "max-time", "", "the `TIME` for the whole job", job.ParseDuration, func(s *job.Spec, v time.Duration) { s.MaxTime = v })
	specFlag(o, f, "tier", "", "thinking `DEPTH`: off, low, medium, high or max", asText,
		func(s *job.Spec, v string) { s.Work.Tier = llm.Thinking(strings.ToLower(v)) })
	specFlag(o, f, "engine", "", "the `AGENT` that does the tasks: native, or pi for the real Pi with its logins and extensions (default native)", asText,
		func(s *job.Spec, v string) { s.Work.Engine = job.Engine(strings.ToLower(v)) })
	specList(o, f, "focus", "", "let file tools write to what matches `GLOB`, and nowhere else; repeatable", func(s *job.Spec, v []string) { s.Work.Focus = v })
	specList(o, f, "protect", "", "what matches `GLOB` must stay as it is; repeatable", func(s *job.Spec, v []string) { s.Work.Protect = v })
	specSwitch(o, f, "read-only", "change no file", func(s *job.Spec, v bool) { s.Work.ReadOnly = v })
	specFlag(o, f, "sandbox", "", "confine commands: `MODE` is auto, require or off (default auto)", sandbox.ParseMode,
		func(s *job.Spec, v sandbox.Mode) { s.Sandbox = v })
	specList(o, f, "allow-write", "", "let the sandbox write to `PATH` too; repeatable", func(s *job.Spec, v []string) { s.AllowWrite = v })
	specSwitch(o, f, "yolo", "allow commands that the firewall would ask about; what it denies stays denied", func(s *job.Spec, v bool) { s.Yolo = v })
	specSwitch(o, f, "no-cache", "ask the model even if a read-only task's replies are cached", func(s *job.Spec, v bool) { s.NoCache = v })
	specList(o, f, "extension", "e", "also load the extension at `PATH`; repeatable", func(s *job.Spec, v []string) { s.Extensions = v })
	specSwitch(o, f, "no-extensions", "load no other extensions", func(s *job.Spec, v bool) { s.NoExtensions = v })
	specSwitch(o, f, "approve", "trust this project's code and settings, for this job", func(s *job.Spec, v bool) { s.Approve = v })
	f.StringVarP(&o.cwd, "cwd", "d", "", "work in this `DIR`")
	f.BoolVar(&o.dryRun, "dry-run", false, "list the work and estimate its cost, without a request")
	f.BoolVar(&o.detach, "detach", false, "run in the background, and print the job's id")
	f.BoolVar(&o.full, "full", false, fullUsage)
	return a.withResult(cmd)
}

const fullUsage = "print the whole result, not at most 8,000 characters"

// apply makes the changes that the flags ask for.
func (o *jobFlags) apply(spec *job.Spec) {
	for _, change := range o.changes {
		change(spec)
	}
}

func specFlag[T any](o *jobFlags, f *pflag.FlagSet, name, short, usage string, parse func(string) (T, error), set func(*job.Spec, T)) {
	f.FuncP(name, short, usage, func(given string) error {
		value, err := parse(given)
		o.changes = append(o.changes, func(s *job.Spec) { set(s, value) })
		return err
	})
}

// specList declares a repeatable flag. Its values replace the spec's list.
func specList(o *jobFlags, f *pflag.FlagSet, name, short, usage string, set func(*job.Spec, []string)) {
	var list []string
	specFlag(o, f, name, short, usage, func(given string) ([]string, error) {
		list = append(list, given)
		return list, nil
	}, set)
}

func specSwitch(o *jobFlags, f *pflag.FlagSet, name, usage string, set func(*job.Spec, bool)) {
	f.BoolFunc(name, usage, func(given string) error {
		value, err := strconv.ParseBool(given)
		o.changes = append(o.changes, func(s *job.Spec) { set(s, value) })
		return err
	})
}

func asText(s string) (string, error) {
	if strings.TrimSpace(s) == "" {
		return "", errors.New("it is empty")
	}
	return s, nil
}
