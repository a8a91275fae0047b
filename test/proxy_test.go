package test

import (
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func TestTheProxySettingCarriesRequests(t *testing.T) {
	t.Parallel()
	provider, proxy := modelserver.Play(t, `{"text": "Direct."}`), modelserver.Play(t, `{"text": "By proxy."}`)
	user := testkit.NewUser(t)
	user.Use(provider, modelserver.Anthropic)
	// Go never takes a proxy to 127.0.0.1, so the provider goes by another name for this machine.
	user.Env = append(user.Env, "ANTHROPIC_BASE_URL="+strings.Replace(provider.URL, "127.0.0.1", "0.0.0.0", 1),
		"HTTP_PROXY=", "HTTPS_PROXY=", "http_proxy=", "https_proxy=")
	user.Write("~/.pi/agent/settings.json", `{"httpProxy": "`+proxy.URL+`"}`)
	user.Write(".pi/settings.json", `{"httpProxy": "`+provider.URL+`"}`)
	if out := user.Run("pcop", "--approve", "-p", "Hello"); out.Stdout != "By proxy.\n" || !strings.Contains(out.Stderr, "does not use httpProxy") {
		t.Errorf("got %+v, want the user's proxy, and a warning of the project's", out)
	}

	// Go would take a value that it cannot read as no proxy.
	user.Write("~/.pi/agent/settings.json", `{"httpProxy": "my proxy:80"}`)
	if out := user.Capture(user.Cmd("pcop", "-p", "Hello")); out.Code != 2 || provider.Totals().Requests != 0 {
		t.Errorf("got %+v after %d direct requests", out, provider.Totals().Requests)
	}
}
