//go:build peers

package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
	"pcop/internal/text"
)

// An extensionTrial is a session over RPC with extensions loaded. What a user and the
// model see of it, its trace, must be the same in Pi and in pcop.
type extensionTrial struct {
	With   string           // a further extension
	Before string           // a shell command that prepares the project
	Args   []string         // further flags
	Model  []map[string]any // the model's script; by default it says "Hi."
	// Steps are prompts, RPC commands in JSON, "$ COMMAND", "wait TEXT" for a
	// record that holds the text, and "exit" for the program to end by itself.
	Steps   []string
	Answers []string // to dialogs, in order; "none" leaves one open
	After   string   // a shell command whose output ends the trace

	Only []string // if set, the trace keeps only the lines that start so
	Blur string   // a regular expression for what may differ

	Want   []string // in the trace
	System []string // in the last system prompt
	Stderr []string
}

func (trial extensionTrial) prepare(t *testing.T) (*testkit.User, *modelserver.Server) {
	t.Helper()
	user := testkit.NewPeerUser(t)
	script := []string{`{"text": "Hi.", "repeat": true}`}
	if trial.Model != nil {
		script = nil
	}
	for _, reply := range trial.Model {
		reply = cloneWith(reply, "usage", map[string]int{"input": 100, "output": 30}) // whatever the size of each program's prompt
		line, _ := json.Marshal(reply)
		script = append(script, string(line))
	}
	server := modelserver.Play(t, script...)
	// To the models that it knows, Pi sends changes of tools in a form of their own.
	provider := fmt.Sprintf(`"baseUrl": %q, "api": "anthropic-messages", "apiKey": %q`, server.Model(modelserver.Anthropic).BaseURL, modelserver.Key)
	user.Write("~/.pi/agent/models.json", fmt.Sprintf(`{"providers": {
		"test": {%s, "models": [{"id": "small", "reasoning": true}, {"id": "large", "reasoning": true}]},
		"google": {%[1]s, "models": [{"id": "gemini-2.5-flash"}]}, "openai": {%[1]s, "models": [{"id": "gpt-5.2"}]}}}`, provider))
	user.Write("~/.pi/agent/settings.json", `{"compaction": {"keepRecentTokens": 5}}`)
	user.Env = append(user.Env, "PATH="+user.Path("~/bin")+":"+user.Getenv("PATH"))
	user.GitInit()
	user.Run("sh", "-ec", "mkdir -p ~/bin; "+cmp.Or(trial.Before, "true")+"; chmod -R +x ~/bin")
	return user, server
}

func cloneWith(m map[string]any, key string, value any) map[string]any {
	clone := map[string]any{key: value}
	maps.Copy(clone, m)
	return clone
}

// play returns the trace of the trial in a program, and checks what the trial wants.
func (trial extensionTrial) play(t *testing.T, program string, extensions ...string) string {
	t.Helper()
	user, server := trial.prepare(t)
	if trial.With != "" {
		user.Write("~/with.ts", trial.With)
		extensions = append(extensions, user.Path("~/with.ts"))
	}
	args := append([]string{"--model", "test/small", "-ne"}, trial.Args...)
	for _, path := range extensions {
		args = append(args, "-e", path)
	}
	d := &rpcDriver{rpcClient: startRPC(t, user, program, args...), answers: trial.Answers}
	defer time.AfterFunc(5*time.Minute, func() { _ = d.cmd.Process.Kill() }).Stop()
	for _, step := range trial.Steps {
		d.step(user, step)
	}
	if code := d.close(); code != 0 {
		t.Errorf("%s exited with %d: %s", program, code, &d.stderr)
	}

	var lines []string
	for _, record := range d.records {
		lines = append(lines, traceRecord(record)...)
	}
	system := ""
	for _, request := range server.Requests() {
		lines, system = append(lines, traceRequest(request)...), request.System
	}
	if trial.After != "" {
		lines = append(lines, "after: "+user.Run("sh", "-c", trial.After).Stdout)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool {
		return trial.Only != nil && !slices.ContainsFunc(trial.Only, func(start string) bool { return strings.HasPrefix(line, start) })
	})
	trace := text.Plain(strings.ReplaceAll(strings.Join(slices.Compact(lines), "\n"), filepath.Dir(user.Project), "")) + "\n"
	trace = regexp.MustCompile(cmp.Or(trial.Blur, `\b\B`)).ReplaceAllString(strings.ReplaceAll(trace, os.TempDir(), ""), "")

	for _, check := range []struct {
		where, in string
		want      []string
	}{{"trace", trace, trial.Want}, {"system prompt", system, trial.System}, {"stderr", d.stderr.String(), trial.Stderr}} {
		for _, want := range check.want {
			if !strings.Contains(check.in, want) {
				t.Errorf("%s: %q is not in the %s:\n%s\n%s", program, want, check.where, text.Tail(check.in, 2500), &d.stderr)
			}
		}
	}
	return trace
}

// An rpcDriver takes steps, and answers dialogs meanwhile.
type rpcDriver struct {
	*rpcClient
	answers []string
	waited  int // the records before this one have ended a wait
}

func (d *rpcDriver) step(user *testkit.User, step string) {
	d.t.Helper()
	verb, rest, _ := strings.Cut(step, " ")
	switch {
	case verb == "wait":
		d.waited = d.find(d.waited, rest) + 1
	case verb == "$":
		user.Run("sh", "-c", rest)
	case verb == "exit":
		for d.read() {
		}
	case step[0] == '{':
		d.request(step[1:])
	default:
		from := len(d.records)
		if d.request(`"type":"prompt",`+member("message", step)+"}").Get("data.disposition").Str == "started" {
			d.waited = d.find(from, `"type":"agent_settled"`) + 1
		}
	}
}

func (d *rpcDriver) request(members string) gjson.Result {
	d.t.Helper()
	d.calls++
	id := member("id", fmt.Sprint("call-", d.calls))
	d.send("{" + id + "," + members)
	at := d.find(0, id)
	for d.records[at].Get("type").Str != "response" { // a command's events may carry its id
		at = d.find(at+1, id)
	}
	if !d.records[at].Get("success").Bool() {
		d.t.Fatalf("%s: %s", d.cmd.Args[0], d.records[at])
	}
	return d.records[at]
}

// find returns the index of the first record, from an index on, that holds a text.
func (d *rpcDriver) find(from int, want string) int {
	d.t.Helper()
	for i := from; i < len(d.records) || d.read(); i++ {
		if strings.Contains(d.records[i].Raw, want) {
			return i
		}
	}
	d.t.Fatalf("%s ended before it printed %s: %s\n%s", d.cmd.Args[0], want, &d.stderr, text.Tail(fmt.Sprint(d.records), 1500))
	return 0
}

func (d *rpcDriver) read() bool {
	if !d.out.Scan() {
		return false
	}
	record := gjson.Parse(d.out.Text())
	d.records = append(d.records, record)
	if !slices.Contains([]string{"select", "confirm", "input", "editor"}, record.Get("method").Str) {
		return true
	}
	if len(d.answers) == 0 {
		d.t.Fatalf("%s asked what has no answer: %s", d.cmd.Args[0], record)
	}
	answer := d.answers[0]
	if d.answers = d.answers[1:]; answer != "none" {
		d.send(fmt.Sprintf(`{"type":"extension_ui_response","id":%q,"value":%q,"confirmed":%t}`, record.Get("id").Str, answer, answer == "true"))
	}
	return true
}

func traceRecord(r gjson.Result) []string {
	switch r.Get("type").Str {
	case "extension_ui_request":
		words := []string{"ui", r.Get("method").Str}
		for field := range strings.FieldsSeq("title message options placeholder prefill notifyType statusKey statusText widgetKey widgetLines widgetPlacement text") {
			for _, value := range r.Get(field).Array() {
				words = append(words, value.String())
			}
		}
		return []string{strings.Join(words, " ")}
	case "extension_error":
		return []string{"failure in " + r.Get("event").Str + ": " + r.Get("error").Str}
	case "tool_execution_end":
		name, result := r.Get("toolName").Str, strings.TrimSpace(r.Get("result.content.0.text").Str)
		if r.Get("isError").Bool() {
			name += " failed"
		}
		if name == "write" || name == "edit" { // each program has its own words for these
			result = ""
		}
		return []string{"tool " + name + ": " + result}
	case "message_end":
		if r.Get("message.role").Str == "custom" {
			return []string{"custom message " + r.Get("message.customType").Str}
		}
	case "entry_appended":
		return []string{"entry " + r.Get("entry.customType").Str + " " + cmp.Or(r.Get("entry.data.events.#.type").Raw, r.Get("entry.data").Raw)}
	case "session_info_changed":
		return []string{"named " + r.Get("name").Str}
	case "response":
		switch command := r.Get("command").Str; command {
		case "new_session", "clone":
			return []string{command + " " + r.Get("data").Raw}
		case "compact":
			return []string{"summary: " + r.Get("data.summary").Str}
		case "bash":
			return []string{"output: " + r.Get("data.output").Str}
		}
	}
	return nil
}

// traceRequest has the model, its tools, and what the user has said since the last reply.
func traceRequest(r modelserver.Request) []string {
	var tools, lines []string
	for _, tool := range r.Tools {
		tools = append(tools, tool.Name)
	}
	slices.Sort(tools)
	for _, m := range r.Messages {
		if m.Role == llm.RoleAssistant {
			lines = nil
		} else if m.Role == llm.RoleUser && m.Text() != "" {
			lines = append(lines, m.Text())
		}
	}
	return []string{r.Model.ID + " tools: " + strings.Join(tools, " "), "sent user: " + strings.TrimSpace(strings.Join(lines, "\n"))}
}
