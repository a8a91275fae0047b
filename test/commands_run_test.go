package test

import (
	"errors"
	"flag"
	"math"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"pcop/internal/testkit"
)

func init() {
	commands["exits"] = cmdExits
	commands["signal"] = cmdSignal
	commands["exited"] = cmdExited
	commands["gitinit"] = cmdGitInit
	commands["json"] = cmdJSON
}

func cmdExits(ts *testscript.TestScript, neg bool, args []string) {
	wantUsage(ts, !neg && len(args) >= 2, "exits CODE COMMAND [ARG...]")
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = testkit.ExitCode(exit.ProcessState), nil
	}
	ts.Check(err)
	if got != intArg(ts, args[0]) {
		ts.Fatalf("the exit code is %d", got)
	}
}

func cmdSignal(ts *testscript.TestScript, neg bool, args []string) {
	running := ts.BackgroundCmds()
	wantUsage(ts, !neg && len(args) == 1 && len(running) > 0 && unix.SignalNum("SIG"+args[0]) != 0, "signal INT|TERM|HUP|KILL, after exec ... &")
	cmd := running[len(running)-1]
	stateOf(ts).signalled = cmd
	ts.Check(cmd.Process.Signal(unix.SignalNum("SIG" + args[0])))
}

func cmdExited(ts *testscript.TestScript, neg bool, args []string) {
	cmd := stateOf(ts).signalled
	wantUsage(ts, !neg && len(args) == 1 && cmd != nil && cmd.ProcessState != nil, "exited CODE, after signal and wait")
	if got := testkit.ExitCode(cmd.ProcessState); got != intArg(ts, args[0]) {
		ts.Fatalf("the exit code is %d", got)
	}
}

func cmdGitInit(ts *testscript.TestScript, neg bool, args []string) {
	wantUsage(ts, !neg && len(args) == 0, "gitinit")
	ts.Check(ts.Exec("sh", "-c", testkit.GitInit))
}

func cmdJSON(ts *testscript.TestScript, neg bool, args []string) {
	var file, variable string
	args = parseFlags(ts, args, func(f *flag.FlagSet) {
		f.StringVar(&file, "file", "stdout", "the file to read")
		f.StringVar(&variable, "set", "", "a variable to store the value in")
	})
	wantUsage(ts, len(args) >= 1 && len(args) <= 3, "json [-file FILE] [-set VAR] PATH [[~|<|<=|>|>=] VALUE]")
	doc := ts.ReadFile(file)
	if !strings.HasPrefix(args[0], "..") && !gjson.Valid(doc) {
		ts.Fatalf("%s is not one JSON value; for JSON Lines, start the path with ..", file)
	}
	got := gjson.Get(doc, args[0])
	holds := got.Exists()
	switch {
	case len(args) > 1 && !holds:
		ts.Fatalf("%s has no %s", file, args[0])
	case len(args) == 2:
		holds = jsonEqual(got, args[1])
	case len(args) == 3:
		holds = jsonCompare(ts, got, args[1], args[2])
	}
	if holds == neg {
		ts.Fatalf("%s is %q", args[0], got.String())
	}
	if variable != "" {
		ts.Setenv(variable, got.String())
	}
}

func jsonEqual(got gjson.Result, want string) bool {
	switch got.Type {
	case gjson.String:
		return got.Str == want
	case gjson.Number:
		n, err := strconv.ParseFloat(want, 64)
		return err == nil && math.Abs(got.Num-n) <= 1e-12*math.Abs(n) // sums of prices round
	default:
		const canonical = `@pretty:{"sortKeys":true}|@ugly`
		return gjson.Valid(want) && got.Get(canonical).Raw == gjson.Get(want, canonical).Raw
	}
}

func jsonCompare(ts *testscript.TestScript, got gjson.Result, op, want string) bool {
	if op == "~" {
		ok, err := regexp.MatchString("(?m)"+want, got.String())
		ts.Check(err)
		return ok
	}
	n, err := strconv.ParseFloat(want, 64)
	ts.Check(err)
	holds, known := map[string]bool{"<": got.Num < n, "<=": got.Num <= n, ">": got.Num > n, ">=": got.Num >= n}[op]
	if !known || got.Type != gjson.Number {
		ts.Fatalf("cannot tell whether %s %s %s", got.Raw, op, want)
	}
	return holds
}
