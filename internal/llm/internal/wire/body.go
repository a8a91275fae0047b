package wire

import (
	"bytes"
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
