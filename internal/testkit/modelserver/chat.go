package modelserver

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// chat is the Chat Completions API, as DeepSeek or as a local server speaks it.
type chat struct{ deepseek bool }

func (chat) key(h http.Header) string { return bearer(h) }

func (c chat) decode(r *Request, _ *http.Request) error {
	r.MaxTokens = int(cmp.Or(r.JSON("max_tokens").Int(), r.JSON("max_completion_tokens").Int()))
	for _, tool := range r.JSON("tools").Array() {
		if err := r.addTool(tool.Get("function"), "parameters"); err != nil {
			return err
		}
	}
	needsReasoning := c.deepseek && len(r.Tools) > 0 && r.JSON("thinking.type").Str != "disabled"
	for i, m := range r.JSON("messages").Array() {
		if err := c.decodeMessage(r, m, needsReasoning); err != nil {
			return fmt.Errorf("messages[%d]: %w", i, err)
		}
	}
	return nil
}

func (c chat) decodeMessage(r *Request, m gjson.Result, needsReasoning bool) error {
	content := parts(m.Get("content"))
	switch role := m.Get("role").Str; {
	case role == "system" || role == "developer" && !c.deepseek:
		r.addSystem(llm.JoinText(content))
	case role == "user":
		r.add(llm.RoleUser, content...)
	case role == "tool":
		if blank(r.addResult(m.Get("tool_call_id").Str, content...).Text()) {
			return errors.New("the content of a tool message must not be empty")
		}
	case role == "assistant":
		reasoning := m.Get("reasoning_content")
		if needsReasoning && reasoning.Type != gjson.String {
			return errors.New("the `reasoning_content` in the thinking mode must be passed back to the API")
		}
		if reasoning.Str != "" {
			content = append([]llm.Block{{Type: llm.BlockThinking, Text: reasoning.Str}}, content...)
		}
		for _, call := range m.Get("tool_calls").Array() {
			args := call.Get("function.arguments")
			if args.Type != gjson.String || !gjson.Valid(args.Str) {
				return errors.New("function.arguments must be a string of JSON")
			}
			content = append(content, toolCall(call.Get("id").Str, call.Get("function.name").Str, args.Str))
		}
		r.add(llm.RoleAssistant, content...)
	default:
		return fmt.Errorf("unknown role %q", role)
	}
	return nil
}

func (chat) check(r *Request) error {
	switch {
	case !r.JSON("stream").Bool():
		return errNotStreamed
	case len(r.Tools) == 0 && r.JSON("tools").IsArray():
		return errors.New("invalid 'tools': empty array")
	}
	return checkTurns(r.Messages)
}

func (c chat) failure(r *Request, reply *script.Reply, window int) (int, string) {
	const body = `{"error":{"message":%s,"type":%q,"param":null,"code":%s}}`
	say := func(message string) string { return quote(cmp.Or(reply.Message, message)) }
	switch f := reply.Failure(); {
	case f == script.Quota:
		return http.StatusPaymentRequired, fmt.Sprintf(body, say("Insufficient Balance"), "unknown_error", `"invalid_request_error"`)
	case f == script.Overflow && c.deepseek:
		message := fmt.Sprintf("This model's maximum context length is %d tokens. However, you requested %d tokens.", window, r.Estimate())
		return http.StatusBadRequest, fmt.Sprintf(body, say(message), "invalid_request_error", `"invalid_request_error"`)
	case f == script.Overflow: // as llama.cpp words it
		message := fmt.Sprintf("request (%d tokens) exceeds the available context size (%d tokens), try increasing it", r.Estimate(), window)
		return http.StatusBadRequest, fmt.Sprintf(body, say(message), "exceed_context_size_error", "400")
	}
	return responses{}.failure(r, reply, window)
}

func (c chat) stream(out *stream) {
	head := fmt.Sprintf(`data: {"id":"chatcmpl-%s","object":"chat.completion.chunk","created":1,"model":%s,`, out.id, quote(out.req.Model.ID))
	send := func(delta, finish string) {
		out.printf(`%s"choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`+"\n\n", head, delta, finish)
	}
	out.printf(": keep-alive\n\n")
	send(`"role":"assistant","content":""`, "null")
	calls := 0
	for _, b := range out.message.Content {
		delta := `"content":%s`
		if b.Type == llm.BlockThinking {
			delta = `"reasoning_content":%s`
		}
		if b.Type == llm.BlockToolCall {
			send(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%s,"arguments":""}}]`, calls, b.ID, quote(b.Name)), "null")
			delta = fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%%s}}]`, calls)
			calls++
		}
		for chunk := range out.reply.Chunks(script.Payload(b)) {
			send(fmt.Sprintf(delta, quote(chunk)), "null")
		}
	}
	if out.reply.Error == script.Midstream {
		out.printf(`data: {"error":{"message":%s,"type":"server_error","code":503}}`+"\n\n", quote(cmp.Or(out.reply.Message, "The server is overloaded.")))
	}
	if out.broken() {
		return
	}
	send("", quote(out.stop("stop", "tool_calls", "length", "content_filter")))
	if u := out.message.Usage; out.req.JSON("stream_options.include_usage").Bool() {
		cached := fmt.Sprintf(`"prompt_tokens_details":{"cached_tokens":%d}`, u.CacheRead)
		if c.deepseek {
			cached = fmt.Sprintf(`"prompt_cache_hit_tokens":%d,"prompt_cache_miss_tokens":%d`, u.CacheRead, u.Input)
		}
		out.printf(`%s"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d,%s,"completion_tokens_details":{"reasoning_tokens":%d}}}`+"\n\n",
			head, u.Prompt(), u.Output, u.TotalTokens, cached, u.Reasoning)
	}
	out.printf("data: [DONE]\n\n")
}
