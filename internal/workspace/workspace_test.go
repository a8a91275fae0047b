package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Whatever commands do, a patch redoes it and a revert takes it back.
func TestRandomChangesRevertAndPatchExactly(t *testing.T) {
	names := []string{"a", "b", "d", "d/x", "d/e", "d/e/y", `"sp ace"`, `'q"é$(x)'`, "./-n", "new/deep/z"}
	operations := []string{
		"echo %[3]d >%[1]s", "printf 'x%[3]d\\r\\nno end' >>%[1]s", "printf '\\0\\377%[3]d' >%[1]s", "true >%[1]s",
		"rm -rf %[1]s", "mkdir -p %[1]s", "mv %[1]s %[2]s", "rm -rf %[1]s; ln -s gone%[3]d/x %[1]s",
		"test -L %[1]s || chmod 700 %[1]s", "touch %[1]s", "cp -R %[1]s %[2]s",
	}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			script := func(n int) (s string) {
				for range n {
					pick := func(from []string) string { return from[random.IntN(len(from))] }
					s += fmt.Sprintf("{ "+pick(operations)+"; } 2>/dev/null || : %[1]s %[2]s %[3]d\n", pick(names), pick(names), random.IntN(5))
				}
				return s
			}
			setUp := "mkdir -p d/e; seq 9 >a; seq 5 >b; seq 3 >d/x; seq 2 >d/e/y\n" + script(3)
			if seed%2 == 0 {
				setUp += commitAll
			}
			p := newProject(t, setUp+script(3)).open(seed%4 < 2)
			before := p.state()
			for range 3 {
				p.command(p.actor("job/task"), script(5))
			}
			after := p.state()
			var patch bytes.Buffer
			omitted, err := p.tree.Patch(&patch, p.tree.Changes("job"))
			p.must(err)
			p.wantPaths(omitted)
			p.wantPaths(Paths(p.tree.Others()))
			p.must(p.tree.Close())

			if done := p.open(false).revert("job", StopOnConflict); len(done.Conflicts) > 0 {
				t.Fatal(done.Conflicts)
			}
			p.wantState(before)
			p.wantPaths(Paths(p.tree.Changes("job/task")))

			file := filepath.Join(p.store, "patch")
			p.must(os.WriteFile(file, patch.Bytes(), 0o600))
			p.sh("find . -name .git -prune -o -type d -empty -print0 | xargs -0 rmdir 2>/dev/null || :; git apply --allow-empty " + file)
			if got, want := contents(p.state()), contents(after); !slices.Equal(got, want) {
				t.Errorf("the patch gives %q, want %q\n%s", got, want, &patch)
			}
		})
	}
}

// contents keeps what a patch carries: files, their kind, their x bit and their bytes.
func contents(state map[string]string) (list []string) {
	for path, s := range state {
		if s[0] != 'd' {
			list = append(list, path+" "+s[:1]+s[3:4]+s[10:])
		}
	}
	slices.Sort(list)
	return list
}

func TestOtherPeoplesChangesAreNeverReverted(t *testing.T) {
	eachScan(t, func(t *testing.T, watch bool) {
		p := newProject(t, "for f in first between after outside mine; do echo old >$f; done").open(watch)
		a := p.tree.Actor("job", p.globs("first", "between", "after", "mine"), nil)
		p.command(a, "echo job >>between")
		p.sh("echo user >>first; echo user >>between")
		p.command(a, "for f in *; do echo job >>$f; done")
		p.sh("echo user >>after")
		p.wantPaths(Paths(p.tree.Others()), "between", "first", "outside")

		before := p.state()
		want := []Conflict{{"after", ChangedSince}, {"between", ChangedBetween}}
		if done := p.revert("job", StopOnConflict); !slices.Equal(done.Conflicts, want) {
			t.Errorf("got %v, want %v", done.Conflicts, want)
		}
		p.wantState(before)

		p.wantPaths(p.revert("job", SkipConflicts).Restored, "first", "mine")
		p.wantOutput("echo $(cat first mine after outside)", "old user old old job user old job")

		var patch strings.Builder
		_, err := p.tree.Patch(&patch, p.revert("job", Force).Undone)
		p.must(err)
		p.wantOutput("echo $(cat between after)", "old old")
		if strings.Count(patch.String(), "+user") != 2 {
			t.Errorf("the overwritten edits are not in the patch:\n%s", &patch)
		}
	})
}

func TestWritesAreOwnedWhereverTheyGo(t *testing.T) {
	eachScan(t, func(t *testing.T, watch bool) {
		p := newProject(t, "echo out/ >.gitignore; mkdir out; echo old >out/a; echo old >real; ln -s real link").open(watch)
		before := p.state()
		one, two := p.actor("job/one"), p.actor("job/two")
		end, err := two.BeginCommand() // it does not get the blame for writes
		p.must(err)
		for _, name := range []string{"out/a", "link", "new/deep/b", "new/c", ".pi_workspace/report"} {
			p.write(one, name, "new")
		}
		p.must(end())
		p.wantPaths(Paths(p.tree.Changes("job/one")), "new/c", "new/deep/b", "out/a", "real")
		p.wantPaths(Paths(p.tree.Changes("job/two")))
		p.revert("job/one", StopOnConflict)
		p.sh("rm -r .pi_workspace")
		p.wantState(before)
	})
}

func TestANameThatIsNotUTF8SurvivesTheLog(t *testing.T) {
	p := newProject(t, "")
	if os.WriteFile(filepath.Join(p.root, "caf\xe9"), []byte("old"), 0o644) != nil {
		t.Skip("the file system refuses such names")
	}
	before := p.state()
	p.open(false).command(p.actor("job"), "rm caf*")
	p.must(p.tree.Close())
	p.open(false).revert("job", StopOnConflict)
	p.wantState(before)
}

func TestAFolderThatStopsBeingIgnoredIsNotTakenForNew(t *testing.T) {
	p := newProject(t, "echo data/ >.gitignore; mkdir data; echo precious >data/a").open(false)
	before := p.state()
	p.command(p.actor("job"), ": >.gitignore")
	p.revert("job", StopOnConflict)
	p.wantState(before)
}

func TestRevertDoesNotFollowALinkOutOfTheTree(t *testing.T) {
	p := newProject(t, "mkdir d; echo old >d/a").open(false)
	p.command(p.actor("job"), "rm d/a")
	elsewhere := t.TempDir()
	p.sh("rmdir d; ln -s " + elsewhere + " d")
	if done := p.revert("job", SkipConflicts); !slices.Equal(done.Conflicts, []Conflict{{"d/a", Blocked}}) {
		t.Errorf("got %v", done)
	}
	p.wantOutput("ls "+elsewhere, "")
}

func TestAFileTooLargeToSaveIsNamedAndNeverGuessedAt(t *testing.T) {
	p := newProject(t, ": >big")
	p.must(os.Truncate(filepath.Join(p.root, "big"), maxFileBytes+1))
	p.open(false).command(p.actor("job"), "echo small >big")
	p.wantPaths(p.tree.Unsaved(), "big")
	if done := p.revert("job", Force); !slices.Equal(done.Conflicts, []Conflict{{"big", NotSaved}}) {
		t.Errorf("got %v", done)
	}
}

func TestProtectedPathsAreRestored(t *testing.T) {
	for script, want := range map[string][]string{
		"echo weak >tests/a":                          {"tests/a"},
		"rm -r tests":                                 {"tests/a"},
		"echo skip >tests/conftest":                   {"tests/conftest"},
		"ln tests/a ../hard$$; echo weak >../hard$$":  {"tests/a"},
		"echo built >tests/a.o":                       nil,
		"echo skip | tee -a .gitignore >tests/skip":   {"tests/skip"},
		"echo leaked >keys.o":                         {"keys.o"},
		"echo weak >vendor/lib":                       {"vendor/lib"},
		"echo evil >.git/hooks/pre-commit":            {".git/hooks/pre-commit"},
		"git config core.pager evil":                  {".git/config"},
		"git config core.hooksPath /tmp":              {".git/config"},
		"git config user.name harmless; echo 2 >code": nil,
		"mv tests/a b; mv b tests/a":                  nil,
	} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t, "mkdir tests vendor; printf 'vendor/\\n*.o\\n' >.gitignore; echo 1 | tee keys.o code tests/a vendor/lib; git init -q; mkdir -p .git/hooks").open(true)
			a := p.tree.Actor("job", p.globs("code"), p.globs("tests", "vendor/**", "keys.*"))
			const guarded = "cat keys.o tests/a vendor/*; ls .git/hooks tests | grep -v a.o; git config core.pager || git config core.hooksPath || :"
			before := p.sh(guarded)
			p.command(a, script)
			breach, err := a.Enforce()
			p.must(err)
			p.wantPaths(breach.Own, want...)
			p.wantPaths(breach.Foreign)
			p.wantOutput(guarded, strings.TrimSpace(before))
		})
	}
}

func TestEnforceTellsActorsAndOthersApart(t *testing.T) {
	p := newProject(t, "echo 1 | tee test1 test2").open(false)
	protect := p.globs("test*")
	guilty, innocent := p.tree.Actor("job/a", nil, protect), p.tree.Actor("job/b", nil, protect)
	if _, err := guilty.BeginWrite(filepath.Join(p.root, "test1")); !errors.Is(err, ErrProtected) {
		t.Errorf("a write to a protected file gave %v", err)
	}
	p.command(guilty, "echo weak >test1")
	p.sh("echo user >test2")

	breach, err := innocent.Enforce()
	p.must(err)
	p.wantPaths(breach.Own)
	p.wantPaths(breach.Foreign, "test2")
	p.wantOutput("echo $(cat test1 test2)", "1 user")
	breach, err = guilty.Enforce()
	p.must(err)
	p.wantPaths(breach.Own, "test1")
}

func TestEveryCommandThatCouldHaveBreachedIsSuspected(t *testing.T) {
	p := newProject(t, "echo 1 >test").open(false)
	actor := func(owner string) *Actor { return p.tree.Actor(owner, nil, p.globs("test")) }
	guilty, bystander, checker := actor("job/a"), actor("job/b"), actor("job/c")
	endCheck, err := checker.BeginCheck()
	p.must(err)
	endGuilty, err := guilty.BeginCommand()
	p.must(err)
	p.command(bystander, "echo weak >test") // it ends first, but either may have done this
	p.must(errors.Join(endGuilty(), endCheck()))

	for a, want := range map[*Actor][]string{guilty: {"test"}, bystander: {"test"}, checker: nil} {
		breach, err := a.Enforce()
		p.must(err)
		p.wantPaths(breach.Own, want...)
		if !breach.Disturbed {
			t.Errorf("%s may trust what it ran meanwhile", a.owner)
		}
	}
	p.wantOutput("cat test", "1")
}

func TestACrashLosesNothing(t *testing.T) {
	for _, setUp := range []string{"", commitAll} {
		p := newProject(t, "echo old | tee a b c d"+setUp).open(false)
		before := p.state()
		p.command(p.actor("job"), "echo first >a")
		_, err := p.actor("job").BeginCommand()
		p.must(err)
		_, err = p.actor("job").BeginWrite(filepath.Join(p.root, "d"))
		p.must(err)
		p.sh("echo second >a; rm b; mkdir e; echo new >e/f; echo written >d; echo torn >.pcop-write-1")
		p.must(p.tree.release())
		p.sh("printf '\\0\\0\\0\\0\\0\\0\\1\\0torn' >>" + filepath.Join(p.store, savedFile))

		p.wantPaths(Paths(p.open(false).tree.Changes("job")), "a", "b", "d", "e/f")
		p.revert("job", StopOnConflict)
		p.wantState(before)
	}
}

// The process may die between any two lines of the log, also while it recovers.
func TestAChangeThatWasRecordedBeforeACrashIsNotRecordedAgain(t *testing.T) {
	for _, change := range []func(*project){
		func(p *project) { p.write(p.actor("job"), "a", "new") },
		func(p *project) { p.command(p.actor("job"), "echo new >a") },
	} {
		p := newProject(t, "echo old >a").open(false)
		before := p.state()
		change(p)
		for range 2 {
			p.must(p.tree.release())
			p.sh("cd " + p.store + "; sed '$d' " + logFile + " >cut; mv cut " + logFile)
			p.open(false)
		}
		p.wantPaths(p.revert("job", StopOnConflict).Restored, "a")
		p.wantState(before)
	}
}

func TestAnEditAfterACrashIsNotTheDeadCommands(t *testing.T) {
	p := newProject(t, "echo old >a").open(false)
	_, err := p.actor("job").BeginCommand()
	p.must(err)
	p.must(p.tree.release())
	died := time.Now().Add(-time.Minute)
	p.must(os.Chtimes(filepath.Join(p.store, logFile), died, died))
	p.sh("echo user >a")
	p.wantPaths(Paths(p.open(false).tree.Changes("job")))
	p.wantPaths(Paths(p.tree.Others()), "a")
}

func TestAPatchFromASubfolderAppliesAtTheTop(t *testing.T) {
	p := newProject(t, "mkdir sub; seq 3 >sub/a"+commitAll)
	top := p.root
	p.root = filepath.Join(top, "sub")
	p.open(false).command(p.actor("job"), "seq 2 5 >a")
	stats, err := p.tree.Stat(p.tree.Changes("job"))
	p.must(err)
	if want := []FileStat{{Path: "a", Added: 2, Removed: 1}}; !slices.Equal(stats, want) {
		t.Errorf("got %v, want %v", stats, want)
	}
	file, err := os.Create(filepath.Join(p.store, "patch"))
	p.must(err)
	defer file.Close()
	_, err = p.tree.Patch(file, p.tree.Changes("job"))
	p.must(err)
	p.wantOutput("cd ..; git apply -R "+file.Name()+"; git status --porcelain", "")
}

func TestAProtectedFileThatChangedAfterACrashIsDoubtful(t *testing.T) {
	p := newProject(t, "echo old | tee code test").open(false)
	_, err := p.tree.Actor("job", nil, p.globs("test")).BeginCommand()
	p.must(errors.Join(err, p.tree.release()))
	died := time.Now().Add(-time.Minute)
	p.must(os.Chtimes(filepath.Join(p.store, logFile), died, died))
	p.sh("echo late | tee code test")
	p.wantPaths(p.open(false).tree.Doubtful(), "test")
	p.must(p.tree.release())
	p.wantPaths(p.open(false).tree.Doubtful())
}
