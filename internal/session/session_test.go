package session_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pcop/internal/llm"
	"pcop/internal/secret"
	"pcop/internal/session"
	"pcop/internal/testkit/property"
)

const header = `{"type":"session","version":3,"id":"s1","timestamp":"2026-01-02T03:04:05.000Z","cwd":"/p"}` + "\n"

func user(text string) *llm.Message { return llm.NewMessage(llm.RoleUser, llm.Text(text)) }

func reply(content ...llm.Block) *llm.Message {
	m := llm.NewMessage(llm.RoleAssistant, content...)
	m.API, m.Provider, m.Model, m.StopReason = llm.APIAnthropic, "anthropic", "m", llm.StopEnd
	return m
}

func userLine(id, parent, text string) string {
	parentJSON := "null"
	if parent != "" {
		parentJSON = `"` + parent + `"`
	}
	return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%s,"timestamp":"2026-01-02T03:04:05.000Z","message":{"role":"user","content":%q,"timestamp":1}}`+"\n", id, parentJSON, text)
}

// must returns v, for calls that only fail when the test is set up wrong.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(t testing.TB, content string) *session.Session {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return must(session.Store{}.Open(path))
}

func reopen(s *session.Session) *session.Session { return must(s.Store().Open(s.Path())) }

// said returns the text of each message of the context.
func said(s *session.Session) string {
	var texts []string
	for _, m := range s.Context().Messages {
		if m.Summary != nil {
			texts = append(texts, "["+m.Summary.Text+"]")
		} else if m.Role != llm.RoleSystem {
			texts = append(texts, m.Text())
		}
	}
	return strings.Join(texts, " ")
}

func TestDamagedAndOldFilesLoseNothing(t *testing.T) {
	a, b, c := userLine("a", "", "one"), userLine("b", "a", "two"), userLine("c", "b", "three")
	for name, test := range map[string]struct{ file, want string }{
		"torn last line":       {header + a + b + c[:120], "one two"},
		"torn, then ended":     {header + a + b + c[:120] + "\n", "one two"},
		"torn, then rewritten": {header + a + b[:120] + "\n" + b + c, "one two three"},
		"no final line break":  {header + a + strings.TrimSpace(b), "one two"},
		"a lost line":          {header + a + "\x00\x00\x00\n" + c, "one three"},
		"a line cut short":     {header + a + b[:100] + "\n" + c, "one three"},
		"BOM, CRLF and blanks": {"\uFEFF" + strings.ReplaceAll(header+a+"\n"+b, "\n", "\r\n"), "one two"},
		"unknown type":         {header + a + `{"type":"hologram","id":"b","parentId":"a","summary":7}` + "\n" + c, "one three"},
		"odd figures":          {header + a + strings.Replace(b, `"timestamp":1}`, `"timestamp":1.5,"usage":{"input":"n/a"}}`, 1), "one two"},
		"a loop":               {header + userLine("a", "b", "one") + b, "one two"},
		"version 1": {`{"type":"session","id":"s1","cwd":"/p"}
{"type":"message","message":{"role":"user","content":"old"}}
{"type":"message","message":{"role":"user","content":"kept"}}
{"type":"compaction","summary":"sum","firstKeptEntryIndex":2}
{"type":"message","message":{"role":"hookMessage","customType":"x","content":"hook"}}
`, "[sum] kept hook"},
	} {
		t.Run(name, func(t *testing.T) {
			s := open(t, test.file)
			if got := said(s); got != test.want {
				t.Errorf("context = %q, want %q", got, test.want)
			}
			must(json.Marshal(s.Tree()))
			must(s.AppendMessage(user("more")))
			if got := said(reopen(s)); got != test.want+" more" {
				t.Errorf("after an append, context = %q, want %q", got, test.want+" more")
			}
		})
	}
}

func TestMigrationKeepsWhatItCannotRead(t *testing.T) {
	s := open(t, `{"type":"session","id":"s1","cwd":"/p","branchedFrom":"/old"}
{"type":"message","mood":"calm","message":{"role":"hookMessage","content":"one","big":12345678901234567890}}
{"type":"message","message":{"role":"user","content":"cut sh
`)
	must(s.AppendMessage(user("two")))
	file := string(must(os.ReadFile(s.Path())))
	for _, want := range []string{`"version":3`, `"branchedFrom":"/old"`, `"mood":"calm"`, `"big":12345678901234567890`, `"cut sh`} {
		if !strings.Contains(file, want) {
			t.Errorf("%s is lost:\n%s", want, file)
		}
	}
}

func TestTwoWritersLoseNothing(t *testing.T) {
	for name, content := range map[string]string{
		"current":   header + userLine("a", "", "one"),
		"version 1": `{"type":"session","id":"s1"}` + "\n" + `{"type":"message","message":{"role":"user","content":"one"}}` + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			first := open(t, content)
			second := reopen(first)
			mine := must(first.AppendMessage(user("mine")))
			crashed := must(os.OpenFile(first.Path(), os.O_WRONLY|os.O_APPEND, 0))
			must(crashed.WriteString(`{"type":"message","id":"to`))
			crashed.Close()
			must(second.AppendMessage(user("theirs")))
			both := reopen(first)
			if got := said(both); got != "one theirs" {
				t.Errorf("the second writer's branch is %q", got)
			}
			if err := both.SetLeaf(mine.ID); err != nil || said(both) != "one mine" {
				t.Errorf("the first writer's branch is %q, %v", said(both), err)
			}
		})
	}
}

func TestForkKeepsUnknownEntriesAndLabels(t *testing.T) {
	unknown := `{"type":"hologram","id":"b","parentId":"a","beam":{"z":1,"a":2}}`
	one := strings.Replace(userLine("a", "", "one"), `"role"`, `"mood":"calm","role"`, 1)
	path := open(t, header+one+unknown+"\n"+userLine("c", "b", "three")).Path()
	s := must(session.Store{Dir: t.TempDir()}.Open(path))
	must(s.SetLabel("a", "start"))
	fork := reopen(must(s.Fork("b")))
	if said(fork) != "one" || fork.Label("a") != "start" || fork.Header().Parent != path {
		t.Errorf("fork has %q, label %q, parent %q", said(fork), fork.Label("a"), fork.Header().Parent)
	}
	if file := must(os.ReadFile(fork.Path())); !strings.Contains(string(file), one+unknown) {
		t.Errorf("the unknown entry or field changed:\n%s", file)
	}
}

func TestFileStartsWithTheConversationAndIsMasked(t *testing.T) {
	const key = `sk-secret-with-"quotes"`
	store := session.Store{Root: t.TempDir(), Secrets: secret.New(key)}
	s := store.New("/a/b:c")
	must(s.AppendModel("p", "m"))
	if _, err := os.Stat(s.Path()); err == nil {
		t.Error("a session with no conversation has a file")
	}
	must(s.AppendMessage(user("my key is " + key)))
	if got := said(reopen(s)); strings.Contains(got, "sk-secret") || !strings.HasPrefix(got, "my key is ") {
		t.Errorf("stored %q", got)
	}
	if got := filepath.Base(filepath.Dir(s.Path())); got != "--a-b-c--" {
		t.Errorf("folder = %s", got)
	}
}

func TestEntriesSurviveAFailedWrite(t *testing.T) {
	s := session.Store{Dir: t.TempDir()}.New("/p")
	must(s.AppendMessage(user("one")))
	if err := os.Remove(s.Path()); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(s.Path(), 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := s.AppendMessage(user("two")); err == nil {
		t.Error("writing to a folder did not fail")
	}
	if err := os.Remove(s.Path()); err != nil {
		t.Fatal(err)
	}
	must(s.AppendMessage(user("three")))
	if got := said(reopen(s)); got != "one two three" {
		t.Errorf("stored %q", got)
	}
}

func TestConcurrentAppendsFormOneBranch(t *testing.T) {
	s := session.Store{Dir: t.TempDir()}.New("/p")
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			must(s.AppendMessage(user("x")))
			s.Context()
			s.Stats()
		})
	}
	wg.Wait()
	if got := len(reopen(s).Branch()); got != 20 {
		t.Errorf("the branch has %d entries, want 20", got)
	}
}

func TestFindingSessions(t *testing.T) {
	store := session.Store{Root: t.TempDir()}
	for i, h := range []session.Header{{ID: "abc1", Cwd: "/a/b-c"}, {ID: "abc2", Cwd: "/a/b-c"}, {ID: "xyz", Cwd: "/a/b/c"}} {
		s := store.NewWith(h)
		must(s.AppendMessage(user("about " + h.ID)))
		if err := os.Chtimes(s.Path(), time.Time{}, time.Unix(int64(1000+i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	if got := store.Latest("/a/b-c"); !strings.HasSuffix(got, "_abc2.jsonl") {
		t.Errorf("latest = %s; /a/b/c shares the folder but is another project", got)
	}
	if list := store.List("/a/b-c"); len(list) != 2 || list[0].FirstMessage != "about abc2" {
		t.Errorf("list = %+v", list)
	}
	if f, err := store.Find("/a/b-c", "xy"); err != nil || f.Cwd != "/a/b/c" {
		t.Errorf("Find(xy) = %+v, %v", f, err)
	}
	if f, err := store.Find("/a/b-c", "abc"); err == nil {
		t.Errorf("an ambiguous id found %s", f.ID)
	}
}

func TestSystemChangesReplay(t *testing.T) {
	tool := func(name, schema string) llm.ToolSpec {
		return llm.ToolSpec{Name: name, Parameters: json.RawMessage(schema)}
	}
	first := session.System{Sections: []session.Section{{"z", "<1>"}, {"a", "2"}}, Tools: []llm.ToolSpec{tool("read", `{ "a": "<" }`), tool("bash", `{}`)}}
	second := session.System{Sections: []session.Section{{"z", "3"}, {"b", "4"}}, Tools: first.Tools[:1]}
	s := session.Store{Dir: t.TempDir()}.New("/p")
	for _, m := range []*llm.Message{first.Message(), user("hi"), second.ChangeFrom(first)} {
		must(s.AppendMessage(m))
	}
	got := session.ReplaySystem(reopen(s).Context().Messages)
	if !slices.Equal(got.Sections, second.Sections) || second.ChangeFrom(got) != nil {
		t.Errorf("replayed %+v, want %+v", got, second)
	}
}

// Whatever is done to a session, its file gives the same context as its memory.
func TestFileAgreesWithMemory(t *testing.T) {
	store := session.Store{Dir: t.TempDir()}
	property.Check(t, func(t *rapid.T) {
		s := store.New("/p")
		must(s.AppendMessage(user("start")))
		pick := func(entries []*session.Entry) string { return rapid.SampledFrom(entries).Draw(t, "entry").ID }
		for range rapid.IntRange(0, 15).Draw(t, "steps") {
			switch rapid.IntRange(0, 4).Draw(t, "step") {
			case 0:
				if err := s.SetLeaf(pick(s.Entries())); err != nil {
					t.Fatal(err)
				}
			case 1:
				must(s.Hide(pick(s.Branch())))
			case 2:
				must(s.AppendCompaction(&session.Compaction{Summary: session.Summary{Text: "sum"}, FirstKeptEntryID: pick(s.Branch())}, false))
			case 3:
				must(s.AppendMessage(llm.NewMessage(llm.RoleCustom, llm.Text("custom"))))
			}
			must(s.AppendMessage(user(rapid.String().Draw(t, "text"))))
		}
		if got, want := said(reopen(s)), said(s); got != want {
			t.Fatalf("the file gives %q, memory %q", got, want)
		}
	})
}

func FuzzOpen(f *testing.F) {
	f.Add(header + userLine("a", "", "one") + userLine("b", "a", "two")[:110])
	f.Add(header + `{"type":"compaction","id":"c","parentId":"c","summary":"s","firstKeptEntryId":"c","systemMessage":{"role":"system","sections":{"a":null}}}`)
	f.Add(header + userLine("a", "", "one") + `{"type":"context_edit","id":"e","parentId":"a","targetId":"a","replacement":{"content":"x"}}`)
	f.Add(`{"type":"session","id":"s"}` + "\n" + `{"type":"message","message":{"role":"compactionSummary"}}` + "\n[]\n")
	path := filepath.Join(f.TempDir(), "s.jsonl")
	f.Fuzz(func(t *testing.T, content string) {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := session.Store{}.Open(path)
		if err != nil {
			return
		}
		s.Stats()
		session.PlanCompaction(s.Branch(), session.LimitsFor(8, nil, nil))
		_, _ = json.Marshal(s.Tree()) // it may be too deep, but must not panic
		want := strings.TrimPrefix(said(s)+" more", " ")
		must(s.AppendMessage(user("more")))
		if got := said(reopen(s)); strings.TrimSpace(got) != strings.TrimSpace(want) {
			t.Errorf("after an append, context = %q, want %q", got, want)
		}
	})
}
