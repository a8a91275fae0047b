//go:build peers

package test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// history returns what the server was last sent, less thinking.
func history(server *modelserver.Server) string {
	var lines []string
	requests := server.Requests()
	for _, m := range requests[len(requests)-1].Messages {
		for _, b := range m.Content {
			if b.Type != llm.BlockThinking && m.Role != llm.RoleSystem {
				lines = append(lines, fmt.Sprint(m.Role, ": ", strings.TrimSpace(b.Text+b.Name)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

func TestPeerSessionsGoOnInTheOtherProgram(t *testing.T) {
	for _, format := range modelserver.Formats {
		for _, programs := range [][]string{{"pi", "pcop", "pi"}, {"pcop", "pi", "pcop"}} {
			t.Run(string(format)+"/"+programs[0], func(t *testing.T) {
				t.Parallel()
				server := modelserver.Play(t,
					`{"thinking": "Look.", "tool": "bash", "args": {"command": "echo héllo"}}`,
					`{"thinking": "Seen.", "text": "Reply {{turn}}.", "repeat": true}`)
				user := testkit.NewPeerUser(t)
				user.Use(server, format)
				user.Run(programs[0], "--model", format.Model(), "-p", "One")
				user.Run(programs[1], "-c", "-p", "Two")
				user.Run(programs[2], "-c", "-p", "Three")
				const want = "user: One\nassistant: bash\ntoolResult: héllo\nassistant: Reply 2.\nuser: Two\nassistant: Reply 3.\nuser: Three"
				if got := history(server); got != want {
					t.Errorf("the model was sent:\n%s\nwant:\n%s", got, want)
				}
				if rejected := server.Rejections(); rejected != "" {
					t.Error(rejected)
				}
			})
		}
	}
}

// A file with a retry, a user's command, a compaction, an unknown entry and a
// torn last line gives both programs the same conversation, whichever wrote it.
func TestPeerBothReadTheSameHistory(t *testing.T) {
	for _, writer := range []string{"pi", "pcop"} {
		t.Run(writer, func(t *testing.T) {
			t.Parallel()
			user := testkit.NewPeerUser(t)
			user.Use(modelserver.Play(t, `{"error": "overloaded"}`, `{"text": "Reply.", "repeat": true}`, piSummary, pcopSummary), modelserver.Anthropic)
			user.Write("~/.pi/agent/settings.json", earlyCompaction)
			c := startRPC(t, user, writer, "--model", modelserver.Anthropic.Model(), "--session", "s.jsonl")
			c.prompt("First")
			c.prompt("Second request, and a long one")
			c.do("compact")
			c.do("bash", `"command":"echo hi"`)
			c.prompt("Third")
			leaf := c.do("get_entries").Get("leafId").Str
			c.close()
			file := user.Read("s.jsonl") + `{"type":"hologram","id":"0000aaaa","parentId":"` + leaf + `","timestamp":"2026-01-02T03:04:05.000Z"}` + "\n" + `{"type":"message","id":"0000bb`

			var read []string
			for _, reader := range []string{"pi", "pcop"} {
				user.Write("s.jsonl", file)
				c := startRPC(t, user, reader, "--session", "s.jsonl")
				messages := c.do("get_messages")
				c.close()
				if roles := messages.Get("messages.#.role").Raw; roles != `["system","compactionSummary","user","assistant","bashExecution","user","assistant"]` {
					t.Errorf("%s has the roles %s", reader, roles)
				}
				read = append(read, sameInBoth(messages.Get("messages").Array()))
			}
			if read[0] != read[1] {
				t.Error(udiff.Unified("pi", "pcop", read[0], read[1]))
			}
		})
	}
}

func TestPeerPisClientDrivesPcop(t *testing.T) {
	user := testkit.NewPeerUser(t)
	user.Use(modelserver.Play(t, `{"tool": "bash", "args": {"command": "echo hi"}}`, `{"text": "Reply {{turn}}.", "repeat": true}`, pcopSummary), modelserver.Anthropic)
	user.Write("~/.pi/agent/settings.json", earlyCompaction)
	peers, err := testkit.Peers()
	if err != nil {
		t.Fatal(err)
	}
	binary, err := testkit.Binary()
	if err != nil {
		t.Fatal(err)
	}
	// The client runs its cliPath with Node.
	user.Write("cli.mjs", fmt.Sprintf("process.execve(%q, ['pcop', ...process.argv.slice(2)], process.env);", binary))
	user.Write("drive.mjs", fmt.Sprintf(`
import { RpcClient } from %q;
const client = new RpcClient({ cliPath: "cli.mjs", provider: "anthropic", model: "claude-haiku-5-5" });
await client.start();
const events = await client.promptAndWait("First");
await client.promptAndWait("Second request, and a long one");
await client.setThinkingLevel("high");
await client.setSessionName("Driven");
const seen = {
  lastEvent: events.at(-1).type,
  text: await client.getLastAssistantText(),
  bash: (await client.bash("echo direct")).output,
  summary: (await client.compact()).summary.split("\n")[0],
  toolCalls: (await client.getSessionStats()).toolCalls,
  state: await client.getState(),
  forked: (await client.fork((await client.getForkMessages())[1].entryId)).text,
  messages: (await client.getMessages()).length,
  refused: await client.setModel("anthropic", "nothing").then(() => false, () => true),
};
await client.stop();
console.log(JSON.stringify(seen));
`, filepath.Join(peers, "node_modules/@earendil-works/pi-coding-agent/dist/modes/rpc/rpc-client.js")))
	out := user.Run("node", "drive.mjs")
	const want = `["agent_settled","Reply 3.","direct\n","A summary.",1,"high","Driven","Second request, and a long one",5,true]`
	if got := gjson.Get(out.Stdout, "[lastEvent,text,bash,summary,toolCalls,state.thinkingLevel,state.sessionName,forked,messages,refused]").Raw; got != want {
		t.Errorf("the client saw %s\nwant %s", got, want)
	}
}
