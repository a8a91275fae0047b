// Package pipeline runs the stages of a YAML file as one job.
//
// [Load] reads and validates a file or a built-in, [File.Spec] makes a job of
// it, and [NewProgram] is what package job needs to run or resume that job:
//
//	file, err := pipeline.Load("review.yaml", dirs)
//	spec := file.Spec("the parser", map[string]string{"base": "main"})
//	result, err := job.Run(ctx, spec, job.Options{
//		Dirs:     dirs,
//		Programs: map[string]func(job.Spec) (job.Program, error){pipeline.Kind: pipeline.NewProgram},
//	})
//
// The spec holds the file's text, so a job goes on as it began even if the file
// has changed. Its Work is the command line's, and overrides the file.
package pipeline

import (
	"cmp"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/job"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/text"
)

// Kind is the [job.Spec.Kind] of a pipeline.
const Kind = "pipeline"

const extension = ".yaml"

//go:embed builtin/*.yaml
var builtin embed.FS

// A File is a valid pipeline.
type File struct {
	source
	definition
	named bool // it is built in, or the user's own
}

// A source is a pipeline as it was written.
type source struct {
	Path string `json:"path"`          // as the user gave it, for messages
	Dir  string `json:"dir,omitempty"` // where its scripted models are
	Text string `json:"text"`
}

// A call is what a job stores of a pipeline.
type call struct {
	Source source            `json:"source"`
	Input  string            `json:"input,omitempty"`
	Vars   map[string]string `json:"vars,omitempty"`
}

// Load returns the pipeline that a name or a path stands for. A name is one of
// the user's own pipelines, or else a built-in; a project cannot replace either.
func Load(name string, dirs paths.Dirs) (*File, error) {
	names := Names(dirs)
	file, err := load(name, names, dirs)
	if err == nil {
		file.named = slices.Contains(names, name)
	}
	return file, err
}

func load(name string, names []string, dirs paths.Dirs) (*File, error) {
	path := name
	if slices.Contains(names, name) {
		path = filepath.Join(userDir(dirs), name+extension)
		if _, err := os.Stat(path); err != nil {
			content, _ := builtin.ReadFile("builtin/" + name + extension) // Names found it
			return parse(source{Path: name, Text: string(content)})
		}
	}
	content, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*.y*ml"))
		if i := slices.IndexFunc(files, func(file string) bool { return strings.TrimSuffix(file, filepath.Ext(file)) == name }); i >= 0 {
			name = files[i]
		}
		return nil, fault.New(fault.Usage, "%q is neither a file nor the name of a pipeline", text.Line(path, 200)).
			WithHint("%sthe named ones are: %s", didYouMean(name, slices.Concat(names, files)), strings.Join(names, ", "))
	} else if err != nil {
		return nil, fault.New(fault.Usage, "%w", err).WithHint("name a YAML file, or one of: %s", strings.Join(names, ", "))
	}
	return parse(source{Path: path, Dir: filepath.Dir(dirs.Abs("", path)), Text: content})
}

// Names lists the pipelines that can be called by name.
func Names(dirs paths.Dirs) []string {
	files, _ := builtin.ReadDir("builtin")
	own, _ := os.ReadDir(userDir(dirs)) // most users have none
	var names []string
	for _, file := range append(files, own...) {
		if name, ok := strings.CutSuffix(file.Name(), extension); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func userDir(dirs paths.Dirs) string { return filepath.Join(dirs.Config, "pipelines") }

// Name returns what the pipeline calls itself, or else the name of its file.
func (f *File) Name() string {
	return cmp.Or(f.name.text, strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path)))
}

// Description returns what the pipeline says that it does.
func (f *File) Description() string { return f.description.text }

// Permit refuses a file that would loosen what confines commands, unless the
// user's flags settle that. A project's file may be anyone's work, or a model's.
func (f *File) Permit(flags job.Spec) error {
	var key, flag string
	switch {
	case f.named:
		return nil
	case f.limits.Yolo && !flags.Yolo:
		key, flag = "yolo", "--yolo"
	case f.limits.Sandbox == sandbox.Off && flags.Sandbox == "":
		key, flag = "sandbox: off", "--sandbox off"
	case len(f.allowWrite) > 0 && len(flags.AllowWrite) == 0:
		key, flag = "allow_write", "--allow-write PATH"
	default:
		return nil
	}
	return fault.New(fault.Usage, "%s has `%s`, which only you can grant", f.Path, key).WithHint("if you want that, give %s", flag)
}

// Spec returns a job that runs the pipeline on an input, with values for its variables.
func (f *File) Spec(input string, vars map[string]string) job.Spec {
	spec := f.limits
	for _, path := range f.allowWrite {
		spec.AllowWrite = append(spec.AllowWrite, path.text)
	}
	spec.Kind, spec.Title = Kind, text.Line(strings.TrimSuffix(f.Name()+": "+input, ": "), 200)
	spec.Data, _ = json.Marshal(call{f.source, input, vars}) // it holds only strings
	// These are where --max-turns and --concurrency go, also on resume.
	spec.Work.Loop, spec.Work.Burst = &job.Loop{}, &job.Burst{}
	return spec
}
