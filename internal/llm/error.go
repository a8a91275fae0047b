package llm

import (
	"errors"
	"time"

	"pcop/internal/fault"
)

// Kind says what to do about a failed request.
type Kind string

// The kinds of failure.
const (
	KindTransient Kind = "transient"  // an outage, a cut stream or an empty reply: try again
	KindRateLimit Kind = "rate_limit" // wait, with every other request to this provider
	KindQuota     Kind = "quota"      // the account has no money or quota left: stop the job
	KindAuth      Kind = "auth"       // the key is wrong: stop the job
	KindOverflow  Kind = "overflow"   // the conversation no longer fits: compact it
	KindInvalid   Kind = "invalid"    // the request or the model's name is wrong
	KindRefused   Kind = "refused"    // the model or a filter declined
)

// An Error is a request that a provider did not answer well.
type Error struct {
	Kind       Kind
	Status     int           // the HTTP status, or 0
	Message    string        // what failed, in the server's words where it gave any
	Advice     string        // what the user can do
	RetryAfter time.Duration // the server's delay, or 0
	Final      bool          // the server said not to try again
	// Flawed marks a transient failure of the model, such as an empty reply. It
	// is no outage, so waiting does not help.
	Flawed bool
}

func (e *Error) Error() string { return e.Message }

// Hint returns what the user can do about the error.
func (e *Error) Hint() string { return e.Advice }

// Why returns the reason that a job which ends on this error reports.
func (e *Error) Why() fault.Reason {
	if e.Kind == KindQuota {
		return fault.Quota
	}
	return fault.Provider
}

// KindOf returns the kind of the [Error] in err's chain, or "".
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return ""
}

// A Retry describes a failed attempt that will be made again.
type Retry struct {
	Failed      *Message
	Attempt     int // of the retries, from 1
	MaxAttempts int
	Delay       time.Duration
}
