package job

import (
	"encoding/json"
	"slices"
	"sort"

	"pcop/internal/text"
)

// MaxResultBytes is the most that a brief result takes as a line of JSON.
const MaxResultBytes = 8000

// A cut says how much of a result is kept.
type cut struct {
	entries  int // of each list
	bytes    int // of each message
	response int // bytes
}

// Brief returns a copy of r that fits in [MaxResultBytes] however large the job
// was, for a reader who pays for each character. Failures stay, the rest is
// counted, and the response gets all the room that is left.
func (r *Result) Brief() *Result {
	const leastResponse = 2000
	for _, c := range []cut{{50, 1500, 0}, {30, 1000, 0}, {20, 700, 0}, {12, 500, 0}, {8, 300, 0}, {4, 200, 0}, {1, 100, 0}} {
		if c.response = min(leastResponse, 4*c.bytes); !r.cut(c).fits() {
			continue
		}
		c.response += sort.Search(MaxResultBytes, func(more int) bool {
			return r.Response == nil || !r.cut(cut{c.entries, c.bytes, c.response + more + 1}).fits()
		})
		return r.cut(c)
	}
	return r.cut(cut{0, 100, 100})
}

func (r *Result) fits() bool {
	data, err := json.Marshal(r)
	return err == nil && len(data) < MaxResultBytes
}

func (r *Result) cut(c cut) *Result {
	brief := *r
	brief.Omitted = map[string]int{}
	head := func(s string) string { return text.Head(s, c.bytes) }
	brief.Error, brief.Hint, brief.CheckOutput = head(r.Error), head(r.Hint), text.Tail(r.CheckOutput, c.bytes)
	brief.Pipeline = head(r.Pipeline)
	if r.Response != nil && len(*r.Response) > c.response {
		brief.Response, brief.Omitted["response"] = new(text.Head(*r.Response, c.response)), len(*r.Response)-c.response
	}
	brief.FilesModified = keep(&brief, "files_modified", r.FilesModified, c.entries, nil)
	brief.OtherChanges = keep(&brief, "other_changes", r.OtherChanges, c.entries, nil)
	brief.Warnings = keep(&brief, "warnings", r.Warnings, min(c.entries, 10), func(s *string) { *s = head(*s) })

	// Unlike items, stages are in the order that they run, so a failed one may lie past the cut.
	stages := r.Stages
	if len(stages) > c.entries {
		stages = slices.SortedStableFunc(slices.Values(stages), func(a, b StageResult) int { return min(len(b.Error), 1) - min(len(a.Error), 1) })
	}
	brief.Stages = keep(&brief, "stages", stages, c.entries, func(s *StageResult) {
		s.Name, s.Error, s.Response, s.Transcript = head(s.Name), head(s.Error), "", ""
		s.FilesModified = s.FilesModified[:min(len(s.FilesModified), max(c.entries/4, 1))]
	})
	if r.BurstResult != nil {
		brief.BurstResult = new(*r.BurstResult)
		brief.Results = keep(&brief, "results", r.Results, c.entries, func(item *ItemResult) {
			item.Error, item.CheckOutput, item.Response, item.Transcript = head(item.Error), text.Tail(item.CheckOutput, c.bytes/2), "", ""
			item.FilesModified = item.FilesModified[:min(len(item.FilesModified), max(c.entries/4, 1))]
		})
	}
	if r.Plan != nil {
		brief.Plan = new(*r.Plan)
		brief.Files = keep(&brief, "files", r.Files, 2*c.entries, nil)
		brief.Steps = keep(&brief, "steps", r.Steps, c.entries, func(s *PlannedStep) { s.Command = head(s.Command) })
	}
	if r.Undo != nil {
		brief.Undo = new(*r.Undo)
		brief.Restored = keep(&brief, "restored", r.Restored, c.entries, nil)
		brief.Conflicts = keep(&brief, "conflicts", r.Conflicts, c.entries, nil)
	}
	if r.Progress != nil {
		brief.Progress = new(*r.Progress)
		brief.Progress.Workers = keep(&brief, "workers", r.Progress.Workers, min(c.entries, 8), nil)
	}
	return &brief
}

// keep returns a copy of the first entries of a list, each shortened, and counts the rest.
func keep[T any](r *Result, name string, list []T, entries int, shorten func(*T)) []T {
	if len(list) > entries {
		list, r.Omitted[name] = list[:entries], len(list)-entries
	}
	list = slices.Clone(list)
	for i := range list {
		if shorten != nil {
			shorten(&list[i])
		}
	}
	return list
}
