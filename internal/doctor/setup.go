package doctor

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"pcop/internal/catalog"
	"pcop/internal/config"
	"pcop/internal/fault"
	"pcop/internal/keys"
	"pcop/internal/paths"
	"pcop/internal/sandbox"
	"pcop/internal/trust"
)

// Failed returns the finding for an error that would stop a run.
func Failed(area string, err error) Finding {
	return Found(Problem, area, "%v", err).WithHint("%s", fault.HintOf(err))
}

// KeySources names each provider that has a key, and where that is. It runs no key command.
func KeySources(c *catalog.Catalog, store *keys.Store) []string {
	var found []string
	for _, provider := range c.Providers() {
		if source := store.Source(provider.ID); source != "" {
			found = append(found, provider.ID+" ("+source+")")
		}
	}
	return found
}

// Keys says which keys there are, and whether others can read their files.
func Keys(dirs paths.Dirs, c *catalog.Catalog, store *keys.Store) []Finding {
	const area = "keys"
	findings := []Finding{Found(Warning, area, "none found, so only local and scripted models work").
		WithHint("set ANTHROPIC_API_KEY, GEMINI_API_KEY or OPENAI_API_KEY")}
	if found := KeySources(c, store); len(found) > 0 {
		findings[0] = Found(OK, area, "%s", strings.Join(found, ", "))
	}
	for _, path := range []string{keys.AuthFile(dirs), keys.SecretsFile(dirs)} {
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o044 != 0 {
			findings = append(findings, Found(Warning, area, "other users can read it").At(path, 0).WithHint("chmod 600 it"))
		}
	}
	return findings
}

// Unused names the settings of Pi's, and its files of MCP servers, that pcop does not act on.
func Unused(settings []config.Unused, mcpFiles []string) []Finding {
	const area = "config"
	var findings []Finding
	for i, unused := range settings {
		if i > 0 && settings[i-1].File == unused.File {
			findings[len(findings)-1].Message += ", " + unused.String()
		} else {
			findings = append(findings, Found(Warning, area, "pcop does not use %s", unused).At(unused.File, 0))
		}
	}
	for _, path := range mcpFiles {
		findings = append(findings, Found(Warning, area, "pcop has no MCP client, so only Pi uses these servers").At(path, 0))
	}
	return findings
}

// Trust says what the decision on the project in dir keeps from loading.
func Trust(dir string, d trust.Decision) Finding {
	const area = "trust"
	gated := trust.Gated(dir)
	for i, path := range gated {
		gated[i] = filepath.Join(".pi", filepath.Base(path))
	}
	switch {
	case d.Level == trust.Trusted:
		return Found(OK, area, "trusted, by %s", d.Source)
	case d.Level == trust.Distrusted:
		return Found(Warning, area, "distrusted, by %s, so none of the project's files load", d.Source).WithHint(trust.Hint)
	case len(gated) > 0:
		return Found(Warning, area, "not decided, so pcop skips %s", strings.Join(gated, " and ")).WithHint(trust.Hint)
	}
	return Found(OK, area, "not decided; the project has no code or settings that need it")
}

// Sandbox says whether jobs' commands can be confined on this system.
func Sandbox(opts sandbox.Options) Finding {
	const area = "sandbox"
	opts.Mode = sandbox.Auto
	box, err := sandbox.New(opts)
	if err != nil {
		return Failed(area, err)
	}
	defer box.Close()
	if !box.Active() {
		return Found(Warning, area, "%s", cmp.Or(strings.Join(box.Warnings(), "; "), box.Status())).
			WithHint("the firewall still applies; use a container for work that you do not trust")
	}
	return Found(OK, area, "jobs' commands are confined (%s)", box.Status())
}
