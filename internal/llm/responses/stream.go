package responses

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

type decoder struct {
	reply *wire.Reply
	parts map[int]*wire.Part // by output_index
}

func newDecoder(_ *llm.Request, reply *wire.Reply) wire.Decoder {
	return &decoder{reply: reply, parts: map[int]*wire.Part{}}
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	switch kind := wire.Type(data); kind {
	case "response.output_text.delta", "response.function_call_arguments.delta", "response.refusal.delta",
		"response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		var e struct {
			Index int    `json:"output_index"`
			Delta string `json:"delta"`
		}
		if err = wire.Unmarshal(data, &e); err == nil {
			d.parts[e.Index].Append(e.Delta)
		}
	case "response.reasoning_summary_part.added":
		if part := d.parts[index(data)]; part != nil && part.String() != "" {
			part.Append("\n\n")
		}
	case "response.output_item.added":
		d.parts[index(data)] = d.open(gjson.GetBytes(data, "item"))
	case "response.output_item.done":
		if err = wire.Unmarshal(data, new(struct{})); err == nil {
			d.done(index(data), gjson.GetBytes(data, "item"))
		}
	case "response.created":
		d.reply.Message.ResponseID = gjson.GetBytes(data, "response.id").Str
	case "response.completed", "response.incomplete", "response.failed":
		return true, d.finish(strings.TrimPrefix(kind, "response."), data)
	case "error", "":
		if kind == "error" || gjson.GetBytes(data, "error").IsObject() {
			return true, wire.StreamError(data)
		}
	}
	return false, err
}

func (d *decoder) End() error { return nil }

func index(event []byte) int { return int(gjson.GetBytes(event, "output_index").Int()) }

// open starts the block for an item. It returns nil for an item of an unknown type.
func (d *decoder) open(item gjson.Result) *wire.Part {
	switch item.Get("type").Str {
	case "reasoning":
		return d.reply.Open(llm.Block{Type: llm.BlockThinking})
	case "message":
		return d.reply.Open(llm.Block{Type: llm.BlockText})
	case "function_call":
		id := item.Get("call_id").Str
		if itemID := item.Get("id").Str; id != "" && itemID != "" {
			id += "|" + itemID
		}
		return d.reply.Open(llm.Block{Type: llm.BlockToolCall, ID: id, Name: item.Get("name").Str})
	}
	return nil
}

// done ends a block with its finished item, which outranks the deltas.
func (d *decoder) done(index int, item gjson.Result) {
	part := d.parts[index]
	if part == nil || part.Closed() {
		if part = d.open(item); part == nil {
			return
		}
		d.parts[index] = part
	}
	switch part.Type {
	case llm.BlockThinking:
		part.Replace(cmp.Or(join(item.Get("summary"), "\n\n"), join(item.Get("content"), "\n\n")))
		part.Signature = item.Raw
	case llm.BlockToolCall:
		part.Replace(item.Get("arguments").String())
	default:
		part.Replace(join(item.Get("content"), ""))
		if signature, err := json.Marshal(textSignature{1, item.Get("id").Str, item.Get("phase").Str}); err == nil {
			part.Signature = string(signature)
		}
	}
	part.Close()
}

func join(parts gjson.Result, separator string) string {
	var texts []string
	for _, p := range parts.Array() {
		texts = append(texts, cmp.Or(p.Get("text").Str, p.Get("refusal").Str))
	}
	return strings.Join(texts, separator)
}

type finalResponse struct {
	ID         string            `json:"id"`
	Model      string            `json:"model"`
	Status     string            `json:"status"`
	Tier       string            `json:"service_tier"`
	Output     []json.RawMessage `json:"output"`
	Incomplete struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input        int `json:"input_tokens"`
		Output       int `json:"output_tokens"`
		InputDetails struct {
			Read    int `json:"cached_tokens"`
			Written int `json:"cache_write_tokens"`
		} `json:"input_tokens_details"`
		OutputDetails struct {
			Reasoning int `json:"reasoning_tokens"`
		} `json:"output_tokens_details"`
	} `json:"usage"`
}

func (d *decoder) finish(status string, data []byte) error {
	var e struct {
		Response finalResponse `json:"response"`
	}
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	r, m := &e.Response, d.reply.Message
	status = cmp.Or(r.Status, status)
	m.ResponseID, m.ResponseModel, m.RawStopReason = cmp.Or(r.ID, m.ResponseID), r.Model, status
	d.setUsage(r)
	if status == "failed" {
		return wire.StreamError(data)
	}
	d.reconcile(r.Output)

	switch reason := r.Incomplete.Reason; {
	case status == "completed":
		for _, part := range d.parts {
			if part != nil && part.Type == llm.BlockToolCall && !part.Closed() {
				return wire.Flawed("the reply ended inside its call of %q", part.Name)
			}
		}
		d.reply.Stop(llm.StopEnd)
	case reason == "max_output_tokens":
		m.RawStopReason += "." + reason
		d.reply.Stop(llm.StopLength)
	default:
		return wire.Stopped(llm.KindRefused, cmp.Or(reason, status), "")
	}
	return nil
}

// reconcile takes from the final response what the events left out: Azure gives
// encrypted reasoning only there, and some gateways stream no items at all.
func (d *decoder) reconcile(output []json.RawMessage) {
	streamed := len(d.parts) > 0
	for i, raw := range output {
		switch part := d.parts[i]; {
		case !streamed:
			d.done(i, gjson.ParseBytes(raw))
		case part != nil && part.Type == llm.BlockThinking && gjson.Get(part.Signature, "encrypted_content").Str == "" && replayable(string(raw)):
			part.Signature = string(raw)
		}
	}
}

func (d *decoder) setUsage(r *finalResponse) {
	in := r.Usage.InputDetails
	d.reply.SetUsage(llm.Usage{
		Input: r.Usage.Input - in.Read - in.Written, CacheRead: in.Read, CacheWrite: in.Written,
		Output: r.Usage.Output, Reasoning: r.Usage.OutputDetails.Reasoning,
	})
	// An account can make a tier its default, so one may apply unasked.
	factor, usage := map[string]float64{"flex": 0.5, "priority": 2, "fast": 2}[r.Tier], &d.reply.Message.Usage
	if c := usage.Cost; factor != 0 && c.Total > 0 {
		usage.Billed = true
		usage.Cost = llm.Cost{
			Input: c.Input * factor, Output: c.Output * factor,
			CacheRead: c.CacheRead * factor, CacheWrite: c.CacheWrite * factor, Total: c.Total * factor,
		}
	}
}
