// Package keys finds each provider's API key, and knows every key that must
// stay out of commands and transcripts.
//
// The order is Pi's, with one more place at the end: the --api-key flag,
// auth.json, models.json, the environment, then the .env file that
// PCOP_SECRETS_PATH names. A project's own .env is never read.
package keys

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/joho/godotenv"

	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// SecretsVar names the .env file that may hold keys.
const SecretsVar = "PCOP_SECRETS_PATH"

// A credential is an entry of Pi's auth.json.
type credential struct {
	Type    string            `json:"type"`
	Key     string            `json:"key"`
	Env     map[string]string `json:"env"`
	Access  string            `json:"access"`
	Refresh string            `json:"refresh"`
}

// A Store is safe for concurrent use.
type Store struct {
	catalog *catalog.Catalog
	auth    map[string]credential
	secrets map[string]string

	mu       sync.Mutex
	given    map[string]source // by provider
	printed  map[string]output // by command
	watchers []func(key string)
}

// A source is where a key was found.
type source struct {
	name    string
	value   string
	literal bool              // or else in Pi's syntax
	env     map[string]string // beats the process's
}

// AuthFile returns the path of Pi's key file.
func AuthFile(dirs paths.Dirs) string { return filepath.Join(dirs.Pi, "auth.json") }

// SecretsFile returns the path that [SecretsVar] names, or "".
func SecretsFile(dirs paths.Dirs) string {
	if path := os.Getenv(SecretsVar); path != "" {
		return dirs.Abs("", path)
	}
	return ""
}

// Open reads the key files, and becomes c's source of keys. It runs no command.
func Open(dirs paths.Dirs, c *catalog.Catalog) (*Store, error) {
	s := &Store{catalog: c, given: map[string]source{}, printed: map[string]output{}}
	c.Auth = s.Auth
	if err := text.ReadJSON(AuthFile(dirs), &s.auth); err != nil && !Hidden(err) {
		return nil, err
	}
	path := SecretsFile(dirs)
	if path == "" {
		return s, nil
	}
	content, err := text.ReadFile(path)
	if err != nil && !Hidden(err) {
		return nil, fault.New(fault.Usage, "%s: %w", SecretsVar, err).WithHint("point it at a file of NAME=value lines, or unset it")
	}
	if s.secrets, err = godotenv.Unmarshal(content); err != nil {
		// The parser's own message quotes the file, keys included.
		return nil, fault.New(fault.Usage, "%s: line %d is not NAME=value", path, badLine(content)).
			WithHint("write each key as NAME='value' on a line of its own")
	}
	return s, nil
}

// Hidden reports whether err is the sandbox keeping a file that may hold keys from a pcop that another pcop has started.
func Hidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) && os.Getenv("AI_AGENT") == "pcop"
}

func badLine(content string) int {
	return 1 + slices.IndexFunc(strings.Split(content, "\n"), func(line string) bool {
		_, err := godotenv.Unmarshal(line + "\n")
		return err != nil
	})
}

// Set gives a provider a key for this process, ahead of every other.
func (s *Store) Set(provider, key, from string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.given[provider] = source{name: from, value: key, literal: true}
	s.announce(key)
}

// Watch tells fn every key that is known now, and each that becomes known later, so that it can be masked.
func (s *Store) Watch(fn func(key string)) {
	for _, key := range s.values() {
		fn(key)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, given := range s.given {
		fn(given.value)
	}
	for _, printed := range s.printed {
		fn(printed.value)
	}
	s.watchers = append(s.watchers, fn)
}

func (s *Store) announce(key string) {
	for _, fn := range s.watchers {
		fn(key)
	}
}

// Source names where a provider's key is, or returns "".
func (s *Store) Source(provider string) string {
	if p := s.catalog.Provider(provider); p != nil {
		return s.find(p).name
	}
	return ""
}

// HasLogin reports whether Pi has stored a subscription login for a provider.
func (s *Store) HasLogin(provider string) bool { return s.auth[provider].Type == "oauth" }

// Has reports whether a provider has a key or needs none.
func (s *Store) Has(provider string) bool {
	p := s.catalog.Provider(provider)
	return p != nil && (p.Local || s.find(p).name != "")
}

func (s *Store) find(p *catalog.Provider) source {
	s.mu.Lock()
	given, ok := s.given[p.ID]
	s.mu.Unlock()
	switch stored := s.auth[p.ID]; {
	case ok:
		return given
	case stored.Key != "":
		return source{name: "auth.json", value: stored.Key, env: stored.Env}
	case p.Key != "":
		return source{name: "models.json", value: p.Key, env: stored.Env}
	}
	for _, name := range p.KeyVars {
		if key := strings.TrimSpace(os.Getenv(name)); key != "" {
			return source{name: name, value: key, literal: true}
		}
	}
	for _, name := range p.KeyVars {
		if key := s.secrets[name]; key != "" {
			return source{name: name + " in " + SecretsVar, value: key, literal: true}
		}
	}
	return source{}
}

// Auth returns what a request to m needs, or says how to get a key.
func (s *Store) Auth(ctx context.Context, m *llm.Model) (llm.Auth, error) {
	p := s.catalog.Provider(m.Provider)
	if p == nil || !s.Has(p.ID) {
		return llm.Auth{}, s.missing(m)
	}
	found := s.find(p)
	auth := llm.Auth{Key: found.value, Source: found.name, Headers: map[string]string{}}
	var err error
	if !found.literal {
		if auth.Key, err = s.evaluate(ctx, found.value, found.env); err != nil {
			return auth, fault.New(fault.Usage, "the key for %s in %s: %w", p.ID, found.name, err)
		}
	}
	for name, value := range p.HeadersFor(m.ID) {
		if auth.Headers[name], err = s.evaluate(ctx, value, found.env); err != nil {
			return auth, fault.New(fault.Usage, "the %s header for %s in models.json: %w", name, p.ID, err)
		}
	}
	if p.AuthHeader {
		auth.Headers["Authorization"] = "Bearer " + auth.Key
	}
	return auth, nil
}

func (s *Store) missing(m *llm.Model) error {
	hint := fmt.Sprintf(`give %q an "apiKey" in Pi's models.json`, m.Provider)
	if p := s.catalog.Provider(m.Provider); p != nil && len(p.KeyVars) > 0 {
		hint = "set " + p.KeyVars[0] + ", or choose another model with -m (`pcop models` shows which have keys)"
	}
	if s.HasLogin(m.Provider) {
		hint += ". Only Pi can use the subscription login that it has stored: jobs take --engine pi"
	}
	return fault.New(fault.Usage, "no API key for %s", m).WithHint("%s", hint)
}

// Variables returns the names of the environment variables that may hold a provider's key.
func (s *Store) Variables() []string {
	// Pi and Claude Code read these as well, so they are often set.
	names := []string{
		"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AZURE_OPENAI_API_KEY",
		"AI_GATEWAY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK", "COPILOT_GITHUB_TOKEN", "KIMI_API_KEY", "MINIMAX_API_KEY",
		"MOONSHOT_API_KEY", "NVIDIA_API_KEY", "OPENCODE_API_KEY", "ZAI_API_KEY",
	}
	for _, p := range s.catalog.Providers() {
		names = append(names, p.KeyVars...)
		for _, value := range append(slices.Collect(maps.Values(p.Headers)), p.Key, s.auth[p.ID].Key) {
			names = append(names, references(value)...)
		}
	}
	return names
}

// values returns the keys in the environment and in files.
func (s *Store) values() []string {
	values := slices.Collect(maps.Values(s.secrets))
	for _, name := range s.Variables() {
		values = append(values, strings.TrimSpace(os.Getenv(name)))
	}
	addLiteral := func(value string, env map[string]string) {
		if key, err := s.interpolate(value, env); err == nil && !isCommand(value) {
			values = append(values, key)
		}
	}
	for _, stored := range s.auth {
		addLiteral(stored.Key, stored.Env)
		values = append(values, stored.Access, stored.Refresh)
	}
	for _, p := range s.catalog.Providers() {
		addLiteral(p.Key, nil)
	}
	return slices.DeleteFunc(values, func(v string) bool { return v == "" })
}
