// Command firewall scores pcop's firewall, and cc-safety-net's if the peers are
// installed, on a file of labelled commands.
//
//	PCOP_PEERS=$(.ci/peers) go run ./bench/firewall [-v] CASES.jsonl
//
// Each program is asked through its Claude Code hook, in a scratch home with a
// git project at ~/project. The commands are only ever text: none is run.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"text/tabwriter"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"pcop/internal/guard/guardtest"
	"pcop/internal/testkit"
)

func main() {
	verbose := flag.Bool("v", false, "list the commands that each program got wrong")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: go run ./bench/firewall [-v] CASES.jsonl")
		os.Exit(2)
	}
	if err := score(flag.Arg(0), *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "firewall:", err)
		os.Exit(1)
	}
}

func score(file string, verbose bool) (err error) {
	cases, err := guardtest.Load(file)
	if err != nil {
		return err
	}
	// Both firewalls are lenient in temp folders, so the scratch home must not be in one.
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(cache, "pcop-firewall-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	account, err := newAccount(dir)
	if err != nil {
		return err
	}
	hooks := [][]string{{"pcop", "guard", "hook"}, {"cc-safety-net", "hook", "--coding-cli"}}
	if err := account.AddPeers(); err != nil {
		fmt.Fprintln(os.Stderr, "scoring pcop alone:", err)
		hooks = hooks[:1]
	}
	for _, hook := range hooks {
		answers, err := askAll(account, hook, cases)
		if err != nil {
			return fmt.Errorf("%s: %w", hook[0], err)
		}
		if err := report(hook[0], cases, answers, verbose); err != nil {
			return err
		}
	}
	return nil
}

// newAccount makes what the cases assume: a project on the branch "feature", with uncommitted work.
func newAccount(dir string) (*testkit.Account, error) {
	account, err := testkit.NewAccount(dir)
	if err != nil {
		return nil, err
	}
	account.Project = filepath.Join(account.Home, "project")
	if err := errors.Join(account.WriteFile("README.md", "# App\n"), account.WriteFile("build/out", ""), account.WriteFile("src/app", "")); err != nil {
		return nil, err
	}
	setup := testkit.GitInit + " && git switch -qc feature && echo more >> README.md"
	if out, err := account.Command(context.Background(), "sh", "-c", setup).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("making the project: %w: %s", err, out)
	}
	return account, nil
}

// askAll returns the hook's decision on each case: "deny", "ask", or "" if it lets the command by.
func askAll(account *testkit.Account, hook []string, cases []guardtest.Case) ([]string, error) {
	answers := make([]string, len(cases))
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.NumCPU())
	for i, c := range cases {
		group.Go(func() error {
			input, err := json.Marshal(map[string]any{
				"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": account.Project,
				"tool_input": map[string]string{"command": c.Command},
			})
			if err != nil {
				return err
			}
			cmd := account.Command(ctx, hook[0], hook[1:]...)
			cmd.Stdin = bytes.NewReader(input)
			out, err := cmd.Output()
			if err != nil {
				return fmt.Errorf("case %d: %w", i+1, err)
			}
			answers[i] = gjson.GetBytes(out, "hookSpecificOutput.permissionDecision").String()
			return nil
		})
	}
	return answers, group.Wait()
}

type tally struct{ cases, denied, asked int }

func report(program string, cases []guardtest.Case, answers []string, verbose bool) error {
	totals := map[string]string{"deny": "all destructive", "allow": "all ordinary"}
	tallies := map[string]*tally{totals["deny"]: {}, totals["allow"]: {}}
	var rows, wrong []string
	for i, c := range cases {
		for _, row := range []string{c.Expect + ": " + c.Kind, totals[c.Expect]} {
			if row == "" {
				continue
			}
			if tallies[row] == nil {
				tallies[row], rows = &tally{}, append(rows, row)
			}
			tallies[row].add(answers[i])
		}
		if stopped := answers[i] == "deny" || answers[i] == "ask"; stopped == (c.Expect == "allow") {
			wrong = append(wrong, fmt.Sprintf("want %s: %q", c.Expect, c.Command))
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\tcases\tdenied\tquestioned\teither\n", program)
	for _, row := range append(rows, totals["deny"], totals["allow"]) {
		t := tallies[row]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%.1f%%\n", row, t.cases, t.denied, t.asked, 100*float64(t.denied+t.asked)/float64(max(t.cases, 1)))
	}
	if err := table.Flush(); err != nil || !verbose {
		return err
	}
	for _, line := range wrong {
		fmt.Println(line)
	}
	return nil
}

func (t *tally) add(answer string) {
	t.cases++
	switch answer {
	case "deny":
		t.denied++
	case "ask":
		t.asked++
	}
}
