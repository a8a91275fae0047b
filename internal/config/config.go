// Package config reads the settings that people write: pcop's config.yaml, a
// project's .pi/pcop.yaml and Pi's settings.json. Every file is optional.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/guard"
	"pcop/internal/llm"
	"pcop/internal/text"
)

// Version is the newest format of config.yaml that this build reads.
const Version = 1

// Config is the user's config.yaml.
type Config struct {
	Version int               `yaml:"version"`
	Model   string            `yaml:"model"`   // for every command that Routing does not name
	Routing map[string]string `yaml:"routing"` // command to model
	Aliases map[string]string `yaml:"aliases"`
	Prices  map[string]Price  `yaml:"prices"` // by "provider/id"
	Budget  Budget            `yaml:"budget"`
	Guard   guard.Config      `yaml:"guard"`
	Sandbox Sandbox           `yaml:"sandbox"`
	PassEnv []string          `yaml:"pass_env"` // provider keys that commands may see after all
}

// A Price is in US dollars per million tokens. A cache rate that is left out is the input rate.
type Price struct {
	Input      *float64 `yaml:"input"`
	Output     *float64 `yaml:"output"`
	CacheRead  *float64 `yaml:"cache_read"`
	CacheWrite *float64 `yaml:"cache_write"`
}

// Budget is in US dollars.
type Budget struct {
	Job float64 `yaml:"job"`
	Day float64 `yaml:"day"`
}

// Sandbox widens what sandboxed commands may do.
type Sandbox struct {
	AllowWrite []string `yaml:"allow_write"`
}

// Project is a project's .pi/pcop.yaml. It can only tighten, so it needs no trust.
type Project struct {
	Guard guard.Config `yaml:"guard"`
}

// Routes returns the names that Routing may hold.
func Routes() []string { return []string{"agent", "run", "till-done", "burst", "pipeline", "meta"} }

// Load reads the user's config, with defaults for what it leaves out.
func Load(path string) (*Config, error) {
	c := &Config{Budget: Budget{Job: 5, Day: 25}}
	err := readYAML(path, c)
	if c.Version > Version { // that explains any key that this build does not know
		return nil, fault.New(fault.Usage, "%s has version %d, which needs a newer pcop", path, c.Version).WithHint("upgrade pcop")
	} else if err != nil {
		return nil, err
	}
	if err := c.validate(); err != nil {
		return nil, invalid(path, err)
	}
	return c, nil
}

// LoadProject reads the config of the project that dir is in, up to root.
// Rules only tighten, so those of every folder on the way apply.
func LoadProject(dir, root string) (*Project, error) {
	all := &Project{}
	for ; ; dir = filepath.Dir(dir) {
		var p Project
		path := filepath.Join(dir, ".pi", "pcop.yaml")
		if err := readYAML(path, &p); err != nil {
			return nil, err
		}
		if err := p.Guard.Validate(); err != nil {
			return nil, invalid(path, err)
		}
		all.Guard.Deny = append(all.Guard.Deny, p.Guard.Deny...)
		all.Guard.Confirm = append(all.Guard.Confirm, p.Guard.Confirm...)
		all.Guard.Protect = append(all.Guard.Protect, p.Guard.Protect...)
		all.Guard.Exempt = append(all.Guard.Exempt, p.Guard.Exempt...)
		if root == "" || dir == root || dir == filepath.Dir(dir) {
			return all, nil
		}
	}
}

// Catalog returns the user's additions to the model catalog.
func (c *Config) Catalog() catalog.Options {
	prices := map[string]llm.Price{}
	for model, p := range c.Prices {
		prices[model] = llm.Price{Rates: llm.Rates{
			Input: *p.Input, Output: *p.Output,
			CacheRead: *cmp.Or(p.CacheRead, p.Input), CacheWrite: *cmp.Or(p.CacheWrite, p.Input),
		}}
	}
	return catalog.Options{Aliases: c.Aliases, Prices: prices}
}

func (c *Config) validate() error {
	if b := c.Budget; !isAmount(b.Job) || !isAmount(b.Day) || b.Job == 0 || b.Day == 0 {
		return errors.New("budget: job and day are amounts in US dollars, above zero")
	}
	for _, route := range slices.Sorted(maps.Keys(c.Routing)) {
		if !slices.Contains(Routes(), route) {
			return fmt.Errorf("routing: %q is not one of %s", route, strings.Join(Routes(), ", "))
		}
	}
	for _, model := range slices.Sorted(maps.Keys(c.Prices)) {
		p := c.Prices[model]
		if !strings.Contains(model, "/") {
			return fmt.Errorf("prices: write %q as provider/model-id", model)
		}
		for _, rate := range []*float64{p.Input, p.Output, cmp.Or(p.CacheRead, p.Input), cmp.Or(p.CacheWrite, p.Input)} {
			if rate == nil || !isAmount(*rate) {
				return fmt.Errorf("prices: %s needs input and output, in US dollars per million tokens", model)
			}
		}
	}
	return c.Guard.Validate()
}

func isAmount(usd float64) bool { return 0 <= usd && usd <= math.MaxFloat64 }

func readYAML(path string, v any) error {
	source, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fault.New(fault.Usage, "%w", err)
	}
	if wrong, ok := errors.AsType[*text.YAMLError](text.DecodeYAML(source, v)); ok {
		return invalid(fmt.Sprintf("%s:%d:%d", path, wrong.Line, wrong.Column), errors.New(wrong.Problem))
	}
	return nil
}

func invalid(where string, err error) error {
	return fault.New(fault.Usage, "%s: %w", where, err).WithHint("docs/config.md lists every setting, with an example")
}
