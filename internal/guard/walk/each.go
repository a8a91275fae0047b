package walk

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
)

// This file follows the programs that run a command on each of many names.

func (f frame) xargs(args []string) string {
	a := argv.Leading(args, "-I -J -n -P -L -d -E -s -a --arg-file --max-args --max-procs --delimiter")
	input := f.stdin
	if file := a.Value("-a --arg-file"); file != "" {
		input = f.read(file)
	}
	words := a.Operands
	if len(words) == 0 {
		words = []string{"echo"}
	}
	if a.Has("-I -J -i --replace") {
		return f.forEach(lines(input), words, cmp.Or(a.Value("-I -J --replace"), "{}"))
	}
	f = f.subshell()
	f.stdin = ""
	return f.run(slices.Concat(words, strings.Fields(strings.Join(lines(input), " "))))
}

func (f frame) parallel(args []string) string {
	words, items := argv.Leading(args, "-j --jobs -n -N -S").Operands, lines(f.stdin)
	if i := slices.Index(words, ":::"); i >= 0 {
		words, items = words[:i], words[i+1:]
	}
	script := strings.Join(words, " ")
	if !strings.Contains(script, "{}") {
		script += " {}"
	}
	return f.forEach(items, []string{"sh", "-c", script}, "{}")
}

// forEach runs words once for each item, which takes the place of placeholder.
func (f frame) forEach(items, words []string, placeholder string) string {
	var out strings.Builder
	f.stdin = ""
	for _, item := range items {
		filled := make([]string, len(words))
		for i, word := range words {
			if !f.spend(len(word) + 1 + len(item)*strings.Count(word, placeholder)) {
				return ""
			}
			filled[i] = strings.ReplaceAll(word, placeholder, item)
		}
		out.WriteString(f.subshell().run(filled))
	}
	return out.String()
}

// selection stands for what a search finds below each root: "ROOT/*" if that
// is everything, and otherwise "ROOT/Some/NAME".
func selection(roots, names []string, narrowed bool) (found []string) {
	const most = 64
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if len(names) == 0 {
		names = []string{"*"}
	}
	for _, root := range roots {
		for _, name := range names[:min(len(names), most)] {
			if !narrowed && strings.Trim(name, "*.") == "" {
				found = append(found, root+"/*")
			} else {
				found = append(found, root+"/"+Some+"/"+name)
			}
		}
	}
	return found
}

func (f frame) find(args []string) string {
	for len(args) > 0 && argv.In(args[0], "-H -L -P -E -x") {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return argv.IsFlag(arg) || arg == "(" || arg == "!" })
	if end < 0 {
		end = len(args)
	}
	roots, args := args[:end], args[end:]
	if !f.spend(len(roots) * len(args) * 8) {
		return ""
	}

	var names []string
	var out strings.Builder
	narrowed, negated := false, false
	for i := 0; i < len(args); i++ {
		next := argv.Args{Operands: args}.Operand(i + 1)
		switch arg := args[i]; {
		case arg == "!" || arg == "-not":
			negated = true
			continue
		case negated: // a test that only leaves some out still selects nearly everything
		case arg == "-prune" && argv.In(next, "-o -or"):
			names, narrowed = nil, false
		case argv.In(arg, "-name -iname -path -ipath -wholename"):
			names = append(names, path.Base(next))
			narrowed = narrowed || strings.Contains(strings.Trim(next, "./*"), "/") || strings.HasSuffix(next, "/*") && len(next) > 3
			i++
		case argv.In(arg, "-regex -iregex -empty -size -mtime -mmin -atime -amin -ctime -cmin -newer -newermt -perm -xtype -lname -inum"),
			arg == "-type" && next == "l":
			narrowed = true
		case arg == "-delete":
			f.run(append([]string{"rm", "-r", "--"}, selection(roots, names, narrowed)...))
		case argv.In(arg, "-exec -execdir -ok -okdir"):
			start := i + 1
			for i < len(args) && args[i] != ";" && args[i] != "+" {
				i++
			}
			out.WriteString(f.forEach(selection(roots, names, narrowed), args[start:i], "{}"))
			narrowed = true // what follows runs only where the command succeeded
		}
		negated = false
	}
	return cmp.Or(out.String(), strings.Join(selection(roots, names, narrowed), "\n")+"\n")
}

func (f frame) fd(args []string) string {
	var words []string
	if i := slices.IndexFunc(args, func(arg string) bool { return argv.In(arg, "-x -X --exec --exec-batch") }); i >= 0 {
		args, words = args[:i], args[i+1:]
	}
	a := argv.Parse(args, "-e --extension -t --type -E --exclude -d --max-depth")
	found := selection(a.From(1), []string{strings.Trim(cmp.Or(a.Operand(0), "."), `^$\`)}, a.Has("-e --extension"))
	if len(words) == 0 {
		return strings.Join(found, "\n") + "\n"
	}
	if !slices.Contains(words, "{}") {
		words = append(slices.Clip(words), "{}")
	}
	return f.forEach(found, words, "{}")
}
