package test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// An mcpClient is the official SDK's client, connected to the real binary.
type mcpClient struct {
	*mcp.ClientSession
	t        *testing.T
	server   *mcp.CommandTransport
	progress chan *mcp.ProgressNotificationParams
}

func connectMCP(t *testing.T, u *testkit.User, flags ...string) *mcpClient {
	t.Helper()
	c := &mcpClient{t: t, progress: make(chan *mcp.ProgressNotificationParams, 1000)}
	c.server = &mcp.CommandTransport{Command: u.Cmd("pcop", append([]string{"serve"}, flags...)...)}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { c.progress <- r.Params },
	})
	var err error
	if c.ClientSession, err = client.Connect(t.Context(), c.server, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *mcpClient) send(ctx context.Context, tool, args string) (*mcp.CallToolResult, error) {
	return c.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args), Meta: mcp.Meta{"progressToken": "p"}})
}

// expect makes a call, and checks the values at a gjson path of its result.
func (c *mcpClient) expect(tool, args, path, want string) string {
	c.t.Helper()
	result, err := c.send(c.t.Context(), tool, args)
	if err != nil {
		c.t.Fatal(err)
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if got := gjson.Get(text, path).Raw; got != want || result.IsError != (gjson.Get(text, "status").Str == "error") {
		c.t.Fatalf("%s %s: %s is %s, want %s; isError is %t\n%s", tool, args, path, got, want, result.IsError, text)
	}
	return text
}

func TestMCPRunsJobs(t *testing.T) {
	t.Parallel()
	u := testkit.NewUser(t)
	u.Use(modelserver.Play(t,
		`{"match": "Stamp (?P<file>\\S+txt)", "tool": "write", "args": {"path": "{{file}}", "content": "stamped\n"}}`, `{"text": "TASK_COMPLETE"}`,
		`{"when": "--say", "text": "<said>", "repeat": true}`), modelserver.Anthropic)
	u.Write("src/a.txt", "a\n")
	u.Write("src/b.txt", "b\n")
	c := connectMCP(t, u)

	text := c.expect("burst", `{"files": "src/*.txt", "op": "Stamp {file}", "check": ["true", "grep -q stamped {file}"], "concurrency": 2}`,
		"[status,verified,counts.changed]", `["ok",true,2]`)
	if shown := u.Run("pcop", "jobs", "show").Stdout; shown != text+"\n" {
		t.Errorf("the command line says\n%s\nand the tool\n%s", shown, text)
	}
	c.expect("job", `{"action": "undo"}`, "restored", `["src/a.txt","src/b.txt"]`)
	if got := u.Read("src/a.txt"); got != "a\n" {
		t.Errorf("after undo, a.txt holds %q", got)
	}
	c.expect("till_done", `{"prompt": "Stamp c.txt", "cwd": "src", "max_turns": 2}`, "[turns,files_modified]", `[1,["c.txt"]]`)
	c.expect("run", `{"prompt": "--say", "read_only": true, "model": null}`, "response", `"<said>"`)
	c.expect("run", `{"prompt": "--say", "dry_run": true}`, "dry_run", "true")
	c.expect("run", `{"prompt": "--say", "check": "false", "retries": 0}`, "[reason,exit_code]", `["check_failed",1]`)
	c.expect("job", `{"action": "resume", "check": "true"}`, "[status,verified]", `["ok",true]`)

	for args, want := range map[string]string{
		`{}`:                                 "no prompt was given",
		`{"prompt": "-"}`:                    "the prompt is empty",
		`{"prompt": "a\u0000"}`:              "NUL",
		`{"prompt": "x", "budget": -1}`:      "above zero",
		`{"prompt": "x", "chek": "true"}`:    "--chek",
		`{"prompt": "x", "wait": "soon"}`:    "not a time",
		`{"prompt": "x", "sandbox": "off"}`:  "may not set sandbox",
		`{"prompt": "x", "Allow_Write": ""}`: "may not set allow-write",
		`{"prompt": "x", "approve": true}`:   "pcop trust",
		`{"prompt": "x", "extension": "a"}`:  "may not set extension",
		`{"prompt": "x", "yolo=": true}`:     "not the name of an argument",
	} {
		if text := c.expect("run", args, "reason", `"usage"`); !strings.Contains(text, want) {
			t.Errorf("%s gave %s, which lacks %q", args, text, want)
		}
	}
	c.expect("pipeline", `{"input": "review"}`, "error", `"input needs name"`)
	c.expect("job", `{"action": "stop"}`, "reason", `"usage"`)
	if help := c.expect("burst", `{"help": true}`, "none", ""); !strings.Contains(help, "--out PATH") {
		t.Errorf("the help is %q", help)
	}
}

func TestMCPStaysInItsProject(t *testing.T) {
	t.Parallel()
	u := testkit.NewUser(t)
	u.Use(modelserver.Play(t, `{"text": "Done."}`), modelserver.Anthropic)
	u.Write("src/a.txt", "a\n")
	u.Write("~/other/b.txt", "b\n")
	u.GitInit()
	u.Run("git", "worktree", "add", u.Path("~/linked"))
	u.Run("ln", "-s", u.Path("~/other"), "link")
	other := u.Run("pcop", "run", "Work", "-d", "~/other").JSON("job").Str

	c := connectMCP(t, u, "--cwd", "src")
	for _, cwd := range []string{`"/"`, `"~"`, `"../.."`, `"../link"`, `[".", "~/other"]`} {
		c.expect("run", `{"prompt": "Work", "cwd": `+cwd+`}`, "reason", `"usage"`)
	}
	c.expect("job", `{"action": "undo", "job": "`+other+`"}`, "reason", `"usage"`)
	c.expect("burst", `{"files": "a.txt", "op": "Work", "summary": "~/.profile"}`, "reason", `"usage"`)
	c.expect("burst", `{"files_from": "~/other/b.txt", "op": "Work"}`, "error", `"a tool call may not set files-from"`)
	c.expect("run", `{"prompt": "Work", "cwd": "..", "dry_run": true}`, "status", `"ok"`)
	c.expect("run", `{"prompt": "Work", "cwd": "~/linked", "dry_run": true}`, "status", `"ok"`)

	u.Project = u.Home
	c = connectMCP(t, u, "--allow-write", "other")
	c.expect("run", `{"prompt": "Work"}`, "reason", `"usage"`)
	c.expect("run", `{"prompt": "Work", "cwd": "other", "dry_run": true}`, "status", `"ok"`)
}

// heldModel returns a user whose model answers once release is called.
func heldModel(t *testing.T) (u *testkit.User, server *modelserver.Server, release func()) {
	held, release := context.WithCancel(t.Context())
	server = modelserver.Start(t, modelserver.Options{Reply: func(*modelserver.Request) script.Reply {
		<-held.Done()
		return script.Reply{Text: "At last."}
	}})
	u = testkit.NewUser(t)
	u.Use(server, modelserver.Anthropic)
	return u, server, release
}

func TestMCPJobOutlivesCallAndServer(t *testing.T) {
	t.Parallel()
	u, _, release := heldModel(t)
	c := connectMCP(t, u, "--wait", "0")
	c.expect("run", `{"prompt": "Think"}`, "[status,state]", `["ok","running"]`)
	c.expect("job", `{"action": "status"}`, "state", `"running"`)
	c.Close()
	release()
	connectMCP(t, u).expect("job", `{"action": "wait"}`, "response", `"At last."`)
}

func TestMCPServerEndsDuringCall(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		u, _, release := heldModel(t)
		c := connectMCP(t, u)
		go c.send(t.Context(), "run", `{"prompt": "Think"}`) //nolint:errcheck // the server ends first
		<-c.progress
		if err := c.server.Command.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		_ = c.Wait()
		release()
		if got := u.Run("pcop", "jobs", "wait").JSON("response").Str; got != "At last." {
			t.Errorf("after %v, the job's response is %q", signal, got)
		}
	}
}

func TestMCPCancellation(t *testing.T) {
	t.Parallel()
	u, server, release := heldModel(t)
	u.Write("a.txt", "a\n")
	c := connectMCP(t, u)
	ctx, cancel := context.WithCancel(t.Context())
	go c.send(ctx, "burst", `{"files": "*.txt", "op": "Think"}`) //nolint:errcheck // it is cancelled
	for last := 0.0; ; {
		note := <-c.progress
		if note.Progress <= last || note.ProgressToken != "p" {
			t.Fatalf("after %v came %+v", last, note)
		}
		if last = note.Progress; strings.Contains(note.Message, "0 of 1 files") {
			break
		}
	}
	cancel()
	c.expect("job", `{"action": "wait"}`, "[reason,counts.pending]", `["interrupted",1]`)

	sent := server.Totals().Requests
	c.expect("job", `{"action": "resume", "wait": 0}`, "state", `"running"`)
	if err := server.Wait(t.Context(), sent+1); err != nil {
		t.Fatal(err)
	}
	c.expect("job", `{"action": "cancel"}`, "reason", `"interrupted"`)
	release()
	c.expect("job", `{"action": "resume"}`, "counts.unchanged", "1")
}

// Claude Code probes with server/discover, and may then go on in the older protocol, or hang up in mid-call.
func TestMCPOlderHandshakeAndHangUp(t *testing.T) {
	t.Parallel()
	u, _, release := heldModel(t)
	cmd := u.Cmd("pcop", "serve")
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(out)
	ask := func(id int, method, params string) gjson.Result {
		fmt.Fprintf(in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params)
		lines.Scan()
		return gjson.Parse(lines.Text())
	}
	if reply := ask(1, "server/discover", "{}"); reply.Get("id").Int() != 1 {
		t.Fatalf("the probe got %s", reply)
	}
	hello := ask(2, "initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	listed := ask(3, "tools/list", "{}")
	if hello.Get("result.protocolVersion").Str != "2025-11-25" || listed.Get("result.tools.#.name").Raw != `["burst","job","pipeline","run","till_done"]` {
		t.Fatalf("the server said\n%s\n%s", hello, listed)
	}
	if note := ask(4, "tools/call", `{"name":"run","arguments":{"prompt":"Think"},"_meta":{"progressToken":7}}`); note.Get("params.progressToken").Int() != 7 {
		t.Fatalf("in place of progress came %s", note)
	}
	in.Close()
	if err := cmd.Wait(); err != nil {
		t.Errorf("at the end of its input, the server ended with %v", err)
	}
	release()
	u.Run("pcop", "jobs", "wait")
}
