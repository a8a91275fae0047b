package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"pcop/internal/fault"
	"pcop/internal/sandbox"
	"pcop/internal/text"
)

// arguments returns what was no flag. extra, if set, has the flags of extensions, and gets their values.
func (o *agentOptions) arguments(extra *pflag.FlagSet) (args []string, err error) {
	if args = o.rest; extra != nil {
		if args, err = parseKnown(extra, args); err != nil {
			return nil, fault.New(fault.Usage, "%w", err)
		}
	}
	for i, arg := range args {
		if arg == "--" {
			return slices.Concat(args[:i], args[i+1:]), nil
		}
		if name, isFlag := flagName(arg); isFlag {
			var known []string
			o.flags.VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
			err := fault.New(fault.Usage, "unknown flag: %s", name)
			if near := text.Closest(name, known); near != "" {
				return nil, err.WithHint("did you mean %s?", near)
			}
			return nil, err.WithHint("`pcop --help` shows the flags; put -- before a prompt that starts with a dash")
		}
	}
	return args, nil
}

// flagName returns an argument without its "=value". A prompt may start with a
// dash too, as a list or a file's header does, but then has white space in it.
func flagName(arg string) (name string, isFlag bool) {
	name, _, _ = strings.Cut(arg, "=")
	return name, len(name) > 1 && name[0] == '-' && !strings.ContainsAny(name, " \t\r\n")
}

// parseKnown parses the arguments that flags knows, and returns the others in order.
func parseKnown(flags *pflag.FlagSet, args []string) (rest []string, err error) {
	// To pflag, each of these would be a run of one-letter flags.
	piShort := map[string]string{
		"-xt": "--exclude-tools", "-nt": "--no-tools", "-nbt": "--no-builtin-tools", "-nc": "--no-context-files",
		"-ns": "--no-skills", "-np": "--no-prompt-templates", "-ne": "--no-extensions", "-na": "--no-approve",
	}
	var known []string
	for i := 0; i < len(args); i++ {
		arg := cmp.Or(piShort[args[i]], args[i])
		if arg == "--" {
			rest = append(rest, args[i:]...)
			break
		}
		flag := lookup(flags, arg)
		if flag == nil {
			rest = append(rest, arg)
			continue
		}
		known = append(known, arg)
		if i+1 == len(args) || strings.Contains(arg, "=") {
			continue
		}
		if flag.NoOptDefVal == "" {
			i++
			known = append(known, args[i])
		} else if _, err := sandbox.ParseMode(args[i+1]); flag.Name == "sandbox" && args[i+1] != "" && err == nil {
			i++ // as the jobs take it
			known[len(known)-1] += "=" + args[i]
		}
	}
	return rest, flags.Parse(known)
}

// lookup returns the flag that an argument names, or the last of a run such as -cp.
func lookup(flags *pflag.FlagSet, arg string) (flag *pflag.Flag) {
	name, isFlag := flagName(arg)
	if !isFlag {
		return nil
	}
	if long, ok := strings.CutPrefix(name, "--"); ok {
		return flags.Lookup(long)
	}
	for i := 1; i < len(name); i++ {
		if flag != nil && flag.NoOptDefVal == "" {
			return nil
		}
		if flag = flags.ShorthandLookup(name[i : i+1]); flag == nil {
			return nil
		}
	}
	return flag
}
