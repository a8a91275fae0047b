package display

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode"

	"pcop/internal/job"
	"pcop/internal/style"
	"pcop/internal/workspace"
)

func want(t *testing.T, lines []string, text string) {
	t.Helper()
	if got := strings.Join(lines, "\n"); got != text[1:] {
		t.Errorf("got:\n%s\nwant:%s", got, text)
	}
}

func TestLive(t *testing.T) {
	start := time.Unix(0, 0)
	snap := job.Snapshot{
		Kind: "burst", Started: start, CostUSD: 0.25, BudgetUSD: 5,
		Items: job.Counts{Changed: 19, Failed: 1, Pending: 20}, Carried: 10, // ten items and four halves in this run's 30 seconds
		Workers: []job.Worker{
			{Name: "src/a.ts", Activity: "thinking", Since: start},
			{Name: "日本.ts", Activity: "check: tsc", Since: start.Add(25 * time.Second)}, {}, {},
		},
	}
	want(t, Look{Width: 53}.Live(snap, start.Add(30*time.Second), 5), `
⠋ burst · $0.25 of $5.00 · 0:30 · about 0:45 left
  ██████████░░░░░░░░░░ 20/40 files, 1 failed
  src/a.ts  0:30  thinking
  日本.ts   0:05  check: tsc
  and 2 more at work`)
}

func TestSummaryOfAPipeline(t *testing.T) {
	result := &job.Result{
		Status: job.StatusError, Reason: "rejected", Kind: "pipeline", Job: "j1", Error: "it was not approved", Response: new("The lock is never released."),
		Hint: "look at the findings, then `pcop resume j1` goes on", CostUSD: 0.5, LatencyMS: 42_000,
		Stages: []job.StageResult{{Name: "fix", Status: "ok", Runs: 2, Model: "a/b", CostUSD: 0.5}, {Name: "review", Status: "rejected"}},
	}
	stats := []workspace.FileStat{{Path: "lock.go", Added: 90, Removed: 1}, {Path: "logo.png", Binary: true}}
	want(t, Look{Width: 44}.Summary(result, stats), `
The lock is never released.

  ✓ fix     ok, 2 runs    $0.50  a/b
  ✗ review  rejected

  lock.go  | 91 +++++++++++-
  logo.png | binary
  2 files changed, +90 -1

✗ pipeline rejected · $0.50 · 42s · job j1
error: it was not approved
hint: look at the findings, then
`+"`pcop resume j1` goes on")
}

func TestDiffTellsHeadersFromChanges(t *testing.T) {
	lines := Look{Color: true}.Diff("diff --git a/x b/x\n--- a/x\n@@ -1 +1 @@\n--- a comment\r\n+\x1b[2J\n")
	want(t, []string{lines[1], lines[3], lines[4]}, "\n\x1b[2m--- a/x\x1b[m\n\x1b[31m--- a comment\x1b[m\n\x1b[32m+\\x1b[2J\x1b[m")
}

// Whatever a job holds, lines fit the width and have no control code but the look's own colours.
func TestAnyTextAtAnyWidth(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "src/", " ", "`", "日本語", "\x1b[2J", "\x1b]0;x\a", "\n", "\r", "\t", "\u009b", "\u00a0", "\xff", "🙂", strings.Repeat("long", 30)}
	some := func() (s string) {
		for range random.IntN(8) {
			s += pieces[random.IntN(len(pieces))]
		}
		return s
	}
	colour := regexp.MustCompile(`\x1b\[\d*m`)
	for range 300 {
		look, height := Look{Width: 1 + random.IntN(120), Color: random.IntN(2) == 0}, random.IntN(8)
		snap := job.Snapshot{Kind: some(), Items: job.Counts{Failed: random.IntN(3), Pending: random.IntN(900)}}
		result := &job.Result{Job: some(), CheckOutput: some(), BurstResult: &job.BurstResult{}}
		var stats []workspace.FileStat
		for range random.IntN(20) {
			snap.Workers = append(snap.Workers, job.Worker{Name: some(), Activity: some()})
			stats = append(stats, workspace.FileStat{Path: some(), Added: random.IntN(5000), Removed: random.IntN(3)})
			result.Stages = append(result.Stages, job.StageResult{Name: some(), Model: some()})
			result.Results = append(result.Results, job.ItemResult{File: some(), Error: some(), Patch: some()})
			result.Counts.Failed++
		}
		fitted := look.Live(snap, time.Unix(0, 0), height)
		if len(fitted) > height {
			t.Fatalf("%d lines in a height of %d", len(fitted), height)
		}
		fitted = append(fitted, look.Summary(result, stats)...)
		fitted = append(fitted, look.Note(job.Event{Kind: job.EventSetback, Name: some(), Text: some()}, snap)...)
		for i, line := range append(append(fitted, look.Wrap(style.Red, some())...), look.Diff(some())...) {
			bare := line
			if look.Color {
				bare = colour.ReplaceAllString(line, "")
			}
			if strings.ContainsFunc(bare, unicode.IsControl) || i < len(fitted) && style.Width(line) > look.Width {
				t.Fatalf("in %+v: %q", look, line)
			}
		}
	}
}
