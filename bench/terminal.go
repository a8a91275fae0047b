package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"pcop/internal/llm/script"
	"pcop/internal/testkit/modelserver"
	"pcop/internal/testkit/terminal"
)

func init() {
	register(terminalReady(), terminalStream("terminal-stream", 0), terminalStream("terminal-stream-paced", time.Millisecond), terminalTyping())
	if runtime.GOOS == "linux" {
		register(terminalIdle())
	}
}

// atTerminal runs cmd on a terminal, calls use once it takes input, and quits.
func atTerminal(cmd *exec.Cmd, use func(*terminal.Terminal) error) error {
	term, err := terminal.Start(cmd, 100, 40)
	if err != nil {
		return err
	}
	defer term.Close()
	if err := term.See(filepath.Base(model)); err != nil {
		return err
	}
	if err := errors.Join(term.Type("zq"), term.See("zq")); err != nil {
		return err
	}
	if err := use(term); err != nil {
		return err
	}
	if err := term.Type("\x15\x04"); err != nil { // clear the line, and quit
		return err
	}
	_, err = term.Wait()
	return err
}

func besidePi(run func(t *trial, program string) error) (sides []side) {
	for _, program := range []string{"pcop", "pi"} {
		sides = append(sides, side{program, func(t *trial) error { return run(t, program) }})
	}
	return sides
}

func (t *trial) interactive(program string, args ...string) *exec.Cmd {
	return t.Command(context.Background(), program, append(args, "--model", model)...)
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func terminalReady() scenario {
	return scenario{
		name: "terminal-ready", about: "from the start until the model is named and typed text shows", own: "ms",
		sides: besidePi(func(t *trial, program string) error {
			start := time.Now()
			return atTerminal(t.interactive(program), func(*terminal.Terminal) error {
				t.own = millis(time.Since(start))
				return nil
			})
		}),
		targets: []target{{metric: own, times: 10}},
	}
}

// longAnswer returns size bytes of prose, lists, tables and code.
func longAnswer(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "## Step %d\n\n%s\n\n- Read `part%[1]d.go`\n- Run the **tests**\n\n| Case | Time |\n|---|--:|\n| small | %[1]d ms |\n\n```go\n%[3]s\n```\n\n",
			i, strings.Repeat("The limiter counts *each* call and `Allow` refuses the rest. ", 6), code(400))
	}
	return b.String() + "Nothing remains."
}

// terminalStream measures a whole process that shows a 100 KB answer, with a pause after each delta.
func terminalStream(name string, pause time.Duration) scenario {
	answer := longAnswer(100 << 10)
	return scenario{
		name: name, about: fmt.Sprintf("show a 100 KB answer that comes in 16-byte deltas, %v apart", pause), runs: 3,
		server: modelserver.Options{Pause: pause, Reply: func(*modelserver.Request) script.Reply { return script.Reply{Text: answer, Chunk: 16} }},
		sides: besidePi(func(t *trial, program string) error {
			return atTerminal(t.command(program, "--model", model), func(term *terminal.Terminal) error {
				return errors.Join(term.Type("\r"), term.See("Nothing remains."))
			})
		}),
		targets: []target{{metric: cpuMS, times: 5}},
	}
}

func terminalIdle() scenario {
	const settle, watch = 2 * time.Second, 5 * time.Second
	return scenario{
		name: "terminal-idle", about: fmt.Sprintf("wait for %v after an answer", watch), own: "CPU ms", runs: 2,
		script: `{"text": "Nothing remains."}`,
		sides: besidePi(func(t *trial, program string) error {
			return atTerminal(t.interactive(program), func(term *terminal.Terminal) error {
				err := errors.Join(term.Type("\r"), term.See("Nothing remains."))
				time.Sleep(settle)
				before := cpuSoFar(term.Cmd.Process.Pid)
				time.Sleep(watch)
				if t.own = millis(cpuSoFar(term.Cmd.Process.Pid) - before); before == 0 {
					return errors.New("this kernel does not report CPU time in /proc")
				}
				return err
			})
		}),
		targets: []target{{metric: own, atMost: 0.1}},
	}
}

func cpuSoFar(pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, file := range threads {
		var spent time.Duration
		if data, err := os.ReadFile(file); err == nil {
			_, _ = fmt.Sscan(string(data), &spent) // stays 0, which the caller reports
		}
		total += spent
	}
	return total
}

func terminalTyping() scenario {
	typing := func(name, program string, messages int) side {
		return side{name, func(t *trial) error {
			if err := t.WriteFile("talk.jsonl", conversation(t.Project, messages)); err != nil {
				return err
			}
			return atTerminal(t.interactive(program, "--session", "talk.jsonl"), func(term *terminal.Terminal) error {
				if messages > 0 && term.See("Nothing remains.") != nil {
					return errors.New("the conversation is not shown")
				}
				var waits []time.Duration
				for typed := "zq"; len(typed) < 80; {
					time.Sleep(20 * time.Millisecond)
					start := time.Now()
					if typed += "x"; term.Type("x") != nil || term.See(typed) != nil {
						return errors.New("a key was lost")
					}
					waits = append(waits, time.Since(start))
				}
				slices.Sort(waits)
				t.own = millis(waits[len(waits)/2])
				return nil
			})
		}}
	}
	return scenario{
		name: "terminal-typing", about: "from a key to its letter, after 2,000 messages and after none", own: "ms", runs: 3,
		sides:   []side{typing("pcop, 2,000", "pcop", 2000), typing("pcop, none", "pcop", 0), typing("pi, 2,000", "pi", 2000), typing("pi, none", "pi", 0)},
		targets: []target{{metric: own, adds: 0.5}},
	}
}

// conversation returns a session of short prompts and answers, in Pi's format.
func conversation(cwd string, messages int) string {
	const stamp = `"timestamp":"2026-01-02T03:04:05.000Z"`
	provider, id, _ := strings.Cut(model, "/")
	roles := []string{
		`"role":"user","content":[{"type":"text","text":"And the next step?"}]`,
		fmt.Sprintf(`"role":"assistant","content":[{"type":"text","text":%q}],"api":"anthropic-messages","provider":%q,"model":%q,"stopReason":"stop",`+
			`"usage":{"input":9,"output":9,"cacheRead":0,"cacheWrite":0,"totalTokens":18,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}}`,
			longAnswer(1), provider, id),
	}
	var b strings.Builder
	fmt.Fprintf(&b, `{"type":"session","version":3,"id":"talk",%s,"cwd":%q}`+"\n", stamp, cwd)
	for i, parent := 0, "null"; i < messages; i++ {
		fmt.Fprintf(&b, `{"type":"message","id":"%08x","parentId":%s,%s,"message":{%s,"timestamp":1767323045000}}`+"\n", i, parent, stamp, roles[i%2])
		parent = fmt.Sprintf(`"%08x"`, i)
	}
	return b.String()
}
