package llm

import (
	"encoding/json"
	"slices"
)

// API names a wire format, as Pi's models.json does.
type API string

// The wire formats.
const (
	APIAnthropic API = "anthropic-messages"
	APIGemini    API = "google-generative-ai"
	APIResponses API = "openai-responses"
	APIChat      API = "openai-completions"
	APIScript    API = "script" // replies come from the file that the model's ID names
)

// Thinking is how hard a model is asked to think.
type Thinking string

// The levels, shallowest first.
const (
	ThinkingOff     Thinking = "off"
	ThinkingMinimal Thinking = "minimal"
	ThinkingLow     Thinking = "low"
	ThinkingMedium  Thinking = "medium"
	ThinkingHigh    Thinking = "high"
	ThinkingXHigh   Thinking = "xhigh"
	ThinkingMax     Thinking = "max"
)

// ThinkingLevels lists every level, shallowest first.
var ThinkingLevels = []Thinking{ThinkingOff, ThinkingMinimal, ThinkingLow, ThinkingMedium, ThinkingHigh, ThinkingXHigh, ThinkingMax}

// A Model is everything that a Client needs to know about one model.
// Its JSON is that of a model in Pi.
type Model struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	API      API    `json:"api"`
	Provider string `json:"provider"`
	// BaseURL follows Pi: no "/v1" for Anthropic, the version included for the others.
	BaseURL       string   `json:"baseUrl"`
	Reasoning     bool     `json:"reasoning"`
	Input         []string `json:"input"`
	Price         *Price   `json:"cost,omitempty"` // nil if unknown
	ContextWindow int      `json:"contextWindow"`
	MaxTokens     int      `json:"maxTokens"`
	// Levels lists the thinking levels that a reasoning model takes, shallowest first.
	Levels []Thinking `json:"thinkingLevels,omitempty"`
	// LevelNames holds the provider's own word for a level, where the user has given one.
	LevelNames map[Thinking]*string `json:"thinkingLevelMap,omitempty"`
	// ThinkingBudget is set for older models that take a token budget in place of a level.
	ThinkingBudget bool `json:"thinkingBudget,omitempty"`
	// Compat holds the "compat" switches of Pi's models.json; each wire format reads its own.
	Compat json.RawMessage `json:"compat,omitempty"`
}

// String returns "provider/id".
func (m *Model) String() string { return m.Provider + "/" + m.ID }

// SeesImages reports whether the model takes images.
func (m *Model) SeesImages() bool { return slices.Contains(m.Input, "image") }

// Supported returns the thinking levels that the model takes.
func (m *Model) Supported() []Thinking {
	switch {
	case !m.Reasoning:
		return ThinkingLevels[:1]
	case len(m.Levels) == 0:
		return ThinkingLevels[:slices.Index(ThinkingLevels, ThinkingHigh)+1]
	}
	return m.Levels
}

// Clamp returns the shallowest level that the model takes and that is at least
// as deep as want, or else its deepest.
func (m *Model) Clamp(want Thinking) Thinking {
	levels := m.Supported()
	for _, l := range levels {
		if slices.Index(ThinkingLevels, l) >= slices.Index(ThinkingLevels, want) {
			return l
		}
	}
	return levels[len(levels)-1]
}
