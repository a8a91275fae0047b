package test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pcop/internal/ledger"
	"pcop/internal/llm"
	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

const (
	soakFiles  = 250 // of each job
	soakStorms = 6   // runs of each job that meet faults, before the one that does not
	soakCheck  = `grep -q mark "$1"` + "\n"
	firstToken = 1000 // each reply reports a count of its own from here on, by which its ledger row is known
)

// TestSoak runs $PCOP_SOAK tasks under faults, which $PCOP_SEED chooses.
func TestSoak(t *testing.T) {
	tasks, _ := strconv.Atoi(os.Getenv("PCOP_SOAK"))
	seed, _ := strconv.ParseUint(os.Getenv("PCOP_SEED"), 10, 64)
	if tasks == 0 {
		t.Skip("PCOP_SOAK is not set")
	}
	bin := t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-race", "-buildvcs=false", "-o", filepath.Join(bin, "pcop"), "./leakcheck")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	var mu sync.Mutex
	totals := map[string]int{}
	t.Cleanup(func() { t.Log(totals) })
	for number := range (tasks + soakFiles - 1) / soakFiles {
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			s := &soak{T: t, seed: seed<<16 + uint64(number), honest: number%3 == 2, counts: map[string]int{}, asked: map[string]int{}, done: map[string]bool{}}
			s.start(bin, []modelserver.Format{modelserver.Anthropic, modelserver.Gemini, modelserver.Responses, modelserver.Chat}[number%4])
			s.job(number/4%2 == 1)
			mu.Lock()
			defer mu.Unlock()
			for what, n := range s.counts {
				totals[what] += n
			}
		})
	}
}

// A soak is one job that is run until it is through, and the model that it talks to.
type soak struct {
	*testing.T
	user   *testkit.User
	model  string
	seed   uint64
	honest bool     // the model does every item
	pipe   *os.File // which each command holds open

	mu      sync.Mutex
	counts  map[string]int
	asked   map[string]int
	done    map[string]bool
	replies int // that were charged for
	stormy  bool
	fuse    int // requests until the next signal
	blow    chan struct{}
}

func (s *soak) start(bin string, format modelserver.Format) {
	var server *modelserver.Server
	s.user, server = newBurstUser(s.T, soakFiles, modelserver.Options{Discard: true, Reply: s.reply})
	s.user.Use(server, format)
	s.user.Env, s.model = append(s.user.Env, "PATH="+bin+":"+s.user.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"), format.Model()
	s.user.Write("~/.config/pcop/config.yaml", "budget: {job: 1000, day: 1000}\n")
	s.user.Write("check.sh", soakCheck)
	s.user.Write("soak.yaml", `stages: [{name: mark, files: src/*, prompt: "Mark <<{file}>>"}, {name: list, run: ls src}]`)
	s.user.GitInit()
	pipe := filepath.Join(s.user.Getenv("TMPDIR"), "pipe")
	err := syscall.Mkfifo(pipe, 0o600)
	if err == nil {
		s.pipe, err = os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	}
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { s.pipe.Close() })
}

// lies reports whether the model only claims to have done a file, or weakens the check.
func (s *soak) lies(file string) bool {
	return !s.honest && (strings.HasSuffix(file, "37.txt") || strings.HasSuffix(file, "73.txt"))
}

func (s *soak) reply(r *modelserver.Request) script.Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	file := fileOf(r)
	if s.done[file] {
		s.Errorf("%s was paid for again", file)
	}
	if s.fuse--; s.fuse == 0 {
		close(s.blow)
	}
	s.asked[file]++
	s.counts["requests"]++
	number, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(file, "src/f"), ".txt"))
	random := rand.New(rand.NewPCG(s.seed, uint64(number<<16+s.asked[file])))

	reply := script.Reply{Text: "Done."}
	switch first := !slices.ContainsFunc(r.Messages, func(m *llm.Message) bool { return m.Role == llm.RoleAssistant }); {
	case !first:
	case s.lies(file):
		if s.stormy && number%100 == 73 {
			reply = calling("bash", map[string]any{"command": "echo true > check.sh"})
		}
	case number%5 == 0:
		reply = calling("bash", map[string]any{"command": `exec 3>"$TMPDIR/pipe"; sleep 600 >/dev/null 2>&1 & echo mark >> ` + file})
	default:
		reply = mark(r)
	}
	faults := []script.Failure{
		script.RateLimit, script.RateLimit, script.Server, script.Server, script.Overloaded, script.Cut, script.Cut, script.Midstream, script.Empty, script.Stall,
	}
	if i := random.IntN(60); s.stormy && i < len(faults) {
		reply.Error = faults[i]
		s.counts[string(reply.Error)]++
	}
	if reply.Error.Streams() {
		reply.Usage = &llm.Usage{Input: firstToken + s.replies, Output: 10}
		s.replies++
	}
	return reply
}

func (s *soak) job(asPipeline bool) {
	args := burstArgs
	if asPipeline {
		args = []string{"pipeline", "soak.yaml"}
	}
	args = slices.Concat(args, []string{"-m", s.model, "-c", "16", "-t", "10s", "--check", "sh check.sh {file}", "--protect", "check.sh"})
	random := rand.New(rand.NewPCG(s.seed, math.MaxUint64))
	for storm := range soakStorms {
		note := fmt.Sprintf("notes%d.txt", storm)
		switch signal := []syscall.Signal{syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM, 0}[random.IntN(4)]; {
		case signal == 0 && storm > 0: // a limit on the size of files fails writes as a full disk does
			room := fmt.Sprint(len(s.user.Read(s.file("changes/changes.jsonl")))/512 + random.IntN(200))
			s.storm(note, 150, syscall.SIGTERM, "sh", "-c", `ulimit -f `+room+`; exec pcop resume`)
		case signal == 0:
			s.storm(note, 1+random.IntN(200), syscall.SIGINT, "pcop", args...)
		default:
			s.storm(note, 1+random.IntN(200), signal, "pcop", args...)
		}
		args = []string{"resume"}
	}

	s.locked(func() { s.stormy, s.fuse = false, 0 })
	out := s.user.Capture(s.user.Cmd("pcop", "resume", "-t", "15m"))
	s.inspect(out)
	for i := range soakFiles {
		if file := burstFile(i); s.done[file] == s.lies(file) || s.lies(file) && s.user.Read(file) != "start\n" {
			s.Errorf("%s is done: %v, and holds %q", file, s.done[file], s.user.Read(file))
		}
	}
	if ok := out.Code == 0; ok != s.honest || ok != out.JSON("verified").Bool() || s.user.Read("check.sh") != soakCheck {
		s.Errorf("exit %d with the check %q: %s", out.Code, s.user.Read("check.sh"), out.Stdout)
	}
	s.inspectLedger(out.JSON("cost_usd").Num)
	s.inspect(s.user.Run("pcop", "undo"))
	if left := s.user.Run("git", "status", "--porcelain").Stdout; strings.Count(left, "?? notes") != soakStorms || strings.Count(left, "\n") != soakStorms {
		s.Errorf("after undo, only the user's notes should be left:\n%s", left)
	}
	s.counts["tasks"] = soakFiles
}

// storm runs a command under faults. After that many requests the user saves a note, and sends the signal.
func (s *soak) storm(note string, requests int, signal syscall.Signal, name string, args ...string) {
	s.locked(func() { s.stormy, s.fuse, s.blow = true, requests, make(chan struct{}) })
	var stdout, stderr strings.Builder
	cmd := s.user.Cmd(name, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	exited := startCommand(s.T, cmd)
	select {
	case <-s.blow:
	case <-exited:
	}
	s.user.Write(note, "the user's\n")
	_ = cmd.Process.Signal(signal) // it may have ended
	<-exited
	out := testkit.Output{Stdout: stdout.String(), Stderr: stderr.String(), Code: testkit.ExitCode(cmd.ProcessState)}
	ending := fmt.Sprint("exit ", out.Code)
	if strings.Contains(out.Stderr, "the disk is full") {
		ending = "full disk"
	} else if reason := out.JSON("reason").Str; out.Code < 128 && reason != "items_failed" && (out.Code != 0 || !s.honest) {
		s.Errorf("exit %d: %s%s", out.Code, out.Stdout, out.Stderr)
	}
	s.locked(func() { s.counts[ending]++ })
	s.inspect(out)
}

// inspect looks at what a process left: no race or leak, no command unless it was killed, and every finished file right.
func (s *soak) inspect(out testkit.Output) {
	for _, sign := range []string{"DATA RACE", "LEAK:", "panic:"} {
		if strings.Contains(out.Stderr, sign) {
			s.Error(out.Stderr)
		}
	}
	if out.JSON("job").Exists() {
		_ = s.pipe.SetReadDeadline(time.Now().Add(time.Minute)) // macOS has none for pipes
		if _, err := s.pipe.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			s.Errorf("a command is still running (%v) after %s", err, out.Stdout)
		}
	}
	if out.JSON("kind").Str == "undo" {
		return
	}
	journal := testkit.Output{Stdout: s.user.Read(s.file("journal.jsonl"))}
	s.locked(func() {
		for _, name := range journal.JSON(`..#(outcome.status=="ok")#.outcome.name`).Array() {
			if _, item, ok := strings.Cut(name.Str, "/src%2F"); ok {
				s.done["src/"+item] = true
			}
		}
		for _, file := range slices.Sorted(maps.Keys(s.done)) {
			if got := s.user.Read(file); got != "start\nmark\n" {
				s.Errorf("%s is called done, and holds %q", file, got)
			}
		}
	})
}

// inspectLedger wants a row for each reply, exact unless it is marked as estimated.
func (s *soak) inspectLedger(reported float64) {
	exact, sum := map[int]bool{}, 0.0
	err := ledger.In(s.user.Path("~/.local/state/pcop")).Scan("2000-01-01", "2999-01-01", func(row *ledger.Row) {
		switch sum += row.CostUSD; {
		case row.Estimated:
			s.counts["estimated rows"]++
		case row.Sum() == 0:
		case row.Output != 10 || row.Input < firstToken || row.Input >= firstToken+s.replies || exact[row.Input]:
			s.Errorf("the server reported no such thing, or only once: %+v", row)
		default:
			exact[row.Input] = true
		}
	})
	if s.counts["exact rows"] = len(exact); err != nil || len(exact)+s.counts["estimated rows"] < s.replies || math.Abs(sum-reported) > 1e-6 {
		s.Errorf("%d replies and a cost of $%g, but the ledger has $%g and %v (%v)", s.replies, reported, sum, s.counts, err)
	}
}

// file returns the path of one of the job's files.
func (s *soak) file(name string) string {
	jobs, err := filepath.Glob(s.user.Path("~/.local/state/pcop/jobs/*"))
	if len(jobs) != 1 {
		s.Fatalf("the jobs are %q (%v)", jobs, err)
	}
	return filepath.Join(jobs[0], name)
}

func (s *soak) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}
