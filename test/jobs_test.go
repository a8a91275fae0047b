package test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// burstArgs starts a burst over the files of newBurstUser.
var burstArgs = []string{"burst", "--files", "src/*", "--op", "Mark <<{file}>>"}

func burstFile(i int) string { return fmt.Sprintf("src/f%04d.txt", i) }

// newBurstUser returns a user with that many files, and a model that answers with reply.
func newBurstUser(t *testing.T, files int, opts modelserver.Options) (*testkit.User, *modelserver.Server) {
	t.Parallel()
	user, server := testkit.NewUser(t), modelserver.Start(t, opts)
	user.Use(server, modelserver.Anthropic)
	for i := range files {
		user.Write(burstFile(i), "start\n")
	}
	return user, server
}

// fileOf returns the file that a request of burstArgs is about.
func fileOf(r *modelserver.Request) string {
	_, rest, _ := strings.Cut(r.Messages[0].Text(), "<<./")
	file, _, _ := strings.Cut(rest, ">>")
	return file
}

func calling(tool string, args map[string]any) script.Reply {
	return script.Reply{Calls: []script.Call{script.NewCall(tool, args)}}
}

// mark adds a line to the request's file, and adds it again if it is asked again.
func mark(r *modelserver.Request) script.Reply {
	if r.Last().Role == llm.RoleToolResult {
		return script.Reply{Text: "Marked."}
	}
	return calling("edit", map[string]any{"path": "./" + fileOf(r), "edits": []any{map[string]any{"oldText": "start\n", "newText": "start\nmark\n"}}})
}

func wantMarked(t *testing.T, user *testkit.User, files int) {
	t.Helper()
	for i := range files {
		if got := user.Read(burstFile(i)); got != "start\nmark\n" {
			t.Fatalf("%s holds %q", burstFile(i), got)
		}
	}
	if all, err := os.ReadDir(user.Path("src")); err != nil || len(all) != files {
		t.Errorf("src holds %d files, want %d (%v)", len(all), files, err)
	}
}

func TestALargeBurstPrintsLittleAndIsNotThrottledByItsBudget(t *testing.T) {
	const files, workers = 1000, 100
	// Nobody is answered until every worker has a request in flight.
	var waiting atomic.Int32
	all := make(chan struct{})
	user, _ := newBurstUser(t, files, modelserver.Options{Discard: true, Reply: func(r *modelserver.Request) script.Reply {
		if waiting.Add(1) == workers {
			close(all)
		}
		select {
		case <-all:
		case <-time.After(time.Minute):
			return script.Reply{Error: script.Quota, Message: "the workers did not all start"}
		}
		if strings.HasSuffix(fileOf(r), "99.txt") {
			return script.Reply{Error: script.Invalid, Message: strings.Repeat("long error ", 500)}
		}
		return script.Reply{Text: strings.Repeat("<long> answer ", 100)}
	}})
	out := user.Exits(1, "pcop", append(burstArgs, "-c", fmt.Sprint(workers))...)
	if len(out.Stdout) > 8000 || len(out.Stderr) > 1500 {
		t.Errorf("it printed %d bytes of result and %d of progress", len(out.Stdout), len(out.Stderr))
	}
	if out.JSON("counts.failed").Int() != 10 || out.JSON("results.0.status").Str != "failed" ||
		out.JSON("results.#").Int()+out.JSON("omitted.results").Int() != files {
		t.Errorf("the failures do not come first, or the rest is not counted: %s", out.Stdout)
	}
	whole := testkit.Output{Stdout: user.Read(out.JSON("log").Str)}
	if n := whole.JSON("results.#").Int(); n != files {
		t.Errorf("the log has %d results", n)
	}
}

func TestABurstFinishesOnAProviderThatServesFiveAtATime(t *testing.T) {
	const files = 80
	user, server := newBurstUser(t, files, modelserver.Options{Reply: mark, MaxConcurrent: 5, Delay: 20 * time.Millisecond, Discard: true})
	user.Run("pcop", append(burstArgs, "-c", "50")...)
	wantMarked(t, user, files)
	if server.Totals().Throttled == 0 {
		t.Error("the limit was never met")
	}
}

func TestWorkersAndProcessesStayUnderTheBudgets(t *testing.T) {
	const files, jobBudget, dayBudget = 40, 0.02, 0.05
	user, server := newBurstUser(t, files, modelserver.Options{Discard: true, Reply: func(*modelserver.Request) script.Reply {
		return script.Reply{Text: "Read.", Usage: &llm.Usage{Input: 600, Output: 2000}} // $0.00106
	}})
	user.Write("~/.config/pcop/config.yaml", fmt.Sprintf("budget: {job: %g, day: %g}\n", jobBudget, dayBudget))
	outs := make([]testkit.Output, 4)
	var jobs sync.WaitGroup
	for i := range outs {
		jobs.Go(func() { outs[i] = user.Capture(user.Cmd("pcop", append(burstArgs, "-c", "8")...)) })
	}
	jobs.Wait()
	sum := 0.0
	for _, out := range outs {
		cost := out.JSON("cost_usd").Num
		if sum += cost; out.Code != 3 || out.JSON("reason").Str != "budget" || cost > jobBudget || out.JSON("counts.failed").Int() != 0 {
			t.Errorf("exit %d: %s", out.Code, out.Stdout)
		}
	}
	ledger, served := user.Run("pcop", "cost"), server.Totals()
	total := ledger.JSON("total_cost").Num
	if total > dayBudget || total < dayBudget*0.9 || math.Abs(total-sum) > 1e-7 || int(ledger.JSON("output_tokens").Int()) != served.Usage.Output {
		t.Errorf("the jobs report $%g and the server %+v, but the ledger says %s", sum, served.Usage, ledger.Stdout)
	}

	user.Write("~/.config/pcop/config.yaml", "")
	done := user.Run("pcop", "resume", "--budget", "1")
	if cost := done.JSON("cost_usd").Num; math.Abs(cost-files*0.00106) > 1e-7 {
		t.Errorf("in all the job cost $%g, which is not one request a file", cost)
	}
}

func TestFileNamesAreOnlyEverNames(t *testing.T) {
	names := []string{
		"a b.txt", `it's "q".txt`, "$(touch pwned).txt", "`touch pwned`.txt", "x;touch pwned;.txt", "-rf.txt", "*.txt", "[id].txt",
		"{file}.txt", "日本語.txt", "<b>|\x1b[31m.txt", "line\nbreak.txt", "~.txt", `back\slash.txt`, "@at.txt",
	}
	user, _ := newBurstUser(t, 0, modelserver.Options{Reply: mark})
	for _, name := range names {
		user.Write(name, "start\n")
	}
	out := user.Run("pcop", "burst", "--files", "*.txt", "--op", "Mark <<{file}>>", "--summary", "../summary.md",
		"--check", `grep -q mark {file} && grep -q mark "{file}" && grep -q mark '{dir}/{stem}.txt' && grep -q mark {stem}.txt`)
	if n := out.JSON("counts.changed").Int(); int(n) != len(names) || !out.JSON("verified").Bool() {
		t.Errorf("not every file was changed and checked: %s", out.Stdout)
	}
	summary := user.Read("../summary.md")
	rows := regexp.MustCompile(`(?m)^\| (\\.|[^|<\x1b])+ \| changed \| \S+ \|$`).FindAllString(summary, -1)
	if len(rows) != len(names) {
		t.Errorf("the summary has %d whole rows:\n%s", len(rows), summary)
	}
	// In a script for another shell no quoting holds, so such names are refused.
	user.Exits(2, "pcop", "burst", "--files", "*.txt", "--op", "x", "--check", `sh -c 'cat {file}'`)
	user.Run("pcop", "undo")
	if all, err := filepath.Glob(user.Path("*")); err != nil || len(all) != len(names) || user.Read(names[2]) != "start\n" {
		t.Errorf("the folder holds %q (%v)", all, err)
	}
}

func TestEditsMadeDuringAJobSurviveItsRollbackAndUndo(t *testing.T) {
	var user *testkit.User
	user, _ = newBurstUser(t, 3, modelserver.Options{Reply: func(r *modelserver.Request) script.Reply {
		if file := fileOf(r); r.Last().Role == llm.RoleToolResult && file == burstFile(0) {
			user.Write(file, "the user's\n")
			user.Write("notes.txt", "the user's\n")
		}
		return mark(r)
	}})
	out := user.Exits(1, "pcop", append(burstArgs, "--retries", "0", "-c", "1", "--check", "test {stem} = f0002")...)
	if !strings.Contains(out.JSON("warnings").Raw, burstFile(0)+" was not rolled back") || !strings.Contains(out.JSON("other_changes").Raw, "notes.txt") {
		t.Errorf("the user's edits are not reported: %s", out.Stdout)
	}
	user.Exits(1, "pcop", "undo")
	user.Run("pcop", "undo", "--partial")
	for file, want := range map[string]string{burstFile(0): "the user's\n", "notes.txt": "the user's\n", burstFile(1): "start\n", burstFile(2): "start\n"} {
		if got := user.Read(file); got != want {
			t.Errorf("%s holds %q, want %q", file, got, want)
		}
	}
}

func TestAProtectedFileChangedFromOutsideStopsTheJob(t *testing.T) {
	var user *testkit.User
	user, _ = newBurstUser(t, 1, modelserver.Options{Reply: func(r *modelserver.Request) script.Reply {
		if r.Last().Role == llm.RoleUser {
			return calling("bash", map[string]any{"command": "true"})
		}
		user.Write(burstFile(0), "the user's\n")
		return script.Reply{Text: "Done."}
	}})
	out := user.Exits(1, "pcop", "run", "--protect", "src", "--check", "true", "Work")
	if out.JSON("reason").Str != "conflict" || user.Read(burstFile(0)) != "the user's\n" {
		t.Errorf("got %s", out.Stdout)
	}
}
