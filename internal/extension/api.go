package extension

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/goccy/go-yaml"

	"pcop/internal/catalog"
	"pcop/internal/extension/js"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/prompt"
)

// The Go side of the pi and ctx objects. The names are those that the runtime calls.

// hostFuncs are those that need no conversation.
func (h *Host) hostFuncs() js.Funcs {
	return js.Funcs{
		"report":     js.Typed(h.report),
		"registered": js.Action(func(_ context.Context, infos []Info) error { h.adopt(infos); return nil }),
		"realPath": js.Typed(func(_ context.Context, path string) (string, error) {
			return paths.Real(paths.Dirs{}.Abs(h.Dir, path)), nil
		}),
		"text.yaml": js.Typed(func(_ context.Context, document string) (json.RawMessage, error) {
			return yaml.YAMLToJSON([]byte(document))
		}),
		"messages.convert": js.Typed(func(_ context.Context, messages []*llm.Message) ([]*llm.Message, error) {
			return forModel(messages), nil
		}),
		"models.register": js.Action(func(_ context.Context, a struct {
			Name   string
			Config catalog.ProviderConfig
		}) error {
			if h.Register == nil {
				return nil
			}
			return h.Register(a.Name, a.Config)
		}),
	}
}

// forModel turns the messages that only pcop and Pi know into the user's.
func forModel(messages []*llm.Message) []*llm.Message {
	converted := []*llm.Message{}
	for _, m := range messages {
		if m != nil && m.Role != llm.RoleAssistant && m.Role != llm.RoleToolResult && m.Role != llm.RoleSystem {
			m = llm.AsUser(m)
		}
		if m != nil {
			converted = append(converted, m)
		}
	}
	return converted
}

func (h *Host) talkFuncs() js.Funcs {
	c := h.Conversation
	do := func(fn func()) js.Func { return js.Getter(func() any { fn(); return nil }) }
	return js.Funcs{
		"state":       js.Getter(c.Status),
		"send":        js.Action(h.send),
		"abort":       do(c.Abort),
		"shutdown":    do(c.Shutdown),
		"reload":      js.Action(func(ctx context.Context, _ any) error { return c.Reload(ctx) }),
		"waitForIdle": js.Action(func(ctx context.Context, _ any) error { h.outbox.wait(ctx); c.Wait(ctx); return nil }),
		"settings":    js.Getter(c.Settings),
		"commands": js.Getter(func() []prompt.Command {
			return append([]prompt.Command{}, slices.Concat(h.Commands(), c.SlashCommands())...)
		}),
		"prompt.text":    js.Getter(c.SystemPrompt),
		"prompt.options": js.Getter(c.PromptOptions),
		"prompt.render":  js.Typed(func(_ context.Context, options PromptOptions) (string, error) { return c.RenderPrompt(options), nil }),
	}
}

func (h *Host) send(_ context.Context, a struct {
	Message *llm.Message
	Delivery
}) error {
	if a.As != "" && a.As != "steer" && a.As != "followUp" && (a.As != NextTurn || a.Message.Role == llm.RoleUser) {
		return fmt.Errorf("deliverAs cannot be %q", a.As)
	}
	a.Message.Timestamp = time.Now().UnixMilli()
	h.outbox.add(func(ctx context.Context) {
		if err := h.Conversation.Deliver(ctx, a.Message, a.Delivery); err != nil {
			h.Report(&Failure{During: "send_message", Message: err.Error()})
		}
	})
	return nil
}
