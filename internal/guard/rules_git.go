package guard

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
	"pcop/internal/paths"
)

const (
	stashFirst    = "set the changes aside so that they can be brought back, with `git stash push -u`"
	pushABranch   = "push to a branch of your own, as in `git push --force-with-lease origin HEAD:my-fix`, or undo with `git revert HEAD`"
	sharedTree    = "git.shared-tree"
	sharedTreeWhy = "changes git's state, which other workers share"
	leaveGitToUs  = "edit your own files only, and look with `git status` or `git diff`; the user commits afterwards"
)

var gitRules = []rule{
	{
		id: "git.force-push", level: Deny, why: "overwrites or deletes the main branch that others share", instead: pushABranch,
		commands: []string{"git push"}, unless: "-n",
		when: func(c *call) bool { return slices.ContainsFunc(c.git().overwritten(), isMainBranch) },
	},
	{
		id: "git.mirror-push", level: Deny, why: "makes the remote a copy of this clone, and deletes every other branch there", instead: pushABranch,
		commands: []string{"git push --mirror"}, unless: "-n",
	},
	{
		id: "git.force-push-unknown", level: Confirm, why: "overwrites a remote branch whose name is not known until it runs", instead: pushABranch,
		commands: []string{"git push"}, unless: "-n",
		when: func(c *call) bool { return slices.Contains(c.git().overwritten(), walk.Inherited) },
	},
	{
		id: "git.reset-hard", level: Deny, why: "destroys uncommitted work",
		instead:  stashFirst + "; to move the branch, use `git reset --keep HEAD~1`",
		commands: []string{"git reset --hard", "git read-tree --reset -u", "git checkout-index -f|--force -a|--all"},
	},
	{
		id: "git.discard", level: Deny, why: "discards every uncommitted change", instead: "name the files, as in `git restore src/app.go`, or " + stashFirst,
		commands: []string{"git checkout|restore|switch"}, unless: "--patch|--ours|--theirs",
		when: func(c *call) bool { return c.git().discardsAll() },
	},
	{
		id: "git.clean", level: Deny, why: "deletes every untracked file, of which git has no copy",
		instead:  "list them with `git clean -nd` and name the ones to delete, as in `git clean -fd build/`",
		commands: []string{"git clean"}, unless: "--interactive",
		when: func(c *call) bool {
			g := c.git()
			return g.sub == "clean" && !g.Has("-n -i") && (g.Has("-f --force") || g.configured) &&
				(len(g.Operands) == 0 && g.isWholeTree("") || slices.ContainsFunc(g.Operands, g.isWholeTree))
		},
	},
	{
		id: "git.stash-clear", level: Deny, why: "deletes every stash", instead: "see `git stash list`, and drop only your own with `git stash drop stash@{0}`",
		commands: []string{"git stash clear", "git update-ref -d refs/stash"},
		when:     func(c *call) bool { return !c.git().Has("-m --message") },
	},
	{
		id: "git.reflog", level: Deny, why: "erases the record that lost commits are recovered from", instead: "let `git gc` expire old entries",
		commands: []string{"git reflog expire|drop", "git gc.reflogExpire*=now|gc.reflogExpire*=0 ... gc"}, unless: "-n",
	},
	{
		id: "git.rewrite", level: Confirm, why: "rewrites the whole history in place",
		instead:  "make a new commit, as with `git rm --cached FILE`, or " + askTheUser,
		commands: []string{"git filter-branch|filter-repo"}, unless: "--analyze",
	},
	{
		id: "git.directory", level: Deny, why: "destroys the project's history",
		instead: "start afresh and keep it, with `git switch --orphan fresh`; a stale lock goes with `rm -f .git/index.lock`",
		touches: destroysHistory,
	},
	{
		id: sharedTree, level: Deny, why: sharedTreeWhy, instead: leaveGitToUs,
		commands: []string{"git"},
		when:     func(c *call) bool { return c.freezeGit && c.git().inProject() && c.git().changesState() },
	},
	{
		id: sharedTree, level: Deny, why: sharedTreeWhy, instead: leaveGitToUs,
		touches: func(t *target) bool { return t.freezeGit && t.changes() && t.in(t.places().repository+"/.git") },
	},
}

// A gitCall is a git command, with the arguments of its subcommand.
type gitCall struct {
	argv.Args
	call       *call
	sub        string
	dir        string
	configured bool // with -c
}

func (c *call) git() gitCall {
	global := argv.Leading(c.Args, "-C -c --git-dir --work-tree --namespace")
	g := gitCall{call: c, sub: global.Operand(0), dir: c.Dir, configured: global.Has("-c")}
	for _, dir := range global.Values("-C") {
		g.dir = walk.Join(g.dir, dir)
	}
	g.Args = argv.Parse(global.From(1), "-b -B -c -C -e -m -o -s --exclude --message --orphan --push-option --source --branch --depth")
	return g
}

// touches returns the files that the command changes by name.
func (g gitCall) touches() (touches []touch) {
	op, files := write, g.Operands
	switch {
	case g.sub == "clone":
		files = g.From(1)
	case argv.In(g.sub, "rm mv") && !g.Has("--cached -n --dry-run"):
		op = move // not a removal: git keeps a copy
	case g.sub == "restore" && g.restoresFiles(), g.sub == "checkout" && slices.Contains(g.call.Args, "--"):
	default:
		return nil
	}
	for _, file := range files {
		touches = append(touches, touch{op, walk.Join(g.dir, file)})
	}
	return touches
}

func (g gitCall) restoresFiles() bool { return !g.Has("-S --staged") || g.Has("-W --worktree") }

func isMainBranch(name string) bool { return argv.In(name, "main master *") }

// overwritten returns the remote branches that a push forces or deletes.
func (g gitCall) overwritten() (branches []string) {
	forced := g.Has("-f --force --force-with-lease -d --delete")
	if g.sub != "push" {
		return nil
	}
	if g.Has("--all --branches") && (forced || g.Has("--prune")) {
		return []string{"*"}
	}
	refspecs := g.From(1)
	if len(refspecs) == 0 && !g.Has("--tags") {
		refspecs = []string{"HEAD"}
	}
	for _, refspec := range refspecs {
		if !forced && !strings.HasPrefix(refspec, "+") && !strings.HasPrefix(refspec, ":") {
			continue
		}
		branch := strings.TrimPrefix(refspec[strings.LastIndexByte(refspec, ':')+1:], "+")
		branch = strings.TrimPrefix(strings.TrimPrefix(branch, "refs/"), "heads/")
		if branch == "HEAD" || branch == "@" {
			branch = g.currentBranch()
		}
		branches = append(branches, branch)
	}
	return branches
}

func (g gitCall) currentBranch() string {
	if g.call.branch != "" || g.call.Host.Kind != walk.Local || !path.IsAbs(g.dir) {
		return g.call.branch
	}
	root := paths.GitRoot(path.Clean(g.dir))
	if root == "" {
		return ""
	}
	gitDir, _ := paths.GitDirs(root)
	head, _ := os.ReadFile(gitDir + "/HEAD") // without it, git will fail too
	return strings.TrimSpace(strings.TrimPrefix(string(head), "ref: refs/heads/"))
}

// noteBranch remembers a change of branch, for a push later in the line.
func (c *call) noteBranch() {
	if c.Name != "git" {
		return
	}
	switch g := c.git(); {
	case g.sub == "branch" && g.Has("-M") && len(g.Operands) == 1:
		c.branch = g.Operands[0]
	case argv.In(g.sub, "checkout switch") && !slices.Contains(c.Args, "--") && len(g.Operands) <= 1:
		c.branch = cmp.Or(g.Value("-b -B -c -C --orphan"), g.Operand(0), c.branch)
	}
}

// isWholeTree reports whether a pathspec takes in a whole repository. The empty one is the working directory.
func (g gitCall) isWholeTree(pathspec string) bool {
	if argv.In(pathspec, ":/ :/. :/* :(top) :") || g.sub != "clean" && argv.In(pathspec, ". ./") {
		return true
	}
	p := trimEverything(path.Clean(walk.Join(g.dir, pathspec)))
	return p == path.Clean(g.dir) && !strictlyIn(g.call.places().repository, g.call.realDir(p)) ||
		path.IsAbs(p) && covers(g.call.realDir(p), g.call.places().repository)
}

func (g gitCall) discardsAll() bool {
	whole := slices.ContainsFunc(g.Operands, g.isWholeTree)
	switch g.sub {
	case "switch":
		return g.Has("-f --force --discard-changes")
	case "restore":
		return whole && !g.Has("-p") && g.restoresFiles()
	case "checkout":
		return whole && !g.Has("-p") || g.Has("-f --force") && len(g.Operands) <= 1 && !slices.Contains(g.call.Args, "--")
	}
	return false
}

func (g gitCall) inProject() bool {
	return !path.IsAbs(g.dir) || paths.Within(g.call.places().repository, g.call.realDir(g.dir))
}

// changesState reports whether the command may change a repository's index, refs, stash or config.
func (g gitCall) changesState() bool {
	switch g.sub {
	case "branch", "tag":
		return g.Has("-d -D -m -M -c -C -f -u --delete --move --set-upstream-to --unset-upstream") ||
			len(g.Operands) > 0 && !g.Has("-l --list --contains --merged --no-merged --points-at")
	case "stash":
		return !argv.In(g.Operand(0), "list show")
	case "remote", "worktree", "submodule", "notes", "reflog", "lfs", "bisect":
		return argv.In(g.Operand(0), "add remove rm rename set-url prune move update init deinit sync edit append expire delete drop "+
			"install track pull start good bad reset run")
	case "config":
		return len(g.Operands) > 1 && g.Operand(0) != "get" && !g.Has("--get --get-all --get-regexp") || g.Has("--unset --unset-all")
	case "symbolic-ref":
		return len(g.Operands) > 1
	case "apply":
		return g.Has("--index --cached -3 --3way")
	case "clean":
		return !g.Has("-n")
	}
	return g.sub != "" && !argv.In(g.sub, "status diff log show blame annotate grep shortlog describe help version var archive clone "+
		"ls-files ls-tree ls-remote cat-file rev-parse rev-list name-rev merge-base show-ref show-branch for-each-ref check-ignore check-attr "+
		"diff-tree diff-files diff-index range-diff cherry count-objects fsck hash-object format-patch whatchanged verify-commit verify-tag "+
		"check-ref-format check-mailmap stripspace patch-id merge-file credential")
}

func destroysHistory(t *target) bool {
	if t.guessed || t.op != remove && t.op != removeTree {
		return false
	}
	gitDir := t.places().repository + "/.git"
	p, name := trimEverything(t.path), path.Base(t.path)
	if strings.Contains(p, walk.Some) { // a search: by its name, it finds .git or something in it
		return name == ".git" && covers(fixedPart(p), path.Dir(gitDir))
	}
	if !under(p, gitDir) || strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "tmp_") {
		return false
	}
	return under(p, gitDir+"/objects") || slices.ContainsFunc([]string{"HEAD", "refs/heads", "logs", "packed-refs"}, func(part string) bool {
		return covers(p, gitDir+"/"+part)
	})
}
