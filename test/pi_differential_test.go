//go:build peers

package test

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// A conversation is played to Pi and to pcop, which must print the same records.
type conversation struct {
	name      string
	format    modelserver.Format // Anthropic's by default
	settings  string
	extension string
	replies   []string
	prompts   []string                            // for --mode json
	drive     func(c *rpcClient, u *testkit.User) // for --mode rpc
}

const (
	quickRetries    = `{"retry": {"baseDelayMs": 1, "maxRetries": 2}}`
	earlyCompaction = `{"retry": {"baseDelayMs": 1}, "compaction": {"keepRecentTokens": 5}}`
	laterCompaction = `{"compaction": {"keepRecentTokens": 30}}`

	// The summarizers are known by their system prompts.
	piSummary   = `{"system": "context summarization", "loop": true, "text": "A summary."}`
	pcopSummary = `{"system": "hand-over notes", "loop": true, "text": "A summary."}`
	fits        = `{"when": "A summary.", "loop": true, "text": "It fits."}`
	// held runs until the test writes the file "go".
	held = `{"tool": "bash", "args": {"command": "until [ -e go ]; do sleep 0.01; done; echo went"}}`
	// full is a count between the compaction threshold and the model's window.
	full = `"usage": {"input": 990000, "output": 5}`
)

func conversations() []conversation {
	long := "Second " + strings.Repeat("word ", 40)
	tools := []string{
		`{"thinking": "Write it first.", "text": "Writing.", "chunk": 9, "tool": "write", "args": {"path": "a.txt", "content": "one\n"}}`,
		`{"tool": "edit", "args": {"path": "a.txt", "edits": [{"oldText": "one", "newText": "two"}]}}`,
		`{"tool": "read", "args": {"path": "a.txt"}}`,
		`{"tool": "bash", "args": {"command": "cat a.txt"}}`,
		`{"text": "Done.", "chunk": 3}`,
	}
	return []conversation{
		{name: "tools", replies: tools, prompts: []string{"Go"}},
		{name: "tools-chat", format: modelserver.Chat, replies: tools, prompts: []string{"Go"}},
		{name: "tools-gemini", format: modelserver.Gemini, replies: tools, prompts: []string{"Go"}},
		{name: "tools-responses", format: modelserver.Responses, replies: tools, prompts: []string{"Go"}},
		{name: "failed-calls", prompts: []string{"Go", "Again"}, replies: []string{
			`{"calls": [{"tool": "nothing", "args": {}}, {"tool": "read", "args": {}}, {"tool": "bash", "args": {"command": "exit 3"}}]}`,
			`{"text": "One."}`, `{"text": "Two."}`,
		}},
		{name: "retry", settings: quickRetries, prompts: []string{"Go"}, replies: []string{`{"error": "overloaded", "times": 2}`, `{"text": "At last."}`}},
		{name: "retry-in-vain", settings: quickRetries, prompts: []string{"Go"}, replies: []string{`{"error": "overloaded"}`}},
		{name: "bad-request", prompts: []string{"Go"}, replies: []string{`{"error": "invalid"}`}},
		{name: "compaction-after-a-run", settings: earlyCompaction, prompts: []string{"First", "Second request, and a long one"}, replies: []string{
			`{"text": "One."}`, `{"text": "Two.", ` + full + `}`, piSummary, pcopSummary,
		}},
		{name: "compaction-with-a-retry", settings: earlyCompaction, prompts: []string{"First", long}, replies: []string{
			`{"text": "One."}`, `{"text": "Two.", ` + full + `}`,
			`{"match": "<conversation>|<transcript>", "error": "overloaded"}`, `{"text": "A summary."}`,
		}},
		{name: "compaction-on-overflow", settings: laterCompaction, prompts: []string{"First", long, "Third"}, replies: []string{
			`{"text": "One."}`, `{"text": "Two."}`, `{"error": "overflow"}`, piSummary, pcopSummary, fits,
		}},
		{name: "compaction-between-turns", settings: laterCompaction, prompts: []string{"First", long}, replies: []string{
			`{"text": "One."}`, `{"tool": "bash", "args": {"command": "echo hi"}, ` + full + `}`, piSummary, pcopSummary, fits,
		}},
		{
			name: "parallel-calls",
			replies: []string{
				`{"calls": [` + held + `, {"tool": "bash", "args": {"command": "echo quick"}}]}`, `{"text": "Both ran."}`,
			},
			drive: func(c *rpcClient, u *testkit.User) {
				c.do("prompt", `"message":"Go"`)
				c.await("type", "tool_execution_end")
				u.Write("go", "")
				c.await("type", "agent_settled")
			},
		},
		{
			name:    "steering",
			replies: []string{held, `{"text": "Steered."}`, `{"text": "Steered again."}`, `{"text": "Followed up."}`},
			drive: func(c *rpcClient, u *testkit.User) {
				c.do("prompt", `"message":"Go"`)
				c.await("type", "tool_execution_start")
				c.call("prompt", `"message":"Too early"`)
				c.do("steer", `"message":"Dropped"`)
				c.do("clear_queue")
				c.do("follow_up", `"message":"Later"`)
				c.do("steer", `"message":"Left"`)
				c.do("prompt", `"message":"Right"`, `"streamingBehavior":"steer"`)
				c.do("get_state")
				u.Write("go", "")
				c.await("type", "agent_settled")
			},
		},
		{
			name:    "abort",
			replies: []string{`{"error": "stall", "text": "Half"}`, `{"text": "Whole."}`},
			drive: func(c *rpcClient, _ *testkit.User) {
				c.do("prompt", `"message":"Go"`)
				c.await("assistantMessageEvent.type", "text_delta")
				c.do("abort")
				c.do("get_last_assistant_text")
			},
		},
		{name: "sessions", settings: earlyCompaction, replies: []string{`{"text": "Reply {{turn}}.", "repeat": true}`, piSummary, pcopSummary}, drive: driveSessions},
		{name: "dialogs", extension: dialogs, replies: []string{`{"text": "Unused."}`}, drive: driveDialogs},
		{name: "settings", replies: []string{`{"text": "Unused."}`}, drive: driveSettings},
	}
}

const dialogs = `export default function (pi) {
  pi.registerCommand("ask", { description: "Ask", async handler(_args, { ui }) {
    const answers = [
      await ui.select("Pick", ["a", "b"]), await ui.confirm("Sure?", "Very"), await ui.input("Name", "yours"),
      await ui.editor("Edit", "one\ntwo"), await ui.input("Again"),
    ];
    ui.notify(JSON.stringify(answers), "warning");
    ui.setStatus("key", "busy"); ui.setStatus("key", undefined);
    ui.setWidget("key", ["line"], { placement: "belowEditor" }); ui.setWidget("key", undefined);
    ui.setTitle("Title"); ui.setEditorText("Text");
    pi.appendEntry("note", { n: 1 });
  }});
  pi.on("session_before_switch", () => ({ cancel: true }));
}`

func driveDialogs(c *rpcClient, _ *testkit.User) {
	c.send(`{"type":"prompt","message":"/ask"}`)
	for _, answer := range []string{`"value":"b"`, `"confirmed":true`, `"value":"Kim"`, `"value":""`, `"cancelled":true`} {
		id := c.await("type", "extension_ui_request").Get("id").Str
		c.do("get_last_assistant_text")
		c.send(`{"type":"extension_ui_response",` + member("id", id) + "," + answer + "}")
	}
	c.await("command", "prompt")
	c.do("new_session")
}

func driveSessions(c *rpcClient, u *testkit.User) {
	c.do("get_last_assistant_text")
	c.call("compact")
	c.prompt("First")
	c.do("bash", `"command":"echo hi; exit 2"`)
	c.prompt("Second request, and a long one")
	c.do("set_session_name", `"name":"Trial"`)
	c.call("set_session_name", `"name":" "`)
	first := c.do("get_state").Get("sessionFile").Str
	c.do("get_messages")
	c.do("get_tree")
	c.do("get_entries", member("since", c.do("get_entries").Get("entries.3.id").Str))
	c.call("get_entries", `"since":"nothing"`)
	c.do("get_last_assistant_text")
	c.do("get_session_stats")
	c.do("export_html", member("outputPath", u.Path("page.html")))
	c.do("clone")
	c.do("fork", member("entryId", c.do("get_fork_messages").Get("messages.1.entryId").Str))
	c.do("get_messages")
	c.call("fork", `"entryId":"nothing"`)
	c.do("new_session")
	c.do("get_entries")
	c.do("switch_session", member("sessionPath", first))
	c.do("compact", `"customInstructions":"Be brief"`)
	c.do("get_messages")
	c.do("get_entries")
}

func driveSettings(c *rpcClient, _ *testkit.User) {
	provider, id, _ := strings.Cut(modelserver.Anthropic.Model(), "/")
	c.do("get_available_thinking_levels")
	c.do("set_thinking_level", `"level":"low"`)
	c.do("cycle_thinking_level")
	c.do("set_model", member("provider", provider), member("modelId", id))
	c.call("set_model", member("provider", provider), `"modelId":"nothing"`)
	c.do("cycle_model")
	c.do("get_available_models")
	c.do("set_steering_mode", `"mode":"all"`)
	c.do("set_follow_up_mode", `"mode":"all"`)
	c.do("set_auto_compaction", `"enabled":false`)
	c.do("set_auto_retry", `"enabled":false`)
	c.do("abort_retry")
	c.do("abort_bash")
	c.do("abort")
	c.do("get_commands")
	c.do("get_state")
	c.call("dance")
	c.send("{not json")
	c.await("command", "parse")
}

func TestPeerPiPrintsTheSameRecords(t *testing.T) {
	for _, talk := range conversations() {
		t.Run(talk.name, func(t *testing.T) {
			t.Parallel()
			want, got := talk.play(t, "pi"), talk.play(t, "pcop")
			if strings.Count(want, "\n") < 8 {
				t.Fatalf("Pi printed only:\n%s", want)
			}
			if got != want {
				t.Error(udiff.Unified("pi", "pcop", want, got))
			}
		})
	}
}

// play returns a program's records, a line each, without what may differ.
func (talk conversation) play(t *testing.T, program string) string {
	t.Helper()
	user, format := testkit.NewPeerUser(t), cmp.Or(talk.format, modelserver.Anthropic)
	replies := slices.Clone(talk.replies)
	for i, reply := range replies { // so that the counts do not depend on each program's prompt
		if !strings.Contains(reply, `"usage"`) {
			replies[i] = `{"usage": {"input": 100, "cacheRead": 2000, "output": 30}, ` + reply[1:]
		}
	}
	user.Use(modelserver.Play(t, replies...), format)
	user.Write("~/.pi/agent/settings.json", cmp.Or(talk.settings, "{}"))
	user.Write("~/.pi/agent/prompts/greet.md", "---\ndescription: Say hello\n---\nHello $1")
	args := []string{"--model", format.Model(), "--models", format.Model(), "-ne"}
	if talk.extension != "" {
		user.Write("extension.ts", talk.extension)
		args = append(args, "-e", "extension.ts")
	}

	var records []gjson.Result
	if talk.drive != nil {
		c := startRPC(t, user, program, args...)
		talk.drive(c, user)
		c.close()
		records = c.records
	} else {
		out := user.Capture(user.Cmd(program, slices.Concat(args, []string{"--mode", "json"}, talk.prompts)...))
		for line := range strings.Lines(out.Stdout) {
			records = append(records, gjson.Parse(line))
		}
	}
	return strings.ReplaceAll(sameInBoth(records), filepath.Dir(user.Project), "")
}
