package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"pcop/internal/fault"
	"pcop/internal/harness"
	"pcop/internal/text"
	"pcop/internal/tools"
)

// maxAttachment is the most text that stdin or one @file may add: more than any model takes.
const maxAttachment = 8 << 20

// inputs turns the arguments into prompts. The first also gets piped text and each @file.
func (a *app) inputs(project *harness.Project, args []string, piped string) ([]harness.Input, error) {
	var first harness.Input
	var prompts, parts []string
	if piped != "" {
		parts = append(parts, piped)
	}
	for _, arg := range args {
		name, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			prompts = append(prompts, arg)
			continue
		}
		part, err := attach(&first, a.dirs.Abs("", name))
		if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(name, " \n") { // "@alice asked for this"
			prompts = append(prompts, arg)
			continue
		}
		if err != nil {
			return nil, fault.New(fault.Usage, "%s: %w", arg, err)
		}
		parts = append(parts, part)
	}
	prompts = slices.DeleteFunc(prompts, func(p string) bool { return p == "-" || strings.TrimSpace(p) == "" })
	var inputs []harness.Input
	if len(parts) > 0 {
		// Piped text is a prompt if it stands alone, and else only data, even if it starts with a slash.
		first.Literal = len(prompts) > 0
		first.Text = project.Secrets.Mask(strings.Join(parts, "\n\n"))
		if len(prompts) > 0 {
			first.Text, prompts = first.Text+"\n\n"+prompts[0], prompts[1:]
		}
		inputs = append(inputs, first)
	}
	for _, prompt := range prompts {
		inputs = append(inputs, harness.Input{Text: prompt})
	}
	return inputs, nil
}

// attach returns the text that stands for a file. An image is also added to in.
func attach(in *harness.Input, path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	r := bufio.NewReader(f)
	start, _ := r.Peek(512) // a failure comes again below
	if strings.HasPrefix(http.DetectContentType(start), "image/") {
		if image, err := tools.LoadImage(path); err == nil {
			in.Images = append(in.Images, image)
			return fmt.Sprintf("<file name=%q></file>", path), nil
		}
	}
	content, err := readText(r, "it")
	return fmt.Sprintf("<file name=%q>\n%s\n</file>", path, strings.TrimSuffix(content, "\n")), err
}

func readText(r *bufio.Reader, name string) (string, error) {
	content, err := text.Read(r, name, maxAttachment)
	if err == nil && strings.ContainsRune(content, 0) {
		err = fmt.Errorf("%s is not text, nor an image that can be read (PNG, JPEG, GIF, WebP or BMP)", name)
	}
	return strings.ToValidUTF8(content, string(utf8.RuneError)), err
}

// readStdin returns what is piped in. If the arguments hold a prompt and no "-",
// a caller may just have left stdin open, so it is given only a while to speak.
// late then reports whether it has spoken since.
func (a *app) readStdin(ctx context.Context, args []string) (piped string, late func() bool, err error) {
	never := func() bool { return false }
	info, err := a.stdin.Stat()
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 && !slices.Contains(args, "-") {
		return "", never, nil //nolint:nilerr // a closed stdin is an empty one
	}
	var patience <-chan time.Time
	if len(args) > 0 && !slices.Contains(args, "-") && !info.Mode().IsRegular() {
		// A shell's pipeline may be slow to start. A socket is from a program, which writes at once.
		wait := 3 * time.Second
		if info.Mode()&fs.ModeSocket != 0 {
			wait = time.Second / 2
		}
		patience = time.After(wait)
	}
	r := bufio.NewReader(a.stdin)
	spoke, read := make(chan bool, 1), make(chan error, 1)
	var content string
	go func() {
		_, err := r.Peek(1)
		spoke <- err == nil
		content, err = readText(r, "the piped input")
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", never, context.Cause(ctx)
	case <-patience:
		if !isTerminal(a.stdout) || !isTerminal(a.stderr) {
			a.notify("stdin is open but silent, so it is not read; add - as an argument to wait for it")
			return "", func() bool { return len(spoke) > 0 && <-spoke }, nil
		}
		a.notify("waiting for the piped input") // a person typed this pipeline, and can stop it
	case <-spoke:
	}
	select {
	case <-ctx.Done():
		return "", never, context.Cause(ctx)
	case err := <-read:
		if err != nil {
			return "", never, fault.New(fault.Usage, "%w", err)
		}
		return strings.Trim(strings.TrimRight(content, " \t\n"), "\n"), never, nil
	}
}
