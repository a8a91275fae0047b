package gemini

import (
	"cmp"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

type decoder struct {
	reply  *wire.Reply
	open   *wire.Part // the text or thinking that the next part may continue
	detail string     // of the finish reason
	req    *llm.Request
}

func newDecoder(req *llm.Request, reply *wire.Reply) wire.Decoder {
	return &decoder{reply: reply, req: req}
}

type event struct {
	Candidates []struct {
		Content       content `json:"content"`
		FinishReason  string  `json:"finishReason"`
		FinishMessage string  `json:"finishMessage"`
	} `json:"candidates"`
	Feedback struct {
		BlockReason string `json:"blockReason"`
		Message     string `json:"blockReasonMessage"`
	} `json:"promptFeedback"`
	Usage struct {
		Prompt   int `json:"promptTokenCount"`
		Cached   int `json:"cachedContentTokenCount"`
		Answer   int `json:"candidatesTokenCount"`
		Thoughts int `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
	ID    string `json:"responseId"`
	Model string `json:"modelVersion"`
	Error any    `json:"error"`
}

// Event never reports the last one: the API marks none, and usage may follow the finish reason.
func (d *decoder) Event(data []byte) (last bool, err error) {
	if string(data) == wire.Done { // added by some gateways
		return true, nil
	}
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return true, err
	}
	m := d.reply.Message
	m.ResponseID, m.ResponseModel = cmp.Or(e.ID, m.ResponseID), cmp.Or(e.Model, m.ResponseModel)
	if u := e.Usage; u.Prompt+u.Answer+u.Thoughts > 0 {
		d.reply.SetUsage(llm.Usage{Input: u.Prompt - u.Cached, CacheRead: u.Cached, Output: u.Answer + u.Thoughts, Reasoning: u.Thoughts})
	}
	switch {
	case e.Error != nil:
		return true, wire.StreamError(data)
	case len(e.Candidates) > 0:
		candidate := e.Candidates[0]
		for _, p := range candidate.Content.Parts {
			d.part(p)
		}
		if candidate.FinishReason != "" {
			m.RawStopReason, d.detail = candidate.FinishReason, candidate.FinishMessage
		}
	case e.Feedback.BlockReason != "":
		return true, wire.Stopped(llm.KindRefused, e.Feedback.BlockReason, e.Feedback.Message)
	}
	return false, nil
}

func (d *decoder) part(p part) {
	if p.Call != nil {
		d.open.Close()
		d.open = nil
		call := d.reply.Open(llm.Block{Type: llm.BlockToolCall, ID: p.Call.ID, Name: p.Call.Name, Signature: p.Signature})
		if args := string(p.Call.Args); args != "null" {
			call.Append(args)
		}
		call.Close()
		return
	}
	text, kind := *cmp.Or(p.Text, new("")), llm.BlockText
	if text == "" && p.Signature == "" {
		return
	}
	if p.Thought {
		kind = llm.BlockThinking
	}
	// Parts join into one block, so that a sentence stays whole. A block has one signature.
	if d.open == nil || d.open.Type != kind || p.Signature != "" && d.open.Signature != "" {
		d.open.Close()
		d.open = d.reply.Open(llm.Block{Type: kind})
	}
	switch at := len(d.open.String()); {
	case p.Signature != "":
		if d.open.Signature = p.Signature; at > 0 {
			d.open.Signed = &[2]int{at, at + len(text)}
		}
	case d.open.Signature != "" && d.open.Signed == nil:
		d.open.Signed = &[2]int{0, at}
	}
	d.open.Append(text)
}

func (d *decoder) End() error {
	reason := d.reply.Message.RawStopReason
	if reason == "MALFORMED_FUNCTION_CALL" && d.mayBeCutOff() {
		reason = "MAX_TOKENS"
	}
	switch reason {
	case "":
	case "STOP":
		d.reply.Stop(llm.StopEnd)
	case "MAX_TOKENS", "CONTINUATION":
		d.reply.Stop(llm.StopLength)
	case "MALFORMED_RESPONSE", "MALFORMED_FUNCTION_CALL":
		return wire.Flawed("the reply was stopped for the reason %q", reason)
	default:
		return wire.Stopped(llm.KindRefused, reason, d.detail)
	}
	return nil
}

// mayBeCutOff reports whether the output limit is the likely cause of a broken
// call. The API often leaves such a call out of the usage, so a lowered limit is enough.
func (d *decoder) mayBeCutOff() bool {
	limit := d.req.MaxTokens
	return limit > 0 && (limit < d.req.Model.MaxTokens || d.reply.Message.Usage.Output >= limit*9/10)
}
