package walk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/inline"
)

// ProcessPrefix starts the stand-in for the id of a process that was looked up by name.
const ProcessPrefix = "process:"

// output returns what a program prints, as far as that can be known. A listing
// of everything, be it files, processes or containers, is "*".
func (f frame) output(name string, args []string) string {
	switch name {
	case "echo":
		return echo(args)
	case "printf":
		return f.printf(args)
	case "true", "false", ":", "test", "[", "exit", "return", "mkdir", "rm", "sleep":
		return ""
	case "cat":
		return f.cat(argv.Parse(args, "").Operands)
	case "tee", "sort", "uniq", "tac", "pv":
		return cmp.Or(f.stdin, Unknown)
	case "grep", "egrep", "rg", "head", "tail", "awk", "cut", "tr", "sed":
		return f.filter(name, args)
	case "curl", "wget":
		return Fetched
	case "base64", "xxd":
		if argv.Parse(args, "").Has("-d -D --decode -r") {
			return Fetched
		}
	case "whoami", "logname":
		return f.user() + "\n"
	case "id":
		if a := argv.Parse(args, ""); a.Has("-u") && a.Has("-n") {
			return f.user() + "\n"
		}
	case "which":
		return argv.Last(args) + "\n"
	case "date", "seq", "uuidgen", "nproc":
		return "4242\n"
	case "pgrep", "pidof":
		a := argv.Parse(args, "-u -U -P -g -d")
		if len(a.Operands) == 0 && !a.Has("-P -g") {
			return ProcessPrefix + "*\n"
		}
		return ProcessPrefix + a.Operand(0) + "\n"
	case "git":
		return f.gitOutput(args)
	case "ps":
		if !argv.Parse(args, "-o").Has("-p -C --pid --ppid") {
			return ProcessPrefix + "*\n"
		}
	case "redis-cli", "valkey-cli":
		if a := argv.Parse(args, "--pattern"); argv.Last(args) == "*" || a.Has("--scan") && !a.Has("--pattern") {
			return "*\n"
		}
	case "docker", "podman", "kubectl", "helm":
		return listing(args)
	}
	return f.pathOutput(name, args)
}

func (f frame) pathOutput(name string, args []string) string {
	a := argv.Parse(args, "-p")
	switch name {
	case "pwd":
		return f.dir() + "\n"
	case "mktemp":
		return inline.Scratch + "\n"
	case "go", "npm", "pnpm", "yarn", "pip", "pip3", "uv", "poetry", "brew", "composer":
		if strings.Contains(strings.ToLower(strings.Join(args, " ")), "cache") { // as in: go env GOCACHE
			return f.opts.Home + "/.cache/" + name + "\n"
		}
	case "realpath", "readlink":
		return Clean(Join(f.dir(), a.Operand(0))) + "\n"
	case "basename":
		return path.Base(a.Operand(0)) + "\n"
	case "dirname":
		if Resolved(path.Base(a.Operand(0))) {
			return path.Dir(strings.TrimSuffix(a.Operand(0), "/")) + "\n"
		}
	case "ls":
		if a.Has("-d") || strings.Contains(a.Operand(0), "*") {
			return strings.Join(a.Operands, "\n") + "\n"
		}
		return "*\n"
	}
	return Unknown
}

func echo(args []string) string {
	escapes := false
	for len(args) > 0 && argv.IsFlag(args[0]) && strings.Trim(args[0][1:], "neE") == "" {
		escapes = escapes || strings.Contains(args[0], "e")
		args = args[1:]
	}
	out := strings.Join(args, " ") + "\n"
	if escapes {
		return strings.ReplaceAll(out, `\n`, "\n")
	}
	return out
}

func (f frame) printf(args []string) string {
	a := argv.Leading(args, "-v")
	format, rest := a.Operand(0), a.From(1)
	var out strings.Builder
	for {
		const widest = 1 << 20 // that package fmt pads a value to
		if padded := strings.Count(format, "%") - strings.Count(format, "%s"); padded*widest > maxWork {
			return Unknown
		}
		text, used, err := expand.Format(&expand.Config{}, format, append([]string{}, rest[:min(len(rest), len(format))]...))
		if err != nil || !f.spend(len(text)+len(format)) {
			return Unknown + strings.Join(rest, " ")
		}
		out.WriteString(text)
		if rest = rest[used:]; used == 0 || len(rest) == 0 {
			break
		}
	}
	if a.Has("-v") {
		f.scope.set(a.Value("-v"), scalar(out.String()))
		return ""
	}
	return out.String()
}

func (f frame) cat(files []string) string {
	if len(files) == 0 {
		return cmp.Or(f.stdin, Unknown)
	}
	var out strings.Builder
	for _, file := range files {
		text, ok := f.stream(file)
		if file == "-" {
			text, ok = f.stdin, true
		}
		if !ok || !f.spend(len(text)) {
			text = Unknown
		}
		out.WriteString(text)
	}
	return out.String()
}

// filter returns what is left of a listing after a program that picks from it.
func (f frame) filter(name string, args []string) string {
	items := lines(f.stdin)
	isListed := func(item string) bool {
		return strings.ContainsAny(item, "*"+Some) || strings.HasPrefix(item, ProcessPrefix)
	}
	if !isListed(items[0]) {
		if strings.Contains(f.stdin, Fetched) {
			return Fetched
		}
		return Unknown
	}
	a := argv.Parse(args, "-n -e -d -f")
	picks := argv.In(name, "head tail") || argv.In(name, "grep egrep rg") && !a.Has("-v --invert-match") ||
		name == "awk" && !strings.HasPrefix(a.Operand(0), "{")
	for i, item := range items {
		switch {
		case picks && item == ProcessPrefix+"*":
			items[i] = ProcessPrefix + cmp.Or(strings.NewReplacer("[", "", "]", "").Replace(a.Operand(0)), Some)
		case picks && path.Base(item) == "*" && !strings.Contains(item, Some):
			items[i] = strings.TrimSuffix(item, "*") + Some
		}
	}
	return strings.Join(items, "\n") + "\n"
}

func (f frame) gitOutput(args []string) string {
	a := argv.Parse(args, "-C -c")
	switch {
	case a.Has("--show-toplevel") && f.host.Kind == Local:
		return f.opts.Root + "\n"
	case a.Has("--git-dir --absolute-git-dir --git-common-dir") && a.Operand(0) == "rev-parse":
		return f.opts.Root + "/.git\n"
	case a.Has("--show-current"), a.Has("--abbrev-ref") && a.Operand(1) == "HEAD":
		return "HEAD\n" // which names the same branch
	case a.Operand(0) == "ls-files" && (len(a.Operands) > 1 || a.Has("-d -i -u --deleted --ignored --unmerged")):
		return Some + "\n"
	case a.Operand(0) == "ls-files", slices.Equal(args, []string{"diff", "--name-only"}):
		return "*\n"
	}
	return Unknown
}

func listing(args []string) string {
	a := argv.Parse(args, "-o -n --namespace --format --context")
	switch kind := a.Operand(0); {
	case a.Has("-f --filter -l --selector --field-selector"):
	case argv.In(kind, "ps ls list"), argv.In(kind, "volume container") && argv.In(a.Operand(1), "ls list"):
		return "*\n"
	case kind == "get" && len(a.Operands) == 2 && a.Value("-o --output") == "name":
		return a.Operand(1) + "/*\n"
	}
	return Unknown
}
