package anthropic

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

type decoder struct {
	reply       *wire.Reply
	parts       map[int]*wire.Part // by the API's index
	inputs      map[int]string     // arguments that came with a call's start
	usage       usage
	explanation string
}

func newDecoder(_ *llm.Request, reply *wire.Reply) wire.Decoder {
	return &decoder{reply: reply, parts: map[int]*wire.Part{}, inputs: map[int]string{}}
}

// usage is decoded into again and again: the counts that an event has replace the earlier ones.
type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
	Written    struct {
		Hour int `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	Details struct {
		Thinking int `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	switch wire.Type(data) {
	case "content_block_delta":
		return false, d.blockDelta(data)
	case "content_block_start":
		return false, d.blockStart(data)
	case "content_block_stop":
		return false, d.blockStop(data)
	case "message_start", "message_delta":
		return false, d.message(data)
	case "message_stop":
		return true, d.stop()
	case "error":
		return true, wire.StreamError(data)
	case "":
		return false, wire.Unmarshal(data, new(struct{}))
	}
	return false, nil
}

func (d *decoder) End() error { return nil }

func (d *decoder) message(data []byte) error {
	var e struct {
		Message struct {
			ID    string          `json:"id"`
			Model string          `json:"model"`
			Usage json.RawMessage `json:"usage"`
		} `json:"message"`
		Delta struct {
			StopReason string `json:"stop_reason"`
			Details    struct {
				Explanation string `json:"explanation"`
			} `json:"stop_details"`
		} `json:"delta"`
		Usage json.RawMessage `json:"usage"`
	}
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	m := d.reply.Message
	if e.Message.ID != "" {
		m.ResponseID, m.ResponseModel = e.Message.ID, e.Message.Model
	}
	if e.Delta.StopReason != "" {
		m.RawStopReason, d.explanation = e.Delta.StopReason, e.Delta.Details.Explanation
	}
	for _, counts := range []json.RawMessage{e.Message.Usage, e.Usage} {
		if counts == nil {
			continue
		}
		if err := wire.Unmarshal(counts, &d.usage); err != nil {
			return err
		}
	}
	u := d.usage
	d.reply.SetUsage(llm.Usage{
		Input: u.Input, Output: u.Output, Reasoning: u.Details.Thinking,
		CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWrite1h: u.Written.Hour,
	})
	return nil
}

// blockStart reads only the fields of the block's own type, as an unknown type may use their names otherwise.
func (d *decoder) blockStart(data []byte) error {
	var e struct {
		Index int             `json:"index"`
		Block json.RawMessage `json:"content_block"`
	}
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	field := gjson.ParseBytes(e.Block).Get
	var part *wire.Part
	switch field("type").Str {
	case "text":
		part = d.reply.Open(llm.Block{Type: llm.BlockText})
		part.Append(field("text").Str)
	case "thinking":
		part = d.reply.Open(llm.Block{Type: llm.BlockThinking, Signature: field("signature").Str})
		part.Append(field("thinking").Str)
	case "redacted_thinking":
		part = d.reply.Open(llm.Block{Type: llm.BlockThinking, Signature: field("data").Str, Redacted: true})
	case "tool_use":
		part = d.reply.Open(llm.Block{Type: llm.BlockToolCall, ID: field("id").Str, Name: field("name").Str})
	}
	d.parts[e.Index], d.inputs[e.Index] = part, field("input").Raw
	return nil
}

func (d *decoder) blockDelta(data []byte) error {
	var e struct {
		Index int `json:"index"`
		Delta struct {
			Text      string `json:"text"`
			Thinking  string `json:"thinking"`
			JSON      string `json:"partial_json"`
			Signature string `json:"signature"`
		} `json:"delta"`
	}
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if part := d.parts[e.Index]; part != nil {
		part.Append(e.Delta.Text + e.Delta.Thinking + e.Delta.JSON) // a delta has one of them
		part.Signature += e.Delta.Signature
	}
	return nil
}

func (d *decoder) blockStop(data []byte) error {
	var e struct {
		Index int `json:"index"`
	}
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if part := d.parts[e.Index]; part != nil {
		if part.String() == "" {
			part.Append(d.inputs[e.Index]) // some gateways send no deltas
		}
		part.Close()
	}
	return nil
}

func (d *decoder) stop() error {
	switch reason := d.reply.Message.RawStopReason; reason {
	case "end_turn", "tool_use", "stop_sequence":
		d.reply.Stop(llm.StopEnd)
	case "max_tokens":
		d.reply.Stop(llm.StopLength)
	case "":
		return wire.Transient("the reply broke off with no stop reason")
	case "pause_turn", "schema_enforcement_failed":
		return wire.Flawed("the reply was stopped for the reason %q", reason)
	case "model_context_window_exceeded":
		return wire.Stopped(llm.KindOverflow, reason, "")
	default:
		return wire.Stopped(llm.KindRefused, reason, d.explanation)
	}
	return nil
}
