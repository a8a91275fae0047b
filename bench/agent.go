package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"pcop/internal/llm/script"
	"pcop/internal/testkit/modelserver"
)

func init() {
	register(onePrompt(), firstRequest(), largeWrite(),
		shellCalls("calls", "cat %s"), shellCalls("calls-sandbox", "cat %s", "--sandbox=require"),
		// pcop starts a command of plain words itself; the quotes make this one need bash.
		shellCalls("calls-bash", "cat '%s'", "--sandbox=require"))
}

// printing returns pcop and Pi in print mode, with pcop's further flags.
func printing(prompt string, flags ...string) []side {
	args := []string{"-p", prompt, "--model", model}
	return []side{running("pcop", append(flags, args...)...), running("pi", args...)}
}

// code returns size bytes of numbered lines, which JSON has to escape as it would source code.
func code(size int) string {
	var b strings.Builder
	for i := 0; b.Len() < size; i++ {
		fmt.Fprintf(&b, "\tif count < %d { fmt.Println(\"line\", %d, names[i]) }\n", i*7, i)
	}
	return b.String()[:size]
}

func onePrompt() scenario {
	return scenario{
		name: "one-prompt", about: "one prompt, a short answer",
		script:  `{"text": "Hello. What shall we work on?"}`,
		sides:   printing("Say hello"),
		check:   answered("Hello.", 1),
		targets: []target{{metric: cpuMS, times: 60}, {metric: peakMB, atMost: 25}},
	}
}

func firstRequest() scenario {
	s := onePrompt()
	s.name, s.about, s.runs = "first-request", "the size of the first request in an empty project", 1
	s.targets = []target{{metric: bytesSent, atMost: 2000}}
	return s
}

func shellCalls(name, command string, flags ...string) scenario {
	const calls = 50
	return scenario{
		name: name, about: strings.TrimSpace("50 calls of `" + fmt.Sprintf(command, "FILE") + "`, 8 KB each " + strings.Join(flags, " ")),
		script: `{"tool": "bash", "args": {"command": "` + fmt.Sprintf(command, "part1.txt") + `"}}
			{"expect": "names[i]", "tool": "bash", "args": {"command": "` + fmt.Sprintf(command, "part{{turn}}.txt") + `"}, "repeat": 49}
			{"expect": "part 50", "text": "I read them all."}`,
		setup: func(t *trial) (err error) {
			for i := 1; i <= calls && err == nil; i++ {
				err = t.WriteFile(fmt.Sprintf("part%d.txt", i), fmt.Sprintf("part %-3d\n%s", i, code(8<<10-9)))
			}
			return err
		},
		sides:   printing("Read every part", flags...),
		check:   answered("I read them all.", calls+1),
		targets: []target{{metric: cpuMS, times: 10}, {metric: peakMB, atMost: 35}},
	}
}

func largeWrite() scenario {
	content := func() string { return code(100 << 10) }
	return scenario{
		name: "write", about: "a 100 KB write, in 16-character deltas",
		server: modelserver.Options{Chunk: 16, Reply: func(r *modelserver.Request) script.Reply {
			if r.Last().ToolName == "write" {
				return script.Reply{Text: "Written."}
			}
			return script.Reply{Calls: []script.Call{script.NewCall("write", map[string]any{"path": "big.txt", "content": content()})}}
		}},
		sides: printing("Write big.txt"),
		check: func(t *trial) error {
			if got, err := os.ReadFile(t.Path("big.txt")); string(got) != content() {
				return errors.Join(errors.New("big.txt is not what the model wrote"), err)
			}
			return answered("Written.", 2)(t)
		},
		targets: []target{{metric: cpuMS, times: 26}},
	}
}
