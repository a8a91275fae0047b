package test

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"pcop/internal/llm/script"
	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

func init() {
	commands["model"] = cmdModel
	commands["requests"] = cmdRequests
	commands["request"] = cmdRequest
	commands["served"] = cmdServed
	commands["await"] = cmdAwait
}

type stateKey struct{}

// scriptState is what one script's commands share.
type scriptState struct {
	account   *testkit.Account
	server    *modelserver.Server
	signalled *exec.Cmd
}

func stateOf(ts *testscript.TestScript) *scriptState { return ts.Value(stateKey{}).(*scriptState) }

// serverOf returns the server of the script's latest model command.
func serverOf(ts *testscript.TestScript) *modelserver.Server {
	s := stateOf(ts).server
	if s == nil {
		ts.Fatalf("no model is running: use the model command first")
	}
	return s
}

func wantUsage(ts *testscript.TestScript, ok bool, usage string) {
	if !ok {
		ts.Fatalf("usage: %s", usage)
	}
}

func intArg(ts *testscript.TestScript, arg string) int {
	n, err := strconv.Atoi(arg)
	ts.Check(err)
	return n
}

func parseFlags(ts *testscript.TestScript, args []string, define func(*flag.FlagSet)) []string {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	define(flags)
	ts.Check(flags.Parse(args))
	return flags.Args()
}

func cmdModel(ts *testscript.TestScript, neg bool, args []string) {
	var opts modelserver.Options
	var names string
	args = parseFlags(ts, args, func(f *flag.FlagSet) {
		f.StringVar(&names, "format", "anthropic", "a list of anthropic, gemini, responses and chat; or all, or ollama")
		f.IntVar(&opts.Window, "window", 0, "the longest prompt, in tokens")
		f.IntVar(&opts.MaxConcurrent, "max-concurrent", 0, "requests served at a time")
		f.DurationVar(&opts.Delay, "delay", 0, "the wait before each reply")
		f.Func("models", "the models that exist", func(list string) error {
			opts.Models = strings.Split(list, ",")
			return nil
		})
	})
	wantUsage(ts, !neg && len(args) == 1, "model [-format F] [-window N] [-max-concurrent N] [-delay D] [-models A,B] FILE")
	var formats []modelserver.Format
	switch names {
	case "all":
		formats = modelserver.Formats
	case "ollama":
		opts.Keyless = true
	default:
		for name := range strings.SplitSeq(names, ",") {
			formats = append(formats, modelserver.Format(name))
			wantUsage(ts, slices.Contains(modelserver.Formats, modelserver.Format(name)), "-format anthropic|gemini|responses|chat|all|ollama")
		}
	}
	var err error
	opts.Script, err = script.Load(ts.MkAbs(args[0]))
	ts.Check(err)
	s := modelserver.New(opts)
	ts.Defer(func() {
		s.Close()
		ts.Logf("%s", s.Rejections())
	})
	state := stateOf(ts)
	state.server = s
	ts.Setenv("MODEL_URL", s.URL)
	if names == "ollama" {
		ts.Setenv("OLLAMA_HOST", s.URL)
		ts.Setenv("MODEL", "ollama/"+modelserver.OllamaModel)
		return
	}
	ts.Setenv("MODEL", formats[0].Model())
	ts.Check(state.account.Connect(s, formats...))
	for _, entry := range s.Env(formats...) {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
}

func cmdRequests(ts *testscript.TestScript, neg bool, args []string) {
	wantUsage(ts, len(args) == 1, "requests COUNT")
	if got := serverOf(ts).Totals().Requests; (got == intArg(ts, args[0])) == neg {
		ts.Fatalf("the model got %d requests", got)
	}
}

func cmdRequest(ts *testscript.TestScript, neg bool, args []string) {
	const usage = "request N|last|all [body|system|tools|messages|headers]"
	wantUsage(ts, !neg && (len(args) == 1 || len(args) == 2), usage)
	all := serverOf(ts).Requests()
	if args[0] != "all" {
		n := len(all)
		if args[0] != "last" {
			n = intArg(ts, args[0])
		}
		if n < 1 || n > len(all) {
			ts.Fatalf("the model got %d requests", len(all))
		}
		all = all[n-1 : n]
	}
	var out strings.Builder
	for _, r := range all {
		switch append(args, "body")[1] {
		case "body":
			out.WriteString(strings.TrimSpace(string(r.Body)) + "\n")
		case "system":
			out.WriteString(r.System + "\n")
		case "tools":
			for _, tool := range r.Tools {
				out.WriteString(tool.Name + "\n")
			}
		case "messages":
			for _, m := range r.Messages {
				out.WriteString(string(m.Role) + ": " + m.Text() + "\n")
				for _, call := range m.ToolCalls() {
					out.WriteString("call: " + call.Name + " " + string(call.Arguments) + "\n")
				}
			}
		case "headers":
			out.WriteString("POST " + r.Path + "\n")
			ts.Check(r.Header.Write(&out))
		default:
			wantUsage(ts, false, usage)
		}
	}
	_, err := ts.Stdout().Write([]byte(strings.ReplaceAll(out.String(), "\r\n", "\n")))
	ts.Check(err)
}

func cmdServed(ts *testscript.TestScript, neg bool, args []string) {
	wantUsage(ts, !neg && len(args) == 0, "served")
	ts.Check(json.NewEncoder(ts.Stdout()).Encode(serverOf(ts).Totals()))
}

func cmdAwait(ts *testscript.TestScript, neg bool, args []string) {
	wantUsage(ts, !neg && len(args) == 2 && (args[0] == "requests" || args[0] == "file"), "await requests COUNT | await file PATH")
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if args[0] == "requests" {
		ts.Check(serverOf(ts).Wait(ctx, intArg(ts, args[1])))
		return
	}
	for range time.Tick(5 * time.Millisecond) {
		if _, err := os.Stat(ts.MkAbs(args[1])); err == nil {
			return
		}
		ts.Check(ctx.Err())
	}
}
