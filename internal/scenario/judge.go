package scenario

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/text"
)

// judge returns every way in which what was seen differs from the step.
func (s Step) judge(seen sightings, dir string) error {
	var faults []error
	if seen.requests != len(s.Model) {
		faults = append(faults, fmt.Errorf("the model was asked %s, and the step has replies for %d", text.Count(seen.requests, "time"), len(s.Model)))
	}
	if len(seen.answers) > 0 {
		faults = append(faults, fmt.Errorf("no dialog asked for the answer %q", seen.answers[0]))
	}
	for _, want := range []bool{true, false} {
		e := s.Expect
		if !want {
			e = s.ExpectNot
		}
		faults = slices.Concat(faults,
			e.Result.find(want, "result", seen.results), e.Error.find(want, "error", seen.errors), e.System.find(want, "system", seen.system),
			e.Sent.find(want, "sent", seen.sent), e.Shown.find(want, "shown", seen.shown))
		for _, name := range slices.Sorted(maps.Keys(e.Files)) {
			var found []string
			if content, err := text.ReadFile(filepath.Join(dir, name)); err == nil {
				found = []string{content}
			}
			faults = append(faults, e.Files[name].find(want, "the file "+name, found)...)
		}
	}
	if len(faults) > 0 && len(seen.errors) > 0 && len(s.Expect.Error) == 0 {
		faults = append(faults, fmt.Errorf("a tool call failed: %s", text.Line(seen.errors[0], 400)))
	}
	return errors.Join(faults...)
}

// find returns an error for each text that is not in any of found or, unless want, that is.
func (t texts) find(want bool, where string, found []string) (faults []error) {
	for _, s := range t {
		switch has := slices.ContainsFunc(found, func(f string) bool { return strings.Contains(f, s) }); {
		case has == want:
		case len(found) == 0:
			faults = append(faults, fmt.Errorf("expected %q in %s, but there is none", s, where))
		case want:
			faults = append(faults, fmt.Errorf("expected %q in %s, which is %q", s, where, text.Tail(strings.Join(found, "\n"), 500)))
		default:
			faults = append(faults, fmt.Errorf("did not expect %q in %s, which is %q", s, where, text.Tail(strings.Join(found, "\n"), 500)))
		}
	}
	return faults
}
