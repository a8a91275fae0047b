package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// Settings are the keys of Pi's settings.json that pcop honours.
type Settings struct {
	DefaultProvider      string                  `json:"defaultProvider"`
	DefaultModel         string                  `json:"defaultModel"`
	InstalledModel       string                  `json:"pcopInstalledModel"` // the default that `pcop install pi` gave Pi
	DefaultThinkingLevel llm.Thinking            `json:"defaultThinkingLevel"`
	ModelThinkingLevels  map[string]llm.Thinking `json:"modelThinkingLevels"`
	EnabledModels        []string                `json:"enabledModels"`
	DefaultProjectTrust  string                  `json:"defaultProjectTrust"` // counts only in the user's file
	SteeringMode         string                  `json:"steeringMode"`
	FollowUpMode         string                  `json:"followUpMode"`
	SessionDir           string                  `json:"sessionDir"`
	ShellPath            string                  `json:"shellPath"`
	ShellCommandPrefix   string                  `json:"shellCommandPrefix"`
	EnableSkillCommands  bool                    `json:"enableSkillCommands"`
	HTTPIdleTimeoutMS    any                     `json:"httpIdleTimeoutMs"` // a number, or "disabled"
	HTTPProxy            string                  `json:"httpProxy"`         // counts only in the user's file
	ExternalEditor       string                  `json:"externalEditor"`
	DoubleEscapeAction   string                  `json:"doubleEscapeAction"`

	Images struct {
		Block bool `json:"blockImages"`
	} `json:"images"`

	Retry struct {
		Enabled     bool `json:"enabled"`
		MaxRetries  int  `json:"maxRetries"`
		BaseDelayMS int  `json:"baseDelayMs"`
	} `json:"retry"`

	Compaction struct {
		Enabled bool `json:"enabled"`
		CompactionTokens
		ModelOverrides map[string]CompactionTokens `json:"modelOverrides"` // by "provider/id"
	} `json:"compaction"`

	// The lists of both files add up, and each file's paths start at its own folder.
	User, Project Resources `json:"-"`
	Unused        []Unused  `json:"-"`
}

// CompactionTokens are nil unless set, because their defaults depend on the model's window.
type CompactionTokens struct {
	ReserveTokens    *int `json:"reserveTokens"`
	KeepRecentTokens *int `json:"keepRecentTokens"`
}

// Resources are the tools, and the further files and folders, that one settings.json names.
type Resources struct {
	Tools      []string `json:"defaultTools"`
	Extensions []string `json:"extensions"`
	Skills     []string `json:"skills"`
	Prompts    []string `json:"prompts"`
	// Packages are those that Pi has installed: each a source, or an object that holds one.
	Packages []json.RawMessage `json:"packages"`
}

// LoadSettings reads the user's settings.json, with Pi's defaults for what it leaves out.
func LoadSettings(dirs paths.Dirs) (*Settings, error) {
	s := &Settings{EnableSkillCommands: true}
	s.Retry.Enabled, s.Retry.MaxRetries, s.Retry.BaseDelayMS = true, 3, 2000
	s.Compaction.Enabled = true
	return s, s.overlay(filepath.Join(dirs.Pi, "settings.json"), &s.User)
}

// WithProject returns s with a trusted project's settings.json laid over it.
func (s *Settings) WithProject(dir string) (*Settings, error) {
	var both Settings
	path := filepath.Join(dir, ".pi", "settings.json")
	// The decoder would write into the maps and lists of a shallow copy.
	deep, err := json.Marshal(s)
	if both.Unused = slices.Clip(s.Unused); err == nil {
		err = errors.Join(json.Unmarshal(deep, &both), both.overlay(path, &both.Project))
	}
	for key, differs := range map[string]bool{"defaultProjectTrust": both.DefaultProjectTrust != s.DefaultProjectTrust, "httpProxy": both.HTTPProxy != s.HTTPProxy} {
		if differs {
			both.Unused = append(both.Unused, Unused{File: path, Key: key + " (it counts only in your own settings.json)", Matters: true})
		}
	}
	both.User, both.DefaultProjectTrust, both.HTTPProxy = s.User, s.DefaultProjectTrust, s.HTTPProxy
	return &both, err
}

// A settingsFile is what one settings.json decodes into.
type settingsFile struct {
	*Settings
	*Resources
}

func (s *Settings) overlay(path string, resources *Resources) error {
	var written json.RawMessage
	if err := text.ReadJSON(path, &written); err != nil || written == nil {
		return err
	}
	if err := text.ReadJSON(path, &settingsFile{s, resources}); err != nil {
		return err
	}
	s.Unused = append(s.Unused, unusedKeys(path, written)...)
	if err := s.validate(); err != nil {
		return fault.New(fault.Usage, "%s: %w", path, err)
	}
	return nil
}

// validate refuses the values that would otherwise count as the default.
func (s *Settings) validate() error {
	modes := []string{"all", "one-at-a-time"}
	err := cmp.Or(
		oneOf("defaultProjectTrust", s.DefaultProjectTrust, []string{"ask", "always", "never"}),
		oneOf("doubleEscapeAction", s.DoubleEscapeAction, []string{"tree", "fork", "none"}),
		oneOf("steeringMode", s.SteeringMode, modes), oneOf("followUpMode", s.FollowUpMode, modes),
		oneOf("defaultThinkingLevel", s.DefaultThinkingLevel, llm.ThinkingLevels))
	for _, model := range slices.Sorted(maps.Keys(s.ModelThinkingLevels)) {
		err = cmp.Or(err, oneOf("modelThinkingLevels."+model, s.ModelThinkingLevels[model], llm.ThinkingLevels))
	}
	if ms, isNumber := s.HTTPIdleTimeoutMS.(float64); ms < 0 || !isNumber && s.HTTPIdleTimeoutMS != nil && s.HTTPIdleTimeoutMS != "disabled" {
		return fault.New(fault.Usage, "httpIdleTimeoutMs cannot be %v", s.HTTPIdleTimeoutMS).WithHint(`use a number, or "disabled"`)
	}
	return err
}

func oneOf[S ~string](key string, value S, allowed []S) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fault.New(fault.Usage, "%s cannot be %q", key, value).WithHint("use one of %q", allowed)
}

// MCPFiles returns the files in which Pi would find MCP servers for a project.
func MCPFiles(dirs paths.Dirs, dir string) []string {
	return slices.DeleteFunc([]string{filepath.Join(dirs.Pi, "mcp.json"), filepath.Join(dir, ".pi", "mcp.json")}, func(path string) bool {
		info, err := os.Stat(path)
		return err != nil || !info.Mode().IsRegular()
	})
}

// Silence returns the idle time-out as an [llm.Request] takes it.
func (s *Settings) Silence() time.Duration {
	if s.HTTPIdleTimeoutMS == "disabled" || s.HTTPIdleTimeoutMS == 0.0 {
		return -1
	}
	ms, _ := s.HTTPIdleTimeoutMS.(float64)
	return time.Duration(ms * float64(time.Millisecond))
}

// Model returns the name of the default model that the user has given Pi, or "".
// One that pcop put there must not take the place of pcop's own routing.
func (s *Settings) Model() string {
	if s.DefaultProvider+"/"+s.DefaultModel == s.InstalledModel {
		return ""
	}
	if s.DefaultProvider != "" && s.DefaultModel != "" {
		return s.DefaultProvider + "/" + s.DefaultModel
	}
	return s.DefaultModel
}
