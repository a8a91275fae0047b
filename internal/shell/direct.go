package shell

import (
	"os"
	"slices"
	"strings"
)

// builtins are the words that bash handles itself, although a program of that name may exist.
const builtins = " alias bg bind break builtin caller case cd command compgen complete compopt continue coproc declare" +
	" dirs disown do done echo elif else enable esac eval exec exit export false fc fg fi for function getopts hash help" +
	" history if in jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return select set" +
	" shift shopt source suspend test then time times trap true type typeset ulimit umask unalias unset until wait while "

// direct returns the program that a script would run, if a shell would do
// nothing but find it, as for "go test ./...". Starting bash costs as much as
// most such programs do; make takes the same short cut. path is "" for any other script.
func direct(script string, env []string) (path string, argv []string) {
	if strings.ContainsFunc(script, func(r rune) bool { return !isPlain(r) }) || slices.ContainsFunc(env, changesBash) {
		return "", nil
	}
	argv = strings.Fields(script)
	if len(argv) == 0 || strings.ContainsAny(argv[0], "=/%") || strings.Contains(builtins, " "+argv[0]+" ") {
		return "", nil
	}
	i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	if i < 0 {
		return "", nil
	}
	for dir := range strings.SplitSeq(env[i][len("PATH="):], ":") {
		if !strings.HasPrefix(dir, "/") {
			break
		}
		if _, err := os.Lstat(dir + "/" + argv[0]); err == nil {
			return dir + "/" + argv[0], argv
		}
	}
	return "", nil
}

// isPlain reports whether a character is one that no shell gives a meaning to, or a space.
func isPlain(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(" _-+.,/:=@%", r)
}

// changesBash reports whether a variable makes bash run code, set options or search otherwise.
func changesBash(entry string) bool {
	return strings.HasPrefix(entry, "BASH") || strings.HasPrefix(entry, "SHELLOPTS=") || strings.HasPrefix(entry, "EXECIGNORE=")
}
