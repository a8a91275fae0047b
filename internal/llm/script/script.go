// Package script is a model that plays replies from a JSON Lines file, so that
// pipelines, extensions and pcop itself can be tried with no key.
//
//	{"match": "Rename (?P<file>\\S+)"}
//	{"tool": "read", "args": {"path": "{{file}}"}}
//	{"text": "Done with {{file}}."}
//
// A reply is chosen from the request's own messages, so one [Script] serves any
// number of conversations at once, and one that another process began.
// docs/scripted-models.md describes the format.
package script

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pcop/internal/llm"
	"pcop/internal/text"
)

// A Script chooses replies. It is safe for concurrent use.
type Script struct {
	name     string
	opening  *section // the lines before the first condition
	sections []*section

	// A failed attempt leaves no trace in a conversation, so these are counted.
	mu       sync.Mutex
	attempts map[attemptKey]int
	seed     maphash.Seed
}

type attemptKey struct {
	section      *section
	position     int
	conversation uint64
}

// A section is a list of turns, and the conditions under which it answers.
type section struct {
	line                        int
	when, result, system, model string
	match                       *regexp.Regexp
	loop                        bool
	turns                       []turn
}

// A turn is one reply in a conversation, after any attempts that come before it.
type turn struct {
	steps  []step
	repeat int
}

const forever = math.MaxInt32

// A step is a line that replies.
type step struct {
	Reply
	line   int
	times  int // the attempts that it answers; 0 for all
	expect string
}

// A cursor is where a conversation stands in a script.
type cursor struct {
	section *section
	played  map[*section]int
	vars    map[string]string
	news    []string // what was said since the last reply
	first   string   // the first user message
}

// Next returns the reply to req. The error, an [*llm.Error], says why the
// script has none.
func (s *Script) Next(req *llm.Request) (Reply, error) {
	c := s.follow(req)
	position := c.played[c.section]
	t := c.section.at(position)
	switch {
	case len(c.section.turns) == 0:
		return Reply{}, mismatch(`add a "when" that matches, or a reply before the first condition`,
			"%s: no section matches %q", s.name, text.Line(c.vars["prompt"], 200))
	case t == nil:
		last := c.section.turns[len(c.section.turns)-1].steps
		return Reply{}, mismatch(`add a line after it, or give it "repeat": true`,
			"%s:%d: the script has no reply after this one, for %q", s.name, last[len(last)-1].line, text.Line(strings.Join(c.news, " "), 200))
	}
	st := s.attempt(t, attemptKey{c.section, position, maphash.String(s.seed, c.first)})
	if news := strings.Join(c.news, "\n"); !strings.Contains(news, st.expect) {
		return Reply{}, mismatch(`fix what sent it, or change "expect"`,
			"%s:%d: expected %q, but the model was sent %q", s.name, st.line, st.expect, text.Line(news, 400))
	}
	c.vars["turn"] = strconv.Itoa(position + 1)
	return st.fill(c.vars), nil
}

func mismatch(advice, format string, args ...any) error {
	return &llm.Error{Kind: llm.KindInvalid, Message: fmt.Sprintf(format, args...), Advice: advice}
}

// follow replays the conversation, crediting each reply to the section that gave it.
func (s *Script) follow(req *llm.Request) cursor {
	c := cursor{section: s.opening, played: map[*section]int{}, vars: map[string]string{}}
	var open []*section
	for _, sec := range s.sections {
		if strings.Contains(req.System, sec.system) && strings.Contains(req.Model.ID, sec.model) {
			open = append(open, sec)
		}
	}
	for _, m := range req.Messages {
		if m.Role == llm.RoleSystem || m.Failed() || m.Bash != nil && m.Bash.ExcludeFromContext {
			continue
		}
		if m.Role == llm.RoleAssistant {
			c.played[c.section]++
			c.news = c.news[:0]
			continue
		}
		said, isResult := words(m), m.Role == llm.RoleToolResult
		c.news = append(c.news, said)
		if isResult {
			c.vars["result"] = said
		} else {
			c.vars["prompt"], c.first = said, cmp.Or(c.first, said)
		}
		if i := slices.IndexFunc(open, func(sec *section) bool { return sec.takes(said, isResult, c.vars) }); i >= 0 {
			c.section = open[i]
		}
	}
	return c
}

func words(m *llm.Message) string {
	switch {
	case m.Summary != nil:
		return m.Summary.Text
	case m.Bash != nil:
		return m.Bash.Command + "\n" + m.Bash.Output
	}
	return m.Text()
}

// takes reports whether a message starts the section, and stores what it captures.
func (sec *section) takes(said string, isResult bool, vars map[string]string) bool {
	if isResult != (sec.result != "") || !strings.Contains(said, sec.when) || !strings.Contains(said, sec.result) {
		return false
	}
	if sec.match == nil {
		return true
	}
	groups := sec.match.FindStringSubmatch(said)
	for i := 1; i < len(groups); i++ {
		vars[cmp.Or(sec.match.SubexpNames()[i], strconv.Itoa(i))] = groups[i]
	}
	return groups != nil
}

// at returns the turn that follows position replies, or nil past the end.
func (sec *section) at(position int) *turn {
	for {
		for i := range sec.turns {
			if position < sec.turns[i].repeat {
				return &sec.turns[i]
			}
			position -= sec.turns[i].repeat
		}
		if !sec.loop {
			return nil
		}
	}
}

// attempt counts one attempt at a turn and returns the step that answers it.
func (s *Script) attempt(t *turn, key attemptKey) *step {
	last := len(t.steps) - 1
	if last > 0 {
		s.mu.Lock()
		n := s.attempts[key]
		s.attempts[key]++
		s.mu.Unlock()
		for i := range last {
			if n -= t.steps[i].times; n < 0 {
				return &t.steps[i]
			}
		}
	}
	return &t.steps[last]
}

// fill returns the step's reply with its placeholders replaced.
func (st *step) fill(vars map[string]string) Reply {
	r := st.Reply
	plain := func(s string) string { return s }
	r.Text, r.Thinking = expand(r.Text, vars, plain), expand(r.Thinking, vars, plain)
	r.Calls = slices.Clone(r.Calls)
	for i := range r.Calls {
		r.Calls[i].Args = expand(r.Calls[i].Args, vars, escapeJSON)
	}
	return r
}

// expand replaces each {{name}} that vars holds, in one pass.
func expand(s string, vars map[string]string, escape func(string) string) string {
	if !strings.Contains(s, "{{") {
		return s
	}
	var pairs []string
	for name, value := range vars {
		if placeholder := "{{" + name + "}}"; strings.Contains(s, placeholder) {
			pairs = append(pairs, placeholder, escape(value))
		}
	}
	return strings.NewReplacer(pairs...).Replace(s)
}

func escapeJSON(s string) string {
	quoted, _ := json.Marshal(s) // a string always marshals
	return string(quoted[1 : len(quoted)-1])
}
