package guard

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/paths"
)

func (g *Guard) judgeCommand(command, _ string, _ bool) Verdict {
	if _, err := syntax.NewParser().Parse(strings.NewReader(command), ""); err != nil || len(command) > MaxCommand {
		return Verdict{Confirm, "shell.unreadable", command, "cannot be read as bash", "correct its syntax"}
	}
	return Verdict{}
}

func (g *Guard) judgeFile(access Access, path, dir string) Verdict {
	if access != List && paths.Within(g.opts.Dirs.Home+"/.ssh", paths.Real(g.opts.Dirs.Abs(dir, path))) {
		return Verdict{Deny, "protected-path.credentials", path, "is protected", "ask the user"}
	}
	return Verdict{}
}

func plainWords(command string) ([]string, bool) {
	return strings.Fields(command), !strings.ContainsAny(command, "|;&<>")
}
