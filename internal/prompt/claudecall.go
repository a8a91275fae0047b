package prompt

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/trust"
)

// A claudeCall is one use of a skill or command that was written for Claude Code.
type claudeCall struct {
	*Resources
	skill     *Skill
	arguments string
	words     []string // the arguments, one by one
	names     []string // of the arguments, from the header
	shell     Shell
	placed    bool // a placeholder took the arguments
}

var (
	// A command is !`inline` at the start of a word, or a block fenced with ```!.
	embeddedCommand = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("(?:^|\\s)(!`([^`\n]+)`)|(?s:(```![ \t]*\n(.*?)\n?```))")
	})
	claudePlaceholder = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\\?\$(?:ARGUMENTS\[(\d+)\]|\{(CLAUDE_\w+)\}|(\d+)\b|([A-Za-z_]\w*))`)
	})
)

// expand fills in arguments, runs commands and attaches files. It makes one
// pass, so that nothing in an argument or in a command's output is run.
func (c *claudeCall) expand(ctx context.Context, body string) (string, error) {
	c.words, c.names = shellWords(c.arguments), strings.Fields(strings.Join(c.names, " "))
	var out, prose strings.Builder
	write := func(s string) {
		s = c.fill(s, func(_ int, whole string, _ []string) string { return whole })
		out.WriteString(s)
		prose.WriteString(s)
	}
	done := 0
	for _, at := range embeddedCommand().FindAllStringSubmatchIndex(body, -1) {
		if at[2] < 0 {
			at = at[4:]
		}
		write(body[done:at[2]])
		output, err := c.run(ctx, body[at[4]:at[5]])
		if err != nil {
			return "", err
		}
		out.WriteString(strings.TrimSpace(output))
		done = at[3]
	}
	write(body[done:])
	files, err := c.attachments(prose.String())
	if err != nil {
		return "", err
	}
	expanded, rest := paragraphs(out.String(), files), ""
	if !c.placed && c.arguments != "" {
		rest = "ARGUMENTS: " + c.arguments
	}
	if c.skill.Kind == ClaudeSkill {
		expanded = c.skill.block(expanded)
	}
	return paragraphs(expanded, rest), nil
}

// A quoter returns the text for a placeholder at an offset, given its value both whole and as words.
type quoter func(offset int, whole string, words []string) string

// fill replaces the placeholders in s. Arguments count from 0.
func (c *claudeCall) fill(s string, quote quoter) string {
	args := c.words
	var out strings.Builder
	done := 0
	for _, at := range claudePlaceholder().FindAllStringSubmatchIndex(s, -1) {
		group := func(n int) string { return s[max(at[2*n], 0):max(at[2*n+1], 0)] }
		index, variable, name := number(group(1)+group(3)), group(2), group(4)
		named := slices.Index(c.names, name)
		var words []string
		switch {
		case variable == "CLAUDE_SKILL_DIR":
			words = []string{filepath.Dir(c.skill.Source.Path)}
		case variable == "CLAUDE_PROJECT_DIR":
			words = []string{c.opts.Dir}
		case name == "ARGUMENTS":
			words = args
		case named >= 0:
			words = args[min(named, len(args)):min(named+1, len(args))]
		case index < len(args):
			words = args[index : index+1]
		case group(0)[0] == '\\' && group(3) != "":
		default:
			continue // a price or a shell variable, say
		}
		out.WriteString(s[done:at[0]])
		done = at[1]
		if literal, escaped := strings.CutPrefix(group(0), `\`); escaped {
			out.WriteString(literal)
			continue
		}
		whole := strings.Join(words, " ")
		if name == "ARGUMENTS" {
			whole = c.arguments
		}
		out.WriteString(quote(at[0], whole, words))
		c.placed = c.placed || variable == ""
	}
	return out.String() + s[done:]
}

func (c *claudeCall) run(ctx context.Context, command string) (string, error) {
	where := c.Short(c.skill.Source.Path)
	if c.skill.from.scope == Project && c.opts.Trust != trust.Trusted {
		return "", fault.New(fault.Usage, "%s runs `%s`, and the project is not trusted", where, command).WithHint("%s", trust.Hint)
	}
	if c.shell == nil {
		return "", fault.New(fault.Usage, "%s runs `%s`, and no commands can run here", where, command)
	}
	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(command), "")
	if err != nil {
		return "", fault.New(fault.Usage, "%s: `%s` is not a valid command: %w", where, command, err)
	}
	safe := true
	filled := c.fill(command, func(offset int, whole string, words []string) string {
		quoted, ok := quoteAt(script, offset, whole, words)
		safe = safe && ok
		return quoted
	})
	if !safe {
		return "", fault.New(fault.Usage, "%s: the arguments cannot be quoted where `%s` puts them", where, command).
			WithHint("leave out the shell's special characters, or make the placeholder a word of its own")
	}
	output, err := c.shell(ctx, filled)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", fault.New(fault.Usage, "%s: `%s` failed: %w", where, command, err)
	}
	return output, nil
}

// attachments returns the files that prose refers to as @path, from the working directory.
func (c *claudeCall) attachments(prose string) (string, error) {
	_, refs := scanMarkdown(prose)
	var blocks []string
	attached := map[string]bool{}
	for _, ref := range refs {
		path := c.opts.Dirs.Abs(c.opts.Dir, ref.path)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || attached[path] {
			continue
		}
		attached[path] = true
		if c.escapes(c.reach(c.skill.from, path), paths.Real(path)) {
			return "", fault.New(fault.Usage, "%s attaches %s, which leads outside a project that is not trusted",
				c.Short(c.skill.Source.Path), ref.path).WithHint("%s", trust.Hint)
		}
		// The model can still try to read a file that is too large, or no text.
		if content, _ := readText(path); content != "" {
			blocks = append(blocks, `<file name="`+attribute(path)+"\">\n"+strings.TrimRight(content, "\n")+"\n</file>")
		}
	}
	return paragraphs(blocks...), nil
}
