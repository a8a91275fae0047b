package test

import (
	"strings"
	"testing"
)

func TestMetaOverRPCCanBeAborted(t *testing.T) {
	t.Parallel()
	u, server, _ := heldModel(t)
	c := startRPC(t, u, "pcop")
	if listed := c.do("get_commands").Get("commands.#.name").Raw; listed != `["meta"]` {
		t.Errorf("the commands are %s", listed)
	}
	c.do("prompt", member("message", "/meta Shout a text"))
	if err := server.Wait(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	c.do("abort")
	if report := c.do("get_messages").Get(`messages.#(role=="custom").content`).String(); !strings.Contains(report, "pcop resume") {
		t.Errorf("the report is %q", report)
	}
}
