package modelserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/llm/script"
)

// gemini is the streamGenerateContent API.
type gemini struct{}

func (gemini) key(h http.Header) string { return h.Get("X-Goog-Api-Key") }

func (g gemini) decode(r *Request, h *http.Request) error {
	var method string
	r.Model.ID, method, _ = strings.Cut(h.PathValue("call"), ":")
	if method != "streamGenerateContent" || h.URL.Query().Get("alt") != "sse" {
		return errNotStreamed
	}
	r.MaxTokens = int(r.JSON("generationConfig.maxOutputTokens").Int())
	r.System = llm.JoinText(parts(r.JSON("systemInstruction.parts")))
	for _, tool := range r.JSON("tools.#.functionDeclarations|@flatten").Array() {
		schemaKey := "parametersJsonSchema"
		if tool.Get("parameters").Exists() {
			schemaKey = "parameters"
		}
		if err := r.addTool(tool, schemaKey); err != nil {
			return err
		}
	}
	var calls []llm.Block
	for i, content := range r.JSON("contents").Array() {
		if err := g.decodeContent(r, content, calls); err != nil {
			return fmt.Errorf("contents[%d]: %w", i, err)
		}
		calls = r.Messages[len(r.Messages)-1].ToolCalls()
	}
	return nil
}

// decodeContent decodes one turn, which must answer all of calls.
func (gemini) decodeContent(r *Request, content gjson.Result, calls []llm.Block) error {
	role := llm.RoleUser
	switch name := content.Get("role").Str; name {
	case "model":
		role = llm.RoleAssistant
	case "user":
	default:
		return fmt.Errorf("please use a valid role: user, model; not %q", name)
	}
	var blocks []llm.Block
	results := 0
	for _, part := range content.Get("parts").Array() {
		var b llm.Block
		switch call, result := part.Get("functionCall"), part.Get("functionResponse"); {
		case result.Exists():
			if results == len(calls) || result.Get("name").Str != calls[results].Name || !result.Get("response").IsObject() {
				return errors.New("each function response must be an object, and follow its function call in order")
			}
			failure := result.Get("response.error")
			m := r.addResult(cmp.Or(result.Get("id").Str, calls[results].ID), llm.Text(result.Get("response.output").String()+failure.String()))
			m.IsError = failure.Exists()
			results++
			continue
		case call.Exists():
			if args := call.Get("args"); args.Exists() && !args.IsObject() {
				return errors.New("functionCall.args must be an object")
			}
			b = toolCall(cmp.Or(call.Get("id").Str, "unnamed_"+strconv.Itoa(len(blocks))), call.Get("name").Str, call.Get("args").Raw)
		case part.Get("inlineData").Exists():
			b = llm.Block{Type: llm.BlockImage, MimeType: part.Get("inlineData.mimeType").Str}
		case part.Get("thought").Bool():
			b = llm.Block{Type: llm.BlockThinking, Text: part.Get("text").Str}
		case part.Get("text").Str != "" || part.Get("text").Exists() && part.Get("thoughtSignature").Exists():
			b = llm.Text(part.Get("text").Str)
		default:
			return errors.New("required oneof field 'data' must have one initialized field")
		}
		b.Signature = part.Get("thoughtSignature").Str
		blocks = append(blocks, b)
	}
	if results != len(calls) {
		return errors.New("please ensure that the number of function response parts is equal to the number of function call parts of the function call turn")
	}
	if len(blocks) > 0 || results == 0 {
		r.add(role, blocks...)
	}
	return nil
}

func (gemini) check(r *Request) error {
	thinking := r.JSON("generationConfig.thinkingConfig")
	if thinking.Get("thinkingBudget").Exists() && thinking.Get("thinkingLevel").Exists() {
		return errors.New("you can only set one of thinking budget and thinking level")
	}
	if err := checkTurns(r.Messages); err != nil || strings.HasPrefix(r.Model.ID, "gemini-2") {
		return err
	}
	// Only the current turn, which began at the last user text, is checked.
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == llm.RoleUser {
			break
		}
		calls := m.ToolCalls()
		if len(calls) == 0 {
			continue
		}
		if first := calls[0]; first.Signature != signed(first.Name) && first.Signature != "skip_thought_signature_validator" {
			return fmt.Errorf("function call `%s` is missing a thought_signature in functionCall parts", first.Name)
		}
	}
	return nil
}

func (gemini) failure(r *Request, reply *script.Reply, window int) (int, string) {
	status, kind, message, details := http.StatusBadRequest, "INVALID_ARGUMENT", "Request contains an invalid argument.", ""
	switch f := reply.Failure(); f {
	case script.RateLimit, script.Quota:
		// The two differ only in the quota's id.
		status, kind, message = 429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."
		period, delay := "Minute", reply.Backoff().Seconds()
		if f == script.Quota {
			period, delay = "Day", cmp.Or(delay, 36)
		}
		details = `{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"GenerateRequestsPer` + period + `PerProjectPerModel","quotaValue":"250"}]}`
		if delay > 0 {
			details += fmt.Sprintf(`,{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%gs"}`, delay)
		}
	case script.Overloaded:
		status, kind, message = 503, "UNAVAILABLE", "The model is overloaded. Please try again later."
	case script.Server:
		status, kind, message = 500, "INTERNAL", "An internal error has occurred."
	case script.Auth:
		message = "API key not valid. Please pass a valid API key."
		details = `{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"API_KEY_INVALID","domain":"googleapis.com"}`
	case script.NotFound:
		status, kind, message = 404, "NOT_FOUND", "models/"+r.Model.ID+" is not found for API version v1beta, or is not supported for generateContent."
	case script.Overflow:
		message = fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", r.Estimate(), window)
	default:
	}
	if details != "" {
		details = `,"details":[` + details + "]"
	}
	status = cmp.Or(reply.Status, status)
	return status, fmt.Sprintf(`{"error":{"code":%d,"message":%s,"status":%q%s}}`, status, quote(cmp.Or(reply.Message, message)), kind, details)
}

func (gemini) stream(out *stream) {
	send := func(part, candidate, usage string) {
		out.printf(`data: {"candidates":[{"content":{"parts":[%s],"role":"model"},%s"index":0}],%s"modelVersion":%s,"responseId":"resp_%s"}`+"\r\n\r\n",
			part, candidate, usage, quote(out.req.Model.ID), out.id)
	}
	finish, first := out.stop("STOP", "STOP", "MAX_TOKENS", "SAFETY"), true
	for _, b := range out.message.Content {
		switch {
		case b.Type != llm.BlockToolCall:
			thought := ""
			if b.Type == llm.BlockThinking {
				thought = `,"thought":true`
			}
			for chunk := range out.reply.Chunks(b.Text) {
				send(`{"text":`+quote(chunk)+thought+"}", "", "")
			}
		case json.Valid(b.Arguments):
			signature := ""
			if first {
				signature, first = `,"thoughtSignature":`+quote(signed(b.Name)), false
			}
			send(fmt.Sprintf(`{"functionCall":{"name":%s,"args":%s,"id":%q}%s}`, quote(b.Name), b.Arguments, b.ID, signature), "", "")
		case finish == "STOP": // calls arrive whole or not at all
			finish = "MALFORMED_FUNCTION_CALL"
		}
	}
	if out.reply.Error == script.Midstream {
		out.printf(`data: {"error":{"code":503,"message":%s,"status":"UNAVAILABLE"}}`+"\r\n\r\n", quote(cmp.Or(out.reply.Message, "The model is overloaded.")))
	}
	if u := out.message.Usage; !out.broken() {
		send(`{"text":""}`, `"finishReason":"`+finish+`",`, fmt.Sprintf(
			`"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"thoughtsTokenCount":%d,"totalTokenCount":%d},`,
			u.Prompt(), u.CacheRead, u.Output-u.Reasoning, u.Reasoning, u.TotalTokens))
	}
}
