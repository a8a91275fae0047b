// Package meta is the kind of job that writes an extension.
//
// It is one task: the model gets the extension guide and may write only the
// draft's folder, and `pcop ext test` is its check. Nothing loads a draft until
// the user deploys it.
package meta

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/shell"
)

// Kind is the [job.Spec.Kind] of these jobs.
const Kind = "meta"

const (
	// Retries is above a job's usual, as the check stops at the first fault of two files.
	Retries   = 4
	nameWords = 3
	nameBytes = 40

	task = "Write an extension that does this:\n\n%s\n\n" +
		"Put it in %[2]s/index.ts and its scenario in %[2]s/scenario.yaml. If they exist, read them first and change them. " +
		"Do not deploy it. End by saying how the extension is used."
	revision = "\n\nThe version in use is %s. Unless the draft exists, start from that one, and keep what it does."
)

// data is the [job.Spec.Data] of these jobs.
type data struct {
	Name   string `json:"name"`
	Deploy string `json:"deploy"` // the command, as it works where the job was started
	// Deployed is the extension of this name that the draft is to replace, if there is one.
	Deployed string `json:"deployed,omitempty"`
}

// Spec returns the job that writes the draft of this name in the project dir.
// Without a name, it takes an unused one from the description.
func Spec(dirs paths.Dirs, dir, name, description string) (job.Spec, error) {
	if strings.TrimSpace(description) == "" {
		return job.Spec{}, fault.New(fault.Usage, "no description was given").WithHint("say what the extension is to do, as in: refuse edits to lock files")
	}
	dir = paths.Real(dirs.Abs("", dir))
	project, user := filepath.Join(dir, ".pi", "extensions"), filepath.Join(dirs.Pi, "extensions")
	if name == "" {
		name = unused(nameFor(description), extension.DraftsDir(dir), project, user)
	} else if name != strings.Join(words(name), "-") || len(name) > nameBytes {
		return job.Spec{}, fault.New(fault.Usage, "%q is not a name for an extension", name).
			WithHint("use at most %d small letters, digits and hyphens, as in --name %s", nameBytes, nameFor(name))
	}
	target, here := name, dir == paths.Real(dirs.Abs("", ""))
	if !here {
		target = shell.Quote(filepath.Join(extension.DraftsDir(dir), name))
	}
	deployed := find(name, project, user)
	if deployed != "" {
		target = "--force " + target
	}
	if filepath.Dir(deployed) == project && here { // the flag means the project that the command is run in
		target = "--project " + target
	}
	encoded, err := json.Marshal(data{name, "pcop ext deploy " + target, deployed})
	return job.Spec{Kind: Kind, Dir: dir, Fallback: "smart", Data: encoded, Work: job.Work{Prompt: description, Retries: new(Retries)}}, err
}

func words(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(c rune) bool { return (c < 'a' || c > 'z') && (c < '0' || c > '9') })
}

// nameFor returns the first words of a description that say something.
func nameFor(description string) string {
	filler := strings.Fields("a add all an and any create extension for in it make me my of on please that the to which with write")
	telling := slices.DeleteFunc(words(description), func(word string) bool { return slices.Contains(filler, word) })
	if len(telling) == 0 {
		return "extension"
	}
	const suffixRoom = 5
	name := strings.Join(telling[:min(len(telling), nameWords)], "-")
	return strings.TrimSuffix(name[:min(len(name), nameBytes-suffixRoom)], "-")
}

// unused numbers a name until none of the folders has an extension of it.
func unused(base string, folders ...string) string {
	name := base
	for n := 2; find(name, folders...) != ""; n++ {
		name = base + "-" + strconv.Itoa(n)
	}
	return name
}

// find returns the first extension of a name in the folders, or "".
func find(name string, folders ...string) string {
	for _, folder := range folders {
		for _, suffix := range []string{"", ".ts", ".js"} {
			path := filepath.Join(folder, name+suffix)
			if _, err := os.Lstat(path); err == nil {
				return path
			}
		}
	}
	return ""
}

type program struct {
	job.Program
	draft, deploy string
}

// Program builds the job of a [Spec], with whatever flags have added to it.
func Program(spec job.Spec) (job.Program, error) {
	var d data
	if err := json.Unmarshal(spec.Data, &d); err != nil {
		return nil, fmt.Errorf("the job names no draft: %w", err)
	}
	work := spec.Work
	if work.ReadOnly {
		return nil, fault.New(fault.Usage, "meta writes a draft, which --read-only forbids").WithHint("leave the flag out")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	draft := filepath.Join(extension.DraftsDir(""), d.Name)
	test := shell.Quote(self) + " ext test ./" + draft
	if spec.Sandbox == sandbox.Off {
		test += " --sandbox off"
	}
	work.Prompt = fmt.Sprintf(task, work.Prompt, draft)
	if d.Deployed != "" {
		work.Prompt += fmt.Sprintf(revision, d.Deployed)
	}
	work.Instructions = extension.Guide
	work.Focus = append([]string{draft + "/**"}, work.Focus...)
	// `ext test` passes an extension that has no scenario.
	work.Checks = append([]string{fmt.Sprintf("ls %[1]s/index.ts %[1]s/scenario.yaml", draft), test}, work.Checks...)
	return program{job.OneStep(Kind, work), draft, d.Deploy}, nil
}

func (p program) Run(ctx context.Context, j *job.Job, result *job.Result) error {
	err := p.Program.Run(ctx, j, result)
	if result.Draft = p.draft; err == nil {
		result.Deploy = p.deploy
	}
	return err
}
