package inline

import (
	"path"
	"slices"
	"strings"

	"pcop/internal/guard/argv"
)

// fileCalls are the functions that act on paths, and the commands that do the
// same. The paths are the arguments, or else the object that was called.
var fileCalls = []struct {
	names   string
	command string
	paths   int
}{
	{"rmtree remove_tree rm_rf rm_r remove_dir remove_entry rimraf rimrafSync removeSync emptyDir emptyDirSync", "rm -r", 1},
	{"os.remove unlink unlinkSync File.delete rm_f", "rm", 1},
	{"rm rmSync rmdirSync Deno.remove", "rm", 1}, // -r is added for {recursive: true}
	{"writeFile writeFileSync appendFile appendFileSync createWriteStream writeTextFile writeTextFileSync " +
		"file_put_contents File.write Bun.write os.truncate truncateSync chmod chmodSync chown chownSync", "tee", 1},
	{"write_text write_bytes touch", "tee", 0},
	{"read_text read_bytes", "cat", 0},
	{"readFile readFileSync createReadStream readTextFile readTextFileSync file_get_contents File.read IO.read Bun.file dotenv_values", "cat", 1},
	{"shutil.copy shutil.copy2 copyfile copytree copyFile copyFileSync cpSync FileUtils.cp", "cp -r", 2},
	{"shutil.move os.rename os.replace renameSync FileUtils.mv", "mv", 2},
}

const (
	processCalls = "system popen Popen run call check_call check_output getoutput getstatusoutput " +
		"exec execSync execFile execFileSync spawn spawnSync shell_exec passthru execa"
	sqlCalls = "execute executemany executescript exec_driver_sql query exec run prepare raw sql unsafe command " +
		"$executeRawUnsafe $queryRawUnsafe do"
	networkCalls = "fetch urlopen Request post put patch request send sendall sendmail post_form requests.get httpx.get axios.get"
	storeWipes   = "dropDatabase drop_database dropCollection drop_collection flushall flushdb flushAll flushDb drop_all " +
		"delete_bucket delete_table delete_db_instance delete_db_cluster delete_stack"
	storeFilters = "deleteMany delete_many updateMany update_many"
	passThrough  = "str String Path PosixPath Pathname abspath realpath normpath absolute fspath as_posix toString strip trim " +
		"encode decode read readlines dumps stringify dict list sorted b64encode text from entries"
)

func (r *reader) run(words ...string) string {
	if !r.live {
		return Unknown
	}
	for _, word := range words {
		r.sh.Spend(len(word))
	}
	return r.sh.Run(words)
}

// call gives a call its effect, and returns its value.
func (r *reader) call(dotted string, receiver value, args []value) value {
	is := func(names string) bool {
		short := lastName(dotted)
		return argv.In(short, names) || argv.In(lastName(strings.TrimSuffix(dotted, "."+short))+"."+short, names)
	}
	first := value{}
	if len(args) > 0 {
		first = args[0]
	}
	for _, c := range fileCalls {
		if is(c.names) {
			return r.fileCall(strings.Fields(c.command), c.paths, receiver, args)
		}
	}
	switch {
	case is("open openSync fopen"):
		return r.open(receiver, args)
	case is(sqlCalls) && looksLikeSQL(first):
		for _, statement := range first.texts() {
			if !r.scratchDB {
				r.run(SQL, statement)
			}
		}
	case is(processCalls) && len(args) > 0 && startsProcess(dotted):
		return value{text: r.process(args), name: dotted}
	case is(networkCalls):
		r.send(args)
	case is(storeWipes), is("drop") && len(args) == 0,
		is(storeFilters) && (len(args) == 0 || first.isList && len(first.items) == 0),
		is("remove") && first.isList && len(first.items) == 0,
		is("all.delete"):
		if !r.scratchDB {
			r.run(Store, lastName(dotted))
		}
	case is("chdir"):
		r.run("cd", first.text)
	case is("os.kill process.kill") && len(args) > 0 && first.name == "1":
		r.run("kill", "1")
	default:
		v := r.pure(dotted, is, receiver, args, first)
		v.name, v.key = dotted, ""
		return v
	}
	return unknown(dotted)
}

// pure returns the value of a call that has no effect.
func (r *reader) pure(dotted string, is func(string) bool, receiver value, args []value, first value) value {
	subject := first
	if len(args) == 0 {
		subject = receiver
	}
	everything := "*"
	if r.filtered {
		everything = Some
	}
	switch {
	case is("home homedir"):
		return value{text: r.sh.Getenv("HOME")}
	case is("getcwd cwd"), is("Path") && len(args) == 0:
		return value{text: r.sh.Getenv("PWD")}
	case is("gettempdir tmpdir"):
		return value{text: "/tmp"}
	case is("mkdtemp mkdtempSync TemporaryDirectory mktmpdir tempdir"):
		return value{text: Scratch}
	case is("getenv environ.get env.get ENV.fetch"):
		return value{text: r.sh.Getenv(first.text)}
	case is("environ.copy environ.items ENV.to_h"):
		return value{text: r.run("env")}
	case is("expanduser expand_path expandvars"):
		return r.combine(subject, value{text: r.sh.Getenv("HOME")}, expandHome)
	case is("dirname"):
		return value{text: path.Join(first.text, "..")}
	case is("join") && receiver.isList, is("join") && receiver.name == "" && first.isList:
		return value{text: strings.Join(append(receiver.texts(), first.texts()...), " ")}
	case is("join joinpath resolve Path"):
		if is("joinpath") || len(args) == 0 {
			args = append([]value{receiver}, args...)
		}
		v := value{}
		for _, arg := range args {
			v = r.combine(v, arg, joinPath)
		}
		return v
	case is("listdir readdirSync"):
		return value{text: everything}
	case is("iterdir scandir os.walk"):
		return r.combine(subject, value{text: everything}, joinPath)
	case is("glob.glob globSync Dir.glob"), dotted == "glob":
		return value{text: strings.Replace(first.text, "**", Some, 1)}
	case is("glob rglob"):
		return r.combine(receiver, value{text: Some + "/" + path.Base(first.text)}, joinPath)
	case is("format"):
		return r.combine(receiver, first, func(a, b string) string { return strings.Replace(a, "{}", b, 1) })
	case is("split"):
		words := value{isList: true}
		r.sh.Spend(len(receiver.text))
		for word := range strings.FieldsSeq(receiver.text) {
			words.items = append(words.items, value{text: word})
		}
		return words
	case is("filter read encode decode toString"):
		return receiver
	case is(passThrough):
		return subject
	}
	return unknown(dotted)
}

func expandHome(p, home string) string {
	for _, prefix := range []string{"~", "$HOME"} {
		if rest, ok := strings.CutPrefix(p, prefix); ok {
			return home + rest
		}
	}
	return p
}

func (r *reader) fileCall(words []string, paths int, receiver value, args []value) value {
	targets := []value{receiver}
	if paths > 0 && len(args) > 0 && args[0].key != "missing_ok" {
		targets = args[:min(paths, len(args))]
	}
	for _, arg := range args {
		if slices.ContainsFunc(arg.items, func(v value) bool { return v.key == "recursive" }) {
			words = append(words, "-r")
		}
	}
	return value{text: r.run(slices.Concat(words, []string{"--"}, value{isList: true, items: targets}.texts())...), name: "file"}
}

func (r *reader) open(receiver value, args []value) value {
	isMode := func(v value) bool { return v.text != "" && len(v.text) <= 3 && strings.Trim(v.text, "rwaxbt+>") == "" }
	mode := ""
	if i := slices.IndexFunc(args, isMode); i >= 0 {
		mode, args = args[i].text, slices.Delete(slices.Clone(args), i, i+1)
	}
	if r.language.sigils && len(args) > 1 { // Perl names the handle first
		args = args[1:]
	}
	if strings.ContainsAny(mode, "wax+>") {
		return r.fileCall([]string{"tee"}, 1, receiver, args)
	}
	return r.fileCall([]string{"cat"}, 1, receiver, args)
}

func looksLikeSQL(v value) bool {
	for _, s := range v.texts() {
		for word := range strings.FieldsSeq(s) {
			return argv.In(strings.ToLower(strings.TrimSuffix(word, ";")),
				"select insert update delete drop truncate create alter begin with pragma set use --")
		}
	}
	return false
}

// startsProcess tells subprocess.run from the many other methods of that name.
func startsProcess(dotted string) bool {
	method := lastName(dotted)
	owner := lastName(strings.TrimSuffix(dotted, "."+method))
	return !argv.In(method, "run call exec") || argv.In(owner, "subprocess sp child_process cp require shell run call")
}

func (r *reader) process(args []value) string {
	r.run("pushd", ".")
	defer r.run("popd")
	words := args[0].texts()
	for _, arg := range args[1:] {
		for _, option := range append([]value{arg}, arg.items...) {
			if option.key == "cwd" {
				r.run("cd", option.text)
			}
		}
		if arg.key == "" && (arg.name == "" && len(arg.items) == 0 || len(arg.items) > 0 && arg.items[0].key == "") {
			words = append(words, arg.texts()...)
		}
	}
	if args[0].name != "" && args[0].isList && strings.Contains(strings.Join(words[:min(1, len(words))], ""), " ") {
		return r.run("sh", "-c", strings.Join(words, "\n")) // a loop's variable, over several command lines
	}
	if len(words) == 1 {
		return r.run("sh", "-c", words[0])
	}
	return r.run(words...)
}

// send passes on what a request carries. Credentials in a header are being used, not sent out.
func (r *reader) send(args []value) {
	for _, arg := range args {
		switch {
		case argv.In(arg.key, "headers auth cert verify key ca"):
		case arg.isList:
			r.send(arg.items)
		default:
			r.run("curl", "--data-raw", arg.text)
		}
	}
}
