package chat

import (
	"cmp"
	"encoding/json"
	"slices"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// A decoder keeps one text and one thinking block open to the end, as servers may interleave them.
type decoder struct {
	reply          *wire.Reply
	compat         compat
	text, thinking *wire.Part
	calls          []openCall
	details        details
	native         string // the finish reason of the provider behind OpenRouter
	done           bool
}

type openCall struct {
	part  *wire.Part
	index int
	id    string // as the server gave it
}

func newDecoder(req *llm.Request, reply *wire.Reply) wire.Decoder {
	c, _ := compatOf(req.Model) // encode has refused switches that cannot be read
	return &decoder{reply: reply, compat: c}
}

type chunk struct {
	ID      string `json:"id"`
	Model   string `json:"model"`
	Choices []struct {
		Delta        delta  `json:"delta"`
		FinishReason string `json:"finish_reason"`
		Native       string `json:"native_finish_reason"`
		Usage        *usage `json:"usage"`
		Error        any    `json:"error"`
	} `json:"choices"`
	Usage *usage `json:"usage"`
	Groq  struct {
		Usage *usage `json:"usage"`
	} `json:"x_groq"`
	Error any `json:"error"`
}

type delta struct {
	Content          any               `json:"content"` // a string, or Mistral's list of parts
	Refusal          string            `json:"refusal"`
	ReasoningContent string            `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningText    string            `json:"reasoning_text"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ToolCalls        []fragment        `json:"tool_calls"`
}

type fragment struct {
	Index    *int   `json:"index"`
	ID       string `json:"id"`
	Function struct {
		Name      string `json:"name"`
		Arguments any    `json:"arguments"` // a string, or the object itself
	} `json:"function"`
	Extra json.RawMessage `json:"extra_content"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	DeepSeekRead  int `json:"prompt_cache_hit_tokens"`
	MoonshotRead  int `json:"cached_tokens"`
	PromptDetails struct {
		Read    int `json:"cached_tokens"`
		Written int `json:"cache_write_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`

	Cost        any  `json:"cost"` // dollars at OpenRouter, other shapes elsewhere
	OwnKey      bool `json:"is_byok"`
	CostDetails struct {
		Upstream   float64 `json:"upstream_inference_cost"` // null where only its two parts are given
		Prompt     float64 `json:"upstream_inference_prompt_cost"`
		Completion float64 `json:"upstream_inference_completions_cost"`
	} `json:"cost_details"`
}

func (d *decoder) Event(data []byte) (last bool, err error) {
	if d.done = string(data) == wire.Done; d.done {
		return true, nil
	}
	var c chunk
	if err := wire.Unmarshal(data, &c); err != nil {
		return true, err
	}
	m := d.reply.Message
	m.ResponseID, m.ResponseModel = cmp.Or(m.ResponseID, c.ID), cmp.Or(m.ResponseModel, c.Model)
	counts, failed := cmp.Or(c.Usage, c.Groq.Usage), c.Error != nil
	if len(c.Choices) > 0 {
		choice := &c.Choices[0]
		d.delta(&choice.Delta)
		m.RawStopReason, d.native = cmp.Or(choice.FinishReason, m.RawStopReason), cmp.Or(choice.Native, d.native)
		counts, failed = cmp.Or(counts, choice.Usage), failed || choice.Error != nil
	}
	if counts != nil {
		d.setUsage(counts)
	}
	if failed {
		return true, wire.StreamError(data)
	}
	return false, nil
}

func (d *decoder) delta(delta *delta) {
	switch { // some servers send the same reasoning under two names
	case delta.ReasoningContent != "":
		d.think("reasoning_content").Append(delta.ReasoningContent)
	case delta.Reasoning != "":
		d.think("reasoning").Append(delta.Reasoning)
	case delta.ReasoningText != "":
		d.think("reasoning_text").Append(delta.ReasoningText)
	}
	for _, detail := range delta.ReasoningDetails {
		d.think("")
		d.details.add(detail)
	}
	eachText(delta.Content, false, func(text string, thought bool) {
		if thought {
			d.think("").Append(text)
		} else {
			d.say(text)
		}
	})
	d.say(delta.Refusal)
	for i := range delta.ToolCalls {
		d.fragment(&delta.ToolCalls[i])
	}
}

// eachText visits the text in content, which is a string, a part or a list of parts.
func eachText(content any, thought bool, visit func(text string, thought bool)) {
	switch c := content.(type) {
	case string:
		visit(c, thought)
	case []any:
		for _, p := range c {
			eachText(p, thought, visit)
		}
	case object:
		eachText(c["thinking"], true, visit)
		eachText(c["text"], thought, visit)
	}
}

func (d *decoder) think(field string) *wire.Part {
	if d.thinking == nil {
		d.thinking = d.reply.Open(llm.Block{Type: llm.BlockThinking, Signature: field})
	}
	return d.thinking
}

func (d *decoder) say(text string) {
	if d.text == nil && text != "" {
		d.text = d.reply.Open(llm.Block{Type: llm.BlockText})
	}
	d.text.Append(text)
}

func (d *decoder) fragment(f *fragment) {
	part := d.continued(f)
	if part == nil {
		part = d.reply.Open(llm.Block{Type: llm.BlockToolCall, ID: f.ID, Name: f.Function.Name})
		d.calls = append(d.calls, openCall{part: part, index: *cmp.Or(f.Index, new(0)), id: f.ID})
	}
	part.Name = cmp.Or(part.Name, f.Function.Name)
	if isExtra(string(f.Extra)) {
		part.Signature = string(f.Extra)
	}
	switch arguments := f.Function.Arguments.(type) {
	case nil:
	case string:
		part.Append(arguments)
	default:
		if encoded, err := wire.Marshal(arguments); err == nil {
			part.Append(string(encoded))
		}
	}
}

// continued returns the call that f adds to, or nil if f starts one. Neither
// field can be trusted alone: an index may be absent or always 0, and an id may
// be empty, or change within a call.
func (d *decoder) continued(f *fragment) *wire.Part {
	var latest *openCall
	for i := range slices.Backward(d.calls) {
		call := &d.calls[i]
		if f.Index != nil && *f.Index != call.index {
			continue
		}
		if latest == nil {
			latest = call
		}
		if f.ID == "" || f.ID == call.id {
			latest = call
			break
		}
	}
	switch {
	case latest == nil:
		return nil
	case f.Function.Name == "" || latest.part.Name == "":
		return latest.part
	case f.ID != "" && f.ID != latest.id, f.Function.Name != latest.part.Name:
		return nil
	}
	// The name is repeated, which is a new call only if both have arguments of their own.
	if arguments, _ := f.Function.Arguments.(string); len(arguments) > 0 && arguments[0] == '{' && json.Valid([]byte(latest.part.String())) {
		return nil
	}
	return latest.part
}

func (d *decoder) setUsage(u *usage) {
	read, written := cmp.Or(u.PromptDetails.Read, u.DeepSeekRead, u.MoonshotRead), u.PromptDetails.Written
	counts := llm.Usage{
		Input: u.Prompt - read - written, CacheRead: read, CacheWrite: written,
		Output: u.Completion, Reasoning: u.CompletionDetails.Reasoning,
	}
	if u.Total == u.Prompt+u.Completion+counts.Reasoning {
		counts.Output += counts.Reasoning // xAI counts reasoning beside the completion
	}
	if cost, ok := u.Cost.(float64); ok && cost >= 0 && d.compat.openRouter {
		counts.Billed, counts.Cost.Total = true, cost
		if c := u.CostDetails; u.OwnKey {
			counts.Cost.Total += cmp.Or(c.Upstream, c.Prompt+c.Completion)
		}
	}
	d.reply.SetUsage(counts)
}

func (d *decoder) End() error {
	if len(d.details) > 0 {
		d.thinking.Signature = d.details.signature()
	}
	reason := d.reply.Message.RawStopReason
	if reason == "" && d.done && !d.compat.FinishReason {
		reason = "stop"
	}
	switch reason {
	case "":
	case "stop", "end", "eos", "tool_calls", "function_call":
		if d.text == nil && len(d.calls) == 0 && d.native != "" {
			return wire.Flawed("the reply is empty, and its provider gave the reason %q", d.native)
		}
		d.reply.Stop(llm.StopEnd)
	case "length":
		d.reply.Stop(llm.StopLength)
	case "model_length":
		return wire.Stopped(llm.KindOverflow, reason, "")
	case "error", "network_error", "insufficient_system_resource":
		return wire.Stopped(llm.KindTransient, reason, d.native)
	default:
		return wire.Stopped(llm.KindRefused, reason, d.native)
	}
	return nil
}
