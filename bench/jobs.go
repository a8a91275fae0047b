package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func init() { register(burst(), scale(), largeRepository(), largeRepositoryCommands()) }

const (
	renameCall = `{"tool": "edit", "args": {"path": "{{file}}", "edits": [{"oldText": "oldName", "newText": "newName"}]}}`
	// An agent that was not given the file reads it first.
	renameScript = `{"match": "(?s)Rename it in (?P<file>\\S+).*oldName"}
		` + renameCall + `
		{"text": "Renamed."}
		{"match": "Rename it in (?P<file>\\S+)", "tool": "read", "args": {"path": "{{file}}"}}
		` + renameCall + `
		{"text": "Renamed."}`
)

func sourceName(i int) string { return fmt.Sprintf("src/%03d/file%d.go", i/100, i) }

// sources returns a set-up that commits n files, each with one name to change.
func sources(n int) func(*trial) error {
	return func(t *trial) (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = t.WriteFile(sourceName(i), fmt.Sprintf("func oldName%d() {\n%s\n}\n", i, code(1000)))
		}
		return errors.Join(err, t.Command(context.Background(), "sh", "-c", testkit.GitInit).Run())
	}
}

// renamed returns a check that the first n files were edited.
func renamed(n int) func(*trial) error {
	return func(t *trial) error {
		for i := range n {
			if content, err := os.ReadFile(t.Path(sourceName(i))); !strings.HasPrefix(string(content), "func newName") {
				return errors.Join(fmt.Errorf("%s was not edited", sourceName(i)), err)
			}
		}
		return nil
	}
}

// bursting returns the side that edits n files with one burst, and proves that undo takes them back.
func bursting(n, concurrency int) side {
	return side{"pcop", func(t *trial) error {
		err := t.run("pcop", "burst", "-m", model, "--files", "src/**/*.go", "--op", "Rename it in {file}", "-c", fmt.Sprint(concurrency))
		if err != nil {
			return err
		}
		const redo = `pcop jobs diff > ../patch && pcop undo && git diff --quiet && git apply ../patch`
		if out, err := t.Command(context.Background(), "sh", "-c", redo).CombinedOutput(); err != nil {
			return fmt.Errorf("undo: %w: %s", err, out)
		}
		return answered(fmt.Sprintf(`"changed":%d,`, n), 2*n)(t)
	}}
}

func burst() scenario {
	const files, concurrency = 24, 4
	return scenario{
		name: "burst", about: "one edit in each of 24 files, 4 at a time, with journal and undo (Pi: a process a file)",
		script: renameScript, setup: sources(files), check: renamed(files), runs: 3,
		sides: []side{bursting(files, concurrency), {"pi", func(t *trial) error {
			var group errgroup.Group
			group.SetLimit(concurrency)
			for i := range files {
				group.Go(func() error { return t.run("pi", "-p", "Rename it in "+sourceName(i), "--model", model) })
			}
			return group.Wait()
		}}},
		targets: []target{{metric: cpuMS, times: 100}, {metric: requests, atMost: 2 * files}, {metric: bytesSent, times: 2}},
	}
}

func scale() scenario {
	const files, concurrency = 1000, 100
	return scenario{
		name: "scale", about: "1,000 files at -c 100, 0.5 s a reply: 10 s at best",
		script: renameScript, server: modelserver.Options{Delay: 500 * time.Millisecond},
		setup: sources(files), sides: []side{bursting(files, concurrency)}, check: renamed(files), runs: 1,
		targets: []target{{metric: wallMS, atMost: 12_000}, {metric: peakMB, atMost: 150}},
	}
}

// largeTree returns a set-up that gives the project a repository of 50,000
// files. That takes a while, so it is made once and kept in the home folder.
func largeTree(t *trial) error {
	const files = 50_000
	kept := filepath.Join(t.Home, "large")
	if _, err := os.Stat(kept); err != nil {
		pack := t.Command(context.Background(), "git", "repack", "-adq", "--window=0") // as a clone is, and as git would by itself
		if err := errors.Join(sources(files)(t), pack.Run(), os.Rename(t.Project, kept)); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(t.Project), os.Symlink(kept, t.Project)); err != nil {
		return err
	}
	return t.Command(context.Background(), "git", "checkout", "-q", ".").Run()
}

func largeRepository() scenario {
	return scenario{
		name: "large-repository", about: "a whole job that edits one file of 50,000, and runs a check",
		script: renameScript, setup: largeTree, check: renamed(1), runs: 3,
		sides:   []side{running("pcop", "run", "-m", model, "--check", "grep -q newName "+sourceName(0), "Rename it in "+sourceName(0))},
		targets: []target{{metric: wallMS, atMost: 300}},
	}
}

func largeRepositoryCommands() scenario {
	s := largeRepository()
	s.name, s.about = "large-repository-commands", "the same edit made by a command, after 20 others"
	s.script = `{"tool": "bash", "args": {"command": "echo {{turn}}"}, "repeat": 20}
		{"tool": "bash", "args": {"command": "sed -i.bak s/oldName/newName/ ` + sourceName(0) + ` && rm ` + sourceName(0) + `.bak"}}
		{"text": "Renamed."}`
	return s
}
