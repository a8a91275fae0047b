//go:build peers

package test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func TestPeerEngineOverMCP(t *testing.T) {
	t.Parallel()
	u := testkit.NewPeerUser(t)
	u.Use(modelserver.Play(t, `{"system": "inside pi", "text": "From Pi."}`), modelserver.Anthropic)
	connectMCP(t, u).expect("run", `{"prompt": "Go", "engine": "pi", "wait": 600}`, "response", `"From Pi."`)
}

func TestPeerInstalledPiAsksWhereTheFirewallWould(t *testing.T) {
	t.Parallel()
	u := testkit.NewPeerUser(t)
	u.Use(modelserver.Play(t,
		`{"match": "Make (\\w+)", "tool": "bash", "args": {"command": "touch {{1}}"}}`, `{"text": "Done.", "loop": true}`), modelserver.Anthropic)
	u.Write("~/.config/pcop/config.yaml", "guard: {confirm: [touch]}\n")
	u.Run("pcop", "install", "pi")
	c := startRPC(t, u, "pi")
	for name, agreed := range map[string]bool{"yes": true, "no": false} {
		c.do("prompt", member("message", "Make "+name))
		question := c.await("method", "confirm")
		if !strings.Contains(question.Get("message").Str, "touch "+name) {
			t.Errorf("the question is %s", question)
		}
		c.send(fmt.Sprintf(`{"type": "extension_ui_response", "id": %s, "confirmed": %t}`, question.Get("id").Raw, agreed))
		c.await("type", "agent_settled")
		if _, err := os.Stat(u.Path(name)); (err == nil) != agreed {
			t.Errorf("after %s: %v", name, err)
		}
	}
	if code := c.close(); code != 0 {
		t.Errorf("Pi exited with %d: %s", code, &c.stderr)
	}
}
