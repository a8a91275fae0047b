package extension

import (
	"context"
	"fmt"
)

// A Failure is an error in an extension's code. Its JSON is Pi's extension_error event.
type Failure struct {
	Path    string `json:"extensionPath"`
	During  string `json:"event"` // an event's name, "command" or "tool NAME"
	Message string `json:"error"`
	Place   string `json:"-"` // "file:line", if known
}

// EventName makes a Failure an [agent.Event].
func (*Failure) EventName() string { return "extension_error" }

func (f *Failure) Error() string {
	during, place := "", f.Path
	if f.During != "" {
		during = " in " + f.During
	}
	if f.Place != "" {
		place = f.Place
	}
	if f.Path == "" {
		return fmt.Sprintf("an extension failed%s: %s", during, f.Message)
	}
	return fmt.Sprintf("extension %s failed%s: %s: %s", Source{Path: f.Path}.Name(), during, place, f.Message)
}

// report takes a failure from the runtime, and returns it as people read it.
func (h *Host) report(_ context.Context, thrown struct {
	Path, During, Message, Stack string
	Quiet                        bool // the caller passes it on
}) (string, error) {
	failure := &Failure{Path: thrown.Path, During: thrown.During, Message: thrown.Message}
	if m, ok := h.set.Load().find(thrown.Path); ok {
		failure.Place = m.code.Locate(thrown.Stack)
	}
	if !thrown.Quiet {
		h.Report(failure)
	}
	return failure.Error(), nil
}
