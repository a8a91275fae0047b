package job

import (
	"pcop/internal/fault"
	"pcop/internal/text"
)

// A Failure is the result of a command that could not start or finish.
type Failure struct {
	Status   string       `json:"status"`
	Reason   fault.Reason `json:"reason"`
	Error    string       `json:"error"`
	Hint     string       `json:"hint,omitempty"`
	ExitCode int          `json:"exit_code"`
}

// FailureOf describes err, briefly.
func FailureOf(err error) Failure {
	const room = 2000
	return Failure{StatusError, fault.ReasonOf(err), text.Head(err.Error(), room), text.Head(fault.HintOf(err), room), fault.ExitCode(err)}
}
