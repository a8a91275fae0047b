// Package trust decides how far pcop may rely on a project's own files.
//
// A project's text (instructions, skills and templates) loads unless the
// project is [Distrusted]. Its code and settings, and imports or links that
// leave it, load only if it is [Trusted]. Decisions are kept in Pi's
// trust.json, so both programs see the same ones.
package trust

import (
	"os"
	"path/filepath"

	"pcop/internal/paths"
)

// Level is what the user has said about a project.
type Level int

// The levels. A project that nobody was asked about is Undecided.
const (
	Undecided Level = iota
	Trusted
	Distrusted
)

// Of returns Trusted or Distrusted.
func Of(trusted bool) Level {
	if trusted {
		return Trusted
	}
	return Distrusted
}

func (l Level) String() string { return [...]string{"undecided", "trusted", "distrusted"}[l] }

// MarshalText writes the level by its name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// Hint tells a user how to trust a project.
const Hint = "if you trust the project, run `pcop trust` in it, or pass --approve for one run"

// A Decision is a level and where it came from.
type Decision struct {
	Level  Level  `json:"level"`
	Source string `json:"source,omitempty"`
}

// A Query holds all that may decide on a project, in the order that it counts.
type Query struct {
	Dir  string // the working directory, absolute
	Dirs paths.Dirs

	// Flag is from --approve or --no-approve.
	Flag Level
	// Handler, if set, runs the project_trust handlers of the user's extensions.
	Handler func() (level Level, remember bool)
	// Default is the user's defaultProjectTrust setting: "always", "never" or "ask".
	// It counts if trust.json names neither Dir nor a folder above it.
	Default string
	// Ask, if set, puts the choices to the user. It returns false if they chose none.
	Ask func(gated []string, choices []Choice) (Choice, bool)
}

// Decide returns the level of q.Dir. Handler and Ask are called only if the
// project has something that needs trust.
func Decide(q Query) (Decision, error) {
	if q.Flag != Undecided {
		return Decision{q.Flag, "a flag"}, nil
	}
	store := In(q.Dirs)
	var gated []string
	if q.Handler != nil || q.Ask != nil {
		gated = Gated(q.Dir)
	}
	if q.Handler != nil && len(gated) > 0 {
		if level, remember := q.Handler(); level != Undecided {
			decision := Decision{level, "an extension"}
			if !remember {
				return decision, nil
			}
			return decision, store.Save(map[string]Level{q.Dir: level})
		}
	}
	level, err := store.Lookup(q.Dir)
	switch {
	case err != nil:
		return Decision{}, err
	case level != Undecided:
		return Decision{level, store.Path}, nil
	case q.Default == "always" || q.Default == "never":
		return Decision{Of(q.Default == "always"), "defaultProjectTrust"}, nil
	case q.Ask != nil && len(gated) > 0:
		if choice, ok := q.Ask(gated, Choices(q.Dir)); ok {
			return Decision{choice.Level, "your answer"}, store.Save(choice.Saves)
		}
	}
	return Decision{}, nil
}

// Gated returns the code and settings in dir, which load only if it is trusted.
func Gated(dir string) []string {
	var found []string
	for _, name := range []string{"settings.json", "extensions"} {
		path := filepath.Join(dir, ".pi", name)
		if _, err := os.Stat(path); err == nil {
			found = append(found, path)
		}
	}
	return found
}

// A Choice is one answer to the question whether to trust a project.
type Choice struct {
	Label string
	Level Level
	Saves map[string]Level // for [Store.Save]
}

// Choices returns the answers to offer for dir.
func Choices(dir string) []Choice {
	dir = paths.Real(dir)
	choices := []Choice{{"Trust this folder", Trusted, map[string]Level{dir: Trusted}}}
	if parent := filepath.Dir(dir); parent != dir {
		choices = append(choices, Choice{"Trust everything in " + parent, Trusted, map[string]Level{parent: Trusted, dir: Undecided}})
	}
	return append(choices,
		Choice{"Trust it this time only", Trusted, nil},
		Choice{"Load its instructions, but not its code or settings", Undecided, nil},
		Choice{"Never load anything from it", Distrusted, map[string]Level{dir: Distrusted}})
}
