package test

import (
	"testing"

	"github.com/tidwall/gjson"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func startPcopRPC(t *testing.T, replies ...string) (*rpcClient, *testkit.User) {
	t.Helper()
	user := testkit.NewUser(t)
	user.Use(modelserver.Play(t, replies...), modelserver.Anthropic)
	return startRPC(t, user, "pcop"), user
}

func wantJSON(t *testing.T, got gjson.Result, want string) {
	t.Helper()
	if got.Raw != want {
		t.Errorf("got %s, want %s", got.Raw, want)
	}
}

func TestRPCKeepsAUsersCommandOutOfARunningTurn(t *testing.T) {
	t.Parallel()
	c, user := startPcopRPC(t, `{"tool": "bash", "args": {"command": "until [ -e go ]; do sleep 0.01; done"}}`, `{"text": "{{prompt}}"}`)
	c.do("prompt", `"message":"Go"`)
	c.await("type", "tool_execution_start")
	wantJSON(t, c.do("bash", `"command":"echo mine"`).Get("[output,exitCode]"), `["mine\n",0]`)
	wantJSON(t, c.call("prompt", `"message":"Too early"`).Get("success"), "false")
	c.do("steer", "\"message\":\"Left\u2028side\"")
	user.Write("go", "")
	c.await("type", "agent_settled")
	wantJSON(t, c.do("get_messages").Get("messages.#.role"), `["system","user","assistant","toolResult","user","assistant","bashExecution"]`)
	if text := c.do("get_last_assistant_text").Get("text").Str; text != "Left\u2028side" {
		t.Errorf("the model was steered with %q", text)
	}
	if code := c.close(); code != 0 {
		t.Errorf("exit code %d", code)
	}
}

func TestRPCAbortsWhatWaits(t *testing.T) {
	t.Parallel()
	c, _ := startPcopRPC(t, `{"error": "rate_limit", "retry_after": "60s"}`)
	c.send(`{"type":"bash","id":"slow","command":"sleep 600"}` + "\n" + `{"type":"abort_bash"}`)
	wantJSON(t, c.await("id", "slow").Get("data.cancelled"), "true")
	c.do("prompt", `"message":"Go"`)
	c.await("type", "auto_retry_start")
	c.send(`{"type":"abort"}`)
	wantJSON(t, c.await("type", "agent_settled").Get("aborted"), "true")
	if code := c.close(); code != 0 {
		t.Errorf("exit code %d after an abort", code)
	}
}

func TestRPCSessionsForkAndSwitch(t *testing.T) {
	t.Parallel()
	c, _ := startPcopRPC(t, `{"text": "Reply {{turn}}", "repeat": true}`)
	c.prompt("One")
	c.prompt("Two")
	first := c.do("get_state").Get("sessionFile").Str
	wantJSON(t, c.do("fork", member("entryId", c.do("get_fork_messages").Get("messages.1.entryId").Str)).Get("text"), `"Two"`)
	c.prompt("Other")
	wantJSON(t, c.do("get_fork_messages").Get("messages.#.text"), `["One","Other"]`)
	c.do("new_session")
	wantJSON(t, c.do("get_messages").Get("messages"), `[]`)
	c.do("switch_session", member("sessionPath", first))
	c.prompt("Three")
	wantJSON(t, c.do("get_last_assistant_text").Get("text"), `"Reply 3"`)
	wantJSON(t, c.do("get_session_stats").Get("[userMessages,assistantMessages]"), `[3,3]`)
	c.close()
}

func TestRPCAsksTheClientToConfirm(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	user.Use(modelserver.Play(t, `{"tool": "bash", "args": {"command": "cp b.txt a.txt"}, "repeat": 2}`, `{"text": "Done."}`), modelserver.Anthropic)
	user.Write("~/.config/pcop/config.yaml", "guard: {confirm: [cp]}")
	user.Write("a.txt", "old")
	user.Write("b.txt", "new")
	c := startRPC(t, user, "pcop")
	c.do("prompt", `"message":"Go"`)
	for _, step := range []struct{ answer, want string }{{`"cancelled":true`, "old"}, {`"confirmed":true`, "new"}} {
		id := c.await("method", "confirm").Get("id").Str
		c.do("get_state")
		c.send(`{"type":"extension_ui_response",` + member("id", id) + "," + step.answer + "}")
		c.await("type", "tool_execution_end")
		if got := user.Read("a.txt"); got != step.want {
			t.Errorf("after %s, the file is %q", step.answer, got)
		}
	}
	c.close()
}

func TestRPCAnswersBadCommandsAndReportsAFailedRun(t *testing.T) {
	t.Parallel()
	c, _ := startPcopRPC(t, `{"error": "invalid"}`)
	for line, want := range map[string]string{
		`{not json`:                     `["parse",false]`,
		`[]`:                            `["parse",false]`,
		`{"type":"dance"}`:              `["dance",false]`,
		`{"type":"prompt"}`:             `["prompt",false]`,
		`{"type":"prompt","message":7}`: `["prompt",false]`,
		`{"type":"set_steering_mode","mode":"some"}`: `["set_steering_mode",false]`,
		"\r\n" + `{"type":"get_state"}` + "\r":       `["get_state",true]`,
	} {
		c.send(line)
		wantJSON(t, c.await("type", "response").Get("[command,success]"), want)
	}
	c.prompt("Go")
	if code := c.close(); code != 1 {
		t.Errorf("exit code %d after a failed run", code)
	}
}

func TestRPCSwitchesToAnotherFolder(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	user.Use(modelserver.Play(t, `{"text": "Dear.", "repeat": true, "usage": {"input": 1000000}}`), modelserver.Anthropic)
	user.Write("mine.md", "My own prompt")
	user.Write("../other/.pi/settings.json", `{"steeringMode": "all"}`)
	for name, cwd := range map[string]string{"other.jsonl": user.Path("../other"), "gone.jsonl": user.Path("../gone")} {
		user.Write(name, `{"type":"session","version":3,"id":"there",`+member("cwd", cwd)+"}\n")
	}
	c := startRPC(t, user, "pcop", "-m", modelserver.Anthropic.Model(), "--approve", "--name", "First", "--system-prompt", "mine.md", "--budget", "0.05")
	c.prompt("Spend it all")
	wantJSON(t, c.call("switch_session", member("sessionPath", "gone.jsonl")).Get("success"), "false")

	c.send(`{"type": "switch_session", "sessionPath": "other.jsonl"}` + "\n" + `{"type": "get_state"}`)
	wantJSON(t, c.await("command", "switch_session").Get("data"), `{"cancelled":false}`)
	wantJSON(t, c.await("command", "get_state").Get("data.[sessionId,sessionName,steeringMode]"), `["there","one-at-a-time"]`)
	wantJSON(t, c.do("bash", member("command", `basename "$PWD"`)).Get("output"), `"other\n"`)
	c.prompt("Spend more")
	wantJSON(t, c.do("get_messages").Get(`messages.#(role=="system").sections.preamble`), `"My own prompt"`)
	if code := c.close(); code != 3 {
		t.Errorf("exit code %d; the budget was spent before the switch", code)
	}
}

func TestRPCStrandsNoPromptBehindACompaction(t *testing.T) {
	t.Parallel()
	user := testkit.NewUser(t)
	user.Use(modelserver.Play(t, `{"text": "Reply.", "repeat": true}`, `{"system": "hand-over notes", "text": "Notes.", "delay": "5m"}`), modelserver.Anthropic)
	user.Write("~/.pi/agent/settings.json", `{"compaction": {"keepRecentTokens": 1}}`)
	c := startRPC(t, user, "pcop")
	c.prompt("One")
	c.send(`{"type": "compact"}`)
	c.await("type", "compaction_start")
	wantJSON(t, c.do("get_state").Get("[isStreaming,isCompacting]"), "[false,true]")
	wantJSON(t, c.call("prompt", member("message", "Two"), member("streamingBehavior", "followUp")).Get("success"), "false")
	c.do("abort")
	c.prompt("Two")
	wantJSON(t, c.do("get_fork_messages").Get("messages.#.text"), `["One","Two"]`)
	c.close()
}

func TestRPCTakesAPromptAsSoonAsTheAgentEnds(t *testing.T) {
	t.Parallel()
	c, _ := startPcopRPC(t, `{"text": "Reply.", "repeat": true}`)
	for range 100 {
		c.do("prompt", `"message":"Go"`)
		c.await("type", "agent_end")
	}
	c.close()
}
