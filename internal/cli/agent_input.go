package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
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
		first.Text = project.Secrets.Mask(strings.Join(parts, "\n\n"))
		if first.Literal = len(prompts) > 0; first.Literal {
			first.Attached = first.Text + "\n\n"
			first.Text, prompts = first.Attached+prompts[0], prompts[1:]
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
