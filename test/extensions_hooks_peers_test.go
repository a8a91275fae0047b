//go:build peers

package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// watcher reports every event as a notice, so that the trace has their order
// among themselves and among the records, and what each carried.
const watcher = `
const texts = (content) => (typeof content === "string" ? content : content.map((block) => block.text ?? block.type).join("+"));
const roles = (messages) => messages.filter((m) => m.role !== "system").map((m) => m.role).join();
const details = {
	resources_discover: (e) => e.reason,
	session_start: (e, ctx) => [e.reason, ctx.isIdle(), ctx.mode, ctx.hasUI],
	session_shutdown: (e) => e.reason,
	session_before_switch: (e) => e.reason,
	session_before_fork: (e) => e.position,
	session_before_compact: (e) => [e.reason, e.customInstructions, e.signal.aborted],
	session_compact: (e) => [e.reason, e.fromExtension, e.compactionEntry.summary],
	session_before_tree: (e) => e.preparation.userWantsSummary,
	session_tree: (e) => e.summaryEntry?.summary,
	model_select: (e) => [e.previousModel.id, e.model.id, e.source],
	thinking_level_select: (e) => [e.previousLevel, e.level],
	input: (e) => [e.source, e.text],
	before_agent_start: (e) => [e.messageType, e.prompt],
	agent_start: (_e, ctx) => [ctx.isIdle(), ctx.signal?.aborted],
	turn_start: (e) => e.turnIndex,
	context: (e) => roles(e.messages),
	context_with_system: (e) => e.messages[0].role,
	before_provider_headers: () => "",
	before_provider_request: (e) => e.payload.model,
	after_provider_response: (e) => [e.status, e.headers["content-type"]],
	message_update: (e) => [e.assistantMessageEvent.type, e.assistantMessageEvent.delta, e.assistantMessageEvent.content],
	message_end: (e) => e.message.role,
	tool_execution_start: (e) => [e.toolName, e.args.command, e.parentToolCallId !== undefined],
	tool_call: (e) => [e.toolName, e.input.command],
	tool_result: (e) => [e.input.command, texts(e.content).trim(), e.isError],
	tool_execution_end: (e) => [texts(e.result.content).trim(), e.isError],
	turn_end: (e, ctx) => [e.turnIndex, e.outcome, e.toolResults.length, ctx.sessionManager.getEntry(e.messageEntryId).message.role],
	agent_end: (e) => roles(e.messages),
	agent_before_settle: (e) => e.outcome,
	agent_settled: (e) => e.aborted,
	user_bash: (e) => e.command,
};
export default (pi) => {
	for (const [name, detail] of Object.entries(details)) pi.on(name, (e, ctx) => ctx.ui.notify(e.type + " " + detail(e, ctx)));
};`

type replies = []map[string]any

func bashThenDone(command string) replies {
	return replies{{"tool": "bash", "args": map[string]any{"command": command}}, {"text": "Done", "repeat": true}}
}

// hookTrials maps a hook to a trial whose With is the body of a factory. It
// loads before the watcher, which thus sees what an earlier handler has done.
func hookTrials() map[string]extensionTrial {
	const newSession = `{"type": "new_session"}`
	hello := []string{"Hello"}
	return map[string]extensionTrial{
		"resources_discover": {
			With:   `pi.on("resources_discover", (e) => ({ promptPaths: [e.cwd + "/wave.md"] }))`,
			Before: "echo 'Wave at $1' > wave.md", Steps: []string{"/wave Ada"},
			Want: []string{"session_start startup,true,rpc,true\nui notify resources_discover startup", "sent user: Wave at Ada"},
		},
		"session_start": {
			With:  `let starts = 0; pi.on("session_start", (e, ctx) => { ctx.ui.notify("start " + ++starts); pi.setActiveTools(["read"]) })`,
			Steps: []string{"Hello", newSession, "Again"},
			Want:  []string{"session_shutdown new\nui notify start 1\nui notify session_start new", "tools: read\n"},
		},
		"session_before_switch": {
			With:  `pi.on("session_before_switch", () => ({ cancel: true }))`,
			Steps: []string{"Hello", newSession, "Again"}, Want: []string{`new_session {"cancelled":true}`, "context user,assistant,user"},
		},
		"session_compact": {
			With:  `pi.on("session_before_compact", ({ preparation: p }) => ({ compaction: { summary: "Our own", firstKeptEntryId: p.firstKeptEntryId, tokensBefore: p.tokensBefore } }))`,
			Steps: []string{"First", "Second and a good deal longer than the first", `{"type": "compact", "customInstructions": "Be brief"}`, "Third"},
			Only:  []string{"ui ", "summary"}, Want: []string{"session_compact manual,true,Our own", "context compactionSummary,"},
		},
		"session_tree": {
			With: `pi.on("session_before_tree", () => ({ summary: { summary: "We went left" } }));
				pi.registerCommand("back", { handler: (_a, ctx) => ctx.navigateTree(ctx.sessionManager.getBranch().find((e) => e.message?.role === "assistant").id, { summarize: true }) })`,
			Steps: []string{"First", "Second", "/back", "Third"},
			Only:  []string{"ui notify"}, Want: []string{"session_tree We went left", "context user,assistant,branchSummary,user"},
		},
		"model_select": {
			With: `pi.registerCommand("up", { handler: async (_a, ctx) => { await pi.setModel(ctx.modelRegistry.find("test", "large")); ctx.ui.notify(ctx.model.id); pi.setThinkingLevel("high") } });
				pi.on("model_select", () => pi.setActiveTools(["bash"]))`,
			Steps: []string{"/up", "Hello"}, Want: []string{",large,set", "thinking_level_select medium,high", "large tools: bash\n"},
		},
		"input": {
			With: `pi.on("input", (e) => (e.text === "Quiet" ? { action: "handled" } : { action: "transform", text: e.text + " one" }));
				pi.on("input", (e) => ({ action: "transform", text: e.text + " two" }))`,
			Steps: []string{"Quiet", "Hello"}, Want: []string{"input rpc,Hello one two\nui notify before_agent_start user,Hello one two"},
		},
		"before_agent_start": {
			With: `pi.on("before_agent_start", (e) => ({ systemPrompt: e.systemPrompt + " One.", message: { customType: "aside", content: "By the way", display: false } }));
				pi.on("before_agent_start", (e) => ({ systemPrompt: e.systemPrompt + " Two." }))`,
			Steps: hello, System: []string{" One. Two."}, Want: []string{"sent user: Hello\nBy the way"},
		},
		"agent_start": {
			With:  `pi.on("agent_start", () => pi.sendMessage({ customType: "nudge", content: "Mind the tests", display: true }, { deliverAs: "steer" }))`,
			Steps: hello, Want: []string{"agent_start false,false\nui notify turn_start 0", "sent user: Hello\nMind the tests"},
		},
		"context": {
			With:  `pi.on("context", (e) => { e.messages.at(-1).content[0].text += "!"; return { messages: e.messages.slice(-1) } })`,
			Steps: []string{"First", "Second"}, Want: []string{"sent user: Second!", "context user\nui notify context_with_system system"},
		},
		"before_provider_request": {
			With:  `pi.on("before_provider_request", (e) => ({ ...e.payload, tools: e.payload.tools.filter((tool) => tool.name === "read") }))`,
			Steps: hello, Want: []string{"tools: read\n", "before_provider_headers \nui notify before_provider_request"},
		},
		"message_end": {
			With:  `pi.on("message_end", (e) => (e.message.role === "user" ? { message: { ...e.message, content: [{ type: "text", text: "Replaced" }] } } : undefined))`,
			Steps: hello, Want: []string{"sent user: Replaced"},
		},
		"tool_execution_start": {
			With:  `pi.on("tool_execution_start", () => pi.exec("touch", ["marker"]))`,
			Model: bashThenDone("ls"), Steps: hello, Want: []string{"tool_execution_start bash,ls,false\nui notify tool_call", "tool bash: marker"},
		},
		"tool_call": {
			With:  `pi.on("tool_call", (e) => { if (e.input.command === "echo no") return { block: true, reason: "Not that" }; e.input.command += " more" })`,
			Model: append(bashThenDone("echo no")[:1], bashThenDone("echo yes")...), Steps: hello,
			Want: []string{"echo no,false\nui notify tool_execution_end Not that,true", "tool bash: yes more"},
		},
		"tool_result": {
			With: `pi.on("tool_result", (e) => ({ content: [{ type: "text", text: e.content[0].text.toUpperCase() }] }));
				pi.on("tool_result", () => ({ isError: true }))`,
			Model: replies{bashThenDone("echo low")[0], {"expect": "LOW", "text": "Done"}}, Steps: hello, Want: []string{"tool bash failed: LOW"},
		},
		"tool_execution_end": {
			With:  `pi.on("tool_execution_end", (e) => pi.appendEntry("ran", e.toolName))`,
			Model: bashThenDone("echo hi"), Steps: hello, Want: []string{"entry ran \"bash\"\nui notify tool_execution_end hi,false"},
		},
		"nested calls": {
			With: `pi.registerTool({ name: "outer", label: "", description: "Calls bash", parameters: { type: "object", properties: {} },
				execute: async (_id, _args, _signal, _update, ctx) => ({ content: (await ctx.executeTool("bash", { command: "echo inner" })).result.content }) })`,
			Model: replies{{"tool": "outer", "args": map[string]any{}}, {"text": "Done"}}, Steps: hello,
			Want: []string{"tool_execution_start bash,echo inner,true", "tool outer: inner"},
		},
		"turn_end": {
			With:  `pi.on("turn_end", (e) => (e.turnIndex ? undefined : { entries: [{ type: "custom_message", customType: "more", content: "Go on", display: true }], continue: true }))`,
			Steps: hello, Want: []string{"turn_end 1,completed,0,assistant", "sent user: Go on"},
		},
		"agent_end": {
			With:  `let ends = 0; pi.on("agent_end", () => void (ends++ || pi.sendUserMessage("More", { deliverAs: "followUp" })))`,
			Steps: hello, Only: []string{"ui notify agent_", "sent"}, Want: []string{"agent_end user,assistant\nui notify agent_start", "sent user: More"},
		},
		"user_bash": {
			With:  `pi.on("user_bash", (e) => ({ result: { output: "Not run: " + e.command, exitCode: 0, cancelled: false, truncated: false } }))`,
			Steps: []string{`{"type": "bash", "command": "ls"}`}, Want: []string{"output: Not run: ls"},
		},
		"minor events": {
			With: `for (const name of ["ui_prompt_start", "ui_prompt_end", "session_info_changed", "session_compact_failed", "message_start"])
					pi.on(name, (e, ctx) => e.message?.role === "system" ? undefined : ctx.ui.notify("saw " + name + " " + (e.kind ?? e.name ?? e.aborted ?? e.message.role)));
				pi.on("session_before_compact", () => ({ cancel: true }));
				pi.registerCommand("ask", { handler: async (_a, ctx) => void (await ctx.ui.confirm("Sure?", "")) });
				pi.registerCommand("shrink", { handler: async (_a, ctx) => new Promise((done) => ctx.compact({ onError: done })) })`,
			Answers: []string{"true"}, Only: []string{"ui notify saw"},
			Steps: []string{"/ask", `{"type": "set_session_name", "name": "Tides"}`, "First", "Second and a good deal longer than the first", "/shrink"},
			Want:  []string{"ui_prompt_end confirm", "session_info_changed Tides", "message_start assistant", "session_compact_failed true"},
		},
		"custom content keeps its form": {
			With: `const forms = (items) => items.filter((item) => item.customType).map((item) => typeof item.content).join();
				pi.on("session_start", () => ["text", [{ type: "text", text: "list" }]].forEach((content) => pi.sendMessage({ customType: "note", content, display: false })));
				pi.on("context", (e, ctx) => ctx.ui.notify("forms " + forms(e.messages) + " " + forms(ctx.sessionManager.getBranch())))`,
			Steps: hello, Only: []string{"ui notify forms"}, Want: []string{"forms string,object string,object"},
		},
		"a handler that throws": {
			With:  `pi.on("turn_start", () => { throw new Error("Oh no") })`,
			Steps: hello, Want: []string{"failure in turn_start: Oh no\nui notify turn_start 0"},
		},
	}
}

func TestPeerHooksHavePisOrderAndEffect(t *testing.T) {
	for name, trial := range hookTrials() {
		t.Run(strings.ReplaceAll(name, " ", "-"), func(t *testing.T) {
			t.Parallel()
			actor := filepath.Join(t.TempDir(), "actor.ts")
			if err := os.WriteFile(actor, []byte("export default (pi) => {"+trial.With+"}"), 0o600); err != nil {
				t.Fatal(err)
			}
			trial.With = watcher
			sameInPiAndPcop(t, trial, actor)
		})
	}
}
