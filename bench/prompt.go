package main

import (
	"fmt"
	"strings"
)

func init() { register(manySkills()) }

func manySkills() scenario {
	args := []string{"-p", "Say hello", "--model", model}
	without := running("pcop", append([]string{"--no-skills"}, args...)...)
	without.name = "no skills"
	return scenario{
		name: "skills", about: "one prompt, with 200 skills of 8 KB",
		script: `{"text": "Hello."}`,
		setup: func(t *trial) (err error) {
			const about = "Use this when the user asks for a change of kind %d, to follow the team's steps for it."
			forms := []string{about, `"` + about + `"`, ">\n  " + strings.ReplaceAll(about, ", ", ",\n  ")}
			for i := 0; i < 200 && err == nil; i++ {
				header := fmt.Sprintf("---\nname: skill-%d\ndescription: "+forms[i%len(forms)]+"\n---\n", i, i)
				err = t.WriteFile(fmt.Sprintf("~/.agents/skills/skill-%d/SKILL.md", i), header+code(8<<10))
			}
			return err
		},
		sides:   []side{running("pcop", args...), without, running("pi", args...)},
		check:   answered("Hello.", 1),
		targets: []target{{metric: cpuMS, adds: 10}},
	}
}
