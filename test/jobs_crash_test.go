package test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func TestABurstKilledAtRandomMomentsIsResumedExactly(t *testing.T) {
	const files, kills = 200, 8
	var mu sync.Mutex
	var asked []string // the file of each request
	killAt, kill := 0, make(chan struct{}, 1)
	user, _ := newBurstUser(t, files, modelserver.Options{Discard: true, Reply: func(r *modelserver.Request) script.Reply {
		mu.Lock()
		defer mu.Unlock()
		if asked = append(asked, fileOf(r)); len(asked) == killAt {
			kill <- struct{}{}
		}
		if r.Last().Role == llm.RoleUser && strings.HasSuffix(fileOf(r), "0.txt") {
			return calling("bash", map[string]any{"command": "echo mark >> " + fileOf(r)})
		}
		return mark(r)
	}})
	user.GitInit()

	seed, _ := strconv.ParseUint(os.Getenv("PCOP_SEED"), 10, 64)
	random, args := rand.New(rand.NewPCG(seed, 4)), slices.Concat(burstArgs, []string{"-c", "8"})
	finishedBy := map[string]int{} // the requests made when each file was first known to be done
	for range kills {
		mu.Lock()
		killAt = len(asked) + 1 + random.IntN(40)
		mu.Unlock()
		cmd := user.Cmd("pcop", args...)
		exited := startCommand(t, cmd)
		select {
		case <-kill:
			for spin := time.Now().Add(time.Duration(random.IntN(3000)) * time.Microsecond); time.Now().Before(spin); {
				os.Getpid()
			}
			_ = cmd.Process.Kill() // it may just have finished
			<-exited
		case <-exited:
		}
		mu.Lock()
		for _, file := range finishedItems(user) {
			if _, known := finishedBy[file]; !known {
				finishedBy[file] = len(asked)
			}
		}
		mu.Unlock()
		args = []string{"resume"}
	}
	out := user.Run("pcop", args...)
	wantMarked(t, user, files)
	if out.JSON("counts.changed").Int() != files || out.JSON("other_changes.#").Int() != 0 || len(finishedBy) == 0 {
		t.Errorf("%d files were finished between the kills, and in the end: %s", len(finishedBy), out.Stdout)
	}
	mu.Lock()
	defer mu.Unlock()
	for file, requests := range finishedBy {
		if slices.Contains(asked[requests:], file) {
			t.Errorf("%s was paid for again", file)
		}
	}
	user.Run("pcop", "undo")
	if status := user.Run("git", "status", "--porcelain").Stdout; status != "" {
		t.Errorf("after undo:\n%s", status)
	}
}

// finishedItems returns the files that the newest job's journal calls done.
func finishedItems(user *testkit.User) (files []string) {
	id := user.Run("pcop", "jobs", "show").JSON("job").Str
	journal := testkit.Output{Stdout: user.Read("~/.local/state/pcop/jobs/" + id + "/journal.jsonl")}
	for _, file := range journal.JSON(`..#(outcome.status=="ok")#.outcome.files.0`).Array() {
		files = append(files, file.Str)
	}
	return files
}

// startCommand starts cmd, and returns a channel that is closed when it has ended.
func startCommand(t *testing.T, cmd *exec.Cmd) <-chan struct{} {
	t.Helper()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() { _ = cmd.Wait(); close(exited) }() // the caller looks at ProcessState
	return exited
}

// Every process of the command holds a pipe open, so its end proves that all are gone.
func TestNoCommandOutlivesAStoppedOrResumedJob(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			user, _ := newBurstUser(t, 1, modelserver.Options{Reply: func(r *modelserver.Request) script.Reply {
				if strings.Contains(r.Model.ID, "sonnet") {
					return mark(r)
				}
				return calling("bash", map[string]any{"command": "exec 3>pipe; echo half >> " + fileOf(r) + "; set -m; sleep 600 & echo >&3; wait"})
			}})
			if err := syscall.Mkfifo(user.Path("pipe"), 0o600); err != nil {
				t.Fatal(err)
			}
			cmd := user.Cmd("pcop", burstArgs...)
			exited := startCommand(t, cmd)
			pipe, err := os.Open(user.Path("pipe"))
			if err != nil {
				t.Fatal(err)
			}
			defer pipe.Close()
			if _, err := pipe.Read(make([]byte, 1)); err != nil {
				t.Fatal(err)
			}
			if err := cmd.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			<-exited
			if code := testkit.ExitCode(cmd.ProcessState); code != 128+int(signal) {
				t.Errorf("the exit code is %d", code)
			}
			resume := func() { user.Run("pcop", "resume", "-m", "claude-sonnet"); wantMarked(t, user, 1) }
			if signal == syscall.SIGKILL {
				resume()
			}
			_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // macOS has none for pipes
			if _, err := pipe.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
				t.Errorf("a command is still running: %v", err)
			}
			resume()
		})
	}
}

// A limit on the size of files fails writes as a full disk does, at a point that moves with the limit.
func TestAFullDiskLosesNothingAndSaysSo(t *testing.T) {
	const files = 12
	for _, blocks := range []string{"2", "7", "12", "40"} {
		t.Run(blocks, func(t *testing.T) {
			user, _ := newBurstUser(t, files, modelserver.Options{Reply: mark})
			big := "start\n" + strings.Repeat("filler\n", 6000)
			user.Write("src/large.txt", big)
			limited := slices.Concat([]string{"-c", `ulimit -f ` + blocks + `; exec pcop "$@"`, "sh"}, burstArgs)
			out := user.Exits(1, "sh", limited...)
			if !strings.Contains(out.JSON("error").Str, "the disk is full") || out.JSON("counts.failed").Int() != 0 || user.Read("src/large.txt") != big {
				t.Fatalf("got %s", out.Stdout)
			}
			user.Run("pcop", "resume")
			if err := os.Remove(user.Path("src/large.txt")); err != nil {
				t.Fatal(err)
			}
			wantMarked(t, user, files)
			user.Run("pcop", "undo", "--force")
			if user.Read("src/large.txt") != big || user.Read(burstFile(0)) != "start\n" {
				t.Error("undo did not give the files back")
			}
		})
	}
}
