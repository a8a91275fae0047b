package pi

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"pcop/internal/bridge"
	"pcop/internal/fault"
	"pcop/internal/text"
)

// grace is how long Pi has to exit once pcop has hung up.
const grace = 2 * time.Second

// A process is one run of Pi.
type process struct {
	flags   []string
	prompt  string
	methods bridge.Methods
	events  func(io.Reader) // reads Pi's events to their end
}

// run returns when Pi has exited and none of its questions is open. If ctx
// ends, it hangs up, on which the extension exits: that holds if pcop is killed, too.
func (e *Engine) run(ctx context.Context, p process) error {
	pi, err := e.prepare()
	if err != nil {
		return err
	}
	link, theirs, err := socketPair()
	if err != nil {
		return err
	}
	defer link.Close()
	var stderr bytes.Buffer
	events, stdout := io.Pipe()
	cmd := exec.CommandContext(ctx, pi, slices.Concat([]string{"--mode", "json", "--extension", e.extension()}, e.flags, p.flags)...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = e.project.Dir, strings.NewReader(p.prompt), stdout, &stderr
	cmd.Env = append(cmd.Environ(), "PCOP_BRIDGE="+e.extension(), "TMPDIR="+e.temp(), "PI_CODING_AGENT_DIR="+e.project.Dirs.Pi)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{theirs}, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel, cmd.WaitDelay = link.Close, grace
	err = cmd.Start()
	if theirs.Close(); err != nil {
		return err
	}

	done := make(chan struct{}, 2)
	go func() {
		_ = bridge.Serve(ctx, link, link, p.methods) // how Pi ended says more
		link.Close()
		done <- struct{}{}
	}()
	go func() {
		p.events(events)
		_, _ = io.Copy(io.Discard, events)
		done <- struct{}{}
	}()
	_ = cmd.Wait()                                      // its state is read below
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // whatever its extensions left running
	link.Close()
	stdout.Close()
	<-done
	<-done

	said := e.project.Secrets.Mask(text.Plain(stderr.String()))
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case !cmd.ProcessState.Success():
		return fault.New(fault.Usage, "Pi ended with %v: %s", cmd.ProcessState, text.Line(text.Tail(said, 600), 600)).
			WithHint("see whether `pi -p hello` works in this folder; pcop is tested with Pi %s", bridge.PiVersion)
	}
	for line := range strings.Lines(said) {
		if strings.HasPrefix(line, "Extension error") {
			e.project.Warn("Pi: " + text.Line(line, 300))
		}
	}
	return nil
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
