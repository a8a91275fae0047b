package walk

import (
	"cmp"
	"strings"

	"pcop/internal/guard/argv"
)

// A wrapper is a program that runs the command in its arguments.
type wrapper struct {
	names  string // the programs
	path   string // the subcommands that lead to it
	valued string // flags that take a value
	skip   int    // operands before the command
	inert  string // flags with which nothing runs
	chdir  string // flags that name the working directory
	script string // flags whose value is the command, as shell text
	joined bool   // the words are joined and read by a shell
	host   HostKind
}

// ContainerDir stands for the folder that a command in a container starts in.
const ContainerDir = "/app/work"

const (
	dockers     = "docker podman nerdctl"
	dockerFlags = "-H --host -c --context -e --env --env-file -u --user -w --workdir --index -f --file -p --publish " +
		"--project-name --profile --project-directory -v --volume --mount --name --network --net --entrypoint -m --memory " +
		"--platform -l --label --add-host --cpus --gpus --device --cap-add --cap-drop --restart -h --hostname --link --pull " +
		"--security-opt --tmpfs --shm-size --ulimit --volumes-from --pid"
	kubeFlags = "-n --namespace -c --container --context --kubeconfig --cluster --user --as --image --env --restart"
	uvFlags   = "--with --from -p --python --project --directory --extra --group --package --env-file"
)

var wrappers = []wrapper{
	{names: "sudo doas", valued: "-u --user -g --group -C -D --chdir -h --host -p --prompt -T -U", inert: "-l --list -e --edit -v", chdir: "-D --chdir"},
	{names: "su", valued: "-c --command -s --shell -g", script: "-c --command", skip: 2},
	{names: "runuser", valued: "-u --user -c --command -g -s", script: "-c --command"},
	{names: "env", valued: "-u --unset -C --chdir -S --split-string", chdir: "-C --chdir", script: "-S --split-string"},
	{names: "command", inert: "-v -V"},
	{names: "builtin nohup setsid busybox unbuffer chronic caffeinate eatmydata fakeroot pkexec run0 proxychains torsocks cross-env"},
	{names: "exec", valued: "-a"},
	{names: "time", valued: "-f --format -o --output"},
	{names: "timeout", valued: "-s --signal -k --kill-after", skip: 1},
	{names: "nice ionice", valued: "-n --adjustment -c --class"},
	{names: "stdbuf", valued: "-i -o -e"},
	{names: "taskset chrt gosu su-exec", skip: 1},
	{names: "chroot", skip: 1, host: Disposable},
	{names: "flock", valued: "-w --timeout -E -c --command", script: "-c --command", skip: 1},
	{names: "strace ltrace", valued: "-e -o -p -s -u"},
	{names: "systemd-run", valued: "-u --unit -p --property -E"},
	{names: "nsenter unshare", valued: "-t --target"},
	{names: "script", valued: "-c --command", script: "-c --command", skip: 1},
	{names: "watch", valued: "-n --interval", joined: true},
	{names: "at batch", valued: "-f -t -q", skip: 9, joined: true},
	{names: "screen", valued: "-S -c", inert: "-r -X"},
	{names: "tmux", path: "new-session|new|new-window|split-window", valued: "-s -n -t -c -x -y -L -S", joined: true},
	{names: "sshpass", valued: "-p -f -d"},
	{names: "dotenv", valued: "-e -f -v"},
	{names: "nix-shell", valued: "--run --command", script: "--run --command", skip: 99},
	{names: "npx bunx pnpx uvx", valued: uvFlags},
	{names: "npm pnpm yarn bun bundle", path: "exec|dlx|x", valued: "--filter -C --dir --prefix -w --workspace"},
	{names: "uv poetry pipenv pdm hatch pipx rye pixi", path: "run", valued: uvFlags},
	{names: "conda mamba micromamba", path: "run", valued: "-n --name -p --prefix"},
	{names: "op doppler infisical dotenvx railway", path: "run", valued: "--env-file -f -p -c --project --config --env"},
	{names: "direnv aws-vault", path: "exec", skip: 1},
	{names: "git", path: "submodule foreach", valued: "-C -c", joined: true},

	{names: "ssh", valued: "-b -B -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w", skip: 1, joined: true, host: Remote},
	{names: "gcloud", path: "compute ssh", valued: "--command --zone --project", script: "--command", skip: 1, joined: true, host: Remote},
	{names: "vagrant fly flyctl", path: "ssh", valued: "-c -C --command -a --app", script: "-c -C --command", skip: 2, host: Remote},
	{names: "heroku", path: "run", valued: "-a --app", joined: true, host: Disposable},
	{names: dockers + " docker-compose podman-compose lxc incus", path: "exec", valued: dockerFlags, skip: 1, chdir: "-w --workdir", host: Container},
	{names: dockers, path: "compose|container exec", valued: dockerFlags, skip: 1, chdir: "-w --workdir", host: Container},
	{names: dockers + " docker-compose podman-compose", path: "run", valued: dockerFlags, skip: 1, chdir: "-w --workdir", host: Disposable},
	{names: dockers, path: "compose|container run", valued: dockerFlags, skip: 1, chdir: "-w --workdir", host: Disposable},
	{names: "kubectl oc", path: "exec|rsh", valued: kubeFlags, skip: 1, host: Container},
	{names: "kubectl oc", path: "run", valued: kubeFlags, skip: 1, host: Disposable},
}

// unwrap runs the command inside a wrapper, if name is one.
func (f frame) unwrap(name string, args []string) (out string, ok bool) {
	for i := range wrappers {
		if w := &wrappers[i]; argv.In(name, w.names) {
			if a, skipped, ok := w.parse(args); ok {
				return f.wrapped(name, w, a, skipped), true
			}
		}
	}
	return "", false
}

// parse returns the wrapper's own flags, and as operands the command that it runs.
// It also returns the last operand before that command.
func (w *wrapper) parse(args []string) (a argv.Args, skipped string, ok bool) {
	a = argv.Leading(args, w.valued)
	next := func() {
		rest := argv.Leading(a.From(1), w.valued)
		a = argv.Args{Flags: append(a.Flags, rest.Flags...), Operands: rest.Operands}
	}
	for word := range strings.FieldsSeq(w.path) {
		if !argv.In(a.Operand(0), strings.ReplaceAll(word, "|", " ")) {
			return a, "", false
		}
		next()
	}
	for range w.skip {
		skipped = a.Operand(0)
		next()
	}
	return a, skipped, true
}

func (f frame) wrapped(name string, w *wrapper, a argv.Args, skipped string) string {
	if a.Has(w.inert) {
		if name == "command" {
			return a.Operand(0) + "\n"
		}
		return Unknown
	}
	if name != "command" && name != "builtin" { // only these can change the shell that runs them
		f = f.subshell()
	}
	if w.host != Local {
		f = f.moveTo(w.host, a)
	}
	if dir := a.Value(w.chdir); dir != "" {
		f.chdir(dir)
	}
	words := f.takeAssignments(a.Operands)
	switch {
	case a.Has(w.script):
		return f.shell([]string{"-c", "--", a.Value(w.script) + " " + strings.Join(words, " ")})
	case len(words) == 0 && (w.joined || name == "su" || name == "sudo"):
		return f.shell(nil)
	case len(words) == 0:
		return Unknown
	case w.joined:
		return f.shell([]string{"-c", "--", strings.Join(words, " ")})
	case w.host == Disposable: // a tool's image takes that tool's arguments
		image, _, _ := strings.Cut(programName(skipped), ":")
		f.observe(programName(cmp.Or(a.Value("--entrypoint"), strings.TrimSuffix(image, "-cli"))), words, f.stdin)
	}
	return f.run(words)
}

// takeAssignments sets the variables that lead words, as env and sudo do, and returns the rest.
func (f frame) takeAssignments(words []string) []string {
	for len(words) > 0 {
		name, value, ok := strings.Cut(words[0], "=")
		switch {
		case ok && !strings.ContainsAny(name, " /"):
			f.scope.set(name, exported(value))
		case words[0] != "-" && !strings.ContainsAny(words[0], Secret+Key): // as in env $(cat .env) ...
			return words
		}
		words = words[1:]
	}
	return nil
}

// moveTo returns the frame of a command on another host.
func (f frame) moveTo(kind HostKind, a argv.Args) frame {
	host := Host{Kind: kind}
	for _, volume := range a.Values("-v --volume") {
		if from, to, ok := strings.Cut(volume, ":"); ok && f.host.Kind == Local && strings.IndexAny(from, "/.") == 0 {
			to, _, _ = strings.Cut(to, ":")
			host.Mounts = append(host.Mounts, Mount{From: Clean(Join(f.dir(), from)), To: Clean(to)})
		}
	}
	dir := f.opts.Home
	if kind != Remote {
		dir = ContainerDir
	}
	f.host, f.scope = host, &scope{}
	f.scope.set("PWD", exported(dir))
	f.takeAssignments(a.Values("-e --env"))
	return f
}
