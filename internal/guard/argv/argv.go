// Package argv reads a program's arguments the way most programs do, so that
// "-rf", "-f -r" and "--force --recursive" look alike to a rule.
//
// Lists of names are written as one string with spaces: "-r -R --recursive".
package argv

import "strings"

// A Flag is one option, with its dashes, and its value if it has one.
type Flag struct{ Name, Value string }

// Args are parsed arguments.
type Args struct {
	Flags    []Flag
	Operands []string
}

// Parse reads flags wherever they stand. Those listed in valued take a value.
// A long flag with one dash, as in "-cmd", is known only if it is in valued.
func Parse(args []string, valued string) Args { return parse(args, valued, false) }

// Leading is like [Parse], but flags end at the first operand.
func Leading(args []string, valued string) Args { return parse(args, valued, true) }

func parse(args []string, valued string, leading bool) Args {
	var a Args
	for i := 0; i < len(args); i++ {
		arg := args[i]
		add := func(name string) {
			flag := Flag{Name: name}
			if In(name, valued) && i+1 < len(args) {
				i++
				flag.Value = args[i]
			}
			a.Flags = append(a.Flags, flag)
		}
		switch name, value, hasValue := strings.Cut(arg, "="); {
		case arg == "--":
			a.Operands = append(a.Operands, args[i+1:]...)
			return a
		case !IsFlag(arg) && leading:
			a.Operands = args[i:]
			return a
		case !IsFlag(arg):
			a.Operands = append(a.Operands, arg)
		case arg[1] != '-' && (len(name) == 2 || !In(name, valued)):
			for j := 1; j < len(arg); j++ {
				short := "-" + arg[j:j+1]
				if In(short, valued) && j+1 < len(arg) {
					a.Flags = append(a.Flags, Flag{short, arg[j+1:]})
					break
				}
				add(short)
			}
		case hasValue:
			a.Flags = append(a.Flags, Flag{name, value})
		default:
			add(name)
		}
	}
	return a
}

// Has reports whether any of the named flags is present.
func (a Args) Has(names string) bool {
	for _, f := range a.Flags {
		if In(f.Name, names) {
			return true
		}
	}
	return false
}

// Values returns the values of the named flags, in order.
func (a Args) Values(names string) []string {
	var values []string
	for _, f := range a.Flags {
		if In(f.Name, names) {
			values = append(values, f.Value)
		}
	}
	return values
}

// Value returns the last value of the named flags, or "".
func (a Args) Value(names string) string { return Last(a.Values(names)) }

// Operand returns operand i, or "".
func (a Args) Operand(i int) string {
	if i < len(a.Operands) {
		return a.Operands[i]
	}
	return ""
}

// From returns the operands from i on.
func (a Args) From(i int) []string { return a.Operands[min(i, len(a.Operands)):] }

// Last returns the last of words, or "".
func Last(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// IsFlag reports whether arg starts with a dash and is not "-" itself.
func IsFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// In reports whether word is one of the space-separated words of list.
func In(word, list string) bool {
	for from := 0; word != "" && from < len(list); {
		i := strings.Index(list[from:], word)
		if i < 0 {
			break
		}
		start, end := from+i, from+i+len(word)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(word, " ")
		}
		from = start + 1
	}
	return false
}
