package modelserver

import (
	"encoding/json"

	"pcop/internal/llm"
)

// A Format is a wire format, as one vendor serves it.
type Format string

// The formats. Chat is served as DeepSeek under /deepseek, and as a local
// server such as Ollama under /v1.
const (
	Anthropic Format = "anthropic"
	Gemini    Format = "gemini"
	Responses Format = "responses"
	Chat      Format = "chat"
)

// Formats lists every format.
var Formats = []Format{Anthropic, Gemini, Responses, Chat}

type vendor struct {
	provider, model  string
	api              llm.API
	path, envPath    string // the base URL's path in models.json, and in the variable
	urlName, keyName string
}

func (f Format) vendor() vendor {
	switch f {
	case Anthropic:
		return vendor{"anthropic", "claude-haiku-5-5", llm.APIAnthropic, "", "", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"}
	case Gemini:
		return vendor{"google", "gemini-3.8-flash", llm.APIGemini, "/v1beta", "", "GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"}
	case Responses:
		return vendor{"openai", "gpt-6-luna", llm.APIResponses, "/v1", "/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"}
	case Chat:
		return vendor{"deepseek", "deepseek-flash", llm.APIChat, "/deepseek", "/deepseek", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY"}
	}
	panic("modelserver: unknown format " + f)
}

// API returns the format's name in models.json.
func (f Format) API() llm.API { return f.vendor().api }

// Model returns "provider/id" for a model of this format that both pcop and Pi know.
func (f Format) Model() string { return f.vendor().provider + "/" + f.vendor().model }

// Model returns the format's usual model, at this server, for calling a client directly.
func (s *Server) Model(f Format) *llm.Model {
	v := f.vendor()
	return &llm.Model{
		ID: v.model, Name: v.model, API: v.api, Provider: v.provider, BaseURL: s.URL + v.path,
		Reasoning: true, Input: []string{"text", "image"}, ContextWindow: 200_000, MaxTokens: 64_000,
	}
}

// Env returns the variables that point the formats' vendors at this server, with its key.
func (s *Server) Env(formats ...Format) []string {
	var env []string
	for _, f := range formats {
		v := f.vendor()
		env = append(env, v.urlName+"="+s.URL+v.envPath, v.keyName+"="+Key)
	}
	return env
}

// ModelsJSON returns a Pi models.json that does what [Server.Env] does.
func (s *Server) ModelsJSON(formats ...Format) []byte {
	providers := map[string]any{}
	for _, f := range formats {
		v := f.vendor()
		providers[v.provider] = map[string]string{"baseUrl": s.URL + v.path, "apiKey": Key}
	}
	data, _ := json.Marshal(map[string]any{"providers": providers}) // strings always marshal
	return data
}
