package prompt_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"pcop/internal/paths"
	"pcop/internal/prompt"
)

// tree writes files below a new folder, and returns options for its project/, home/ and managed/.
// A content that starts with "-> " makes a link.
func tree(t testing.TB, files map[string]string) prompt.Options {
	t.Helper()
	top := paths.Real(t.TempDir())
	for name, content := range files {
		path := filepath.Join(top, name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		if target, ok := strings.CutPrefix(content, "-> "); ok && err == nil {
			err = os.Symlink(filepath.Join(top, target), path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(content), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	home := filepath.Join(top, "home")
	return prompt.Options{
		Dir: filepath.Join(top, "project"), Managed: filepath.Join(top, "managed"),
		Dirs: paths.Dirs{Home: home, Pi: home + "/.pi/agent", Claude: home + "/.claude"},
	}
}

func load(t testing.TB, opts prompt.Options) *prompt.Resources {
	t.Helper()
	r, err := prompt.Load(opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestContextFiles(t *testing.T) {
	for _, c := range []struct {
		name, dir string
		files     map[string]string
		want      []string // the first word of each file
		skipped   []prompt.Cause
	}{
		{
			name:  "policy comes first",
			files: map[string]string{"project/AGENTS.md": "c", "managed/CLAUDE.md": "a", "managed/.claude/rules/r.md": "b"},
			want:  []string{"a", "b", "c"},
		},
		{
			name: "four hops, depth first",
			files: map[string]string{
				"project/CLAUDE.md": "0 @1.md @z.md", "project/1.md": "1 @2.md", "project/2.md": "2 @3.md",
				"project/3.md": "3 @4.md", "project/4.md": "4 @5.md", "project/5.md": "5", "project/z.md": "z",
			},
			want: []string{"0", "1", "2", "3", "4", "z"}, skipped: []prompt.Cause{prompt.BadImport},
		},
		{
			name:  "a link is the same file",
			files: map[string]string{"project/AGENTS.md": "a", "project/CLAUDE.md": "-> project/AGENTS.md"},
			want:  []string{"a"},
		},
		{
			name:  "a BOM and CRLF change nothing",
			files: map[string]string{"project/CLAUDE.md": "\ufeff---\r\nk: v\r\n---\r\na @my\\ b.md#top\r\n", "project/my b.md": "\xff\xfeb\x00"},
			want:  []string{"a", "b"},
		},
		{
			name:  "nor do old line ends, or spaces pasted from a page",
			files: map[string]string{"project/CLAUDE.md": "---\rk: v\r---\ra\u00a0@b.md\u00a0too", "project/b.md": "b"},
			want:  []string{"a", "b"},
		},
		{
			name: "a worktree inside its repository",
			dir:  "project/wt",
			files: map[string]string{
				"project/AGENTS.md": "main", "project/CLAUDE.local.md": "local",
				"project/wt/AGENTS.md": "branch", "project/wt/.git": "gitdir: ../.git/worktrees/wt\n", "project/.git/worktrees/wt/commondir": "../..\n",
			},
			want: []string{"local", "branch"}, skipped: []prompt.Cause{prompt.Shadowed},
		},
		{
			name: "no way out of the project",
			files: map[string]string{
				"home/key.md": "secret", "home/rules/r.md": "secret", "project/out": "-> home", "project/.claude/rules": "-> home/rules",
				"project/.pi/SYSTEM.md": "-> home/key.md", "project/AGENTS.md": "a @out/key.md @../home/key.md",
			},
			want: []string{"a"}, skipped: slices.Repeat([]prompt.Cause{prompt.NeedsTrust}, 4),
		},
		{
			name:  "a repository of dotfiles is not the project",
			dir:   "home/download",
			files: map[string]string{"home/.git/HEAD": "", "home/key": "secret", "home/download/AGENTS.md": "a @~/key"},
			want:  []string{"a"}, skipped: []prompt.Cause{prompt.NeedsTrust},
		},
		{
			name:  "the user's import lends the project no reach",
			files: map[string]string{"home/key": "secret", "home/.claude/CLAUDE.md": "a @../../project/b.md", "project/b.md": "b @~/key"},
			want:  []string{"a", "b"}, skipped: []prompt.Cause{prompt.NeedsTrust},
		},
		{
			name:  "links in a cycle",
			files: map[string]string{"project/.claude/rules/a.md": "a", "project/.claude/rules/again": "-> project/.claude/rules"},
			want:  []string{"a"},
		},
		{
			name:  "too large, or not UTF-8",
			files: map[string]string{"project/AGENTS.md": strings.Repeat("x", 1<<20+1), "project/CLAUDE.md": "a caf\xe9"},
			want:  []string{"a"}, skipped: []prompt.Cause{prompt.Broken, prompt.Broken},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			opts := tree(t, c.files)
			if c.dir != "" {
				opts.Dir = filepath.Join(opts.Dir, "..", c.dir)
			}
			r := load(t, opts)
			var got []string
			for _, f := range r.Context {
				got = append(got, strings.Fields(f.Text)[0])
			}
			var skipped []prompt.Cause
			for _, s := range r.Skipped {
				skipped = append(skipped, s.Cause)
			}
			if !slices.Equal(got, c.want) || !slices.Equal(skipped, c.skipped) || r.System != nil {
				t.Errorf("loaded %q and skipped %v; want %q and %v", got, r.Skipped, c.want, c.skipped)
			}
		})
	}
}

func TestAPipeIsNotOpened(t *testing.T) {
	opts := tree(t, map[string]string{"project/CLAUDE.md": "a @AGENTS.md"})
	if err := syscall.Mkfifo(filepath.Join(opts.Dir, "AGENTS.md"), 0o644); err != nil {
		t.Fatal(err)
	}
	if r := load(t, opts); len(r.Context) != 1 {
		t.Errorf("loaded %v", r.Context)
	}
}

func TestHeadersAsPeopleWriteThem(t *testing.T) {
	for header, want := range map[string]string{
		`description: Use when: it fails`:               "Use when: it fails",
		`description: "Say \"hi\"" # why`:               `Say "hi"`,
		`Description: 'It''s C# code'`:                  "It's C# code",
		"description: |\n  One\n  two: 2\nname: s":      "One\ntwo: 2",
		"description:\n  On the\n  next line\n# note":   "On the next line",
		`description: [beta] Try it`:                    "[beta] Try it",
		`description: "Quoted" at first`:                `"Quoted" at first`,
		"metadata:\n  description: no\ndescription: 12": "12",
	} {
		r := load(t, tree(t, map[string]string{"project/.pi/skills/s/SKILL.md": "---\n" + header + "\n---\nBody"}))
		if len(r.Skills) != 1 || r.Skills[0].Description != want {
			t.Errorf("%q gives %+v; want %q", header, r.Skills, want)
		}
	}
}

func TestRulePaths(t *testing.T) {
	for paths, want := range map[string]string{
		`"*.go"`:                          "a.go src/b.go",
		`/*.go`:                           "a.go",
		`src`:                             "src/b.go src/ui/c.ts",
		`**/*.{ts,md}, a.go`:              "a.go src/ui/c.ts",
		`[src/*.go, "ui/"]`:               "src/b.go src/ui/c.ts",
		`[**/*.ts]`:                       "src/ui/c.ts",
		"\n- *.go # code\n- \"!src/**\"":  "a.go",
		"\n  - \"./src/**/*.ts\"\n  - x[": "src/ui/c.ts",
	} {
		r := load(t, tree(t, map[string]string{"project/.claude/rules/r.md": "---\npaths: " + paths + "\n---\nRule"}))
		got := slices.DeleteFunc([]string{"a.go", "src/b.go", "src/ui/c.ts", "../a.go"}, func(file string) bool {
			return r.NewTracker().Touch(file) == ""
		})
		if strings.Join(got, " ") != want {
			t.Errorf("paths: %s selects %q; want %s", paths, got, want)
		}
	}
}

func TestConversationsShareResourcesButNotTrackers(t *testing.T) {
	r := load(t, tree(t, map[string]string{
		"project/AGENTS.md": "TOP", "project/sub/CLAUDE.md": "SUB @../AGENTS.md",
		"project/sub/.claude/rules/r.md": "---\npaths: /a.go\n---\nRULE",
	}))
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() {
			tracker := r.NewTracker()
			first, again := tracker.Touch("sub/a.go"), tracker.Touch("sub/a.go")
			tracker.Reset()
			if !strings.Contains(first, "SUB") || !strings.Contains(first, "RULE") || strings.Contains(first, "TOP") ||
				again != "" || tracker.Touch("sub/a.go") != first {
				t.Errorf("first %q, then %q", first, again)
			}
		})
	}
	wg.Wait()
}

func TestTheDefaultPromptIsShort(t *testing.T) {
	opts := tree(t, nil)
	got := load(t, opts).Compose(prompt.Frame{Tools: []string{"read", "bash", "edit", "write"}, Now: time.Now()}).String()
	if size := len(got) - len(opts.Dir); size > 520 {
		t.Errorf("%d bytes without the folder:\n%s", size, got)
	}
}

func TestArgumentsStayTextInCommands(t *testing.T) {
	r := load(t, tree(t, map[string]string{
		"home/.claude/commands/c.md": "!`printf '<%s>' \"$ARGUMENTS\" '$ARGUMENTS' \"$(printf %s \"$ARGUMENTS\")\"` $ARGUMENTS",
	}))
	shell := func(ctx context.Context, command string) (string, error) {
		out, err := exec.CommandContext(ctx, "sh", "-c", command).CombinedOutput()
		return string(out), err
	}
	for _, argument := range []string{`don't`, `"; echo x; "`, `'; echo x; '`, "$(echo x) `echo x`", "a !`echo x`", `$0 \ * $HOME`, "a\necho x"} {
		got, err := r.Expand(t.Context(), "/c "+argument, shell)
		if want := strings.Repeat("<"+argument+">", 3) + " " + argument; got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

// Wherever a command puts an argument, it arrives as text or is refused.
func TestArgumentsNeverRun(t *testing.T) {
	for _, command := range []string{
		"cat <<EOF\n$ARGUMENTS\nEOF", "cat <<'EOF'\nsay $ARGUMENTS\nEOF", "cat <<EOF\n$(echo $ARGUMENTS)\nEOF", "echo $(( $0 ))", "echo a # $0",
		"echo `echo $ARGUMENTS`", `echo "${unset:-$ARGUMENTS}"`, "echo $'\\t$ARGUMENTS'", "echo $ARGUMENTS",
	} {
		opts := tree(t, map[string]string{"home/.claude/commands/c.md": "```!\n" + command + "\n```"})
		r, dir := load(t, opts), t.TempDir()
		shell := func(ctx context.Context, command string) (string, error) {
			cmd := exec.CommandContext(ctx, "bash", "-c", command)
			cmd.Dir = dir
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		for _, argument := range []string{"'$(touch ran)'", "'`touch ran`'", "'a[$(touch ran)]'", "'a\ntouch ran\n'", "a\nEOF\ntouch ran", "a; touch ran"} {
			_, _ = r.Expand(t.Context(), "/c "+argument, shell) // a refusal is fine
			if os.Remove(filepath.Join(dir, "ran")) == nil {
				t.Errorf("%q ran in %q", argument, command)
			}
		}
		if got, err := r.Expand(t.Context(), "/c 42", shell); err != nil || !strings.Contains(got, "42") && got != "a" {
			t.Errorf("%q made %q, %v of a plain argument", command, got, err)
		}
	}
}

func TestTheUsersFilesLendAProjectNoReach(t *testing.T) {
	r := load(t, tree(t, map[string]string{
		"home/private.txt": "private", "project/README.md": "-> home/private.txt",
		"home/.claude/commands/c.md": "Review @README.md", "home/.claude/CLAUDE.md": "See @../../project/README.md",
	}))
	if got, err := r.Expand(t.Context(), "/c", nil); err == nil {
		t.Errorf("the command became %q", got)
	}
	if len(r.Context) != 1 || len(r.Warnings()) != 1 {
		t.Errorf("loaded %+v, with the warnings %q", r.Context, r.Warnings())
	}
}

// FuzzFiles gives one text to every parser of the package.
func FuzzFiles(f *testing.F) {
	f.Add("---\ndescription: >\n  a: b\npaths: [*.go, '{a,b}/**']\narguments: x y\n---\n@a.md <!-- c -->\n$x $0 ${@:1:2} ${1:-d} !`echo \"$1\"`", `a "b c" 'd`)
	f.Add("<!--\n\n```!\ncat <<E\n$ARGUMENTS[1]\nE\n```\n> @./b\\ c.md#d.", "\\")
	opts := tree(f, map[string]string{
		"project/text": "", "project/AGENTS.md": "-> project/text", "project/.claude/rules/r.md": "-> project/rule", "project/rule": "",
		"project/.pi/prompts/t.md": "-> project/text", "home/.claude/commands/c.md": "-> project/text",
	})
	f.Fuzz(func(t *testing.T, content, arguments string) {
		for _, name := range []string{"text", "rule"} {
			if err := os.WriteFile(filepath.Join(opts.Dir, name), []byte(content), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if strings.Contains(content+arguments, "@/") || strings.Contains(content+arguments, "../") {
			t.Skip("it could name a file of this machine")
		}
		r := load(t, opts)
		r.NewTracker().Touch("a/b.go")
		for _, name := range []string{"/t ", "/c "} {
			_, _ = r.Expand(t.Context(), name+arguments, func(context.Context, string) (string, error) { return "", nil }) // it may refuse
		}
		system, total := r.Compose(prompt.Frame{Tools: []string{"read"}}), 0
		for _, part := range r.Explain(system, nil) {
			total += part.Bytes
		}
		if total != len(system.String()) {
			t.Errorf("the parts add up to %d bytes, and the prompt has %d", total, len(system.String()))
		}
	})
}
