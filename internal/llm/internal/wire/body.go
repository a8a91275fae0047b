package wire

import (
	"bytes"
	"cmp"
	"net"
	"runtime"
	"sync"
	"weak"

	json "github.com/goccy/go-json"

	"pcop/internal/llm"
)

// A Body builds a request's JSON: an object with a few small fields and one long
// list of messages. It keeps each message's encoding for the next request, and
// never joins the pieces, so a turn costs only what is new in it.
type Body struct {
	variant string
	pieces  net.Buffers
	fresh   bool // the list that is open has no element yet
	err     error
}

// NewBody starts an object with the fields of head, and opens the list.
func NewBody(model *llm.Model, head any, list string) *Body {
	b := &Body{variant: string(model.API) + " " + model.String() + " " + model.BaseURL + " " + string(model.Compat), fresh: true}
	object := bytes.TrimSuffix(b.marshal(head), []byte("}"))
	if len(object) > 1 {
		object = append(object, ',')
	}
	b.pieces = append(b.pieces, append(object, `"`+list+`":[`...))
	return b
}

// Add adds elements to the open list.
func (b *Body) Add(elements ...any) { b.add(b.encode(elements)) }

// AddMessage adds the elements that encode returns for m. It calls encode only
// the first time that m is sent to the model, so the result must depend on no more.
func (b *Body) AddMessage(m *llm.Message, encode func(*llm.Message) []any) {
	e, ok := encodings.get(m)
	if !ok || e.variant != b.variant {
		e = encoding{variant: b.variant, json: b.encode(encode(m))}
		if b.err == nil {
			encodings.set(m, e)
		}
	}
	b.add(e.json)
}

// Open starts an element that ends with a list of its own, as `{"parts":[` does.
func (b *Body) Open(prefix string) {
	b.add([]byte(prefix))
	b.fresh = true
}

// Close ends the open list and the object around it.
func (b *Body) Close() {
	b.pieces = append(b.pieces, closer)
	b.fresh = false
}

// Finish ends the body and returns it.
func (b *Body) Finish() (net.Buffers, error) {
	b.Close()
	return b.pieces, b.err
}

var comma, closer = []byte(","), []byte("]}")

func (b *Body) add(elements []byte) {
	if len(elements) == 0 {
		return
	}
	if !b.fresh {
		b.pieces = append(b.pieces, comma)
	}
	b.pieces, b.fresh = append(b.pieces, elements), false
}

// encode returns elements as a JSON list without its brackets.
func (b *Body) encode(elements []any) []byte {
	if len(elements) == 0 {
		return nil
	}
	list := b.marshal(elements)
	if len(list) < 2 {
		return nil
	}
	return list[1 : len(list)-1]
}

func (b *Body) marshal(v any) []byte {
	data, err := Marshal(v)
	if err != nil && b.err == nil {
		b.err = &llm.Error{
			Kind: llm.KindInvalid, Message: "cannot encode the request: " + err.Error(),
			Advice: "check the schemas of any tools that extensions add",
		}
	}
	return data
}

// Marshal returns v as compact JSON, with no escapes that only HTML needs.
func Marshal(v any) ([]byte, error) { return json.MarshalWithOption(v, json.DisableHTMLEscape()) }

type encoding struct {
	variant string
	json    []byte
}

var encodings notes[encoding]

// notes holds a value for each message, for as long as the message lives.
type notes[V any] struct{ byMessage sync.Map }

func (n *notes[V]) get(m *llm.Message) (V, bool) {
	stored, _ := n.byMessage.Load(weak.Make(m))
	v, ok := stored.(V)
	return v, ok
}

func (n *notes[V]) set(m *llm.Message, v V) {
	key := weak.Make(m)
	if _, known := n.byMessage.Swap(key, v); !known {
		runtime.AddCleanup(m, n.byMessage.Delete, any(key))
	}
}

// Runs splits a history into runs of messages that are together.
func Runs(history []*llm.Message, together func(a, b *llm.Message) bool) [][]*llm.Message {
	var runs [][]*llm.Message
	start := 0
	for i := range history {
		if i+1 == len(history) || !together(history[i], history[i+1]) {
			runs = append(runs, history[start:i+1])
			start = i + 1
		}
	}
	return runs
}

// BothResults reports whether a and b are tool results.
func BothResults(a, b *llm.Message) bool {
	return a.Role == llm.RoleToolResult && b.Role == llm.RoleToolResult
}

// Images returns the image blocks of messages.
func Images(messages ...*llm.Message) []llm.Block {
	var images []llm.Block
	for _, m := range messages {
		for _, b := range m.Content {
			if b.Type == llm.BlockImage {
				images = append(images, b)
			}
		}
	}
	return images
}

// ImagesFollow introduces tool results' images where only a user may send one.
const ImagesFollow = "The tool results above came with these images:"

// DataURL returns an image as a data URL.
func DataURL(image llm.Block) string { return "data:" + image.MimeType + ";base64," + image.Data }

// Schema returns a tool's parameters, which providers want even when there are none.
func Schema(tool llm.ToolSpec) json.RawMessage {
	if s := string(tool.Parameters); s == "" || s == "{}" || s == "null" {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Parameters
}

// CacheKey returns the key that OpenAI's formats find a conversation's cache by.
func CacheKey(req *llm.Request) string { return req.Conversation[:min(len(req.Conversation), 64)] }

// Ephemeral is the cache_control that ends a prefix which Claude is to cache.
var Ephemeral = json.RawMessage(`{"type":"ephemeral"}`)

// Budget returns the thinking tokens for a model that takes a number in place of
// a level. It leaves at least half of the output limit for the answer.
func Budget(req *llm.Request) int {
	var budget int
	switch req.Thinking {
	case llm.ThinkingOff:
	case llm.ThinkingMinimal:
		budget = 1024
	case llm.ThinkingLow:
		budget = 2048
	case llm.ThinkingMedium:
		budget = 8192
	case llm.ThinkingHigh:
		budget = 16384
	default:
		budget = 24576
	}
	return min(budget, cmp.Or(req.MaxTokens/2, budget))
}

// CanStopThinking reports whether the model is known to take a request not to
// think. One whose levels are not listed may refuse it.
func CanStopThinking(model *llm.Model) bool {
	return model.Reasoning && len(model.Levels) > 0 && model.Levels[0] == llm.ThinkingOff
}

// Compat overwrites the fields of switches that the model's "compat" sets.
func Compat(model *llm.Model, switches any) error {
	if len(model.Compat) == 0 {
		return nil
	}
	if err := json.Unmarshal(model.Compat, switches); err != nil {
		return &llm.Error{Kind: llm.KindInvalid, Message: "cannot read its compat switches: " + err.Error(), Advice: `correct "compat" in models.json`}
	}
	return nil
}
