package modelserver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// anthropic is the Messages API.
type anthropic struct{}

func (anthropic) key(h http.Header) string { return cmp.Or(h.Get("X-Api-Key"), bearer(h)) }

func (a anthropic) decode(r *Request, _ *http.Request) error {
	r.MaxTokens = int(r.JSON("max_tokens").Int())
	r.System = llm.JoinText(parts(r.JSON("system")))
	for _, tool := range r.JSON("tools").Array() {
		if err := r.addTool(tool, "input_schema"); err != nil {
			return err
		}
	}
	for i, m := range r.JSON("messages").Array() {
		if err := a.decodeMessage(r, llm.Role(m.Get("role").Str), m.Get("content")); err != nil {
			return fmt.Errorf("messages.%d: %w", i, err)
		}
	}
	return nil
}

func (anthropic) decodeMessage(r *Request, role llm.Role, content gjson.Result) error {
	if role != llm.RoleUser && role != llm.RoleAssistant && role != llm.RoleSystem {
		return fmt.Errorf("unexpected role %q", role)
	}
	if !content.IsArray() || role == llm.RoleSystem {
		r.add(role, parts(content)...)
		return nil
	}
	var blocks []llm.Block
	results := 0
	for _, b := range content.Array() {
		switch kind := b.Get("type").Str; kind {
		case "text":
			if blocks = append(blocks, llm.Text(b.Get("text").Str)); blank(blocks[len(blocks)-1].Text) {
				return errors.New("text content blocks must contain non-whitespace text")
			}
		case "image", "document":
			blocks = append(blocks, llm.Block{Type: llm.BlockImage, MimeType: b.Get("source.media_type").Str})
		case "thinking":
			if !b.Get("thinking").Exists() {
				return errors.New("thinking.thinking: Field required")
			}
			blocks = append(blocks, llm.Block{Type: llm.BlockThinking, Text: b.Get("thinking").Str, Signature: b.Get("signature").Str})
		case "tool_use":
			if !portable(b.Get("id").Str) || !b.Get("input").IsObject() {
				return errors.New("tool_use needs an id that matches ^[a-zA-Z0-9_-]+$ and an input that is an object")
			}
			blocks = append(blocks, toolCall(b.Get("id").Str, b.Get("name").Str, b.Get("input").Raw))
		case "tool_result":
			if len(blocks) > 0 {
				return errors.New("tool_result blocks must come first in the message")
			}
			m := r.addResult(b.Get("tool_use_id").Str, parts(b.Get("content"))...)
			if m.IsError = b.Get("is_error").Bool(); m.IsError && blank(m.Text()) {
				return errors.New("tool_result: content cannot be empty if is_error is true")
			}
			results++
		default:
			return fmt.Errorf("unexpected content block type %q", kind)
		}
	}
	if len(blocks) > 0 || results == 0 {
		r.add(role, blocks...)
	}
	return nil
}

var claudeVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^claude-[a-z]+-(\d(?:-\d)?)(?:$|\D)`) })

func (a anthropic) check(r *Request) error {
	version := "" // "4-5", "5", "5-6": they sort as text
	if m := claudeVersion().FindStringSubmatch(r.Model.ID); m != nil {
		version = m[1]
	}
	thinking := r.JSON("thinking")
	mode, budget := thinking.Get("type").Str, int(thinking.Get("budget_tokens").Int())
	switch {
	case r.Header.Get("Anthropic-Version") == "":
		return errors.New("anthropic-version: header is required")
	case r.MaxTokens < 1:
		return errors.New("max_tokens: Field required")
	case strings.Count(r.json.Raw, `"cache_control":`) > 4:
		return errors.New("a maximum of 4 blocks with cache_control may be provided")
	case mode == "enabled" && version >= "5-5", mode == "disabled" && version >= "5-5" && !strings.Contains(r.Model.ID, "haiku"):
		return fmt.Errorf("thinking.type: %q is not supported for this model", mode)
	case mode == "enabled" && (budget < 1024 || budget >= r.MaxTokens):
		return errors.New("thinking.budget_tokens must be at least 1024 and less than max_tokens")
	case version >= "5-5" && len(r.JSON("[temperature,top_p,top_k]").Array()) > 0:
		return errors.New("temperature, top_p and top_k are not supported for this model")
	}
	bound := version >= "5-6" && thinking.Get("block_binding.prefix_mismatch_behavior").Str != "drop_block"
	return cmp.Or(checkTurns(r.Messages), a.checkBlocks(r, bound))
}

func (anthropic) checkBlocks(r *Request, bound bool) error {
	ids := map[string]bool{}
	for i, m := range r.Messages {
		for _, b := range m.Content {
			switch {
			case b.Type == llm.BlockToolCall && ids[b.ID]:
				return fmt.Errorf("messages.%d: `tool_use` ids must be unique", i)
			case b.Type == llm.BlockToolCall:
				ids[b.ID] = true
			case b.Type != llm.BlockThinking:
			case !strings.HasPrefix(b.Signature, signed(b.Text)):
				return fmt.Errorf("messages.%d: Invalid `signature` in `thinking` block", i)
			case bound && b.Signature != r.signature(b.Text, i):
				return fmt.Errorf("messages.%d: Invalid `signature` in `thinking` block: it is bound to a different conversation", i)
			}
		}
	}
	return nil
}

func (anthropic) failure(r *Request, reply *script.Reply, window int) (int, string) {
	status, kind, message, details := http.StatusBadRequest, "invalid_request_error", "Invalid request", ""
	switch reply.Failure() {
	case script.RateLimit:
		status, kind, message = 429, "rate_limit_error", "This request would exceed your organization's rate limit of 50,000 input tokens per minute."
	case script.Quota:
		status, kind, message = 429, "rate_limit_error", "You have reached your API usage limits."
		details = `,"details":{"error_code":"enforced_spend_limit_reached"}`
	case script.Overloaded:
		status, kind, message = 529, "overloaded_error", "Overloaded"
	case script.Server:
		status, kind, message = 500, "api_error", "Internal server error"
	case script.Auth:
		status, kind, message = 401, "authentication_error", "invalid x-api-key"
	case script.NotFound:
		status, kind, message = 404, "not_found_error", "model: "+r.Model.ID
	case script.Overflow:
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", r.Estimate(), window)
	default:
	}
	return status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%s%s},"request_id":"req_test"}`, kind, quote(cmp.Or(reply.Message, message)), details)
}

func (anthropic) usage(u llm.Usage, output int) string {
	return fmt.Sprintf(`{"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},"output_tokens":%d}`,
		u.Input, u.CacheWrite, u.CacheRead, u.CacheWrite-u.CacheWrite1h, u.CacheWrite1h, output)
}

func (a anthropic) message(out *stream, content, stop string, output int) string {
	return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[%s],"stop_reason":%s,"stop_sequence":null,"usage":%s}`,
		out.id, quote(out.req.Model.ID), content, stop, a.usage(out.message.Usage, output))
}

func (anthropic) stopReason(out *stream) string {
	return quote(out.stop("end_turn", "tool_use", "max_tokens", "refusal"))
}

func (anthropic) block(b llm.Block) string {
	switch b.Type {
	case llm.BlockThinking:
		return fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":%q}`, quote(b.Text), b.Signature)
	case llm.BlockToolCall:
		return fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%s,"input":%s}`, b.ID, quote(b.Name), object(b.Arguments))
	default:
		return fmt.Sprintf(`{"type":"text","text":%s}`, quote(b.Text))
	}
}

func (a anthropic) stream(out *stream) {
	out.event("message_start", `"message":%s`, a.message(out, "", "null", 1))
	out.event("ping", "")
	for i, b := range out.message.Content {
		delta := `"type":"text_delta","text"`
		if b.Type == llm.BlockThinking {
			delta = `"type":"thinking_delta","thinking"`
		}
		if b.Type == llm.BlockToolCall {
			delta = `"type":"input_json_delta","partial_json"`
		}
		out.event("content_block_start", `"index":%d,"content_block":%s`, i, a.block(llm.Block{Type: b.Type, ID: b.ID, Name: b.Name}))
		for chunk := range out.reply.Chunks(script.Payload(b)) {
			out.event("content_block_delta", `"index":%d,"delta":{%s:%s}`, i, delta, quote(chunk))
		}
		if b.Type == llm.BlockThinking {
			out.event("content_block_delta", `"index":%d,"delta":{"type":"signature_delta","signature":%q}`, i, out.req.signature(b.Text, len(out.req.Messages)))
		}
		out.event("content_block_stop", `"index":%d`, i)
	}
	if out.reply.Error == script.Midstream {
		out.event("error", `"error":{"type":"overloaded_error","message":%s}`, quote(cmp.Or(out.reply.Message, "Overloaded")))
	}
	if !out.broken() {
		out.event("message_delta", `"delta":{"stop_reason":%s,"stop_sequence":null},"usage":%s`, a.stopReason(out), a.usage(out.message.Usage, out.message.Usage.Output))
		out.event("message_stop", "")
	}
}

// whole answers a request that is not streamed, which Claude Code sends after a broken stream.
func (a anthropic) whole(out *stream) {
	if out.broken() {
		return
	}
	var blocks []string
	for _, b := range out.message.Content {
		b.Signature = out.req.signature(b.Text, len(out.req.Messages))
		blocks = append(blocks, a.block(b))
	}
	out.printf("%s", a.message(out, strings.Join(blocks, ","), a.stopReason(out), out.message.Usage.Output))
}

func countTokens(w http.ResponseWriter, h *http.Request) {
	size, _ := io.Copy(io.Discard, h.Body)
	writeJSON(w, http.StatusOK, map[string]int{"input_tokens": llm.EstimateText(int(size))})
}
