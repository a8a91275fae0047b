package wire

import (
	"cmp"

	json "github.com/goccy/go-json"

	"pcop/internal/llm"
)

// Runs splits a history into runs of messages that are together.
func Runs(history []*llm.Message, together func(a, b *llm.Message) bool) [][]*llm.Message {
	var runs [][]*llm.Message
	start := 0
	for i := range history {
		if i+1 == len(history) || !together(history[i], history[i+1]) {
			runs = append(runs, history[start:i+1])
			start = i + 1
		}
	}
	return runs
}

// BothResults reports whether a and b are tool results.
func BothResults(a, b *llm.Message) bool {
	return a.Role == llm.RoleToolResult && b.Role == llm.RoleToolResult
}

// Images returns the image blocks of messages.
func Images(messages ...*llm.Message) []llm.Block {
	var images []llm.Block
	for _, m := range messages {
		for _, b := range m.Content {
			if b.Type == llm.BlockImage {
				images = append(images, b)
			}
		}
	}
	return images
}

// ImagesFollow introduces tool results' images where only a user may send one.
const ImagesFollow = "The tool results above came with these images:"

// DataURL returns an image as a data URL.
func DataURL(image llm.Block) string { return "data:" + image.MimeType + ";base64," + image.Data }

// Schema returns a tool's parameters, which providers want even when there are none.
func Schema(tool llm.ToolSpec) json.RawMessage {
	if s := string(tool.Parameters); s == "" || s == "{}" || s == "null" {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return tool.Parameters
}

// CacheKey returns the key that OpenAI's formats find a conversation's cache by.
func CacheKey(req *llm.Request) string { return req.Conversation[:min(len(req.Conversation), 64)] }

// Ephemeral is the cache_control that ends a prefix which Claude is to cache.
var Ephemeral = json.RawMessage(`{"type":"ephemeral"}`)

// Budget returns the thinking tokens for a model that takes a number in place of
// a level. It leaves at least half of the output limit for the answer.
func Budget(req *llm.Request) int {
	var budget int
	switch req.Thinking {
	case llm.ThinkingOff:
	case llm.ThinkingMinimal:
		budget = 1024
	case llm.ThinkingLow:
		budget = 2048
	case llm.ThinkingMedium:
		budget = 8192
	case llm.ThinkingHigh:
		budget = 16384
	default:
		budget = 24576
	}
	return min(budget, cmp.Or(req.MaxTokens/2, budget))
}

// Effort returns the provider's word for the request's thinking level: the one
// that the user gave the model, else usual.
func Effort(req *llm.Request, usual string) string {
	return *cmp.Or(req.Model.LevelNames[req.Thinking], &usual)
}

// CanStopThinking reports whether the model is known to take a request not to
// think. One whose levels are not listed may refuse it, and a user's list has
// "off" unless it says otherwise, so there it must be named.
func CanStopThinking(model *llm.Model) bool {
	listed := len(model.Levels) > 0 && model.Levels[0] == llm.ThinkingOff
	return model.Reasoning && listed && (model.LevelNames == nil || model.LevelNames[llm.ThinkingOff] != nil)
}

// Compat overwrites the fields of switches that the model's "compat" sets.
func Compat(model *llm.Model, switches any) error {
	if len(model.Compat) == 0 {
		return nil
	}
	if err := json.Unmarshal(model.Compat, switches); err != nil {
		return &llm.Error{Kind: llm.KindInvalid, Message: "cannot read its compat switches: " + err.Error(), Advice: `correct "compat" in models.json`}
	}
	return nil
}
