package guard

import (
	"fmt"

	"pcop/internal/fault"
)

// Level is how strict a verdict is. A greater level is stricter.
type Level int

// The levels.
const (
	Allow   Level = iota
	Confirm       // doubtful: a person, or --yolo, may allow it
	Deny
)

func (l Level) String() string { return [...]string{"allow", "confirm", "deny"}[l] }

// MarshalText writes the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// A Verdict is the guard's answer. The zero Verdict allows.
type Verdict struct {
	Level   Level  `json:"verdict"`
	Rule    string `json:"rule,omitempty"`    // such as "git.reset-hard"
	Part    string `json:"part,omitempty"`    // the offending part, as one short plain line
	Why     string `json:"why,omitempty"`     // completes a sentence that starts with Part
	Instead string `json:"instead,omitempty"` // a safer way, which the guard allows
}

// String names the rule, the offending part and the safer way.
func (v Verdict) String() string {
	if v.Level == Allow {
		return "allowed"
	}
	return fmt.Sprintf("rule %s: `%s` %s. Instead: %s.", v.Rule, v.Part, v.Why, v.Instead)
}

// A Refusal is the error for a call that the guard stopped. Its message is
// written for the model as well as for people.
type Refusal struct {
	Verdict  Verdict
	Declined bool // the user was asked, and said no
}

func (r *Refusal) Error() string {
	message := "refused by damage-control, " + r.Verdict.String()
	switch {
	case r.Declined:
		return message + " The user was asked and said no."
	case r.Verdict.Level == Confirm:
		return message + " It needs a person's confirmation or --yolo, and there is nobody to ask."
	}
	return message
}

// Why returns [fault.Usage]: a refusal that ends a job is of a command that the user gave.
func (r *Refusal) Why() fault.Reason { return fault.Usage }
