package guard

import (
	"os/exec"
	"slices"
	"strings"

	"pcop/internal/guard/walk"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// WorkerGit applies [Caller.FreezeGit] to a git that this process is about to
// start with args. It returns a [*Refusal] if that may change the state of the
// work tree at top. Other repositories, such as a test's own, are free.
func WorkerGit(top, git string, args []string) error {
	g := (&call{Command: &walk.Command{Args: args}}).git()
	if g.sub == "init" || !g.changesState() {
		return nil
	}
	// Only git knows which repository its flags and variables select. If it finds none, so will the command.
	global := args[:slices.Index(args, g.sub)]
	found, _ := exec.Command(git, append(slices.Clip(global), "rev-parse", "--absolute-git-dir")...).Output()
	if own, _ := paths.GitDirs(top); strings.TrimSuffix(string(found), "\n") != own {
		return nil
	}
	return &Refusal{Verdict: Verdict{
		Level: Deny, Rule: sharedTree, Part: text.Line("git "+strings.Join(args, " "), 200), Why: sharedTreeWhy, Instead: leaveGitToUs,
	}}
}
