package wire

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"pcop/internal/llm"
	"pcop/internal/text"
)

// Transient returns the error for an outage that may pass.
func Transient(format string, args ...any) error {
	return &llm.Error{Kind: llm.KindTransient, Message: fmt.Sprintf(format, args...)}
}

// Flawed returns the error for a bad reply that the model may do better at once.
func Flawed(format string, args ...any) error {
	return &llm.Error{Kind: llm.KindTransient, Flawed: true, Message: fmt.Sprintf(format, args...)}
}

// Stopped returns the error for a reply that the server ended for the given reason.
func Stopped(kind llm.Kind, reason, detail string) error {
	message := fmt.Sprintf("the reply was stopped for the reason %q", text.Line(reason, 100))
	if detail != "" {
		message += ": " + text.Line(detail, 300)
	}
	return &llm.Error{Kind: kind, Message: message}
}

func unreachable(host string, err error) error {
	e := &llm.Error{
		Kind: llm.KindTransient, Message: fmt.Sprintf("no answer from %s: %v", host, err),
		Advice: "check the network, that the server is running, and the provider's base URL",
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	if untrusted || notTLS {
		e.Kind, e.Advice = llm.KindInvalid, "check the provider's base URL; for a private certificate authority, set SSL_CERT_FILE"
	}
	return e
}

// silentOverflow returns an error for a reply that came although the
// conversation did not fit, and so cannot be trusted. A count above the window
// is no sign of that: it shows that the window is larger than was assumed.
func silentOverflow(req *llm.Request, reply *llm.Message) error {
	model, read := req.Model, reply.Usage.Prompt()
	e := &llm.Error{Kind: llm.KindOverflow}
	switch {
	// Gemini refuses a prompt that is too long, and reports no output for a call that it cut off.
	case reply.StopReason == llm.StopLength && reply.Usage.Output == 0 && len(reply.Content) == 0 && model.API != llm.APIGemini:
		e.Message = "the conversation left no room for a reply"
	case IsOllama(model) && read > 0 && droppedMessages(req, read):
		e.Message = fmt.Sprintf("Ollama read only %d tokens and dropped the rest of the conversation", read)
		e.Advice = "restart Ollama with a larger window, as in OLLAMA_CONTEXT_LENGTH=32768 ollama serve"
	default:
		return nil
	}
	return e
}

// IsOllama reports whether Ollama serves the model.
func IsOllama(model *llm.Model) bool {
	return model.Provider == "ollama" || strings.Contains(model.BaseURL, ":11434")
}

// droppedMessages reports whether a server read far less text than it was sent.
func droppedMessages(req *llm.Request, read int) bool {
	const smallestWindow = 4096
	size := len(req.System)
	for _, m := range req.Messages {
		for _, b := range m.Content {
			if b.Type != llm.BlockThinking { // chat templates leave old thinking out
				size += len(b.Text) + len(b.Arguments)
			}
		}
	}
	sent := llm.EstimateText(size)
	return sent > smallestWindow && read < sent/2
}

// explain returns err as an [llm.Error] that names the model and says what to do.
func explain(req *llm.Request, err error) error {
	e, ok := errors.AsType[*llm.Error](err)
	if !ok {
		e = &llm.Error{Kind: llm.KindInvalid, Message: err.Error()}
	}
	if f, ok := errors.AsType[*failure](err); ok {
		e.Kind, e.Status, e.RetryAfter = f.kind(), f.status, f.delay()
		e.Final, e.Flawed = f.header.Get("X-Should-Retry") == "false", f.labelled("tool_use_failed")
		if f.status != 0 {
			e.Message = fmt.Sprintf("HTTP %d: %s", f.status, f.message)
		}
		if f.says("enable-auto-tool-choice", "--jinja") {
			e.Kind, e.Advice = llm.KindInvalid, "restart the server with tool calls on: --jinja for llama.cpp, --enable-auto-tool-choice and --tool-call-parser for vLLM"
		}
	}
	const shortestSecret = 8 // local servers take dummy keys such as "none"
	if key := strings.TrimSpace(req.Auth.Key); len(key) >= shortestSecret {
		e.Message = strings.ReplaceAll(e.Message, key, "[key]")
	}
	e.Message = req.Model.String() + ": " + e.Message
	e.Advice = cmp.Or(e.Advice, advice(req, e))
	return e
}

func advice(req *llm.Request, e *llm.Error) string {
	model := req.Model
	switch e.Kind {
	case llm.KindAuth:
		if req.Auth.Key == "" {
			return fmt.Sprintf("%s wants a key: set its variable, or its apiKey in models.json", model.Provider)
		}
		return fmt.Sprintf("check that %s is valid and may use %s", keyName(req), model.ID)
	case llm.KindQuota:
		return fmt.Sprintf("add credit or quota to the account of %s, or choose another provider's model", keyName(req))
	case llm.KindRateLimit:
		if e.RetryAfter >= time.Second {
			return fmt.Sprintf("%s is rate limited: try again in %v, or choose another model", model.Provider, e.RetryAfter.Round(time.Second))
		}
		return model.Provider + " is rate limited: try again later, or choose another model"
	case llm.KindOverflow:
		return "send less, start a new conversation, or choose a model with a larger window"
	case llm.KindRefused:
		return "reword the task, or choose another model"
	case llm.KindTransient:
		return "try again, or choose another model"
	default:
	}
	switch {
	case e.Status/100 == 3:
		return "the server redirects, and keys are not sent on: set the provider's base URL to the new address"
	case e.Status == http.StatusNotFound && IsOllama(model):
		return fmt.Sprintf("check the name with `ollama list`, or run `ollama pull %s`", model.ID)
	case e.Status == http.StatusNotFound:
		return fmt.Sprintf("check the model's name (`pcop models` lists the known ones), that %s may use it, and the provider's base URL", keyName(req))
	}
	return "check the model's name (`pcop models` lists the known ones) and its settings in models.json, or choose another model"
}

func keyName(req *llm.Request) string {
	if req.Auth.Source == "" {
		return "the key"
	}
	return "the key from " + req.Auth.Source
}
