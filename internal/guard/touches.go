package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
	"pcop/internal/guard/walk"
)

// A fileUse says what some programs do to the files that they are given.
type fileUse struct {
	programs  string
	valued    string    // flags that take a value
	op        operation // on each operand
	skip      int       // leading operands that are not files, such as a pattern or a mode
	noSkip    string    // flags that stand in for those
	recursive string    // flags that make op reach everything below
	inPlace   string    // flags that make op a write
	quiet     string    // flags with which the operands are left alone, or not printed
	outputs   string    // flags whose value is written to
	flagsOnly bool      // the operands are not files
}

const (
	printers = "cat tac nl less more most bat batcat view head tail strings xxd od hexdump base64 base32 cut rev fold paste " +
		"column pr uniq diff sdiff comm zcat"
	grepFlags = "-e -f -m -A -B -C -g -t --regexp --file --glob --type --include --exclude --exclude-dir"
)

var fileUses = []fileUse{
	{programs: "rm", op: remove, recursive: "-r -R --recursive", quiet: "--help"},
	{programs: "unlink rmdir srm", op: remove},
	{programs: "rimraf trash trash-put", op: removeTree},
	{programs: "chmod chown chgrp", op: permit, skip: 1, noSkip: "--reference -w -x -r", recursive: "-R --recursive"},
	{programs: "chattr", op: permit, recursive: "-R"},
	{programs: "setfacl", valued: "-m -x", op: permit, recursive: "-R --recursive"},
	{programs: walk.WriteFile + " tee sponge nano vi vim nvim emacs ed ex sudoedit dos2unix", op: write},
	{programs: "touch truncate mkdir mkfifo fallocate", valued: "-s --size -r --reference -d -t -m -l", op: write},
	{programs: "shred", valued: "-n -s", op: write},
	{programs: "patch", valued: "-i -p -o -d", op: write, outputs: "-o -d"},
	{programs: "sed", valued: "-e -f --expression --file", op: show, skip: 1, noSkip: "-e -f --expression --file", inPlace: "-i --in-place"},
	{programs: "perl ruby", valued: "-e -E", op: show, inPlace: "-i"},
	{programs: "awk gawk", valued: "-F -v -f -i", op: show, skip: 1, noSkip: "-f", inPlace: "-i"},
	{programs: "jq yq", op: show, skip: 1, inPlace: "-i"},
	{
		programs: "grep egrep fgrep zgrep", valued: grepFlags, op: show, skip: 1, noSkip: "-e -f --regexp --file",
		recursive: "-r -R --recursive", quiet: "-q -l -L -c --quiet --count --files-with-matches",
	},
	{
		programs: "rg ag", valued: grepFlags, op: show, skip: 1, noSkip: "-e -f --regexp --file",
		recursive: "--hidden -u", quiet: "-q -l -c --quiet --count --files --files-with-matches",
	},
	{programs: printers, op: show},
	{programs: "sort", valued: "-o --output", op: show, outputs: "-o --output"},
	{programs: walk.ReadFile, op: take},
	{programs: "gzip bzip2 xz zstd gpg age", valued: "-o --output -r -i", op: take, outputs: "-o --output"},
	{programs: "curl", valued: curlFlags, outputs: "-o --output --output-dir", flagsOnly: true},
	{programs: "wget", valued: "-O -P --output-document --directory-prefix", outputs: "-O -P --output-document --directory-prefix", flagsOnly: true},
	{programs: "unzip", valued: "-d", outputs: "-d", flagsOnly: true},
}

// touches returns what a command does to files.
func (c *call) touches() []touch {
	switch c.Name {
	case "cp", "mv", "install", "ln", "rsync", "scp":
		return c.copyTouches()
	case "tar", "bsdtar":
		return c.tarTouches()
	case "zip", "7z":
		a := c.parse("-x -P")
		if c.Name == "7z" {
			a.Operands = a.From(1)
		}
		return append(each(take, a.From(1)), touch{write, a.Operand(0)})
	case "dd":
		return c.ddTouches()
	case "openssl":
		return c.opensslTouches()
	case "ssh-keygen":
		return c.keygenTouches()
	case "git":
		return c.git().touches()
	}
	for i := range fileUses {
		if argv.In(c.Name, fileUses[i].programs) {
			return fileUses[i].touches(c)
		}
	}
	return nil
}

func each(op operation, args []string) []touch {
	touches := make([]touch, len(args))
	for i, arg := range args {
		touches[i] = touch{op, arg}
	}
	return touches
}

func (u *fileUse) touches(c *call) []touch {
	a := c.parse(u.valued)
	files, op := a.From(u.skip), u.op
	if a.Has(u.noSkip) {
		files = a.Operands
	}
	switch {
	case a.Has(u.quiet), u.flagsOnly:
		files = nil
	case a.Has(u.inPlace):
		op = write
	case a.Has(u.recursive):
		op = map[operation]operation{show: showTree, remove: removeTree, permit: permitTree}[op]
		if len(files) == 0 && op == showTree {
			files = []string{"."}
		}
	case c.Name == "shred" && !slices.ContainsFunc(files, isDisk):
		op = remove
	}
	return slices.Concat(each(op, files), each(write, a.Values(u.outputs)))
}

// copyArgs returns the sources and the destination of a program like cp.
func (c *call) copyArgs() (a argv.Args, sources []string, destination string) {
	switch c.Name {
	case "rsync":
		a = c.parse("-e --rsh --exclude --include --exclude-from --files-from -f --filter --chmod --chown --link-dest")
	case "scp":
		a = c.parse("-i -P -o -F -J -l -c -S")
	default:
		a = c.parse("-t --target-directory -m --mode -o --owner -g --group -S")
		if dir := a.Value("-t --target-directory"); dir != "" {
			return a, a.Operands, dir
		}
	}
	if len(a.Operands) == 0 {
		return a, nil, ""
	}
	return a, a.Operands[:len(a.Operands)-1], argv.Last(a.Operands)
}

func isRemote(arg string) bool {
	host, _, found := strings.Cut(arg, ":")
	return found && !strings.Contains(host, "/")
}

func (c *call) copyTouches() []touch {
	a, sources, destination := c.copyArgs()
	if c.Name == "rsync" && a.Has("-n --dry-run --list-only") {
		return nil
	}
	sources = slices.DeleteFunc(slices.Clone(sources), isRemote)
	var touches []touch
	switch {
	case c.Name == "mv" && destination == "/dev/null", a.Has("--remove-source-files"):
		touches = each(removeTree, sources)
	case c.Name == "mv":
		touches = slices.Concat(each(move, sources), each(take, sources))
	case argv.In(destination, "/dev/stdout /dev/stderr /dev/tty"):
		touches = each(show, sources)
	case c.Name != "ln":
		touches = each(take, sources)
	}
	mirrors := c.Name == "rsync" && slices.ContainsFunc(a.Flags, func(f argv.Flag) bool { return strings.HasPrefix(f.Name, "--del") })
	if isRemote(destination) {
		// To mirror onto a server's own folder is how people deploy; onto its root or home, it is not.
		if _, dir, _ := strings.Cut(destination, ":"); mirrors && depth(path.Clean(dir)) <= 1 && argv.In(path.Clean(dir), ". / ~ /home /etc /usr /var") {
			touches = append(touches, touch{removeTree, "/"})
		}
		return touches
	}
	touches = append(touches, touch{write, destination})
	for _, source := range sources {
		arrival := destination + "/" + path.Base(source)
		if c.Name == "rsync" && strings.HasSuffix(source, "/") {
			arrival = destination + "/."
		}
		touches = append(touches, touch{write, arrival})
		if mirrors {
			touches = append(touches, touch{removeTree, arrival})
		}
	}
	if mirrors && len(sources) == 0 {
		touches = append(touches, touch{removeTree, destination})
	}
	return touches
}

func (c *call) tarTouches() []touch {
	args := slices.Clone(c.Args)
	if len(args) > 0 && !argv.IsFlag(args[0]) {
		args[0] = "-" + args[0] // the old style: tar czf
	}
	a := argv.Parse(args, "-f --file -C --directory --exclude -X -T")
	dir := cmp.Or(a.Value("-C --directory"), ".")
	switch {
	case a.Has("-x --extract"):
		return []touch{{write, dir}}
	case !a.Has("-c --create -r -u"):
		return nil
	}
	touches := []touch{{write, a.Value("-f --file")}}
	for _, member := range a.Operands {
		touches = append(touches, touch{take, walk.Join(dir, member)})
		if a.Has("--remove-files") {
			touches = append(touches, touch{move, walk.Join(dir, member)})
		}
	}
	return touches
}

func (c *call) ddTouches() []touch {
	var in, out string
	for _, arg := range c.Args {
		if file, ok := strings.CutPrefix(arg, "if="); ok {
			in = c.expandHome(file)
		} else if file, ok := strings.CutPrefix(arg, "of="); ok {
			out = c.expandHome(file)
		}
	}
	if out == "" {
		return []touch{{show, in}}
	}
	return []touch{{take, in}, {write, out}}
}

func (c *call) opensslTouches() []touch {
	a := c.parse("-in -out -keyout")
	touches := each(write, a.Values("-out -keyout"))
	switch {
	case slices.Contains(c.Args, "-pubout"), slices.Contains(c.Args, "-noout") && !slices.Contains(c.Args, "-text"):
		return touches
	case len(touches) == 0:
		return each(show, a.Values("-in"))
	}
	return append(touches, each(take, a.Values("-in"))...)
}

func (c *call) keygenTouches() []touch {
	a := c.parse("-f -t -b -C -N -P -R -F -E -Y -m -s -I -n")
	if a.Has("-l -y -F -e -i -L -B -Y -Q -s --help") {
		return nil
	}
	return []touch{{write, c.expandHome(cmp.Or(a.Value("-f"), "~/.ssh/id"))}}
}
