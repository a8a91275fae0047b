package chat

import (
	"encoding/json"
	"strings"

	"pcop/internal/llm"
	"pcop/internal/llm/internal/wire"
)

// compat holds the ways in which servers differ, under the names of models.json.
type compat struct {
	MaxTokensField string `json:"maxTokensField"`
	StreamUsage    bool   `json:"supportsUsageInStreaming"`
	FinishReason   bool   `json:"supportsFinishReason"`
	DeveloperRole  bool   `json:"supportsDeveloperRole"`

	ResultName           bool `json:"requiresToolResultName"`
	AssistantAfterResult bool `json:"requiresAssistantAfterToolResult"`
	NonNullContent       bool `json:"requiresNonNullAssistantContent"`
	ToolsWithHistory     bool `json:"requiresToolsWithToolHistory"`

	ThinkingFormat   string                     `json:"thinkingFormat"`
	Effort           bool                       `json:"supportsReasoningEffort"`
	ThinkingAsText   bool                       `json:"requiresThinkingAsText"`
	ReasoningContent bool                       `json:"requiresReasoningContentOnAssistantMessages"`
	TemplateKwargs   map[string]json.RawMessage `json:"chatTemplateKwargs"`
	BudgetField      string                     `json:"thinkingTokenBudgetField"`

	CacheControl    string          `json:"cacheControlFormat"`
	CacheKey        string          `json:"promptCacheKeyMode"`
	SessionAffinity bool            `json:"sendSessionAffinityHeaders"`
	Routing         json.RawMessage `json:"openRouterRouting"`

	openRouter bool // its usage holds the charge
	mistral    bool // it wants call ids of nine characters, and refuses fields that it does not know
}

// compatOf returns the model's switches, and for the rest what its server is known to need.
func compatOf(model *llm.Model) (compat, error) {
	is := func(provider, host string) bool {
		return model.Provider == provider || strings.Contains(strings.ToLower(model.BaseURL), host)
	}
	c := compat{MaxTokensField: "max_tokens", StreamUsage: true, FinishReason: true, Effort: true}
	switch {
	case is("openrouter", "openrouter.ai"):
		c.openRouter, c.SessionAffinity, c.ThinkingFormat = true, true, "openrouter"
		if strings.Contains(model.ID, "anthropic/") {
			c.CacheControl = "anthropic"
		}
	case is("openai", "api.openai.com"):
		c.MaxTokensField, c.DeveloperRole, c.CacheKey = "max_completion_tokens", true, "enabled"
	case is("deepseek", "deepseek.com"):
		c.ThinkingFormat, c.ReasoningContent = "deepseek", true
	case is("mistral", "mistral.ai"):
		// It sends usage unasked.
		c.mistral, c.StreamUsage, c.ResultName, c.AssistantAfterResult = true, false, true, true
	case is("xai", "api.x.ai"), is("moonshotai", "api.moonshot."), is("nvidia", "integrate.api.nvidia.com"):
		c.Effort = false
	case is("zai", "api.z.ai"):
		c.ThinkingFormat, c.Effort = "zai", false
	case is("together", "api.together."):
		c.ThinkingFormat, c.Effort = "together", false
	case wire.IsOllama(model):
		c.NonNullContent = true
	case model.Provider == "vllm", model.Provider == "llama.cpp", model.Provider == "llamacpp":
		c.ThinkingFormat, c.NonNullContent = "qwen-chat-template", true
	}
	return c, wire.Compat(model, &c)
}

type object = map[string]any

// setThinking adds the fields that ask for the request's thinking level.
func (c *compat) setThinking(head object, req *llm.Request) {
	if !req.Model.Reasoning {
		return
	}
	on := req.Thinking != llm.ThinkingOff
	effort, state := wire.Effort(req, string(req.Thinking)), "enabled"
	if !on {
		effort, state = wire.Effort(req, "none"), "disabled"
	}
	sendEffort := c.Effort && on
	switch c.ThinkingFormat {
	case "openrouter":
		// Models that must reason refuse "none".
		if sendEffort = false; on || wire.CanStopThinking(req.Model) {
			head["reasoning"] = object{"effort": effort}
		}
	case "deepseek", "zai":
		head["thinking"] = object{"type": state}
	case "together":
		head["reasoning"] = object{"enabled": on}
	case "qwen":
		head["enable_thinking"] = on
	case "qwen-chat-template":
		head["chat_template_kwargs"], sendEffort = object{"enable_thinking": on, "preserve_thinking": true}, false
	case "chat-template":
		head["chat_template_kwargs"], sendEffort = c.templateKwargs(req), false
	case "string-thinking":
		head["thinking"], sendEffort = effort, false
	default:
		sendEffort = c.Effort && (on || wire.CanStopThinking(req.Model))
	}
	if sendEffort {
		head["reasoning_effort"] = effort
	}
	if c.BudgetField != "" && on {
		head[c.BudgetField] = wire.Budget(req)
	}
}

// templateKwargs returns the user's values for the chat template, each
// {"$var": "thinking.…"} replaced by what it names.
func (c *compat) templateKwargs(req *llm.Request) object {
	on, kwargs := req.Thinking != llm.ThinkingOff, object{}
	for name, value := range c.TemplateKwargs {
		var ref struct {
			Var         string `json:"$var"`
			OmitWhenOff bool   `json:"omitWhenOff"`
		}
		switch {
		case json.Unmarshal(value, &ref) != nil || ref.Var == "":
			kwargs[name] = value
		case ref.Var == "thinking.enabled" && (on || !ref.OmitWhenOff):
			kwargs[name] = on
		case ref.Var == "thinking.budget" && on:
			kwargs[name] = wire.Budget(req)
		case on:
			kwargs[name] = wire.Effort(req, string(req.Thinking))
		}
	}
	return kwargs
}
