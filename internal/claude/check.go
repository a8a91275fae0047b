package claude

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/doctor"
	"pcop/internal/paths"
	"pcop/internal/prompt"
	"pcop/internal/text"
)

// Check returns what silently breaks Claude Code, or pcop's hook in it, for a
// user in dir. It is empty for a user who shows no sign of using Claude Code.
func Check(dirs paths.Dirs, dir string, resources *prompt.Resources) []doctor.Finding {
	var findings []doctor.Finding
	var valid []settingsFile
	for _, file := range settingsFiles(dirs, dir) {
		faults := file.faults()
		if len(faults) == 0 {
			valid = append(valid, file)
		}
		findings = slices.Concat(findings, faults, file.staleRules())
	}
	root := dir
	if resources != nil {
		root, findings = resources.Root(), append(findings, flatSkills(resources)...)
	}
	installed := false
	for _, target := range slices.CompactFunc([]Target{{dirs, ""}, {dirs, root}}, func(a, b Target) bool { return a.Dir() == b.Dir() }) {
		if _, ok := target.Installed(); ok {
			installed, findings = true, append(findings, target.checkHook(valid)...)
		}
	}
	if _, err := Find(); !installed && (err == nil || exists(dirs.Claude)) {
		findings = append(findings, doctor.Found(doctor.Warning, area, "it has neither pcop's skill nor the firewall").WithHint("run `pcop install`"))
	}
	return findings
}

func flatSkills(resources *prompt.Resources) []doctor.Finding {
	var findings []doctor.Finding
	for _, s := range resources.Skills {
		if path := s.Source.Path; s.Kind == prompt.ClaudeSkill && filepath.Base(path) != "SKILL.md" {
			findings = append(findings, doctor.Found(doctor.Problem, area, "pcop reads this skill, but Claude Code does not").At(path, 1).
				WithHint("move it to skills/%s/SKILL.md", s.Name))
		}
	}
	return findings
}

// checkHook says whether the firewall of an installed plugin will run.
func (t Target) checkHook(settings []settingsFile) []doctor.Finding {
	const off = "%s switches the firewall off"
	var findings []doctor.Finding
	// strongest returns the value that wins among the files.
	strongest := func(key string) (settingsFile, gjson.Result) {
		for _, file := range slices.Backward(settings) {
			if value := file.get(key); value.Exists() {
				return file, value
			}
		}
		return settingsFile{}, gjson.Result{}
	}
	for _, key := range []string{"disableAllHooks", "allowManagedHooksOnly", "env." + hookSwitches[0], "env." + hookSwitches[1]} {
		if file, value := strongest(key); isOn(value.String()) && (key != "allowManagedHooksOnly" || file.path == managedSettings()) {
			findings = append(findings, file.problem(value, off, key).WithHint("remove it"))
		}
	}
	if file, value := strongest("enabledPlugins." + gjson.Escape(pluginID)); value.Type == gjson.False {
		findings = append(findings, file.problem(value, off, "disabling "+pluginID).WithHint("run `claude plugin enable %s`", pluginID))
	}
	for _, name := range hookSwitches {
		if isOn(os.Getenv(name)) {
			findings = append(findings, doctor.Found(doctor.Problem, area, off, "$"+name).WithHint("unset it; `pcop lean` is the way to a short prompt"))
		}
	}

	path := filepath.Join(t.Dir(), hooksFile)
	content, _ := text.ReadFile(path) // a missing file has no hook
	command := gjson.Get(content, `hooks.PreToolUse.#.hooks|@flatten|#(args.0=="guard").command`).Str
	if _, err := exec.LookPath(command); command == "" || !gjson.Valid(content) || !exists(filepath.Join(t.Dir(), manifestFile)) {
		findings = append(findings, doctor.Found(doctor.Problem, area, "the firewall's hook is missing").At(path, 0).
			WithHint("remove the file if you changed it, and run `pcop install`"))
	} else if err != nil {
		findings = append(findings, doctor.Found(doctor.Problem, area, "the hook cannot run %s, so every command is blocked", command).At(path, 0).
			WithHint("run `pcop install` again"))
	}
	if t.Project != "" && !Trusts(t.Dirs, t.Project) {
		findings = append(findings, doctor.Found(doctor.Warning, area, "the firewall is off until Claude Code trusts this folder").
			WithHint("start claude here once, and accept its question"))
	}
	if len(findings) > 0 {
		return findings
	}
	return []doctor.Finding{doctor.Found(doctor.OK, area, "the skill and the firewall are installed in %s", t.Dirs.Short(t.Dir()))}
}

func isOn(value string) bool {
	return slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(value)))
}

// Trusts reports whether the user has accepted Claude Code's question on dir, or on a folder above it in its repository.
func Trusts(dirs paths.Dirs, dir string) bool {
	state := filepath.Join(dirs.Claude, ".claude.json") // where CLAUDE_CONFIG_DIR moves it
	if !exists(state) {
		state = filepath.Join(dirs.Home, ".claude.json")
	}
	data, _ := os.ReadFile(state) // without it, nothing was accepted
	root := paths.GitRoot(dir)
	for folder, project := range gjson.GetBytes(data, "projects").ForEach {
		if project.Get("hasTrustDialogAccepted").Bool() && (folder.Str == dir || (root != "" && paths.Within(root, folder.Str) && paths.Within(folder.Str, dir))) {
			return true
		}
	}
	return false
}
