package job

import (
	"slices"

	"pcop/internal/harness"
	"pcop/internal/job/engine"
	"pcop/internal/job/native"
	"pcop/internal/job/pi"
)

// An Engine names what does a task's work.
type Engine string

// The engines. The zero Engine is the native one.
const (
	Native Engine = "native"
	Pi     Engine = "pi"
)

// extensionsFor returns the extensions that pcop itself must load. If only Pi
// works, there are none: they may well be ones that pcop cannot run.
func (s Spec) extensionsFor(steps []Step) harness.ExtensionOptions {
	onPi := func(step Step) bool { return step.Work.Engine == Pi }
	onNative := func(step Step) bool { return step.Work.Command == "" && !onPi(step) }
	if slices.ContainsFunc(steps, onPi) && !slices.ContainsFunc(steps, onNative) {
		return harness.ExtensionOptions{OnlyNamed: true}
	}
	return harness.ExtensionOptions{Named: s.Extensions, OnlyNamed: s.NoExtensions}
}

// engines returns each engine by name. One that is not used costs nothing.
func (s Spec) engines(project *harness.Project) map[Engine]engine.Engine {
	var flags []string
	for _, path := range s.Extensions {
		flags = append(flags, "--extension", path)
	}
	if s.NoExtensions {
		flags = append(flags, "--no-extensions")
	}
	if s.Approve {
		flags = append(flags, "--approve")
	}
	own := native.New(project)
	return map[Engine]engine.Engine{"": own, Native: own, Pi: pi.New(project, flags)}
}
