package job

import (
	"cmp"
	"math"
	"slices"

	"pcop/internal/fault"
	"pcop/internal/text"
	"pcop/internal/workspace"
)

// The statuses of a [Result].
const (
	StatusOK    = "ok"
	StatusError = "error"
)

// The statuses of an item, besides [Failed] and [Pending].
const (
	ItemChanged   = "changed"
	ItemUnchanged = "unchanged"
)

// previewBytes is how much of a response stands for it in a list.
const previewBytes = 160

// A Result is how a job ended. It is whole; [Result.Brief] cuts it down for printing.
type Result struct {
	Status string       `json:"status"`
	State  string       `json:"state,omitempty"` // set if the job is running, has died or was undone
	Reason fault.Reason `json:"reason,omitempty"`
	Error  string       `json:"error,omitempty"`
	Hint   string       `json:"hint,omitempty"`
	// CheckOutput is the end of what the check that failed printed.
	CheckOutput string `json:"check_output,omitempty"`
	Job         string `json:"job,omitempty"`
	Kind        string `json:"kind"`

	Pipeline string  `json:"pipeline,omitempty"`
	Response *string `json:"response,omitempty"`
	*TaskResult
	*LoopResult
	*BurstResult
	Stages    []StageResult `json:"stages,omitempty"`
	StallFile string        `json:"stall_file,omitempty"`
	Draft     string        `json:"draft,omitempty"`  // the folder of the extension that the job writes
	Deploy    string        `json:"deploy,omitempty"` // the command that enables it
	*Plan
	*Undo
	Progress *Snapshot `json:"progress,omitempty"` // of a job that is running or has died

	CostUSD       float64  `json:"cost_usd"`
	TotalCost     *float64 `json:"total_cost,omitempty"` // CostUSD again, for a job of many parts
	LatencyMS     int64    `json:"latency_ms"`
	FilesModified []string `json:"files_modified"`
	OtherChanges  []string `json:"other_changes"`
	Verified      bool     `json:"verified"` // checks passed on the final tree
	Sandbox       string   `json:"sandbox,omitempty"`
	Warnings      []string `json:"warnings"`
	// Omitted counts what Brief left out of each list, or the bytes that it cut from the response.
	Omitted  map[string]int `json:"omitted,omitempty"`
	Log      string         `json:"log,omitempty"` // the file that holds the whole result
	ExitCode int            `json:"exit_code"`
}

// TaskResult holds the fields of a job that is one task or loop.
type TaskResult struct {
	Model         string `json:"model"`
	EscalatedFrom string `json:"escalated_from,omitempty"`
	ToolCalls     int    `json:"tool_calls"`
	Cached        bool   `json:"cached"`
	Transcript    string `json:"transcript,omitempty"`
}

// LoopResult holds the further fields of a loop.
type LoopResult struct {
	Turns           int  `json:"turns"` // rounds
	DoneSignalFound bool `json:"done_signal_found"`
}

// BurstResult holds the fields of a burst.
type BurstResult struct {
	FilesProcessed int          `json:"files_processed"` // all but the pending
	Counts         Counts       `json:"counts"`
	Results        []ItemResult `json:"results"` // failures first
	SummaryFile    string       `json:"summary_file,omitempty"`
}

// An ItemResult is what became of one file of a burst.
type ItemResult struct {
	File            string   `json:"file"`
	Status          string   `json:"status"`
	Error           string   `json:"error,omitempty"`
	CheckOutput     string   `json:"check_output,omitempty"`
	Patch           string   `json:"patch,omitempty"`
	StallFile       string   `json:"stall_file,omitempty"`
	ResponsePreview string   `json:"response_preview"`
	FilesModified   []string `json:"files_modified"`
	CostUSD         float64  `json:"cost_usd"`
	EscalatedTo     string   `json:"escalated_to,omitempty"`

	// Only in the whole result.
	Response   string `json:"response,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}

// A StageResult is what became of one step of a job that has several.
type StageResult struct {
	Name            string   `json:"name"`
	Status          string   `json:"status"`
	Error           string   `json:"error,omitempty"`
	Model           string   `json:"model"`
	Runs            int      `json:"runs"`
	CostUSD         float64  `json:"cost_usd"`
	FilesModified   []string `json:"files_modified"`
	ResponsePreview string   `json:"response_preview"`

	// Only in the whole result.
	Response   string `json:"response,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}

// Undo holds the fields of the result of [Record.Undo].
type Undo struct {
	Restored  []string             `json:"restored"`
	Conflicts []workspace.Conflict `json:"conflicts,omitempty"`
	Patch     string               `json:"patch,omitempty"` // redoes what was undone
}

// Stage returns the outcome as an entry of [Result.Stages].
func (o Outcome) Stage(name string) StageResult {
	return StageResult{
		Name: name, Status: string(o.Status), Error: o.Error, Model: o.Model, CostUSD: roundCost(o.CostUSD), FilesModified: orEmpty(o.Files),
		ResponsePreview: text.Line(o.Response, previewBytes), Response: o.Response, Transcript: o.Transcript,
	}
}

func (o Outcome) itemStatus() string {
	switch {
	case o.Status != Done:
		return string(o.Status)
	case len(o.Files) > 0:
		return ItemChanged
	}
	return ItemUnchanged
}

func countItems(items []*Item) (counts Counts) {
	for _, item := range items {
		counts.add(item.Outcome)
	}
	return counts
}

func failuresFirst(items []*Item) []*Item {
	order := []string{string(Failed), ItemChanged, ItemUnchanged, string(Pending)}
	return slices.SortedStableFunc(slices.Values(items), func(a, b *Item) int {
		return cmp.Compare(slices.Index(order, a.itemStatus()), slices.Index(order, b.itemStatus()))
	})
}

// describe fills in the fields of a job whose only step had this outcome.
func (r *Result) describe(o *Outcome, work Work) {
	r.StallFile = o.StallFile
	if o.Status != Done {
		r.CheckOutput = o.CheckOutput
	}
	if work.Burst == nil {
		r.Response = &o.Response
		r.TaskResult = &TaskResult{Model: o.Model, EscalatedFrom: o.EscalatedFrom, ToolCalls: o.ToolCalls, Cached: o.Cached, Transcript: o.Transcript}
		if work.Loop != nil {
			r.LoopResult = &LoopResult{Turns: o.Rounds, DoneSignalFound: o.Signalled}
		}
		return
	}
	counts := countItems(o.Items)
	r.BurstResult = &BurstResult{FilesProcessed: counts.Ended(), Counts: counts, Results: make([]ItemResult, 0, len(o.Items)), SummaryFile: o.SummaryFile}
	for _, item := range failuresFirst(o.Items) {
		result := ItemResult{
			File: item.File, Status: item.itemStatus(), Patch: item.Patch, FilesModified: orEmpty(item.Files), CostUSD: roundCost(item.CostUSD),
			ResponsePreview: text.Line(item.Response, previewBytes), Response: item.Response, Transcript: item.Transcript,
		}
		if item.Status == Failed {
			result.Error, result.CheckOutput, result.StallFile = item.Error, item.CheckOutput, item.StallFile
		}
		if item.EscalatedFrom != "" {
			result.EscalatedTo = item.Model
		}
		r.Results = append(r.Results, result)
	}
}

func (r *Result) setCost(usd float64) {
	if r.CostUSD = roundCost(usd); r.BurstResult != nil || r.Stages != nil {
		r.TotalCost = new(r.CostUSD)
	}
}

// setStatus says how the command ended, and completes the result.
func (r *Result) setStatus(err error) {
	r.Status, r.Reason, r.Error, r.Hint, r.ExitCode = StatusOK, fault.ReasonOf(err), "", fault.HintOf(err), fault.ExitCode(err)
	if err != nil {
		r.Status, r.Error = StatusError, err.Error()
	}
	r.FilesModified, r.OtherChanges, r.Warnings = orEmpty(r.FilesModified), orEmpty(r.OtherChanges), orEmpty(r.Warnings)
}

// setError is setStatus for a job, which can be resumed after any error.
func (r *Result) setError(err error) {
	if r.setStatus(err); err != nil {
		if r.Hint != "" {
			r.Hint += "; "
		}
		r.Hint += "`pcop resume " + r.Job + "` goes on"
	}
}

// orEmpty makes a list show in JSON as [], not null.
func orEmpty(list []string) []string {
	if list == nil {
		return []string{}
	}
	return list
}

// roundCost drops the noise that adding floats leaves.
func roundCost(usd float64) float64 { return math.Round(usd*1e8) / 1e8 }
