package job

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/job/expand"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
)

// The kinds of job that this package knows. Others come through [Options.Programs].
const (
	KindRun      = "run"
	KindTillDone = "till-done"
	KindBurst    = "burst"
)

// What a zero field of a [Spec] stands for.
const (
	DefaultTimeout     = 15 * time.Minute
	DefaultRetries     = 2
	DefaultSignal      = "TASK_COMPLETE"
	DefaultRounds      = 20
	DefaultConcurrency = 4
)

const (
	// MaxItems is the most files that a burst takes.
	MaxItems = 100_000
	// MaxOutput is how many bytes of a command's output become its response.
	MaxOutput = 1 << 20
)

// A Spec is all that describes a job. It is stored with the job, so its JSON must stay readable.
type Spec struct {
	// Kind names the job's program, and the entry in the config's routing that picks its model.
	Kind  string `json:"kind"`
	Title string `json:"title,omitempty"` // for lists of jobs; by default the prompt
	Dir   string `json:"dir"`             // the working directory; by default the process's
	// Work is the one step of a built-in kind. Another kind may take it as defaults for its steps.
	Work Work            `json:"work"`
	Data json.RawMessage `json:"data,omitempty"` // belongs to the kind

	// Fallback is the model for steps that name none, if the config names none either. By default it is "fast".
	Fallback string `json:"fallback,omitempty"`

	BudgetUSD  float64       `json:"budget_usd,omitempty"` // by default the config's
	MaxTime    time.Duration `json:"max_time_ns,omitempty"`
	Yolo       bool          `json:"yolo,omitempty"`
	NoCache    bool          `json:"no_cache,omitempty"`
	Sandbox    sandbox.Mode  `json:"sandbox,omitempty"` // by default auto
	AllowWrite []string      `json:"allow_write,omitempty"`

	Extensions   []string `json:"extensions,omitempty"`    // to load besides the usual ones
	NoExtensions bool     `json:"no_extensions,omitempty"` // leave out the usual ones
	Approve      bool     `json:"approve,omitempty"`       // trust the project's code and settings
}

// Work describes one step: a task, a loop, a burst or a command. Its paths and
// patterns are relative to the working directory.
type Work struct {
	Prompt string `json:"prompt,omitempty"`
	// Command makes the step a shell command, whose output is its response.
	Command string `json:"command,omitempty"`
	Loop    *Loop  `json:"loop,omitempty"`
	Burst   *Burst `json:"burst,omitempty"`

	Engine       Engine       `json:"engine,omitempty"`
	Model        string       `json:"model,omitempty"`
	Escalate     string       `json:"escalate,omitempty"`
	Tier         llm.Thinking `json:"tier,omitempty"`
	Instructions string       `json:"instructions,omitempty"` // for the system prompt

	Checks     []string      `json:"checks,omitempty"`
	ExpectFail bool          `json:"expect_fail,omitempty"` // a check must fail, as a new test does
	Expect     string        `json:"expect,omitempty"`      // the reply must have this on a line of its own
	Retries    *int          `json:"retries,omitempty"`
	Timeout    time.Duration `json:"timeout_ns,omitempty"` // for a task, or a round of a loop

	Focus    []string `json:"focus,omitempty"`
	Protect  []string `json:"protect,omitempty"`
	ReadOnly bool     `json:"read_only,omitempty"`
}

// A Loop repeats a task until the model gives the signal and the checks pass.
type Loop struct {
	Signal string `json:"signal,omitempty"`
	Rounds int    `json:"rounds,omitempty"` // unlimited by default if the job has a MaxTime
}

// A Burst runs a task for each of many files.
type Burst struct {
	Globs       []string `json:"globs,omitempty"`
	Files       []string `json:"files,omitempty"` // names, never patterns
	Exclude     []string `json:"exclude,omitempty"`
	Out         string   `json:"out,omitempty"` // what a task writes, if not its file
	Concurrency int      `json:"concurrency,omitempty"`
	Shard       Shard    `json:"shard,omitzero"`
	Summary     string   `json:"summary,omitempty"` // a Markdown file to write at the end
	// Values are further placeholders of the prompt, the checks and Out, which expand in one pass with {file}.
	Values expand.Values `json:"values,omitempty"`
}

// A Shard is part Index, from 1, of Count. The zero Shard is the whole.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// ParseShard reads a shard written as "I/N".
func ParseShard(s string) (Shard, error) {
	index, count, _ := strings.Cut(s, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil || i < 1 || i > n {
		return Shard{}, errors.New("write it as I/N, from 1/N to N/N")
	}
	return Shard{i, n}, nil
}

// ParseDuration reads a time above zero, such as "90s", "1h30m" or "7d". A bare number is milliseconds.
func ParseDuration(s string) (time.Duration, error) {
	const hoursInDay, mostDays = 24, 10_000
	if strings.Trim(s, "0123456789") == "" {
		s += "ms"
	} else if days, err := strconv.Atoi(strings.TrimSuffix(s, "d")); err == nil && days < mostDays && strings.HasSuffix(s, "d") {
		s = strconv.Itoa(days*hoursInDay) + "h"
	}
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		return 0, errors.New("give a time above zero, such as 90s, 15m or 8h")
	}
	return d, nil
}

// ParseDollars reads an amount above zero, such as "2.50" or "$2".
func ParseDollars(s string) (float64, error) {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(s, "$"), 64)
	if err != nil || !(usd > 0) || math.IsInf(usd, 0) {
		return 0, errors.New("give an amount of US dollars above zero, such as 2.50")
	}
	return usd, nil
}

// AtLeast returns a parser of whole numbers.
func AtLeast(least int) func(string) (int, error) {
	return func(s string) (int, error) {
		n, err := strconv.ParseInt(s, 10, 32)
		if err != nil || int(n) < least {
			return 0, fmt.Errorf("give a whole number, %d or more", least)
		}
		return int(n), nil
	}
}

func (w Work) retries() int {
	if w.Retries == nil {
		return DefaultRetries
	}
	return *w.Retries
}

func (w Work) timeout() time.Duration { return cmp.Or(w.Timeout, DefaultTimeout) }

func (b Burst) concurrency() int { return cmp.Or(b.Concurrency, DefaultConcurrency) }

func (l Loop) signal() string { return cmp.Or(strings.TrimSpace(l.Signal), DefaultSignal) }

// anchor fills in what depends on where and when the job is started, so that it
// means the same when it is resumed elsewhere.
func (s *Spec) anchor(dirs paths.Dirs) {
	s.Dir = paths.Real(dirs.Abs("", s.Dir))
	s.Sandbox = cmp.Or(s.Sandbox, sandbox.Auto)
	for _, model := range []*string{&s.Work.Model, &s.Work.Escalate} {
		*model = AnchorModel(*model, func(file string) string { return dirs.Abs("", file) })
	}
	s.Extensions = slices.Clone(s.Extensions)
	for i, file := range s.Extensions {
		s.Extensions[i] = dirs.Abs("", file)
	}
	if s.Kind == KindTillDone && s.Work.Loop == nil {
		s.Work.Loop = &Loop{}
	}
}

// AnchorModel returns a model's name with the file of a scripted one made absolute.
func AnchorModel(name string, abs func(string) string) string {
	if file, ok := strings.CutPrefix(name, catalog.Script+"/"); ok && !filepath.IsAbs(file) {
		return catalog.Script + "/" + abs(file)
	}
	return name
}

func (s Spec) validate() error {
	switch {
	case s.BudgetUSD < 0 || math.IsNaN(s.BudgetUSD) || math.IsInf(s.BudgetUSD, 0):
		return usage("--budget must be an amount above zero", "give it in US dollars, as in --budget 2.50")
	case s.MaxTime < 0:
		return usage("--max-time is negative", "write it like 30m or 8h")
	case s.Kind == KindBurst && s.Work.Burst == nil:
		return errNoFiles()
	}
	_, err := sandbox.ParseMode(string(s.Sandbox))
	return err
}

// Validate reports the first thing wrong with w that can be told from w alone.
func (w Work) Validate() error {
	blank := func(s string) bool { return strings.TrimSpace(s) == "" }
	switch {
	case blank(w.Prompt) && blank(w.Command):
		return usage("the prompt is empty", "say what to do")
	case slices.ContainsFunc(w.Checks, blank):
		return usage("a --check is empty, and would always pass", "give a command, or leave the flag out")
	case w.ExpectFail && len(w.Checks) == 0 && w.Command == "":
		return usage("expect_fail has no check that could fail", "add a check")
	case w.retries() < 0:
		return usage("--retries is negative", "use 0 for no retry")
	case w.Timeout < 0:
		return usage("--timeout is negative", "write it like 90s or 15m")
	case w.Tier != "" && !slices.Contains(llm.ThinkingLevels, w.Tier):
		return fault.New(fault.Usage, "--tier %q is not a thinking depth", w.Tier).WithHint("use off, low, medium, high or max")
	case !slices.Contains([]Engine{"", Native, Pi}, w.Engine):
		return fault.New(fault.Usage, "--engine %q is not an engine", w.Engine).WithHint("use native or pi")
	case w.ReadOnly && len(w.Focus) > 0:
		return usage("--read-only allows no write, but --focus names paths to write", "give one of them")
	case w.Loop != nil && w.Loop.Rounds < 0:
		return usage("--max-turns is negative", "give the most rounds that the job may take")
	case w.Loop != nil && strings.Contains(w.Loop.signal(), "\n"):
		return usage("--done-signal has several lines", "use one word, such as "+DefaultSignal)
	case w.Burst != nil:
		return w.Burst.validate(w)
	}
	return nil
}

func (b Burst) validate(w Work) error {
	switch {
	case len(b.Globs)+len(b.Files) == 0:
		return errNoFiles()
	case b.Concurrency < 0:
		return usage("--concurrency is negative", "give the number of files to work on at once")
	case b.Shard != Shard{} && (b.Shard.Index < 1 || b.Shard.Index > b.Shard.Count):
		return fault.New(fault.Usage, "there is no shard %d/%d", b.Shard.Index, b.Shard.Count).WithHint("shards count from 1/N to N/N")
	case w.ReadOnly && b.Out != "":
		return usage("--read-only allows no write, but --out names a file to write", "give one of them")
	}
	return nil
}

func errNoFiles() error {
	return usage("no files were given", "name them with --files 'src/**/*.ts', --files-from, or as arguments")
}

func usage(message, hint string) error {
	return fault.New(fault.Usage, "%s", message).WithHint("%s", hint)
}
