package cli

import (
	"bufio"
	"context"
	"io/fs"
	"slices"
	"strings"
	"time"

	"pcop/internal/fault"
)

// readStdin returns what is piped in. If the arguments hold a prompt and no "-",
// the caller may just have left stdin open. It is then given only a while to
// speak, and late is called if it does so afterwards.
func (a *app) readStdin(ctx context.Context, args []string, late func(error)) (string, error) {
	asked := slices.Contains(args, "-")
	info, err := a.stdin.Stat()
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 && !asked {
		return "", nil //nolint:nilerr // a closed stdin is an empty one
	}
	var patience <-chan time.Time
	switch {
	case asked || len(args) == 0 || info.Mode().IsRegular():
	case info.Mode()&fs.ModeSocket != 0: // from a program, which writes at once
		patience = time.After(time.Second / 2)
	default:
		patience = time.After(3 * time.Second)
	}

	r := bufio.NewReader(a.stdin)
	spoke := make(chan bool, 1)
	go func() {
		_, err := r.Peek(1)
		spoke <- err == nil
	}()
	for {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-spoke:
			return readPiped(ctx, r)
		case <-patience:
		}
		if a.inPipeline(info) {
			a.notify("waiting for the piped input")
			continue
		}
		a.notify("stdin is open but silent, so it is not read; add - as an argument to wait for it")
		go func() {
			if <-spoke {
				late(fault.New(fault.Usage, "the piped input came after the run had begun without it").WithHint("add - as an argument to wait for it"))
			}
		}()
		return "", nil
	}
}

func readPiped(ctx context.Context, r *bufio.Reader) (string, error) {
	var content string
	read := make(chan error, 1)
	go func() {
		var err error
		content, err = readText(r, "the piped input")
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-read:
		if err != nil {
			return "", fault.New(fault.Usage, "%w", err)
		}
		return strings.Trim(strings.TrimRight(content, " \t\n"), "\n"), nil
	}
}
