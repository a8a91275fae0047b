// Package expand puts values in the place of placeholders, in one pass, so that
// a value which looks like a placeholder or like shell syntax stays text.
package expand

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"pcop/internal/focus"
)

// Values maps each placeholder, braces included, to what replaces it.
type Values map[string]string

// A place is where a placeholder stands in a template.
type place struct {
	at  int
	key string
}

// find returns the placeholders in a template, in order. Where two start at the
// same byte the longer wins, and "${name}" is left to the shell.
func (v Values) find(template string) []place {
	keys := slices.SortedFunc(maps.Keys(v), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var places []place
	for at := 0; at < len(template); at++ {
		if template[at] != '{' || at > 0 && template[at-1] == '$' && !strings.HasPrefix(template[at:], "{{") {
			continue
		}
		if i := slices.IndexFunc(keys, func(key string) bool { return strings.HasPrefix(template[at:], key) }); i >= 0 {
			places = append(places, place{at, keys[i]})
			at += len(keys[i]) - 1
		}
	}
	return places
}

func replace(template string, places []place, with func(i int, key string) string) string {
	var out strings.Builder
	done := 0
	for i, p := range places {
		out.WriteString(template[done:p.at])
		out.WriteString(with(i, p.key))
		done = p.at + len(p.key)
	}
	return out.String() + template[done:]
}

// In reports whether a template holds any of the placeholders.
func (v Values) In(template string) bool { return len(v.find(template)) > 0 }

// Text expands plain text.
func (v Values) Text(template string) string {
	return replace(template, v.find(template), func(_ int, key string) string { return v[key] })
}

// Glob expands a pattern, in which each value matches only itself.
func (v Values) Glob(template string) string {
	return replace(template, v.find(template), func(_ int, key string) string { return focus.Escape(v[key]) })
}
