package claude

import (
	"crypto/sha256"
	_ "embed" // for the skill
	"encoding/hex"
	"path/filepath"
	"strings"

	"pcop/internal/paths"
	"pcop/internal/prompt"
)

//go:embed skill.md
var skill string

const (
	manifestFile = ".claude-plugin/plugin.json"
	hooksFile    = "hooks/hooks.json"
	// pluginID is what Claude Code's settings call a plugin that lies among its skills.
	pluginID = "pcop@skills-dir"
)

// A Target is the user's Claude Code or, if Project is set, one repository's.
type Target struct {
	Dirs    paths.Dirs
	Project string
}

// Dir returns the plugin's folder.
func (t Target) Dir() string {
	if t.Project != "" {
		return filepath.Join(t.Project, ".claude", "skills", "pcop")
	}
	return filepath.Join(t.Dirs.Claude, "skills", "pcop")
}

// Extras are the optional parts of the plugin.
type Extras struct {
	MCP    bool `json:"mcp"`
	Skills bool `json:"skills"`
}

// An item is a file, or a symbolic link if link is set.
type item struct{ text, link string }

func (i item) digest() string {
	sum := sha256.Sum256([]byte(i.link + "\x00" + i.text))
	return hex.EncodeToString(sum[:])
}

// firewallPlugin returns a plugin that holds only the hook.
func firewallPlugin(name, self string) map[string]item {
	return map[string]item{
		manifestFile: {text: encode(object{
			"name": name, "description": "Delegate checked coding work to pcop, behind its command firewall",
			"author": object{"name": "pcop"}, "license": "MIT",
		})},
		hooksFile: {text: encode(object{"hooks": hooks(self)})},
	}
}

// contents returns the plugin's items by their paths in its folder.
func (s Setup) contents() map[string]item {
	items := firewallPlugin("pcop", s.Self)
	items["SKILL.md"] = item{text: skill}
	items["bin/pcop"] = item{link: s.Self} // Claude Code adds bin/ to the PATH of its commands
	if s.Project != "" {
		// The hook names this machine's pcop, and would block every command on a machine without it.
		items[".gitignore"] = item{text: "*\n"}
	}
	if s.MCP {
		// Claude Code waits for a call far longer than other clients do.
		server := object{"command": s.Self, "args": []string{"serve", "--wait", "25m"}}
		items[".mcp.json"] = item{text: encode(object{"mcpServers": object{"pcop": server}})}
	}
	for _, skill := range s.shared() {
		name, path := filepath.Join("skills", skill.Name), skill.Source.Path
		if filepath.Base(path) == "SKILL.md" {
			items[name] = item{link: filepath.Dir(path)}
		} else {
			items[filepath.Join(name, "SKILL.md")] = item{link: path}
		}
	}
	return items
}

// shared returns the Pi skills to link. Claude Code follows a project's links only within the project.
func (s Setup) shared() []prompt.Skill {
	scope := prompt.User
	if s.Project != "" {
		scope = prompt.Project
	}
	var shared []prompt.Skill
	for _, skill := range s.PiSkills {
		plainName := filepath.IsLocal(skill.Name) && !strings.Contains(skill.Name, "/") && skill.Name != "."
		native := paths.Within(paths.Real(filepath.Dir(s.Dir())), paths.Real(skill.Source.Path)) ||
			exists(filepath.Join(filepath.Dir(s.Dir()), skill.Name))
		if s.Skills && skill.Kind == prompt.PiSkill && skill.Source.Scope == scope && plainName && !native {
			shared = append(shared, skill)
		}
	}
	return shared
}
