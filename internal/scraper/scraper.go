// Package scraper records failed tool calls as structured errors.
//
// Each failure is one line of .pi_workspace/errors/tools-DATE.jsonl, with the
// source position that a compiler, test runner or interpreter named, if any.
package scraper

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"pcop/internal/agent"
	"pcop/internal/paths"
	"pcop/internal/secret"
	"pcop/internal/text"
)

// Version is that of the Record format.
const Version = 1

// A Record is one failed call.
type Record struct {
	Version  int       `json:"version"`
	Time     time.Time `json:"time"`
	Job      string    `json:"job,omitempty"`
	Tool     string    `json:"tool"`
	Command  string    `json:"command,omitempty"`
	ExitCode int       `json:"exit_code,omitempty"`
	File     string    `json:"file,omitempty"`
	Line     int       `json:"line,omitempty"`
	Message  string    `json:"message"`
}

// Options describe where errors go. Only Dir is needed.
type Options struct {
	Dir     string // the project
	Job     string
	Secrets *secret.Masker
	// OnError, if set, is told why a record was not saved. The work goes on.
	OnError func(error)
}

// Install records the failed calls that pass through hooks, refused ones too.
func Install(hooks *agent.Hooks, opts Options) (remove func()) {
	return hooks.Observe(func(e agent.Event) {
		end, ok := e.(*agent.ToolEnd)
		if !ok || !end.IsError {
			return
		}
		if err := save(opts.Dir, opts.record(end)); err != nil && opts.OnError != nil {
			opts.OnError(err)
		}
	})
}

func (o Options) record(end *agent.ToolEnd) Record {
	var args struct {
		Command string `json:"command"`
		Path    string `json:"path"`
	}
	_ = json.Unmarshal(end.Args, &args) // bad arguments may be the very failure
	output := o.Secrets.Mask(end.Result.Text())
	r := Record{File: o.Secrets.Mask(args.Path), Message: output}
	if end.ToolName == "bash" {
		r = scrape(output)
	}
	r.Version, r.Time, r.Job, r.Tool = Version, time.Now().Truncate(time.Millisecond), o.Job, end.ToolName
	r.Command, r.Message = text.Head(o.Secrets.Mask(args.Command), 2000), text.Line(r.Message, 500)
	return r
}

func save(project string, r Record) error {
	line, err := json.Marshal(r)
	if err != nil {
		return err
	}
	if _, err := paths.WorkspaceDir(project, "errors"); err != nil {
		return err
	}
	// A command could have left a link here that leads out of the project.
	root, err := os.OpenRoot(project)
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Join(paths.Workspace, "errors", "tools-"+r.Time.Format(time.DateOnly)+".jsonl")
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n')) // one append, so that workers' lines do not mix
	return errors.Join(err, f.Close())
}
