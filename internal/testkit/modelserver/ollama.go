package modelserver

import (
	"cmp"
	"encoding/json"
	"net/http"
)

// OllamaModel is the model that Ollama's routes list, unless Options.Models names others.
const OllamaModel = "qwen3:8b"

// Ollama serves a model with a smaller window than it was trained for.
const (
	ollamaTrained = 131_072
	ollamaServed  = 32_768 // unless Options.Window is set
)

func (s *Server) routeOllama(mux *http.ServeMux) {
	list := func(loaded bool) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			names := s.opts.Models
			if len(names) == 0 {
				names = []string{OllamaModel}
			}
			var models []map[string]any
			for _, name := range names {
				m := map[string]any{"name": name, "model": name, "details": map[string]string{"format": "gguf", "family": "qwen3"}}
				if loaded {
					m["context_length"] = cmp.Or(s.opts.Window, ollamaServed)
				}
				models = append(models, m)
			}
			writeJSON(w, http.StatusOK, map[string]any{"models": models})
		}
	}
	mux.Handle("GET /api/tags", list(false))
	mux.Handle("GET /api/ps", list(true))
	mux.HandleFunc("POST /api/show", func(w http.ResponseWriter, h *http.Request) {
		var ask struct{ Model string }
		if err := json.NewDecoder(h.Body).Decode(&ask); err != nil || !s.knows(ask.Model) {
			writeJSON(w, http.StatusNotFound, map[string]string{"error": "model '" + ask.Model + "' not found"})
			return
		}
		writeJSON(w, http.StatusOK, map[string]any{
			"capabilities": []string{"completion", "tools", "thinking"},
			"parameters":   "temperature 0.6",
			"model_info":   map[string]any{"general.architecture": "qwen3", "qwen3.context_length": ollamaTrained},
		})
	})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client may leave at any time
}
