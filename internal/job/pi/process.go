package pi

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"

	"pcop/internal/bridge"
	"pcop/internal/fault"
	"pcop/internal/shell"
	"pcop/internal/text"
)

// A process is one run of Pi.
type process struct {
	flags   []string
	prompt  string
	methods bridge.Methods
	events  func(io.Reader) // reads Pi's events to their end
}

// run returns when Pi and all that it started have ended, and none of its questions is open.
func (e *Engine) run(ctx context.Context, p process) error {
	command, err := e.command(p)
	if err != nil {
		return err
	}
	link, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer theirs.Close()
	events, stdout := io.Pipe()
	command.Stdout, command.Files = stdout, []*os.File{theirs}

	var talking sync.WaitGroup
	talking.Go(func() {
		_ = bridge.Serve(ctx, link, link, p.methods) // how Pi ended says more
		link.Close()
	})
	talking.Go(func() {
		p.events(events)
		_, _ = io.Copy(io.Discard, events)
	})
	// Pi needs its keys and its own folder, so this runner neither hides nor confines.
	runner := shell.New(shell.Options{Dir: e.project.Dir, Timeout: shell.NoTimeout})
	result, err := runner.Run(ctx, command)
	err = errors.Join(err, runner.Close())
	link.Close()
	stdout.Close()
	talking.Wait()
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}

	said := e.project.Secrets.Mask(text.Plain(result.Stderr.Text))
	if result.ExitCode != 0 {
		const room = 600
		return fault.New(fault.Usage, "Pi exited with code %d: %s", result.ExitCode, cmp.Or(text.Line(text.Tail(said, room), room), "it gave no reason")).
			WithHint("see whether `pi -p hello` works in this folder; pcop is tested with Pi %s", bridge.PiVersion)
	}
	for line := range strings.Lines(said) {
		if strings.HasPrefix(line, "Extension error") {
			e.project.Warn("Pi: " + text.Line(line, 300))
		}
	}
	return nil
}

// command writes the extension, and returns the command that starts Pi with it.
func (e *Engine) command(p process) (shell.Command, error) {
	pi, err := bridge.FindPi()
	if err != nil {
		return shell.Command{}, err
	}
	// Pi caches compiled code in its temporary folder and runs it, so that must be one that commands cannot write to.
	temp := filepath.Join(e.project.Dirs.State, "cache", "pi")
	extension := filepath.Join(temp, "pcop.ts")
	if err := os.MkdirAll(temp, 0o700); err != nil {
		return shell.Command{}, err
	}
	return shell.Command{
		Argv:  slices.Concat([]string{pi, "--mode", "json", "--extension", extension}, e.flags, p.flags),
		Env:   []string{"PCOP_BRIDGE=" + extension, "TMPDIR=" + temp, "PI_CODING_AGENT_DIR=" + e.project.Dirs.Pi},
		Stdin: strings.NewReader(p.prompt), SplitStderr: true,
	}, renameio.WriteFile(extension, []byte(bridge.Extension), 0o600, renameio.WithTempDir(temp))
}

// socketPair returns a connection that no other child process can reach.
func socketPair() (ours net.Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "pi"), os.NewFile(uintptr(fds[1]), "pcop")
	defer file.Close()
	if ours, err = net.FileConn(file); err != nil {
		theirs.Close()
	}
	return ours, theirs, err
}
