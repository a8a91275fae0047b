//go:build peers

package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pcop/internal/llm"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// promptUser returns a user who has the files, and a model that says hello to anything.
func promptUser(t *testing.T, files map[string]string) (*testkit.User, func() modelserver.Request) {
	t.Helper()
	u, server := testkit.NewPeerUser(t), modelserver.Play(t, `{"text": "Hello.", "repeat": true}`)
	u.Use(server, modelserver.Anthropic)
	for name, content := range files {
		u.Write(name, content)
	}
	return u, func() modelserver.Request { return server.Requests()[server.Totals().Requests-1] }
}

func TestPeerPromptHoldsAllThatClaudeCodeSends(t *testing.T) {
	t.Parallel()
	u, last := promptUser(t, map[string]string{
		"~/.claude/CLAUDE.md":                             "MARK_user @~/shared/notes.md",
		"~/shared/notes.md":                               "MARK_user_import",
		"~/.claude/rules/mine.md":                         "MARK_user_rule",
		"~/.claude/skills/ship/SKILL.md":                  "---\ndescription: MARK_user_skill: with a colon\nwhen_to_use: MARK_when\n---\nMARK_body",
		"~/.claude/commands/git/log.md":                   "---\ndescription: MARK_user_command\n---\nMARK_body",
		"~/.claude/skills/kit/.claude-plugin/plugin.json": `{"name": "kit"}`,
		"~/.claude/skills/kit/skills/a/SKILL.md":          "---\ndescription: MARK_plugin_skill\n---\n",
		"../CLAUDE.md":                                    "MARK_above_the_repository",
		"CLAUDE.md":                                       "---\ntitle: MARK_header\n---\nMARK_root\n\n<!-- MARK_comment -->\n",
		".claude/CLAUDE.md":                               "MARK_dot_claude",
		"CLAUDE.local.md":                                 "MARK_local",
		".claude/rules/a/b/deep.md":                       "---\nglobs: x\n---\nMARK_deep_rule",
		".claude/rules/all.md":                            "---\npaths: \"**\"\n---\nMARK_rule_for_all",
		".claude/rules/go.md":                             "---\npaths: \"*.go\"\n---\nMARK_scoped_rule",
		".claude/skills/ship/SKILL.md":                    "---\ndescription: MARK_beaten_skill\n---\n",
		".claude/skills/plain/SKILL.md":                   "# MARK_heading_skill\n\nMARK_body",
		".claude/skills/quiet/SKILL.md":                   "---\ndescription: MARK_quiet\ndisable-model-invocation: true\n---\n",
		".claude/skills/background/SKILL.md":              "---\ndescription: >\n  MARK_model_only\nuser-invocable: false\n---\n",
		"app/.claude/commands/fix.md":                     "MARK_command_line\n\nMARK_body",
		"app/.claude/rules/r.md":                          "MARK_app_rule @../../rule_import.md",
		"app/rule_import.md":                              "MARK_rule_import",
		"app/CLAUDE.md":                                   "MARK_app\r\n\r\n- @1.md.\r\n- **@my\\ file.md#top**\r\n\r\n> @main.go\r\n\r\n`@no.md` (@no.md) a@no.md\r\n\r\n```\r\n@no.md\r\n```\r\n",
		"app/1.md":                                        "MARK_hop1 @2.md",
		"app/2.md":                                        "MARK_hop2 @3.md @1.md",
		"app/3.md":                                        "MARK_hop3 @4.md",
		"app/4.md":                                        "MARK_hop4 @5.md",
		"app/5.md":                                        "MARK_hop5",
		"app/my file.md":                                  "MARK_spaced",
		"app/main.go":                                     "// MARK_go_import",
		"app/no.md":                                       "MARK_not_imported",
		"app/below/CLAUDE.md":                             "MARK_below",
		"app/.claude/skills/later/SKILL.md":               "---\ndescription: MARK_scoped_skill\npaths: db\n---\n",
		"app/.claude/skills/nearest/SKILL.md":             "\ufeff---\r\ndescription: \"MARK_app_skill\"\r\n---\r\n",
	})
	u.GitInit()
	marks := func(program string) []string {
		u.Run("sh", "-c", "cd app && "+program+" -p hi")
		found := regexp.MustCompile(`MARK_\w+`).FindAllString(string(last().Body), -1)
		slices.Sort(found)
		return found
	}
	theirs, ours := slices.Compact(marks("claude")), marks("pcop")
	if len(theirs) < 20 || !slices.Equal(ours, theirs) {
		t.Errorf("Claude Code sent\n%v\npcop sent\n%v", theirs, ours)
	}
}

func userTexts(r modelserver.Request) []string {
	var texts []string
	for _, m := range r.Messages {
		if m.Role == llm.RoleUser {
			texts = append(texts, m.Text())
		}
	}
	return texts
}

func TestPeerTemplatesAndSkillsExpandAsInPi(t *testing.T) {
	t.Parallel()
	u, last := promptUser(t, map[string]string{
		".pi/prompts/all.md":                "---\ndescription: d\n---\n\n[$1|$2|$10|$0] [$@] [$ARGUMENTS] [${2:-two}|${@:-none}] [${@:2}|${@:2:1}|${@:0}|${@:9}|${@:1:0}] ${1} $$1\n",
		".pi/prompts/bare.md":               "No header, and no placeholder.\n",
		".pi/prompts/both.md":               "The project's $1",
		"~/.pi/agent/prompts/both.md":       "The user's $1",
		"~/.pi/agent/prompts/sub/deep.md":   "Not a template",
		"~/.pi/agent/settings.json":         `{"packages": ["~/plain", {"source": "~/kit", "prompts": ["t/one.md", "!two.md"]}], "prompts": ["!off.md"]}`,
		"~/.pi/agent/prompts/off.md":        "Switched off",
		"~/plain/skills/packed/SKILL.md":    "---\ndescription: d\n---\nPacked",
		"~/kit/package.json":                `{"pi": {"prompts": ["./t/*.md"], "skills": ["s", "!s/old"]}}`,
		"~/kit/t/one.md":                    "One",
		"~/kit/t/two.md":                    "Two",
		"~/kit/t/three.md":                  "Three",
		"~/kit/s/new/SKILL.md":              "---\ndescription: d\n---\nNew",
		"~/kit/s/old/SKILL.md":              "---\ndescription: d\n---\nOld",
		".agents/skills/folder/SKILL.md":    "---\r\nname: renamed\r\ndescription: d\r\n---\r\n\r\nBody with $1\r\n",
		"~/.pi/agent/skills/a/b/c/SKILL.md": "---\ndescription: d\n---\nNested",
	})
	inputs := []string{"/bare extra", "/both x", "/deep", "/skill:renamed  some \"args\" ", "/skill:c", "/skill:folder", "/nothing at all"}
	inputs = append(inputs, "/off", "/skill:packed", "/one", "/two", "/three", "/skill:new", "/skill:old")
	for _, arguments := range []string{"", "a", `"a b" 'c d' e`, `don't "stop`, `"a \"b\"" "" c`, `x="y z" "p"q`, "$2 ${@:2}\n\tlast"} {
		inputs = append(inputs, "/all "+arguments)
	}
	sent := func(program string) []string {
		u.Run(program, append([]string{"-p", "--approve", "--no-session", "--model", modelserver.Anthropic.Model()}, inputs...)...)
		return userTexts(last())
	}
	if theirs, ours := sent("pi"), sent("pcop"); len(theirs) != len(inputs) || !slices.Equal(ours, theirs) {
		t.Errorf("Pi sent\n%q\npcop sent\n%q", theirs, ours)
	}
}

func TestPeerCommandsExpandAsInClaudeCode(t *testing.T) {
	t.Parallel()
	u, last := promptUser(t, map[string]string{
		"~/.claude/commands/c.md": "---\narguments: [first, b, c, fourth]\nallowed-tools: Bash(echo *)\n---\n" +
			"BEGIN [$ARGUMENTS] [$0|$ARGUMENTS[1]|$2|$7] [$first|$fourth] \\$0 $1x $HOME !`echo ran` x=!`echo not`\n```!\necho block\n```\nEND",
	})
	for _, arguments := range []string{`a\ b "c d" k='x y'`, "one"} {
		sent := func(program string) string {
			u.Run(program, "-p", "/c "+arguments)
			return regexp.MustCompile(`(?s)BEGIN.*END`).FindString(strings.Join(userTexts(last()), "\n"))
		}
		if theirs, ours := sent("claude"), sent("pcop"); theirs == "" || ours != theirs {
			t.Errorf("Claude Code sent\n%q\npcop sent\n%q", theirs, ours)
		}
	}
}
