package catalog

import (
	"cmp"
	_ "embed"
	"os"
	"strconv"
	"strings"

	"pcop/internal/llm"
)

// Providers that the code names.
const (
	Ollama     = "ollama"
	LlamaCpp   = "llama.cpp"
	VLLM       = "vllm"
	OpenRouter = "openrouter"
	Script     = "script"
)

// builtinProviders returns the providers that need no configuration, in the order of preference.
func builtinProviders() []*Provider {
	hosted := func(id string, api llm.API, url string, keyVars ...string) *Provider {
		return &Provider{ID: id, API: api, BaseURL: cmp.Or(os.Getenv(strings.ToUpper(id)+"_BASE_URL"), url), KeyVars: keyVars}
	}
	local := func(id, url string, keyVars ...string) *Provider {
		return &Provider{ID: id, API: llm.APIChat, BaseURL: withVersion(url, "v1"), KeyVars: keyVars, Local: true}
	}
	geminiURL := cmp.Or(os.Getenv("GOOGLE_GEMINI_BASE_URL"), "https://generativelanguage.googleapis.com")
	return []*Provider{
		{ID: "google", API: llm.APIGemini, BaseURL: withVersion(geminiURL, "v1beta"), KeyVars: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"}},
		hosted("anthropic", llm.APIAnthropic, "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
		hosted("openai", llm.APIResponses, "https://api.openai.com/v1", "OPENAI_API_KEY"),
		hosted(OpenRouter, llm.APIChat, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
		hosted("deepseek", llm.APIChat, "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
		hosted("groq", llm.APIChat, "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
		hosted("mistral", llm.APIChat, "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
		hosted("xai", llm.APIResponses, "https://api.x.ai/v1", "XAI_API_KEY"),
		hosted("cerebras", llm.APIChat, "https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"),
		hosted("together", llm.APIChat, "https://api.together.ai/v1", "TOGETHER_API_KEY"),
		hosted("fireworks", llm.APIChat, "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
		local(Ollama, ollamaURL(os.Getenv("OLLAMA_HOST")), "OLLAMA_API_KEY"),
		local(LlamaCpp, cmp.Or(os.Getenv("LLAMA_BASE_URL"), "http://127.0.0.1:8080"), "LLAMA_API_KEY"),
		local(VLLM, cmp.Or(os.Getenv("VLLM_BASE_URL"), "http://127.0.0.1:8000"), "VLLM_API_KEY"),
		{ID: Script, API: llm.APIScript, Local: true},
	}
}

func withVersion(url, version string) string {
	return strings.TrimSuffix(strings.TrimRight(url, "/"), "/"+version) + "/" + version
}

// An Alias is a short name for a model.
type Alias struct {
	Name string
	Use  string
	// Targets are models or other aliases. The first that has a key is used.
	Targets []string
}

func builtinAliases() []Alias {
	const bulk, hard = "speed and bulk", "hard refactoring, writing code"
	return []Alias{
		{"fast", bulk, []string{"gemini-flash", "claude-haiku", "gpt-luna"}},
		{"smart", hard, []string{"gemini-pro", "claude-sonnet", "gpt-sol"}},
		{"gemini-flash", bulk, []string{"google/gemini-3.8-flash"}},
		{"claude-haiku", bulk, []string{"anthropic/claude-haiku-5-5"}},
		{"gpt-luna", bulk, []string{"openai/gpt-6-luna"}},
		{"gemini-pro", hard, []string{"google/gemini-3.1-pro-preview"}},
		{"claude-sonnet", hard, []string{"anthropic/claude-sonnet-5-6"}},
		{"gpt-sol", hard, []string{"openai/gpt-6.2-sol"}},
		{"claude-opus", "long agentic tasks", []string{"anthropic/claude-opus-5-6"}},
	}
}

//go:embed models.txt
var modelTable string

// builtinModels returns the rows of the table that belong to p. A test checks every number in it.
func builtinModels(p *Provider) []*llm.Model {
	var models []*llm.Model
	for line := range strings.Lines(modelTable) {
		row, ok := strings.CutPrefix(line, p.ID+"/")
		if !ok {
			continue
		}
		f := strings.Fields(row)
		m := p.newModel(f[0])
		m.ContextWindow, _ = strconv.Atoi(f[1])
		m.MaxTokens, _ = strconv.Atoi(f[2])
		m.Input = strings.Split(f[3], ",")
		m.Reasoning, m.ThinkingBudget = f[4] != "-", f[4] == "budget"
		if m.Reasoning && !m.ThinkingBudget {
			for level := range strings.SplitSeq(f[4], ",") {
				m.Levels = append(m.Levels, llm.Thinking(level))
			}
		}
		m.Price = &llm.Price{Rates: parseRates(f[5])}
		if len(f) > 6 {
			above, _ := strconv.Atoi(f[6])
			m.Price.Tiers = []llm.Tier{{Above: above, Rates: parseRates(f[7])}}
		}
		models = append(models, m)
	}
	return models
}

func parseRates(s string) (r llm.Rates) {
	fields := []*float64{&r.Input, &r.Output, &r.CacheRead, &r.CacheWrite}
	for i, number := range strings.Split(s, "/") {
		*fields[i], _ = strconv.ParseFloat(number, 64)
	}
	return r
}
