package workspace

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestRevertInADirtyRepositoryLeavesGitAlone(t *testing.T) {
	p := newProject(t, `printf '.env\nbuild/\n' >.gitignore; mkdir build; for f in clean staged dirty hidden; do echo 1 >$f; done
		echo kept >build/tracked; git init -q; git add -f build/tracked`+commitAll+`
		echo 2 >staged; git add staged; echo 3 >dirty; echo 4 >untracked; echo KEY >.env; chmod 600 .env
		git update-index --assume-unchanged hidden; echo 5 >hidden; mkdir node_modules`).open(false)
	const gitState = "cksum .git/index; git rev-parse HEAD; git stash list; find .git -type f | sort"
	before, git := p.state(), p.sh(gitState)
	p.command(p.actor("job"), "rm .env untracked; for f in clean staged dirty hidden build/tracked node_modules/x; do echo new >$f; done")
	p.wantPaths(Paths(p.tree.Changes("job")), ".env", "build/tracked", "clean", "dirty", "hidden", "staged", "untracked")
	if p.tree.scratch.end > smallTreeBytes {
		t.Error("a file that git holds was copied")
	}
	p.revert("job", StopOnConflict)
	p.sh("rm node_modules/x")
	p.wantState(before)
	p.wantOutput(gitState, strings.TrimSpace(git))
}

// In each of these repositories, git's word on the file f is not its bytes, or is hard to get.
func TestFilesComeBackByteForByteWhateverGitMakesOfThem(t *testing.T) {
	const crlf, old = `printf 'a\r\nb\n' >f; git init -q; `, "; touch -t 200001010000 f"
	for name, setUp := range map[string]string{
		"line ends":       crlf + "echo '* text=auto' >.gitattributes" + commitAll,
		"autocrlf":        crlf + "git config core.autocrlf true" + commitAll,
		"a former rule":   crlf + "git config core.autocrlf true" + old + commitAll + "git config --unset core.autocrlf",
		"a filter":        crlf + "git config filter.up.clean 'tr a-z A-Z'; echo 'f filter=up' >.gitattributes" + commitAll,
		"ident":           `echo '$Id: 1 $' >f; echo 'f ident' >.gitattributes` + commitAll,
		"intent to add":   commitAll + "echo new >f; git add -N f",
		"skip-worktree":   "echo 1 >f" + commitAll + "git update-index --skip-worktree f; echo 2 >f",
		"an unborn HEAD":  crlf + "head -c 1100000 /dev/zero >padding; git add -A",
		"SHA-256":         "echo 1 >f; git init -q --object-format=sha256" + commitAll,
		"a submodule":     "mkdir sub; cd sub; echo 1 >f" + commitAll + "cd ..; echo 2 >f" + commitAll + "git rev-parse :sub",
		"a linked tree":   "cd ..; mkdir main; cd main; echo 1 >f" + commitAll + `git worktree add -q --detach "$OLDPWD/001"`,
		"a lost git link": "echo 1 >f" + commitAll + "rm -rf .git; echo 'gitdir: gone' >.git",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, setUp).open(false)
			before := p.state()
			p.command(p.actor("job"), "rm -f f sub/f")
			if done := p.revert("job", StopOnConflict); len(done.Restored) == 0 {
				t.Errorf("nothing was restored: %v", done.Conflicts)
			}
			p.wantState(before)
		})
	}
}

func TestAHookOfAnotherRepositoryDoesNotMisleadGit(t *testing.T) {
	p := newProject(t, "echo build >.gitignore; mkdir build; echo 1 >build/f; git init -q; git add -f build/f")
	t.Setenv("GIT_DIR", filepath.Join(newProject(t, "git init -q").root, ".git"))
	p.open(false).command(p.actor("job"), "rm build/f")
	p.wantPaths(Paths(p.tree.Changes("job")), "build/f")
}

func TestTheHooksOfSubmodulesAreProtected(t *testing.T) {
	const module = ".git/modules/libs/a"
	p := newProject(t, "git init -q; mkdir -p .git/modules/libs; git init -q --separate-git-dir "+module+" a; mkdir -p "+module+"/hooks").open(false)
	a := p.actor("job")
	p.command(a, "git -C a config core.fsmonitor other; echo other >"+module+"/hooks/pre-commit")
	breach, err := a.Enforce()
	p.must(err)
	p.wantPaths(breach.Own, module+"/config", module+"/hooks/pre-commit")
}

func TestATouchOfAFileThatWasNeverReadIsNoChange(t *testing.T) {
	p := newProject(t, "git init -q; echo 1 >touched; echo 1 >edited; touch -t 200001010000 *"+commitAll).open(false)
	p.must(p.tree.Scan())
	p.sh("touch touched; echo 2 >edited")
	p.must(p.tree.Scan())
	p.wantPaths(Paths(p.tree.Others()), "edited")
}
