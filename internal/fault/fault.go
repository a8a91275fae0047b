// Package fault says why pcop stopped and what to do next.
//
// Any layer may return an [Error]. The front ends turn its [Reason] into the
// result's "reason" and the exit code, and print its hint under the message.
package fault

import (
	"errors"
	"fmt"
	"syscall"
)

// Reason is the "reason" field of a failed result.
type Reason string

// The reasons, grouped by exit code.
const (
	CheckFailed Reason = "check_failed"
	ItemsFailed Reason = "items_failed"
	Rejected    Reason = "rejected"
	Stalled     Reason = "stalled"
	Provider    Reason = "provider"
	Conflict    Reason = "conflict"
	System      Reason = "system" // the machine failed us, as with a full disk

	Usage Reason = "usage"

	Budget   Reason = "budget"
	Quota    Reason = "quota"
	Timeout  Reason = "timeout"
	MaxTurns Reason = "max_turns"

	Interrupted Reason = "interrupted"
)

// An Error is a failure with a reason and, where there is one, a next step.
type Error struct {
	Reason Reason
	Err    error
	Advice string
	Signal syscall.Signal // with Interrupted
}

// New returns an Error whose message is formatted as by [fmt.Errorf].
func New(reason Reason, format string, args ...any) *Error {
	return &Error{Reason: reason, Err: fmt.Errorf(format, args...)}
}

// Interrupt returns the Error for a stop by sig.
func Interrupt(sig syscall.Signal) *Error {
	return &Error{Reason: Interrupted, Err: fmt.Errorf("stopped by a signal (%v)", sig), Signal: sig}
}

// WithHint sets the next step, and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Advice = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Err.Error() }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Why returns the reason.
func (e *Error) Why() Reason { return e.Reason }

// Hint returns the next step.
func (e *Error) Hint() string {
	if e.Advice == "" {
		return HintOf(e.Err)
	}
	return e.Advice
}

// ReasonOf returns the reason of the first error in err's chain that has a Why
// method. It is System if there is none, and "" for a nil error.
func ReasonOf(err error) Reason {
	var reasoned interface{ Why() Reason }
	switch {
	case err == nil:
		return ""
	case errors.As(err, &reasoned):
		return reasoned.Why()
	}
	return System
}

// HintOf returns the hint of the first error in err's chain that has a Hint method.
func HintOf(err error) string {
	var hinted interface{ Hint() string }
	if errors.As(err, &hinted) {
		return hinted.Hint()
	}
	return ""
}

// ExitCode returns the status that a process ends with after err.
func ExitCode(err error) int {
	switch ReasonOf(err) {
	case "":
		return 0
	case Usage:
		return 2
	case Budget, Quota, Timeout, MaxTurns:
		return 3
	case Interrupted:
		if e, ok := errors.AsType[*Error](err); ok && e.Signal != 0 {
			return 128 + int(e.Signal)
		}
		return 128 + int(syscall.SIGINT)
	default:
		return 1
	}
}
