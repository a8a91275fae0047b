package keys

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pcop/internal/catalog"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/paths"
)

var model = &llm.Model{Provider: "anthropic", ID: "m"}

func open(t *testing.T, auth, modelsKey, env, secrets string) (*Store, error) {
	dirs := paths.Dirs{Home: t.TempDir(), Pi: t.TempDir()}
	for path, content := range map[string]string{AuthFile(dirs): auth, filepath.Join(dirs.Home, "keys.env"): secrets} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("ANTHROPIC_API_KEY", env)
	t.Setenv(SecretsVar, "~/keys.env")
	c := catalog.New(catalog.Options{})
	if err := c.Register("anthropic", catalog.ProviderConfig{APIKey: modelsKey}); err != nil {
		t.Fatal(err)
	}
	return Open(dirs, c)
}

func TestOrderAndSyntax(t *testing.T) {
	const stored, saved = `{"anthropic":{"type":"api_key","key":"$K","env":{"K":"stored"}}}`, "\ufeff# keys\r\n\r\nexport ANTHROPIC_API_KEY='a$b'\r\n"
	t.Setenv("K", "process")
	for _, c := range []struct{ auth, models, env, secrets, want string }{
		{stored, "models", "env", saved, "stored"},
		{"", "K", "env", saved, "K"},
		{"", "${K}-$$-$!", "", "", "process-$-!"},
		{"", "!echo ' printed '", "", "", "printed"},
		{"", "", "env\r", saved, "env"},
		{"", "", "", saved, "a$b"},
		{"", "", "", "# keys\rANTHROPIC_API_KEY=old-mac\r", "old-mac"},
		{"", "$UNSET", "env", "", "the key for anthropic in models.json: $UNSET is not set"},
		{"", "!false", "", "", "the key for anthropic in models.json: its command failed"},
		{`{"anthropic":{"type":"oauth","access":"x"}}`, "", "", "", "no API key for anthropic/m"},
	} {
		s, err := open(t, c.auth, c.models, c.env, c.secrets)
		if err != nil {
			t.Fatal(err)
		}
		var learned []string
		s.Watch(func(key string) { learned = append(learned, key) })
		auth, err := s.Auth(t.Context(), model)
		switch {
		case err != nil && !strings.HasPrefix(err.Error(), c.want), err == nil && auth.Key != c.want:
			t.Errorf("%+v: got %q, %v", c, auth.Key, err)
		case err == nil && !slices.Contains(learned, auth.Key):
			t.Errorf("%q would not be masked", auth.Key)
		}
	}
}

func TestABrokenSecretsFileIsNotQuoted(t *testing.T) {
	_, err := open(t, "", "", "", "A=1\nB='sk-unclosed\n")
	if err == nil || !strings.Contains(err.Error(), "line 2") || strings.Contains(err.Error(), "sk-") {
		t.Errorf("got %v", err)
	}
}

func FuzzKeyFiles(f *testing.F) {
	f.Add(`{"anthropic":{"key":"${A}$$$!$1${","env":{"A":"b"}}}`, "# keys\rexport ANTHROPIC_API_KEY=\"a\"\rB=\r")
	f.Fuzz(func(t *testing.T, auth, secrets string) {
		s, err := open(t, auth, "", "", secrets)
		if err != nil {
			if fault.ReasonOf(err) != fault.Usage {
				t.Error(err)
			}
			return
		}
		s.Watch(func(key string) { // reads every value, and runs no command
			if key == "" {
				t.Error("an empty key would mask all text")
			}
		})
	})
}
