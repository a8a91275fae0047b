package prompt

import (
	"fmt"

	"pcop/internal/text"
)

// Cause is the kind of reason for which a file was skipped.
type Cause string

// The causes.
const (
	NeedsTrust Cause = "needs_trust"
	Distrusted Cause = "distrusted"
	Broken     Cause = "broken"         // it cannot be read, or not all of it
	BadImport  Cause = "broken_import"  // the path is the importing file's
	Incomplete Cause = "no_description" // a skill that no model could choose
	Shadowed   Cause = "shadowed"       // another file takes its place
	Off        Cause = "off"            // by a setting or an ignore file
)

// A Skip is a file that was not loaded, and why.
type Skip struct {
	Path  string `json:"path"`
	Line  int    `json:"line,omitempty"`
	Cause Cause  `json:"cause"`
	Why   string `json:"why"`
}

func (s Skip) worthAWarning() bool {
	return s.Cause == NeedsTrust || s.Cause == Distrusted || s.Cause == Broken
}

// describe returns s as one line for people, with a short path.
func (r *Resources) describe(s Skip) string {
	s.Path = r.Short(s.Path)
	return s.String()
}

// String returns s as one line of plain text.
func (s Skip) String() string {
	where := s.Path
	if s.Line > 0 {
		where = fmt.Sprintf("%s:%d", where, s.Line)
	}
	const maxLine = 400
	return text.Line(where+": "+s.Why, maxLine)
}

// Warnings returns a few lines that name what the user would expect in the
// prompt and is not there. Every run should show them.
func (r *Resources) Warnings() []string {
	const maxLines = 3
	var lines []string
	for _, s := range r.Skipped {
		if s.worthAWarning() {
			lines = append(lines, r.describe(s))
		}
	}
	if more := len(lines) - maxLines; more > 1 {
		lines = append(lines[:maxLines], fmt.Sprintf("%d more files were skipped; `pcop context` lists them", more))
	}
	return lines
}
