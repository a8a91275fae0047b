package test

import (
	"math"
	"os"
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// inEachFormat runs test with a user whose model plays the lines, and who waits next to no time to retry.
func inEachFormat(t *testing.T, lines []string, test func(*testing.T, *testkit.User, *modelserver.Server, modelserver.Format)) {
	t.Helper()
	for _, format := range modelserver.Formats {
		t.Run(string(format), func(t *testing.T) {
			t.Parallel()
			user, server := testkit.NewUser(t), modelserver.Play(t, lines...)
			user.Use(server, format)
			user.Write("~/.pi/agent/settings.json", `{"retry": {"baseDelayMs": 1}}`)
			test(t, user, server, format)
			if rejected := server.Rejections(); rejected != "" {
				t.Errorf("the server rejected:\n%s", rejected)
			}
		})
	}
}

func TestEachFormatDoesATaskAtTheRightCost(t *testing.T) {
	const usage = `"usage": {"input": 1000, "cacheRead": 10000, "output": 100, "reasoning": 40}`
	// Four replies, at the list prices of each format's model.
	cost := map[modelserver.Format]float64{
		modelserver.Anthropic: 4 * (1000*0.10 + 10000*0.01 + 100*0.50) / 1e6,
		modelserver.Gemini:    4 * (1000*1.50 + 10000*0.15 + 100*7.50) / 1e6,
		modelserver.Responses: 4 * (1000*0.10 + 10000*0.01 + 100*0.50) / 1e6,
		modelserver.Chat:      4 * (1000*0.30 + 10000*0.006 + 100*1.20) / 1e6,
	}
	inEachFormat(t, []string{
		`{"thinking": "Look first.", "calls": [{"tool": "read", "args": {"path": "a.txt"}}, {"tool": "read", "args": {"path": "missing"}}], ` + usage + `}`,
		`{"expect": "thx", "chunk": 3, "thinking": "A slip.", "text": "Fixing.", "tool": "edit", "args": {"path": "a.txt", "edits": [{"oldText": "thx", "newText": "thé"}]}, ` + usage + `}`,
		`{"calls": [{"tool": "bash", "args": {"command": "cat a.txt"}}, {"tool": "bash", "args": {"command": "printf ' \\377\\n'"}}], ` + usage + `}`,
		`{"expect": "thé end", "text": "Fixed.", ` + usage + `}`,
	}, func(t *testing.T, user *testkit.User, _ *modelserver.Server, format modelserver.Format) {
		user.Write("a.txt", "thx end\n")
		if out := user.Run("pcop", "-p", "-m", format.Model(), "--thinking", "high", "Fix a.txt"); out.Stdout != "Fixed.\n" || user.Read("a.txt") != "thé end\n" {
			t.Errorf("printed %q and left %q", out.Stdout, user.Read("a.txt"))
		}
		if got := user.Run("pcop", "cost").JSON("total_cost").Float(); math.Abs(got-cost[format]) > 1e-6 {
			t.Errorf("cost $%v, want $%v", got, cost[format])
		}
	})
}

func TestEachFormatOutlastsPassingFaults(t *testing.T) {
	const write = `"tool": "write", "args": {"path": "half.txt", "content": "never"}`
	inEachFormat(t, []string{
		`{"error": "rate_limit"}`, `{"error": "overloaded"}`, `{"error": "empty"}`, `{"error": "cut", ` + write + `}`,
		`{"tool": "bash", "args": {"command": "true"}}`,
		`{"error": "midstream", ` + write + `}`, `{"error": "server"}`, `{"thinking": "Only this.", "times": 1}`,
		`{"tool": "bash", "args": {"command": "echo files: $(ls)."}}`,
		`{"text": "{{result}}"}`,
	}, func(t *testing.T, user *testkit.User, _ *modelserver.Server, format modelserver.Format) {
		if out := user.Run("pcop", "-p", "-m", format.Model(), "Go"); strings.TrimSpace(out.Stdout) != "files: ." {
			t.Errorf("printed %q", out.Stdout)
		}
	})
}

func TestNoFormatRunsACutOffCall(t *testing.T) {
	inEachFormat(t, []string{
		`{"stop": "length", "calls": [{"tool": "bash", "args": {"command": "touch whole"}}, {"tool": "bash", "args": {"command": "touch half"}}]}`,
		`{"tool": "bash", "args": {"command": "echo files: $(ls)."}}`,
		`{"text": "{{result}}"}`,
	}, func(t *testing.T, user *testkit.User, _ *modelserver.Server, format modelserver.Format) {
		if out := user.Run("pcop", "-p", "-m", format.Model(), "Go"); strings.TrimSpace(out.Stdout) != "files: ." {
			t.Errorf("printed %q", out.Stdout)
		}
	})
}

func TestEachFormatAsksAgainForACutOffReply(t *testing.T) {
	inEachFormat(t, []string{
		`{"stop": "length", "tool": "bash", "args": {"command": "touch half"}}`,
		`{"result": "smaller pieces", "stop": "length", "text": "The start of"}`,
		`{"when": "shorter", "text": "Whole."}`,
	}, func(t *testing.T, user *testkit.User, _ *modelserver.Server, format modelserver.Format) {
		if out := user.Run("pcop", "-p", "-m", format.Model(), "Go"); out.Stdout != "Whole.\n" {
			t.Errorf("printed %q", out.Stdout)
		}
	})
}

func TestNoFormatRunsBrokenArguments(t *testing.T) {
	inEachFormat(t, []string{
		`{"tool": "bash", "args": "{\"command\": \"touch broken"}`,
		`{"expect": "did not run", "text": "Sorry."}`,
	}, func(t *testing.T, user *testkit.User, _ *modelserver.Server, format modelserver.Format) {
		code := 0
		if format == modelserver.Gemini { // it parses calls itself, and fails each attempt
			code = 1
		}
		user.Exits(code, "pcop", "-p", "-m", format.Model(), "Go")
		if _, err := os.Stat(user.Path("broken")); err == nil {
			t.Error("the command ran")
		}
	})
}

func TestEachFormatSaysWhatToDoAboutAFailure(t *testing.T) {
	for _, c := range []struct {
		reply          string
		code, requests int
		hint           string
	}{
		{`{"error": "not_found"}`, 1, 1, "pcop models"},
		{`{"error": "auth"}`, 1, 1, "_API_KEY is valid"},
		{`{"error": "quota"}`, 3, 1, "add credit"},
		{`{"error": "rate_limit"}`, 1, 4, "is rate limited"},
		{`{"error": "cut", "text": "Half a rep"}`, 1, 4, "try again"},
		{`{"error": "empty"}`, 1, 4, "reword the task"},
		{`{"stop": "refusal", "text": "No."}`, 1, 1, "reword the task"},
	} {
		t.Run(c.reply, func(t *testing.T) {
			inEachFormat(t, []string{c.reply}, func(t *testing.T, user *testkit.User, server *modelserver.Server, format modelserver.Format) {
				out := user.Exits(c.code, "pcop", "-p", "-m", format.Model(), "Go")
				message, hint, _ := strings.Cut(out.Stderr, "hint: ")
				if out.Stdout != "" || !strings.Contains(message, format.Model()) || !strings.Contains(hint, c.hint) || server.Totals().Requests != c.requests {
					t.Errorf("after %d requests: %+v", server.Totals().Requests, out)
				}
			})
		})
	}
}
