package modelserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// responses is OpenAI's Responses API.
type responses struct{}

// reasoned ends the id of an item that followed reasoning, and cannot be sent back without it.
const reasoned = "_r"

func (responses) key(h http.Header) string { return bearer(h) }

func (d responses) decode(r *Request, _ *http.Request) error {
	r.MaxTokens, r.System = int(r.JSON("max_output_tokens").Int()), r.JSON("instructions").Str
	// Tools may also be declared in the input, from the point where they apply.
	// One there replaces an earlier one there, but not one at the top.
	tools := r.JSON("tools").Array()
	top := len(tools)
	for _, tool := range r.JSON(`input.#(type=="additional_tools")#.tools|@flatten`).Array() {
		same := func(earlier gjson.Result) bool { return earlier.Get("name").Str == tool.Get("name").Str }
		tools = slices.Concat(tools[:top], slices.DeleteFunc(tools[top:], same), []gjson.Result{tool})
	}
	for _, tool := range tools {
		if err := r.addTool(tool, "parameters"); err != nil {
			return err
		}
	}
	input := r.JSON("input")
	if input.Type == gjson.String {
		r.add(llm.RoleUser, parts(input)...)
		return nil
	}
	for i, item := range input.Array() {
		if err := d.decodeItem(r, item); err != nil {
			return fmt.Errorf("input[%d]: %w", i, err)
		}
	}
	return nil
}

func (responses) decodeItem(r *Request, item gjson.Result) error {
	var blocks []llm.Block
	id, callID := item.Get("id").Str, item.Get("call_id").Str
	switch kind, role := cmp.Or(item.Get("type").Str, "message"), item.Get("role").Str; {
	case len(callID) > 64 || len(id) > 64:
		return errors.New("an id has at most 64 characters")
	case kind == "additional_tools" || kind == "configuration_update":
		return nil
	case kind == "function_call_output":
		if !item.Get("output").Exists() {
			return errors.New("missing required parameter: 'output'")
		}
		r.addResult(callID, parts(item.Get("output"))...)
		return nil
	case kind == "function_call":
		if item.Get("arguments").Type != gjson.String || id != "" && !strings.HasPrefix(id, "fc") {
			return errors.New("a function_call needs 'arguments' as a string, and any 'id' to begin with 'fc'")
		}
		blocks = append(blocks, toolCall(callID, item.Get("name").Str, item.Get("arguments").Str))
	case kind == "reasoning":
		if !item.Get("summary").IsArray() || item.Get("encrypted_content").Str != signed(id) {
			return fmt.Errorf("the reasoning item %q needs its summary and its whole encrypted content", id)
		}
		blocks = append(blocks, llm.Block{Type: llm.BlockThinking, Text: item.Get("summary.0.text").Str, Signature: signed(id)})
	case kind != "message":
		return fmt.Errorf("invalid value for 'type': %q", kind)
	case role == "developer" || role == "system":
		r.addSystem(llm.JoinText(parts(item.Get("content"))))
		return nil
	case role == "user":
		r.add(llm.RoleUser, parts(item.Get("content"))...)
		return nil
	case role != "assistant" || item.Get(`content.#(type=="input_text")`).Exists():
		return fmt.Errorf("invalid role %q, or content of the wrong type for it", role)
	default:
		blocks = parts(item.Get("content"))
	}
	// The items of one reply follow each other.
	if n := len(r.Messages); n == 0 || r.Messages[n-1].Role != llm.RoleAssistant {
		r.add(llm.RoleAssistant)
	}
	m := r.Messages[len(r.Messages)-1]
	if strings.HasSuffix(id, reasoned) && (len(m.Content) == 0 || m.Content[0].Type != llm.BlockThinking) {
		return fmt.Errorf("item %q was provided without its required 'reasoning' item", id)
	}
	m.Content = append(m.Content, blocks...)
	return nil
}

func (responses) check(r *Request) error {
	switch {
	case !r.JSON("stream").Bool():
		return errNotStreamed
	case r.MaxTokens != 0 && r.MaxTokens < 16:
		return errors.New("invalid 'max_output_tokens': expected a value >= 16")
	case len(r.JSON("prompt_cache_key").Str) > 64:
		return errors.New("invalid 'prompt_cache_key': expected at most 64 characters")
	case r.JSON("reasoning.effort").Str == "minimal" && strings.HasPrefix(r.Model.ID, "gpt-6"):
		return errors.New("unsupported value: 'minimal' is not supported with this model")
	}
	for _, m := range r.Messages {
		if n := len(m.Content); n > 0 && m.Content[n-1].Type == llm.BlockThinking {
			return errors.New("an item of type 'reasoning' was provided without its required following item")
		}
	}
	return checkTurns(r.Messages)
}

func (responses) failure(r *Request, reply *script.Reply, _ int) (int, string) {
	status, kind, code, message := http.StatusBadRequest, "invalid_request_error", "invalid_value", "Invalid request."
	switch reply.Failure() {
	case script.RateLimit:
		status, kind, code, message = 429, "tokens", "rate_limit_exceeded", "Rate limit reached for "+r.Model.ID+" on tokens per min (TPM)."
	case script.Quota:
		status, kind, code = 429, "insufficient_quota", "insufficient_quota"
		message = "You exceeded your current quota, please check your plan and billing details."
	case script.Overloaded:
		status, kind, code, message = 503, "server_error", "server_is_overloaded", "The server is overloaded. Please try again later."
	case script.Server:
		status, kind, code, message = 500, "server_error", "server_error", "The server had an error while processing your request."
	case script.Auth:
		status, code, message = 401, "invalid_api_key", "Incorrect API key provided."
	case script.NotFound:
		status, code, message = 404, "model_not_found", "The model `"+r.Model.ID+"` does not exist or you do not have access to it."
	case script.Overflow:
		code, message = "context_length_exceeded", "Your input exceeds the context window of this model."
	default:
	}
	return status, fmt.Sprintf(`{"error":{"message":%s,"type":%q,"param":null,"code":%q}}`, quote(cmp.Or(reply.Message, message)), kind, code)
}

func (d responses) stream(out *stream) {
	response := func(status, fields string) string {
		return fmt.Sprintf(`{"id":"resp_%s","object":"response","status":%q,"model":%s,%s}`, out.id, status, quote(out.req.Model.ID), fields)
	}
	out.event("response.created", `"response":%s`, response("in_progress", `"output":[],"usage":null`))
	var items []string
	for i := range out.message.Content {
		items = append(items, d.streamItem(out, i))
	}
	if out.reply.Error == script.Midstream {
		out.event("response.failed", `"response":%s`, response("failed",
			`"error":{"code":"server_error","message":`+quote(cmp.Or(out.reply.Message, "The server had an error."))+`},"output":[],"usage":null`))
	}
	if out.broken() {
		return
	}
	status, details, u := "completed", "null", out.message.Usage
	if reason := out.stop("", "", "max_output_tokens", "content_filter"); reason != "" {
		status, details = "incomplete", `{"reason":"`+reason+`"}`
	}
	out.event("response."+status, `"response":%s`, response(status, fmt.Sprintf(
		`"incomplete_details":%s,"output":[%s],"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},`+
			`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":%d},"total_tokens":%d}`,
		details, strings.Join(items, ","), u.Prompt(), u.CacheRead, u.CacheWrite, u.Output, u.Reasoning, u.TotalTokens)))
}

// streamItem streams the block at index i and returns its finished item.
func (responses) streamItem(out *stream, i int) string {
	content := out.message.Content
	b, id, status := content[i], fmt.Sprintf("%s_%d", out.id, i), "completed"
	if i > 0 && content[0].Type == llm.BlockThinking {
		id += reasoned
	}
	if i == len(content)-1 && out.message.StopReason == llm.StopLength {
		status = "incomplete"
	}
	payload := quote(script.Payload(b))
	var added, done, deltas, field, partEvent, part, index string
	switch b.Type {
	case llm.BlockThinking:
		id, deltas, field = "rs_"+id, "response.reasoning_summary_text", "text"
		partEvent, part, index = "response.reasoning_summary_part", `{"type":"summary_text","text":%s}`, `"summary_index":0,`
		const item = `{"id":%q,"type":"reasoning","encrypted_content":%q,"summary":[%s]}`
		added, done = fmt.Sprintf(item, id, signed(id)[:4], ""), fmt.Sprintf(item, id, signed(id), fmt.Sprintf(part, payload))
	case llm.BlockToolCall:
		id, deltas, field = "fc_"+id, "response.function_call_arguments", "arguments"
		const item = `{"id":%q,"type":"function_call","status":%q,"arguments":%s,"call_id":%q,"name":%s}`
		added, done = fmt.Sprintf(item, id, "in_progress", `""`, b.ID, quote(b.Name)), fmt.Sprintf(item, id, status, payload, b.ID, quote(b.Name))
	default:
		id, deltas, field = "msg_"+id, "response.output_text", "text"
		partEvent, part, index = "response.content_part", `{"type":"output_text","annotations":[],"text":%s}`, `"content_index":0,`
		const item = `{"id":%q,"type":"message","status":%q,"content":[%s],"role":"assistant"}`
		added, done = fmt.Sprintf(item, id, "in_progress", ""), fmt.Sprintf(item, id, status, fmt.Sprintf(part, payload))
	}
	at := fmt.Sprintf(`"item_id":%q,"output_index":%d,%s`, id, i, index)
	out.event("response.output_item.added", `"output_index":%d,"item":%s`, i, added)
	if part != "" {
		out.event(partEvent+".added", `%s"part":`+part, at, `""`)
	}
	for chunk := range out.reply.Chunks(script.Payload(b)) {
		out.event(deltas+".delta", `%s"delta":%s`, at, quote(chunk))
	}
	out.event(deltas+".done", `%s%q:%s`, at, field, payload)
	if part != "" {
		out.event(partEvent+".done", `%s"part":`+part, at, payload)
	}
	out.event("response.output_item.done", `"output_index":%d,"item":%s`, i, done)
	return done
}
