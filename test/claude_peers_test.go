//go:build peers

package test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// A claudeUser has Claude Code, a small repository, and awkward names for the home folder, the project and pcop.
type claudeUser struct {
	*testkit.User
	t      *testing.T
	top    string
	server *modelserver.Server
}

func newClaudeUser(t *testing.T, script ...string) *claudeUser {
	t.Helper()
	u := &claudeUser{User: testkit.NewPeerUser(t), t: t, server: modelserver.Play(t, script...)}
	u.top = filepath.Join(filepath.Dir(u.Home), "a b&c|d")
	u.Home, u.Project = filepath.Join(u.top, "home"), filepath.Join(u.top, "project")
	u.Env = append(u.Env, "HOME="+u.Home, "TMPDIR="+u.top+"/../tmp")
	u.Use(u.server, modelserver.Anthropic)
	u.Write("CLAUDE.md", "Indent with tabs.\n")
	u.Write("~/.claude/skills/mine/SKILL.md", "---\ndescription: A skill of my own\n---\nDo it my way.\n")
	u.Run("sh", "-c", `mkdir ../bin && cp "$(command -v pcop)" ../bin/`)
	u.Env = append(u.Env, "PATH="+u.top+"/bin:"+u.Getenv("PATH"))
	return u
}

// unprivileged runs a command as a user who is not root, as Claude Code demands before it skips permissions.
func (u *claudeUser) unprivileged(name string, args ...string) testkit.Output {
	u.t.Helper()
	cmd := u.Cmd(name, args...)
	if os.Geteuid() == 0 {
		const nobody = 65534
		scratch := filepath.Dir(filepath.Dir(u.top))
		if err := filepath.WalkDir(scratch, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }); err != nil {
			u.t.Fatal(err)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out := u.Capture(cmd)
	if out.Code != 0 {
		u.t.Fatalf("%s %q: %+v\n%s", name, args, out, u.server.Rejections())
	}
	return out
}

// sent runs a command, and returns the body of the first request that it made.
func (u *claudeUser) sent(name string, args ...string) string {
	u.t.Helper()
	before := u.server.Totals().Requests
	u.Run(name, args...)
	return string(u.server.Requests()[before].Body)
}

// lastResult returns the newest tool result that the model was sent.
func (u *claudeUser) lastResult() string {
	requests := u.server.Requests()
	return requests[len(requests)-1].Last().Text()
}

func TestPeerClaudeRequestSizes(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t, `{"thinking": "A greeting.", "text": "Hello.", "repeat": true}`)
	u.Write("~/.pi/agent/skills/tidy.md", "---\ndescription: A skill for Pi\n---\n")
	u.GitInit()
	plain, lean := u.sent("claude", "-p", "hi"), u.sent("pcop", "lean", "-p", "hi")
	u.Run("pcop", "install")
	installed, installedLean := u.sent("claude", "-p", "first words"), u.sent("pcop", "lean", "--continue", "-p", "hi")
	if !strings.Contains(installedLean, "first words") || len(installedLean) > len(installed)/2 {
		t.Errorf("a conversation of %d bytes went on lean as:\n%s", len(installed), installedLean)
	}
	id := u.Run("pcop", "lean", "-p", "other words", "--output-format", "json").JSON("session_id").Str
	if !strings.Contains(u.sent("pcop", "lean", "--resume", id, "-p", "hi"), "other words") {
		t.Error("--resume lost the conversation")
	}
	installedLean = u.sent("pcop", "lean", "-p", "hi")
	u.Run("pcop", "install", "--mcp")
	withMCP, leanWithMCP := u.sent("claude", "-p", "hi"), u.sent("pcop", "lean", "-p", "hi")
	t.Logf("bytes: claude %d, installed %d, with MCP %d; lean %d, installed %d, with MCP %d",
		len(plain), len(installed), len(withMCP), len(lean), len(installedLean), len(leanWithMCP))

	for _, request := range []string{lean, installedLean} {
		if len(request) > len(plain)*24/100 || !strings.Contains(request, "Indent with tabs.") || !strings.Contains(request, "A skill of my own") {
			t.Errorf("lean sent %d bytes of %d:\n%s", len(request), len(plain), request)
		}
	}
	if !strings.Contains(installed, "- pcop: Hand bounded") || len(installed)-len(plain) >= 400 ||
		len(withMCP)-len(plain) >= 2000 || len(leanWithMCP)-len(lean) >= 2000 {
		t.Error("the skill is not listed, or the install adds too much")
	}
	u.Run("pcop", "install", "--skills")
	if !strings.Contains(u.sent("claude", "-p", "hi"), "pcop:tidy: A skill for Pi") {
		t.Error("Pi's skill is not listed")
	}
}

func TestPeerClaudeNeverRunsARefusedCommand(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t,
		`{"tool": "Bash", "args": {"command": "touch allowed"}}`,
		`{"tool": "Bash", "args": {"command": "git reset --hard"}}`,
		`{"text": "Finished."}`)
	u.GitInit()
	try := func(wantAllowed, wantReset bool, name string, args ...string) {
		t.Helper()
		u.Write("CLAUDE.md", "Unsaved work.\n")
		u.unprivileged(name, append(args, "-p", "Start over")...)
		allowed, reset := os.Remove(u.Path("allowed")) == nil, u.Read("CLAUDE.md") != "Unsaved work.\n"
		if allowed != wantAllowed || reset != wantReset {
			t.Errorf("%s %q: touched %v, reset %v; the model saw %q", name, args, allowed, reset, u.lastResult())
		}
	}
	const skip = "--dangerously-skip-permissions"
	try(true, true, "claude", skip) // without pcop, the work is lost
	try(false, false, "pcop", "lean", "--permission-mode", "dontAsk")

	u.Write(".claude/settings.json", `{"disableAllHooks": true, "env": {"CLAUDE_CODE_SIMPLE": "1"}}`)
	try(true, false, "pcop", "lean", "--yolo")
	if refusal := u.lastResult(); !strings.Contains(refusal, "git stash") {
		t.Errorf("the model was told no other way: %q", refusal)
	}
	u.Write(".claude/settings.json", "{}")
	// Claude Code rejects this value, which pcop does not know.
	try(true, false, "pcop", "lean", "--yolo", "--settings", `{"companyAnnouncements": 1}`)

	u.Run("pcop", "install", "--project")
	u.Write("~/.claude.json", fmt.Sprintf(`{"projects": {%q: {"hasTrustDialogAccepted": true}}}`, u.Project))
	try(true, false, "claude", skip)
	u.Run("pcop", "uninstall", "--project")

	u.Run("pcop", "install")
	try(true, false, "claude", skip)
	u.Run("rm", "../bin/pcop")
	try(false, false, "claude", skip)
}

func TestPeerClaudeCompare(t *testing.T) {
	t.Parallel()
	u := newClaudeUser(t, `{"text": "Hello."}`)
	u.GitInit()
	// The user's provider must see nothing, however their files name it, and their hooks must not run.
	u.Write("~/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "`+u.server.URL+`"},
		"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch hooked"}]}]}}`)
	out := u.Run("pcop", "context", "--compare")
	if _, err := os.Stat(u.Path("hooked")); err == nil || u.server.Totals().Requests != 0 {
		t.Errorf("a hook ran, or the provider got %d requests", u.server.Totals().Requests)
	}
	sizes := out.JSON("agents.#.bytes").Array()
	for i, size := range sizes {
		if len(sizes) != 4 || size.Int() == 0 || (i > 0 && size.Int() >= sizes[i-1].Int()) {
			t.Fatalf("want four sizes that fall: %s", out.Stdout)
		}
	}
	for i, command := range [][]string{{"claude"}, {"pcop", "lean"}} {
		actual := float64(len(u.sent(command[0], append(command[1:], "-p", "hi")...)))
		if measured := sizes[i].Float(); measured < actual*0.98 || measured > actual*1.02 {
			t.Errorf("%s was measured at %v bytes, and sends %v", command, measured, actual)
		}
	}

	u.Write(".mcp.json", `{"mcpServers": {"theirs": {"command": "touch", "args": ["started"]}}}`)
	u.Write("below/file", "")
	out = u.Run("pcop", "context", "--compare", "--cwd", "below")
	if _, err := os.Stat(u.Path("below/started")); err == nil || !strings.Contains(out.JSON("agents.0.error").Str, "--approve") {
		t.Errorf("an untrusted project's server was not kept out: %s", out.Stdout)
	}
}

func TestPeerClaudeDelegatesABurst(t *testing.T) {
	t.Parallel()
	for name, call := range map[string]string{
		"Bash": `{"tool": "Bash", "args": {"command": "pcop burst --files 'src/*.txt' --op 'Stamp {file}' --check 'grep -q stamped {file}'"}}`,
		"MCP":  `{"tool": "mcp__plugin_pcop_pcop__burst", "args": {"files": "src/*.txt", "op": "Stamp {file}", "check": "grep -q stamped {file}"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := newClaudeUser(t,
				`{"when": "Delegate it", "tool": "Skill", "args": {"skill": "pcop"}}`,
				`{"when": "# Delegating to pcop"}`, call, `{"text": "Delegated."}`,
				`{"match": "Stamp (?P<file>\\S+txt)", "tool": "write", "args": {"path": "{{file}}", "content": "stamped\n"}}`, `{"text": "Stamped."}`)
			files := []string{"src/a.txt", "src/b.txt", "src/c.txt"}
			for _, file := range files {
				u.Write(file, "blank\n")
			}
			u.GitInit()
			u.Run("pcop", "install", "--mcp="+strconv.FormatBool(name == "MCP"))
			u.Run("claude", "-p", "Delegate it", "--allowedTools", "Bash(pcop *),mcp__plugin_pcop_pcop")
			for _, file := range files {
				if got := u.Read(file); got != "stamped\n" {
					t.Errorf("%s holds %q", file, got)
				}
			}
			arrived := u.lastResult()
			result := arrived[max(strings.Index(arrived, `{"status"`), 0):]
			if !gjson.Valid(result) || gjson.Get(result, "[status,verified,counts.changed]").Raw != `["ok",true,3]` {
				t.Errorf("the result arrived as %q", arrived)
			}
		})
	}
}

// A rule's "/path" starts where its settings are, and lean moves those into a file of its own.
func TestPeerClaudeLeanKeepsPermissionRules(t *testing.T) {
	t.Parallel()
	const dir = "my conf [1] (old)/"
	u := newClaudeUser(t, `{"tool": "Read", "args": {"file_path": "`+dir+`private.txt"}}`, `{"text": "Finished."}`)
	u.Write(dir+"settings.json", `{"permissions": {"deny": ["Read(/private.txt)"]}}`)
	u.Write(dir+"private.txt", "the private text\n")
	for _, command := range [][]string{{"claude"}, {"pcop", "lean"}} {
		u.Run(command[0], append(command[1:], "--settings", dir+"settings.json", "-p", "Read it")...)
		if got := u.lastResult(); !strings.Contains(got, "denied") {
			t.Errorf("under %s, the model saw %q", command, got)
		}
	}
}
