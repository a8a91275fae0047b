package focus

import (
	"encoding/json"
	"maps"
	"slices"
)

// Overlaps reports whether m matches a name or the text of a glob in other, or
// other one in m. That finds the same pattern twice, and one within another.
func (m *Matcher) Overlaps(other *Matcher) bool { return m.holdsAnyOf(other) || other.holdsAnyOf(m) }

func (m *Matcher) holdsAnyOf(other *Matcher) bool {
	if other.Empty() {
		return false
	}
	for path := range other.literals {
		if m.Match(path) {
			return true
		}
	}
	return false
}

// Named returns the absolute paths that the patterns spell out, wildcards and all.
func (m *Matcher) Named() []string {
	if m.Empty() {
		return nil
	}
	return slices.Sorted(maps.Keys(m.literals))
}

type storedMatcher struct {
	Dir string `json:"dir"`
	Patterns
}

// MarshalJSON writes what m was compiled from.
func (m *Matcher) MarshalJSON() ([]byte, error) { return json.Marshal(storedMatcher{m.dir, m.source}) }

// UnmarshalJSON compiles what [Matcher.MarshalJSON] wrote.
func (m *Matcher) UnmarshalJSON(data []byte) error {
	var stored storedMatcher
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	compiled, err := Compile(stored.Dir, stored.Patterns)
	if err == nil {
		*m = *compiled
	}
	return err
}
