// Package doctor finds what is wrong with a user's set-up, and where a
// project's prompt files no longer match the project. It changes nothing, and
// runs none of the project's code.
package doctor

import "fmt"

// Level says how bad a finding is.
type Level string

// Only a Problem fails the check: a Warning may be right for this machine, as having no key is in CI.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// A Finding is the outcome of one check.
type Finding struct {
	Level   Level  `json:"level"`
	Area    string `json:"area"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
}

// Found returns a finding whose message is formatted as by [fmt.Sprintf].
func Found(level Level, area, format string, args ...any) Finding {
	return Finding{Level: level, Area: area, Message: fmt.Sprintf(format, args...)}
}

// At returns f with its place. Line is 0 for a whole file.
func (f Finding) At(file string, line int) Finding {
	f.File, f.Line = file, line
	return f
}

// WithHint returns f with the next step.
func (f Finding) WithHint(format string, args ...any) Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// String returns the message after its place, as compilers write it.
func (f Finding) String() string {
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Message)
	case f.File != "":
		return f.File + ": " + f.Message
	}
	return f.Message
}
