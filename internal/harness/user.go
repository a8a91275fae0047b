package harness

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"pcop/internal/catalog"
	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/keys"
	"pcop/internal/paths"
)

// A User is what pcop knows before it looks at a project.
type User struct {
	Dirs     paths.Dirs
	Config   *config.Config
	Settings *config.Settings
	Catalog  *catalog.Catalog
	Keys     *keys.Store
}

// LoadUser reads the user's config, settings, models and keys.
func LoadUser(dirs paths.Dirs) (u *User, err error) {
	u = &User{Dirs: dirs}
	if u.Config, err = config.Load(dirs.ConfigFile()); err != nil {
		return nil, err
	}
	if u.Settings, err = config.LoadSettings(dirs); err != nil {
		return nil, err
	}
	if err := useProxy(u.Settings.HTTPProxy); err != nil {
		return nil, err
	}
	u.Catalog = catalog.New(u.Config.Catalog())
	if err := u.Catalog.LoadModelsFile(filepath.Join(dirs.Pi, "models.json")); err != nil && !keys.Hidden(err) {
		return nil, err
	}
	if u.Keys, err = keys.Open(dirs, u.Catalog); err != nil {
		return nil, err
	}
	return u, nil
}

// useProxy makes the httpProxy setting that of requests and commands, unless the environment names one.
func useProxy(proxy string) (err error) {
	if proxy == "" {
		return nil
	}
	if !strings.Contains(proxy, "://") {
		proxy = "http://" + proxy
	}
	// Go would quietly go without. The value is not shown, as it may hold a password.
	if parsed, err := url.Parse(proxy); err != nil || parsed.Host == "" {
		return fault.New(fault.Usage, "httpProxy in settings.json is not a URL").WithHint("write it like http://proxy.example.com:8080")
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY"} {
		if os.Getenv(name)+os.Getenv(strings.ToLower(name)) == "" {
			err = cmp.Or(err, os.Setenv(name, proxy))
		}
	}
	return err
}

// Route returns the name of the model for a command of [config.Routes]: the
// config's for that command, its default, Pi's default, or else fallback.
func (u *User) Route(command, fallback string) string {
	return cmp.Or(u.Config.Routing[command], u.Config.Model, u.Settings.Model(), fallback)
}

// Resolve returns the model that name stands for, whether or not it has a key.
func (u *User) Resolve(ctx context.Context, name string) (catalog.Choice, error) {
	return u.Catalog.Resolve(ctx, name, u.Keys.Has)
}

// Choose is [User.Resolve] for a model that is about to be used: it fails,
// before anything is spent, if no request to the model could succeed.
func (u *User) Choose(ctx context.Context, name string) (catalog.Choice, error) {
	choice, err := u.Resolve(ctx, name)
	if err != nil {
		return choice, err
	}
	if (name == "fast" || name == "smart") && u.Config.Aliases[name] == "" && !u.Keys.Has(choice.Model.Provider) {
		return choice, fault.New(fault.Usage, "no API key found").WithHint(
			"set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY, or name another model with -m, such as ollama/NAME. `pcop demo` needs no key")
	}
	return choice, u.Usable(ctx, choice.Model)
}
