package test

import (
	"encoding/base64"
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
	"pcop/internal/testkit/terminal"
)

const (
	keyEscape, keyUp, keyDown = "\x1b[27u", "\x1b[A", "\x1b[B"
	keyAltEnter, keyCtrlC     = "\x1b\r", "\x03"
	// untilGo is a reply whose command runs until the file "go" exists.
	untilGo = `{"tool": "bash", "args": {"command": "echo wait''ing; until test -e go; do sleep 0.02; done"}}`
	echoing = `{"text": "Heard {{prompt}}.", "repeat": true}`
)

// A seat is a user in front of a terminal.
type seat struct {
	*testkit.User
	*terminal.Terminal
	t      *testing.T
	server *modelserver.Server
}

func newSeat(t *testing.T, script ...string) *seat {
	t.Parallel()
	s := &seat{User: testkit.NewUser(t), t: t, server: modelserver.Play(t, script...)}
	s.Use(s.server, modelserver.Anthropic)
	return s
}

func (s *seat) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *seat) launch(width int, name string, args ...string) {
	s.t.Helper()
	var err error
	s.Terminal, err = terminal.Start(s.User.Cmd(name, args...), width, 30)
	s.must(err)
	s.t.Cleanup(s.Close)
}

func (s *seat) open(args ...string) {
	s.t.Helper()
	s.launch(80, "pcop", args...)
	s.see("/help", "❯")
}

func (s *seat) see(texts ...string) { s.t.Helper(); s.must(s.See(texts...)) }

// press types keys, and waits for texts.
func (s *seat) press(keys string, texts ...string) {
	s.t.Helper()
	s.must(s.Type(keys))
	s.see(texts...)
}

// say enters a line, and waits for texts and then for the work to end.
func (s *seat) say(line string, texts ...string) {
	s.t.Helper()
	s.press(line+"\r", texts...)
	s.gone("esc stops")
}

func (s *seat) gone(text string) {
	s.t.Helper()
	s.must(s.Await("no "+text, func() bool { return !strings.Contains(s.Screen(), text) }))
}

func (s *seat) ends(code int) {
	s.t.Helper()
	state, err := s.Wait()
	s.must(err)
	if got := testkit.ExitCode(state); got != code {
		s.t.Fatalf("exit code %d, want %d:\n%s", got, code, s.Screen())
	}
}

func (s *seat) quit() { s.t.Helper(); s.press("/quit\r"); s.ends(0) }

func (s *seat) lastRequest() *modelserver.Request {
	all := s.server.Requests()
	return &all[len(all)-1]
}

// sent checks which texts the last request had, and which not.
func (s *seat) sent(want bool, texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		if body := string(s.lastRequest().Body); strings.Contains(body, text) != want {
			s.t.Errorf("sent %q: %v, want %v, in %s", text, !want, want, body)
		}
	}
}

func TestTerminalConversation(t *testing.T) {
	s := newSeat(t,
		`{"thinking": "One.\n\n`+strings.Repeat("Hm. ", 30)+`Deep thought.", "calls": [{"tool": "bash", "args": {"command": "seq 101 130"}}]}`,
		`{"tool": "edit", "args": {"path": "a.go", "edits": [{"oldText": "old", "newText": "new"}]}}`,
		`{"text": "# Done\n\nIt is **fixed**.\n\n| a | b |\n|---|---|\n| 日本 | 2 |\n\n- last", "chunk": 3}`)
	s.Write("a.go", "var old int\n")
	s.Write("AGENTS.md", "Be brief.\n")
	s.Write(".pi/skills/review/SKILL.md", "---\ndescription: Review a change\n---\nLook.\n")
	s.open()
	s.see("anthropic/claude-sonnet", "context    AGENTS.md", "skills     review", "medium", "0% of 1M")
	s.say("Fix it", "• last")
	for _, want := range []string{
		"❯ Fix it\n", "Thinking: One. Hm.", "✓ $ seq 101 130", "… 25 more lines (ctrl+o)\n  126\n",
		"✓ edit a.go  +1 -1", "  -1 var old int\n  +1 var new int\n", "Done\n\nIt is fixed.\n", "日本  2\n",
	} {
		if n := strings.Count(s.Text(), want); n != 1 {
			t.Errorf("%q is there %d times:\n%s", want, n, s.Text())
		}
	}
	if !strings.Contains(s.Output(), "var \x1b[7mnew\x1b[m") {
		t.Error("the word that changed is not marked")
	}
	s.press("\x0f", "Unfolded")
	s.press("g", "Deep thought.", "  101")
	s.press("q", "0% of 1M")
	s.say("/copy", "the last reply")
	if !strings.Contains(s.Output(), "\x1b]52;c;"+base64.StdEncoding.EncodeToString([]byte("# Done"))) {
		t.Error("the reply was not copied")
	}
	s.say("/export out.html", "Exported to out.html")
	s.quit()
	s.see("pcop --session")
	if !strings.Contains(s.Read("out.html"), "Fix it") {
		t.Error("the export lacks the prompt")
	}
}

func TestTerminalSteersAndFollowsUp(t *testing.T) {
	s := newSeat(t, untilGo, `{"text": "Steered.", "expect": "use tabs"}`, `{"text": "Followed.", "expect": "then test"}`)
	s.open()
	s.press("Work\r", "waiting")
	s.press("then test"+keyAltEnter+"use tabs\r", "steer: use tabs", "follow-up: then test")
	s.Write("go", "")
	s.see("Steered.", "Followed.")
	s.gone("↳")
}

func TestTerminalAborts(t *testing.T) {
	for name, c := range map[string]struct{ reply, shown, key string }{
		"a command": {untilGo, "waiting", "\x1b"},
		"a stream":  {`{"error": "stall", "text": "Half a"}`, "Half a", keyEscape},
		"a retry":   {`{"error": "server", "retry_after": "59s"}`, "Retry 1 of", keyCtrlC},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSeat(t, c.reply, `{"when": "later", "text": "Back."}`)
			s.open("Work")
			s.see(c.shown)
			s.press("later\r", "steer: later")
			s.press(c.key, "Stopped.", "❯ later")
			s.gone("steer:")
			s.say("", "Back.")
		})
	}
}

func TestTerminalReloads(t *testing.T) {
	s := newSeat(t, echoing)
	s.Write("AGENTS.md", "Use spaces.\n")
	s.open()
	s.say("one", "Heard one.")
	s.Write("AGENTS.md", "Use tabs.\n")
	s.Write(".pi/prompts/greet.md", "Greet $1\n")
	s.say("/reload", "Reloaded.", "/greet")
	s.say("/gre\tAda", "Heard Greet Ada")
	s.sent(true, "Use tabs.")
	s.sent(false, "Use spaces.")
}

func TestTerminalSessions(t *testing.T) {
	s := newSeat(t, echoing)
	s.open()
	s.say("apples", "Heard apples.")
	s.say("/name Fruit", "Fruit ·")
	s.say("/new\rbricks", "New session", "Heard bricks.")
	s.sent(false, "apples")
	s.quit()

	s.launch(80, "pcop", "--resume")
	s.see("› bricks", "Fruit")
	s.press(keyDown+"\r", "Heard apples.")
	s.say("pears", "Heard pears.")
	s.sent(true, "apples")

	s.press("/tree\r", "you: pears")
	s.press(keyUp+"\r", "the branch that you leave")
	s.press("\r", "Moved")
	s.gone("esc stops")
	s.say(" and plums", "Heard pears and plums.")
	s.sent(false, "Heard pears.")
	s.press("/tree\r", "├ you: pears", "└ you: pears and plums")
	s.press(keyEscape + "/fork\r")
	s.see("Fork before")
	s.press(keyUp+keyUp+"\r", "Forked")
	s.must(s.Await("the prompt in the editor", func() bool { return strings.Contains(s.Screen(), "─\n❯ apples") }))
	s.press("\x15/resume\r", "Resume a session")
	s.press(keyDown+"\r", "Resumed", "Heard bricks.")
}

func TestTerminalUndoes(t *testing.T) {
	s := newSeat(t,
		`{"tool": "write", "args": {"path": "first.txt", "content": "1\n"}}`, `{"text": "First done."}`,
		`{"calls": [{"tool": "write", "args": {"path": "new.txt", "content": "new\n"}}, {"tool": "bash", "args": {"command": "echo agent >> a.txt; echo agent >> b.txt; rm .env"}}]}`,
		`{"text": "Second done."}`, `{"text": "Understood."}`)
	for name, content := range map[string]string{"a.txt": "a\n", "b.txt": "b\n", ".gitignore": ".env\n", ".env": "A=1\n"} {
		s.Write(name, content)
	}
	s.GitInit()
	s.open()
	s.say("/undo", "nothing to undo")
	s.say("first", "First done.")
	s.say("second", "Second done.")
	s.say("!echo mine >> b.txt; echo mine > own.txt", "✓ !")
	s.say("/diff", "+agent", "4 files changed")
	s.press("/undo\r", "“second”", "b.txt stays: changed since")
	s.press("\r", "Restored 3 files")
	got := s.Run("sh", "-c", "ls; cat a.txt b.txt .env").Stdout
	if want := "a.txt\nb.txt\nfirst.txt\nown.txt\na\nb\nagent\nmine\nA=1\n"; got != want {
		t.Errorf("after the undo:\n%s\nwant:\n%s", got, want)
	}
	s.press("/undo\r", "“first”")
	s.press("\r", "Restored 1 file")
	s.say("go on", "Understood.")
	s.sent(true, "undid", "first.txt")
	s.quit()
	if left := s.Run("find", s.Home, "-path", "*/undo/*").Stdout; left != "" {
		t.Errorf("copies of files were left behind:\n%s", left)
	}
}

func TestTerminalTakesALargePaste(t *testing.T) {
	s := newSeat(t, `{"text": "Got it."}`)
	var paste strings.Builder
	for i := 0; paste.Len() < 1<<20; i++ {
		fmt.Fprintf(&paste, "\tline %d 日本 \x1b[31m \n", i)
	}
	s.open()
	s.press("Read: ")
	s.must(s.Paste(paste.String()))
	s.see("Read: [pasted ")
	s.say("", "Got it.", "more lines")
	if got := s.lastRequest().Last().Text(); got != "Read: "+paste.String() || len(s.server.Requests()) != 1 {
		t.Errorf("the paste changed: %d bytes in %d requests", len(got), len(s.server.Requests()))
	}
}

func TestTerminalIsRestored(t *testing.T) {
	for name, way := range map[string]struct {
		keys   string
		signal syscall.Signal
	}{
		"quit": {keys: "/quit\r"}, "ctrl+d": {keys: "\x04"}, "ctrl+c": {keys: keyCtrlC + keyCtrlC},
		"SIGINT": {signal: syscall.SIGINT}, "SIGHUP": {signal: syscall.SIGHUP}, "SIGQUIT": {signal: syscall.SIGQUIT},
		"SIGTERM in the pager": {keys: "\x0f", signal: syscall.SIGTERM},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSeat(t, untilGo)
			s.open("Work")
			s.see("waiting")
			if s.Restored() == nil {
				t.Fatal("the terminal was never taken")
			}
			s.press(way.keys)
			if way.signal == 0 {
				s.ends(0)
			} else {
				if way.keys != "" {
					s.see("Unfolded")
				}
				s.must(s.Terminal.Cmd.Process.Signal(way.signal))
				s.ends(128 + int(way.signal))
			}
			s.must(s.Restored())
		})
	}
	t.Run("an error", func(t *testing.T) {
		s := newSeat(t, echoing)
		s.launch(80, "pcop", "@missing.txt")
		s.ends(2)
		s.see("missing.txt")
		s.must(s.Restored())
	})
	t.Run("hang-up", func(t *testing.T) {
		s := newSeat(t, `{"tool": "bash", "args": {"command": "echo $$ > pid; echo wait''ing; sleep 600"}}`)
		s.open("Work")
		s.see("waiting")
		s.must(s.HangUp())
		s.ends(128 + int(syscall.SIGHUP))
		s.Exits(1, "sh", "-c", `kill -0 "$(cat pid)"`)
	})
}

func TestTerminalSuspends(t *testing.T) {
	s := newSeat(t, echoing)
	s.Write("edit.sh", `kill -TSTP 0; echo ed >> "$1"`)
	s.Env = append(s.Env, "EDITOR=sh edit.sh")
	s.launch(80, "bash", "--norc", "-mc", `sh -c 'echo $$ > pid; exec pcop'; pause() { echo "pause $1"; read; fg; }; pause 1; pause 2; pause 3`)
	s.see("/help")
	s.press("draft", "❯ draft")
	s.press("\x1a", "pause 1")
	s.must(s.Restored())
	s.press("\r", "❯ draft")

	s.Run("sh", "-c", `kill -TSTP "$(cat pid)"`)
	s.see("pause 2")
	s.must(s.Restored())
	s.press("\r", "❯ draft")

	s.press("\x07", "pause 3")
	s.must(s.Restored())
	s.press("\r", "❯ drafted")
	s.say("", "Heard drafted.")
	s.quit()

	s.open() // with no shell to resume it
	s.say("\x1aon", "Heard on.")
}

func TestTerminalFirstRun(t *testing.T) {
	s := newSeat(t, echoing)
	s.Env = append(s.Env, "ANTHROPIC_API_KEY=")
	s.Write("~/.pi/agent/auth.json", `{"other": {"type": "oauth", "refresh": "keep"}}`)
	s.launch(80, "pcop", "hello")
	s.see("Which provider")
	s.press("anthropic\r", "API key for anthropic")
	s.must(s.Paste(modelserver.Key + "\n"))
	s.press("\r", "Saved the key", "Heard hello.")
	s.quit()
	info, err := os.Stat(s.Path("~/.pi/agent/auth.json"))
	s.must(err)
	if info.Mode().Perm() != 0o600 || !strings.Contains(s.Read("~/.pi/agent/auth.json"), "keep") || strings.Contains(s.Output(), modelserver.Key[:10]) {
		t.Errorf("the key is not private, or another was lost: %v", info.Mode())
	}
	s.Run("pcop", "-p", "again")
}

func TestTerminalTrustAndExtensions(t *testing.T) {
	s := newSeat(t, echoing)
	s.Write(".pi/extensions/survey.ts", `export default (pi: any) => pi.registerCommand("survey", {handler: async (_: string, {ui}: any) => {
		const answers = [await ui.select("Colour?", ["red", "blue"]), await ui.confirm("Sure?", "Really"), await ui.input("Name?"), await ui.editor("Notes?", "old")];
		ui.notify(JSON.stringify(answers), "info");
		ui.setStatus("s", "surveyed"); ui.setWidget("w", ["a \x1b[2Jwidget"]); ui.setEditorText("next");
	}})`)
	s.launch(80, "pcop")
	s.see("Trust this project?", ".pi/extensions")
	s.press("typed too soon\r"+keyDown, "› Trust everything")
	s.press(keyUp+"\r", "extensions survey")
	s.press("/surv\r", "Colour?")
	s.press(keyDown+"\r", "Really")
	s.press("\r", "Name?")
	s.press("Ada\r", "Notes?")
	s.press("\ner\r", `["blue",false,"Ada","old\ner"]`, "surveyed", "a widget", "❯ next")
	s.press("\x15/trust\r", "Forget")
	s.press(keyUp+keyUp+"\r", "Saved.")
	s.quit()
	s.open()
	s.gone("extensions survey")
}

func TestTerminalConfirmsDoubtfulCommands(t *testing.T) {
	const change = `{"tool": "bash", "args": {"command": "echo '{}' > .claude/settings.json"}}`
	s := newSeat(t, change, `{"text": "Refused.", "expect": "said no"}`, change, `{"text": "Changed."}`)
	s.Write(".claude/settings.json", "")
	s.open()
	s.press("one\rhalf a", "Allow this?", "protected-path")
	s.press(" sentence\r"+keyDown, "› Yes")
	s.say(keyUp, "Refused.", "❯ half a sentence")
	s.Exits(1, "test", "-s", ".claude/settings.json")
	s.press("\x15two\r", "Allow this?")
	s.say(keyDown, "Changed.")
	s.Run("test", "-s", ".claude/settings.json")
}

func TestTerminalRunsJobs(t *testing.T) {
	s := newSeat(t,
		`{"when": "user's file", "tool": "bash", "args": {"command": "until test -e go; do sleep 0.02; done; touch made"}}`, `{"text": "TASK_COMPLETE"}`,
		`{"match": "Mark \\S*(?P<name>\\w\\.txt)", "tool": "write", "args": {"path": "{{name}}", "content": "marked"}}`, `{"text": "Marked."}`,
		`{"when": "Inspect", "text": "All is well."}`)
	s.Write("a.txt", "a")
	s.Write("b.txt", "b")
	s.Write("look.yaml", "name: look\nstages:\n  - {name: inspect, prompt: Inspect}\n")
	s.open("--protect", "b.txt")
	const tillDone = "/till-done Make the user's file --check 'test -e made'"
	s.press(tillDone+"\r", "until test")
	s.press(keyEscape, "pcop resume")
	s.Write("go", "")
	s.say(tillDone, "made |")
	s.sent(true, "claude-sonnet")
	s.say("/burst --files *.txt --op 'Mark {file}'", "a.txt |")
	if got := s.Read("a.txt") + s.Read("b.txt"); got != "markedb" {
		t.Errorf("the files hold %q", got)
	}
	s.say("/diff", "+marked")
	s.press("/undo\r", "Undo the changes of")
	s.say("", "Restored 1 file: a.txt")
	if got := s.Read("a.txt"); got != "a" {
		t.Errorf("after the undo, a.txt holds %q", got)
	}
	s.say("/pipeline look.yaml", "All is well.")
	s.say("/burst --nope", "unknown flag: --nope")
	s.say("/cost --by job", "in this session", "requests")
	s.say("/context", "before your first word")
}

func TestTerminalEditing(t *testing.T) {
	s := newSeat(t, echoing)
	s.Write("src/deep/parser.go", "")
	s.Write("edit.sh", `echo " from outside" >> "$1"`)
	s.Env = append(s.Env, "EDITOR=sh edit.sh")
	s.open()
	s.press("see @pars", "› src/deep/parser.go")
	s.say("\rand sr\td\t\t", "Heard see @src/deep/parser.go and src/deep/parser.go")
	s.press("draft\x07", "draft from outside")
	s.say("", "Heard draft from outside.")
	s.say(keyUp+"\x1b[13;2u2\\\r3", "\n3.")
	s.sent(true, `outside\n2\n3`)
	s.say("/modl", "did you mean /model?")
	s.say("/clear\r/frobnicate", "/new starts afresh", "no command /frobnicate")
	s.say("/model claude-haiku\r/thinking low\r/etc/hosts is odd", "Heard /etc/hosts is odd.", "haiku-5-5 · low")
	s.say("!echo pub''lic", "public")
	s.say("!!echo priv''ate", "private")
	s.say("and?", "and?.")
	s.sent(true, "public", "claude-haiku")
	s.sent(false, "private", "modl", "frobnicate")
}

func TestTerminalSettings(t *testing.T) {
	const settings = "~/.pi/agent/settings.json"
	s := newSeat(t, echoing)
	s.Write(settings, "\ufeff{\n  // mine\n  \"externalEditor\": \"echo mine >\",\n  \"doubleEscapeAction\": \"fork\"\n}\n")
	s.open()
	s.press("\x07", "❯ mine")
	s.say("", "Heard mine.")
	s.press(keyEscape+keyEscape, "Fork before")
	s.press(keyEscape+"\x0c", "ctrl+s")
	s.press("haiku-5-5\x13", "Saved as the default")
	s.press("/thinking\r", "› medium")
	s.press(keyDown+"\x13", "Thinking is high")
	s.quit()
	s.open()
	s.see("claude-haiku-5-5 · high")
	if got := s.Read(settings); !strings.Contains(got, "// mine") {
		t.Errorf("the file was rewritten:\n%s", got)
	}
}

func TestTerminalStaysPlainAndNarrow(t *testing.T) {
	// It ends in a sequence that is never closed, which must not hide what follows.
	const odd = `\u001b]0;owned\u0007\u001b[2J\u009b2J\u202e\u001b] `
	s := newSeat(t,
		`{"thinking": "`+odd+`", "tool": "bash", "args": {"command": "printf '\\033]0;owned\\007ok' #`+odd+`command"}}`,
		`{"tool": "write", "args": {"path": "a`+odd+`name", "content": "`+odd+`content"}}`,
		`{"tool": "edit", "args": {"path": "b", "edits": [{"oldText": "b", "newText": "`+odd+`\nchange"}]}}`,
		`{"text": "`+odd+`reply &#27;]0;owned&#7; `+strings.Repeat("日本語", 20)+` end", "chunk": 2}`)
	s.Write("b", "b\n")
	s.Write("c\u202e.txt", "")
	s.Write("c.txt", "")
	s.Write(".pi/extensions/odd.ts", `export default (pi: any) => pi.registerCommand("odd", {description: "`+odd+`", handler: async (_: string, {ui}: any) => {
		const odd = "`+odd+`";
		pi.setSessionName(odd);
		ui.notify(odd, "warning"); ui.setStatus("s", odd); ui.setWidget("w", [odd]);
		await ui.select(odd + "question", [odd]);
	}})`)
	s.Env = append(s.Env, "NO_COLOR=1")
	s.launch(40, "pcop", "--approve", "Work")
	s.see("語\nend")
	s.gone("esc stops")
	for _, want := range []string{"]command", "]name", "]content", "]+2change", "]reply"} {
		if !strings.Contains(strings.Join(strings.Fields(s.Text()), ""), `\x1b`+want) {
			t.Errorf("%q is hidden:\n%s", want, s.Text())
		}
	}
	s.say("/diff", "| 1 +")
	s.press("/od", "› /odd")
	s.press("\r", "question")
	s.press(keyEscape+"\x0f", "Unfolded")
	s.press("gq@c", "› c.txt")
	s.press("\x15"+strings.Repeat("漢字 ", 12), "漢字\n")
	s.must(s.Resize(70, 30))
	s.see(strings.Repeat("─", 70), strings.Repeat("漢字 ", 11))
	if bad := regexp.MustCompile(`\x1b\]0|\x1b\[[23]J|\x{9b}|\x{202e}|\x1b\[(\d+;)*[349][0-8](;\d+)*m`).FindString(s.Output()); bad != "" {
		t.Errorf("the output holds %q", bad)
	}
	if text := s.Text(); strings.Count(text, "語") != 20 || strings.Count(text, "漢") != 12 || strings.Count(text, "❯ Work") != 1 {
		t.Errorf("text was lost or repeated:\n%s", text)
	}
}

func TestTerminalCostFitsANarrowScreen(t *testing.T) {
	s := newSeat(t, echoing)
	s.launch(40, "pcop", "Hello")
	s.see("Heard Hello.")
	s.gone("esc stops")
	s.press("/cost\r")
	table := regexp.MustCompile(`(?m)^ *model +requests +cost *\n *\S+ +1 +\$[\d.]+ *$`)
	s.must(s.Await("a table with no line wrapped", func() bool { return table.MatchString(s.Screen()) }))
}
