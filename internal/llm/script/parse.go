package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/text"
)

const (
	maxScript = 32 << 20 // a script may hold whole files to write
	example   = `each line is one JSON object, such as {"text": "Done."} or {"tool": "bash", "args": {"command": "ls"}}`
)

// A line is a line of a script as it is written.
type line struct {
	When   string `json:"when"`
	Match  string `json:"match"`
	Result string `json:"result"`
	System string `json:"system"`
	Model  string `json:"model"`
	Loop   bool   `json:"loop"`

	call
	Text     string          `json:"text"`
	Thinking string          `json:"thinking"`
	Calls    []call          `json:"calls"`
	Stop     Stop            `json:"stop"`
	Usage    *llm.Usage      `json:"usage"`
	Delay    string          `json:"delay"`
	Chunk    int             `json:"chunk"`
	Repeat   json.RawMessage `json:"repeat"`
	Times    int             `json:"times"`
	Expect   string          `json:"expect"`

	Error      Failure           `json:"error"`
	Message    string            `json:"message"`
	RetryAfter string            `json:"retry_after"`
	Status     int               `json:"status"`
	Headers    map[string]string `json:"headers"`
	Body       json.RawMessage   `json:"body"`
}

type call struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// Load reads the script in a file.
func Load(path string) (*Script, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the script: %w", err).WithHint("script/FILE names a JSON Lines file; %s", example)
	}
	defer func() { _ = f.Close() }()
	src, err := text.Read(f, path, maxScript)
	if err != nil {
		return nil, fault.New(fault.Usage, "%w", err)
	}
	return Parse(path, src)
}

// Parse parses a script. The name is for error messages.
func Parse(name, src string) (*Script, error) {
	s := &Script{name: name, opening: &section{}, attempts: map[attemptKey]int{}, seed: maphash.MakeSeed()}
	number := 0
	for raw := range strings.Lines(src) {
		number++
		if raw = strings.TrimSpace(raw); raw == "" || raw[0] == '#' || strings.HasPrefix(raw, "//") {
			continue
		}
		if err := s.add(number, raw); err != nil {
			return nil, fault.New(fault.Usage, "%s:%d: %w", name, number, err).WithHint("%s", fault.HintOf(err))
		}
	}
	for _, sec := range s.sections {
		if len(sec.turns) == 0 {
			return nil, fault.New(fault.Usage, "%s:%d: no reply follows this condition", name, sec.line).WithHint("%s", example)
		}
	}
	if len(s.sections) == 0 && len(s.opening.turns) == 0 {
		return nil, fault.New(fault.Usage, "%s: the script has no replies", name).WithHint("%s", example)
	}
	return s, nil
}

func bad(format string, args ...any) *fault.Error { return fault.New(fault.Usage, format, args...) }

func (s *Script) add(number int, raw string) error {
	l, err := decode(raw)
	if err != nil {
		return err
	}
	sec := s.opening
	if n := len(s.sections); n > 0 {
		sec = s.sections[n-1]
	}
	conditional := l.When+l.Match+l.Result+l.System+l.Model != ""
	if conditional {
		sec = &section{line: number, when: l.When, result: l.Result, system: l.System, model: l.Model}
		if l.When != "" && l.Result != "" {
			return bad(`"when" tests a user message and "result" a tool's, so they never hold together`).WithHint("give each a section of its own")
		}
		if l.Match != "" {
			if sec.match, err = regexp.Compile(l.Match); err != nil {
				return bad(`"match": %w`, err).WithHint(`use "when" for plain text`)
			}
		}
		s.sections = append(s.sections, sec)
	}
	st, err := l.step(number)
	if err != nil {
		return err
	}
	sec.loop = sec.loop || l.Loop
	if l.replies() {
		return sec.add(st, string(l.Repeat))
	}
	if rest := l.withoutConditions(); (conditional || l.Loop) && reflect.ValueOf(rest).IsZero() {
		return nil
	}
	return bad(`the line has no "text", "tool", "calls" or "error"`).WithHint(`for an empty reply, write {"error": "empty"}`)
}

func decode(raw string) (*line, error) {
	var l line
	dec := json.NewDecoder(strings.NewReader(raw))
	dec.DisallowUnknownFields()
	err := dec.Decode(&l)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return nil, bad("the line is not a JSON object").WithHint("%s", example)
		}
		return nil, bad("%q cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "call."), wrong.Value).WithHint("docs/scripted-models.md lists the keys and their values")
	}
	if err == nil {
		if dec.InputOffset() < int64(len(raw)) {
			return nil, bad("more follows the JSON object").WithHint("%s", example)
		}
		return &l, nil
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		var keys []string
		for _, f := range reflect.VisibleFields(reflect.TypeFor[line]()) {
			if !f.Anonymous {
				keys = append(keys, f.Tag.Get("json"))
			}
		}
		return nil, unknown("key", strings.Trim(quoted, `"`), keys)
	}
	return nil, bad("not valid JSON: %w", err).WithHint("%s", example)
}

func unknown(what, word string, known []string) error {
	err := bad("unknown %s %q", what, word)
	if near := text.Closest(word, known); near != "" {
		return err.WithHint("did you mean %q?", near)
	}
	return err.WithHint("use one of: %s", strings.Join(known, ", "))
}

func (l *line) replies() bool {
	return l.Text+l.Thinking+l.Tool != "" || len(l.Calls) > 0 || l.Stop != "" || l.fails()
}

func (l *line) fails() bool { return l.Error != "" || l.Status != 0 || l.Body != nil }

func (l *line) withoutConditions() line {
	rest := *l
	rest.When, rest.Match, rest.Result, rest.System, rest.Model, rest.Loop = "", "", "", "", "", false
	return rest
}

func (l *line) step(number int) (st step, err error) {
	st = step{line: number, times: l.Times, expect: l.Expect, Reply: Reply{
		Text: l.Text, Thinking: l.Thinking, Stop: l.Stop, Usage: l.Usage, Chunk: l.Chunk,
		Error: l.Error, Message: l.Message, Status: l.Status, Headers: l.Headers, Body: verbatim(l.Body),
	}}
	calls := l.Calls
	if l.Tool != "" || l.Args != nil {
		calls = slices.Insert(calls, 0, l.call)
	}
	for _, c := range calls {
		if c.Tool == "" {
			return st, bad(`a call has no "tool"`).WithHint("%s", example)
		}
		if c.Args == nil {
			c.Args = []byte("{}")
		}
		st.Calls = append(st.Calls, Call{Tool: c.Tool, Args: verbatim(c.Args)})
	}
	if l.fails() {
		st.times = max(st.times, 1)
	}
	if st.Delay, err = duration("delay", l.Delay); err != nil {
		return st, err
	}
	if st.RetryAfter, err = duration("retry_after", l.RetryAfter); err != nil {
		return st, err
	}
	if l.RetryAfter != "" && st.RetryAfter == 0 {
		st.RetryAfter = -1
	}
	return st, l.check()
}

func (l *line) check() error {
	if _, known := explain(l.Error); l.Error != "" && !known {
		return unknown("error", string(l.Error), failureNames())
	}
	switch {
	case l.Stop != "" && l.Stop != StopLength && l.Stop != StopRefusal:
		return unknown("stop", string(l.Stop), []string{string(StopLength), string(StopRefusal)})
	case l.Times < 0 || l.Chunk < 0:
		return bad(`"times" and "chunk" cannot be negative`)
	case l.Status != 0 && (l.Status < 200 || l.Status > 599):
		return bad(`"status" is %d`, l.Status).WithHint("use an HTTP status from 200 to 599")
	case l.Error == Empty && (l.Text+l.Tool != "" || len(l.Calls) > 0):
		return bad("an empty reply has no text and no call")
	}
	return nil
}

// verbatim returns the content of a JSON string, and any other value as compact JSON.
func verbatim(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) == nil {
		return s
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // only an absent value fails, and gives ""
	return compact.String()
}

func duration(key, value string) (time.Duration, error) {
	if value == "" {
		return 0, nil
	}
	d, err := time.ParseDuration(value)
	if err != nil || d < 0 {
		return 0, bad("%q is %q, which is not a duration", key, value).WithHint(`write it like "500ms" or "2s"`)
	}
	return d, nil
}

// add appends a step: to the last turn if that has only failed so far, else as a new turn.
func (sec *section) add(st step, repeat string) error {
	count, err := strconv.Atoi(repeat)
	switch {
	case repeat == "" || repeat == "false":
		count = 1
	case repeat == "true":
		count = forever
	case err != nil || count < 1:
		return bad(`"repeat" is %s`, repeat).WithHint("use a count from 1, or true for no end")
	}
	if count > 1 && st.times > 0 {
		return bad(`a failed attempt takes "times", not "repeat"`).WithHint("an error on the last line of a section repeats by itself")
	}
	if n := len(sec.turns); n > 0 {
		last := &sec.turns[n-1]
		if last.steps[len(last.steps)-1].times > 0 {
			last.steps, last.repeat = append(last.steps, st), count
			return nil
		}
		if last.repeat == forever {
			return fmt.Errorf("this line is never reached: line %d repeats without end", last.steps[len(last.steps)-1].line)
		}
	}
	sec.turns = append(sec.turns, turn{steps: []step{st}, repeat: count})
	return nil
}
