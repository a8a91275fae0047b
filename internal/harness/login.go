package harness

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tailscale/hujson"

	"pcop/internal/fault"
	"pcop/internal/keys"
	"pcop/internal/text"
	"pcop/internal/trust"
)

// SaveKey stores a provider's key in Pi's auth.json, for the user's eyes only, and uses it from now on.
func (u *User) SaveKey(provider, key string) error {
	key = strings.Trim(key, " \t\r\n\"'")
	if key == "" || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > unicode.MaxASCII }) {
		return fault.New(fault.Usage, "that is not an API key").WithHint("paste the key alone, with no spaces in it")
	}
	path := keys.AuthFile(u.Dirs)
	_ = os.Chmod(path, 0o600) // before the key goes in; a file that is missing is created so
	err := trust.Update(path, 0o600, func(string) (string, error) {
		stored := map[string]map[string]any{}
		if err := text.ReadJSON(path, &stored); err != nil {
			return "", err
		}
		if stored[provider]["type"] == "oauth" {
			return "", fault.New(fault.Usage, "%s holds Pi's sign-in for %s, which the key would replace", u.Dirs.Short(path), provider).
				WithHint("put the key in the provider's environment variable, or sign out in Pi first")
		}
		if stored[provider] == nil {
			stored[provider] = map[string]any{}
		}
		literal := strings.ReplaceAll(key, "$", "$$") // in Pi's syntax, "$" starts a variable and "!" a command
		if literal[0] == '!' {
			literal = "$" + literal
		}
		stored[provider]["type"], stored[provider]["key"] = "api_key", literal
		data, err := json.MarshalIndent(stored, "", "  ")
		return string(data) + "\n", err
	})
	if err == nil {
		u.Keys.Set(provider, key, "auth.json")
	}
	return err
}

// SaveSettings sets keys of the user's settings.json for later runs, and returns its path. The rest of the file stays.
func (u *User) SaveSettings(values map[string]string) (path string, err error) {
	var patch []map[string]string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		patch = append(patch, map[string]string{"op": "add", "path": "/" + key, "value": values[key]})
	}
	operations, _ := json.Marshal(patch) // strings always encode
	path = filepath.Join(u.Dirs.Pi, "settings.json")
	return path, trust.Update(path, 0o644, func(old string) (string, error) {
		settings, err := hujson.Parse([]byte(cmp.Or(strings.TrimSpace(old), "{}") + "\n"))
		if err == nil {
			err = settings.Patch(operations)
		}
		if err != nil {
			return "", fault.New(fault.Usage, "%s: %w", path, err)
		}
		return settings.String(), nil
	})
}
