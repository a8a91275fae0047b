package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func init() { register(threeExtensions(), extendedBurst()) }

// deploy copies some of our example extensions to where both pcop and Pi load them.
func deploy(t *trial, names ...string) error {
	root, err := testkit.Root()
	for _, name := range names {
		code, unread := os.ReadFile(filepath.Join(root, "examples/extensions", name, "index.ts"))
		err = errors.Join(err, unread, t.WriteFile("~/.pi/agent/extensions/"+name+".ts", string(code)))
	}
	return err
}

func threeExtensions() scenario {
	return scenario{
		name: "extensions", about: "one prompt with three extensions, their compiled forms cached",
		script: `{"tool": "word_count", "args": {"path": "notes.txt"}}
			{"expect": "has 3 words", "text": "Three words."}`,
		setup: func(t *trial) error {
			return errors.Join(t.WriteFile("notes.txt", "one two three"), deploy(t, "word-count", "lock-files", "test-before-done"))
		},
		sides:   printing("How long are my notes?"),
		check:   answered("Three words.", 2),
		targets: []target{{metric: cpuMS, times: 15}},
	}
}

func extendedBurst() scenario {
	const workers = 200
	return scenario{
		name: "extensions-burst", about: "200 workers at once, each with an extension's tool", runs: 3,
		script: `{"match": "Count (?P<file>\\S+)", "tool": "word_count", "args": {"path": "{{file}}"}}
			{"expect": "has 3 words", "text": "Three words."}`,
		server: modelserver.Options{Delay: 3 * time.Second}, // so that all are alive together
		setup: func(t *trial) error {
			err := deploy(t, "word-count")
			for i := range workers {
				err = errors.Join(err, t.WriteFile(fmt.Sprintf("note%d.txt", i), "one two three"))
			}
			return err
		},
		sides: []side{running("pcop", "burst", "-m", model, "-c", fmt.Sprint(workers), "--budget", "100", "--files", "*.txt", "--op", "Count {file}")},
		check: func(t *trial) error {
			if peak := t.server.Totals().Peak; peak < workers {
				return fmt.Errorf("only %d workers ran at once", peak)
			}
			return answered(`"unchanged":200`, 2*workers)(t)
		},
		targets: []target{{metric: peakMB, atMost: 600}},
	}
}
