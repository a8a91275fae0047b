//go:build peers

package test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/llm/anthropic"
	"pcop/internal/llm/chat"
	"pcop/internal/llm/gemini"
	"pcop/internal/llm/responses"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// Given the messages that Pi stored, pcop sends what Pi sent, and stores the reply as Pi did.
func TestPeerPiSendsAndStoresTheSame(t *testing.T) {
	for _, c := range []struct {
		format modelserver.Format
		client llm.Client
		// same lists the paths of the body that must agree.
		same []string
	}{
		{modelserver.Anthropic, anthropic.New(), []string{
			`model`, `thinking.{type,display}`, `output_config`, `tools.#.{name,description}`, `messages.0`, `messages.#(role=="assistant")#`,
			`messages.#(content.0.type=="tool_result").content.#.{tool_use_id,content,cache_control}`,
		}},
		{modelserver.Gemini, gemini.New(), []string{`contents`, `systemInstruction.parts`, `generationConfig.thinkingConfig`, `tools.0.functionDeclarations.#.name`}},
		{modelserver.Responses, responses.New(), []string{`model`, `store`, `include`, `input.#(role=="user")`, `input.#(id)#`, `input.#(call_id)#`}},
		{modelserver.Chat, chat.New(), []string{`model`, `thinking`, `reasoning_effort`, `stream_options`, `messages.#(role!="user")#`, `tools.#.function.name`}},
	} {
		t.Run(string(c.format), func(t *testing.T) {
			t.Parallel()
			server := modelserver.Play(t,
				`{"thinking": "Look first.", "text": "Looking.", "calls": [{"tool": "bash", "args": {"command": "echo one"}}, {"tool": "bash", "args": {"command": "exit 3"}}]}`,
				`{"thinking": "Enough.", "text": "Done.", "usage": {"input": 100, "cacheRead": 2000, "output": 30, "reasoning": 10}}`)
			user := testkit.NewPeerUser(t)
			user.Use(server, c.format)
			out := user.Run("pi", "-p", "--mode", "json", "--no-session", "--model", c.format.Model(), "--thinking", "low", "Look")
			var history []*llm.Message
			if err := json.Unmarshal([]byte(out.JSON(`..#(type=="agent_end").messages`).Raw), &history); err != nil {
				t.Fatal(err)
			}
			theirs, stored := server.Requests()[1], history[len(history)-1]

			reply, err := c.client.Stream(t.Context(), &llm.Request{
				Model: server.Model(c.format), Auth: llm.Auth{Key: modelserver.Key}, Thinking: llm.ThinkingLow,
				System: theirs.System, Tools: theirs.Tools, Messages: history[:len(history)-1],
			}, func(llm.Delta) {})
			if err != nil {
				t.Fatal(err)
			}
			ours := server.Requests()[2]
			for _, path := range c.same {
				if a, b := ours.JSON(path), theirs.JSON(path); !b.Exists() || b.Raw == "[]" || !reflect.DeepEqual(a.Value(), b.Value()) {
					t.Errorf("%s:\npcop %s\nPi   %s", path, a.Raw, b.Raw)
				}
			}
			sameBlock := func(a, b llm.Block) bool {
				if c.format == modelserver.Anthropic { // these signatures cover the whole request, which differs
					return a.Type == b.Type && a.Text == b.Text && len(a.Signature) == len(b.Signature)
				}
				return reflect.DeepEqual(a, b)
			}
			stored.Usage.Cost = llm.Cost{}
			if !slices.EqualFunc(reply.Content, stored.Content, sameBlock) || reply.Usage != stored.Usage || reply.RawStopReason != stored.RawStopReason {
				t.Errorf("\npcop %+v\nPi   %+v", reply, stored)
			}
		})
	}
}
