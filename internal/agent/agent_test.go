package agent_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"pcop/internal/agent"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/testkit/property"
)

// A rig is an agent whose model plays the given replies and then says "done".
type rig struct {
	*agent.Agent
	hooks  agent.Hooks
	events []string
}

func newRig(tools []*agent.Tool, replies ...*llm.Message) *rig {
	r := &rig{}
	client := llm.ClientFunc(func(context.Context, *llm.Request, func(llm.Delta)) (*llm.Message, error) {
		if len(replies) == 0 {
			return llm.NewMessage(llm.RoleAssistant, llm.Text("done")), nil
		}
		reply := replies[0]
		replies = replies[1:]
		return reply, nil
	})
	r.Agent = agent.New(client, &r.hooks, agent.Settings{Model: &llm.Model{ID: "m"}, Tools: tools})
	r.hooks.Observe(func(e agent.Event) { r.events = append(r.events, e.EventName()) })
	return r
}

// calls returns a reply that calls the tool "t" once with each of args.
func calls(args ...string) *llm.Message {
	m := llm.NewMessage(llm.RoleAssistant)
	for i, a := range args {
		m.Content = append(m.Content, llm.Block{Type: llm.BlockToolCall, ID: fmt.Sprint(i), Name: "t", Arguments: json.RawMessage(a)})
	}
	return m
}

type args struct {
	Path string
	Wait int
}

func tool(run func(context.Context, args) string) []*agent.Tool {
	decode := func(raw json.RawMessage) (a args) { _ = json.Unmarshal(raw, &a); return a }
	return []*agent.Tool{{
		ToolSpec: llm.ToolSpec{Name: "t", Parameters: json.RawMessage(
			`{"type":"object","required":["path"],"properties":{"path":{"type":"string"},"wait":{"type":"number"}}}`)},
		Path: func(raw json.RawMessage) string { return decode(raw).Path },
		Run: func(ctx context.Context, c agent.Call) (agent.Result, error) {
			return agent.TextResult(run(ctx, decode(c.Args))), nil
		},
	}}
}

func echo(_ context.Context, a args) string { return fmt.Sprintf("%s %d", a.Path, a.Wait) }

func user(text string) *llm.Message { return llm.NewMessage(llm.RoleUser, llm.Text(text)) }

func (r *rig) texts(role llm.Role) (texts []string) {
	for _, m := range r.History() {
		if role == "" || m.Role == role {
			texts = append(texts, m.Text())
		}
	}
	return texts
}

func equal(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestCallsRunTogetherButInOrderOnOneFile(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		batch := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) args {
			return args{rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "path"), rapid.IntRange(1, 9).Draw(t, "wait")}
		}), 1, 8).Draw(t, "batch")
		rapid.SyncTest(t, func(t *rapid.T) {
			var raw, want []string
			busy := map[string]int{}
			for _, a := range batch {
				raw = append(raw, fmt.Sprintf(`{"path":%q,"wait":%d}`, a.Path, a.Wait))
				busy[a.Path] += a.Wait
				want = append(want, fmt.Sprint(time.Duration(busy[a.Path])*time.Second))
			}
			began := time.Now()
			r := newRig(tool(func(_ context.Context, a args) string {
				time.Sleep(time.Duration(a.Wait) * time.Second)
				return fmt.Sprint(time.Since(began))
			}), calls(raw...))
			if err := r.Run(context.Background(), user("go")); err != nil {
				t.Fatal(err)
			}
			if got := r.texts(llm.RoleToolResult); !slices.Equal(got, want) {
				t.Fatalf("calls ended at %v, want %v", got, want)
			}
		})
	})
}

func TestArguments(t *testing.T) {
	for raw, want := range map[string]string{
		`{"path":"a","wait":"2","extra":1}`: "a 2",
		`{"path":"a","wait":null}`:          "a 0",
		`{"Path":"a"}`:                      "a 0",
		`{"path":"a","PATH":"b"}`:           "a 0",
		`{"path":"a`:                        "t did not run: the arguments are not one complete JSON object",
		`{"wait":1}`:                        `t did not run: required: missing properties: ["path"]`,
		`{"path":[]}`:                       `t did not run: path: type`,
	} {
		r := newRig(tool(echo), calls(raw))
		if err := r.Run(t.Context(), user("go")); err != nil {
			t.Fatal(err)
		}
		if got := r.texts(llm.RoleToolResult)[0]; !strings.HasPrefix(got, want) {
			t.Errorf("%s gave %q, want %q", raw, got, want)
		}
	}
}

func TestGuardsJudgeACallAfterItIsRewritten(t *testing.T) {
	r := newRig(tool(echo), calls(`{"path":"fine"}`))
	agent.Last(&r.hooks, func(_ context.Context, c *agent.ToolCall) error { return fmt.Errorf("refused %s", c.Input) })
	agent.On(&r.hooks, func(_ context.Context, c *agent.ToolCall) error {
		c.Input = json.RawMessage(`{"path":"secret"}`)
		return nil
	})
	if err := r.Run(t.Context(), user("go")); err != nil {
		t.Fatal(err)
	}
	equal(t, r.texts(""), "go", "", `refused {"path":"secret"}`, "done")
	if slices.Contains(r.events, "tool_result") {
		t.Error("a blocked call had a tool_result event")
	}
}

func TestAbortAnswersEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeoutCause(t.Context(), time.Second, errors.New("stop"))
		defer cancel()
		r := newRig(tool(func(ctx context.Context, _ args) string { <-ctx.Done(); return "cut short" }), calls(`{"path":"a"}`, `{"path":"a"}`))
		if err := r.Run(ctx, user("go")); err == nil || err.Error() != "stop" {
			t.Errorf("Run returned %v, want the context's cause", err)
		}
		equal(t, r.texts(llm.RoleToolResult), "cut short", "not run: the work was stopped first")
		equal(t, r.events[len(r.events)-2:], "turn_end", "agent_end")
	})
}

func TestCutOffCallsNeverRun(t *testing.T) {
	cut := calls(`{"path":"a"}`)
	cut.StopReason = llm.StopLength
	r := newRig(tool(func(context.Context, args) string { t.Error("a cut-off call ran"); return "" }), cut, cut, cut, cut)
	if err := r.Run(t.Context(), user("go")); !errors.Is(err, agent.ErrCutOff) {
		t.Errorf("Run returned %v", err)
	}
	if n := len(r.texts(llm.RoleToolResult)); n != 3 {
		t.Errorf("the model had %d tries, want 3", n)
	}
}

func TestSteeringFollowsTheBatchAndFollowUpsTheAnswer(t *testing.T) {
	r := newRig(tool(echo), calls(`{"path":"a"}`, `{"path":"b"}`))
	agent.On(&r.hooks, func(ctx context.Context, e *agent.ToolStart) error {
		if e.ToolCallID == "0" {
			r.Enqueue(ctx, agent.FollowUp, user("later"))
			r.Enqueue(ctx, agent.Steer, user("now"))
			r.Enqueue(ctx, agent.Steer, user("and this"))
		}
		return nil
	})
	if err := r.Run(t.Context(), user("go")); err != nil {
		t.Fatal(err)
	}
	equal(t, r.texts(""), "go", "", "a 0", "b 0", "now", "done", "and this", "done", "later", "done")
}

func TestFinishingOnTheLastTurnIsSuccess(t *testing.T) {
	for limit, want := range map[int]fault.Reason{1: fault.MaxTurns, 2: ""} {
		r := newRig(tool(echo), calls(`{"path":"a"}`))
		r.Configure(func(s *agent.Settings) { s.MaxTurns = limit })
		if got := fault.ReasonOf(r.Run(t.Context(), user("go"))); got != want {
			t.Errorf("with %d turns the reason is %q, want %q", limit, got, want)
		}
	}
}

func TestAToolsPanicReachesTheCallerOfRun(t *testing.T) {
	r := newRig(tool(func(_ context.Context, a args) string {
		if a.Path == "a" {
			panic("broken tool")
		}
		return ""
	}), calls(`{"path":"a"}`, `{"path":"b"}`))
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "broken tool") {
			t.Errorf("recovered %s", cause)
		}
	}()
	_ = r.Run(t.Context(), user("go"))
}

func TestAnObserverFindsAnEndedMessageInTheHistory(t *testing.T) {
	r := newRig(nil)
	var latest []string
	r.hooks.Observe(func(e agent.Event) {
		if _, ok := e.(*agent.MessageEnd); ok {
			latest = r.texts("")
		}
	})
	if err := r.Run(t.Context(), user("go")); err != nil {
		t.Fatal(err)
	}
	equal(t, latest, "go", "done")
}
