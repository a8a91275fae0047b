package guard

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pcop/internal/paths"
)

var protectedRules = []rule{
	{
		id: "protected-path.credentials", level: Deny, why: "changes the files that the user logs in or boots with",
		instead: "use a file of your own, as in `ssh-keygen -f /tmp/key` or `ssh -o UserKnownHostsFile=/tmp/hosts HOST`, or ask the user to make the change",
		touches: func(t *target) bool { return t.alters(t.places().credentials...) },
	},
	{
		id: "protected-path.credentials", level: Deny, why: "changes the user's keys or logins",
		instead: "pass settings for one command, as in `AWS_REGION=eu-west-1 aws s3 ls`, or " + askTheUser,
		commands: []string{
			"aws configure set|import", "gpg|gpg2 --delete-secret-key*|--delete-secret-and-public-key*", "chpasswd|vipw",
			"sudo -e|--edit /etc/sudoers*|/etc/passwd|/etc/shadow",
		},
	},
	{
		id: "protected-path.credentials", level: Deny, why: "changes who may act as root", instead: "check the file with `visudo -c`, and " + askTheUser,
		commands: []string{"visudo"}, unless: "-c|--check",
	},
	{
		id: "protected-path.agent", level: Deny, why: "changes the agent's own settings, keys, records or extensions",
		instead: "write the proposed file elsewhere, as in `cp new.yaml /tmp/proposed.yaml`, and ask the user to put it in place",
		touches: func(t *target) bool { return t.alters(t.places().own...) || altersSubproject(t) },
	},
	{
		id: "protected-path.agent", level: Deny, why: "decides which code the agent may load, which is for the user to do", instead: askTheUser,
		commands: []string{"pcop trust"},
	},
	{
		id: "protected-path.claude", level: Confirm, why: "changes Claude Code's settings, which can turn this firewall off",
		instead: "show the user the change, and let them make it",
		touches: func(t *target) bool { return t.alters(t.places().claude...) },
	},
	{
		id: "protected-path.configured", level: Deny, why: "changes a path that is listed under guard.protect",
		instead: "leave it as it is, and tell the user what you would change",
		touches: altersConfigured,
	},
}

// altersSubproject covers the .pi folders between the workspace and the folder that the agent works in.
func altersSubproject(t *target) bool {
	dir, _, found := strings.Cut(t.named+"/", "/.pi/")
	return found && t.changes() && paths.Within(dir, t.realDir(t.dir)) && t.alters(projectFiles(dir)...)
}

func altersConfigured(t *target) bool {
	globs := t.places().configured
	if len(globs) == 0 || !t.changes() || t.guessed {
		return false
	}
	listed := func(p string) bool {
		return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(path.Join(glob, "**"), p) })
	}
	if !isGlob(strings.TrimPrefix(t.path, t.workspace())) {
		return listed(t.path) || t.alters(globs...)
	}
	// Whether "dist/*" meets "*.lock" depends on what is there.
	files, _ := filepath.Glob(t.path) // a bad pattern matches nothing, in the shell too
	return listed(t.path) || slices.ContainsFunc(files, func(file string) bool {
		return listed(file) || (&target{call: t.call, op: t.op, path: file, named: file}).alters(globs...)
	})
}
