// Package markdown draws Markdown for a terminal, while it arrives.
//
// A [Stream] hands over each block as soon as later text cannot change it, and
// draws only the unfinished one again. The work so grows with the text's
// length, not with its square.
package markdown

import (
	"strings"

	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/highlight"
)

// previewBytes is the most of an unfinished block that is drawn for each frame.
const previewBytes = 8 << 10

// A Stream draws one text. The zero Stream is ready to use.
type Stream struct {
	// Mask, if set, hides secrets in each line.
	Mask func(string) string

	partial strings.Builder // the line that has not ended
	held    strings.Builder // the whole lines of the unfinished block
	list    bool            // that block is an item of a list
	blank   bool            // its last line is blank
	gap     bool            // an empty line is due before it

	fence string // the mark that opened the current code block
	code  highlight.Code
}

// Render draws a whole text. Only lines of code may be longer than width: the
// terminal wraps those itself, so that they can be copied in one piece.
func Render(source string, width int) []string {
	var s Stream
	return append(s.Write(source, width), s.Close(width)...)
}

// Write adds text, and returns the lines that it finishes.
func (s *Stream) Write(text string, width int) (done []string) {
	for {
		head, rest, ended := strings.Cut(text, "\n")
		s.partial.WriteString(head)
		if !ended {
			return done
		}
		done, text = s.line(done, s.clean(s.partial.String()), width), rest
		s.partial.Reset()
	}
}

// Close returns the remaining lines.
func (s *Stream) Close(width int) (done []string) {
	if s.partial.Len() > 0 {
		done = s.Write("\n", width)
	}
	if s.fence != "" {
		return append(done, codeEnd())
	}
	return s.flush(done, width)
}

// Preview draws what is not finished, or the end of it if it is very long.
func (s *Stream) Preview(width int) []string {
	partial := s.clean(text.Tail(s.partial.String(), previewBytes))
	if s.fence != "" {
		code := s.code
		return style.Break(code.Line(partial), width)
	}
	if s.held.Len() > previewBytes {
		return style.Wrap(text.Tail(s.held.String(), previewBytes)+partial, width)
	}
	return s.appendBlock(nil, draw(s.held.String()+partial, width))
}

func (s *Stream) clean(line string) string {
	if s.Mask != nil {
		line = s.Mask(line)
	}
	return style.Clean(line)
}

func (s *Stream) line(done []string, line string, width int) []string {
	trimmed := strings.TrimSpace(line)
	if s.fence != "" {
		if strings.HasPrefix(trimmed, s.fence) && strings.Trim(trimmed, s.fence[:1]) == "" && !strings.HasPrefix(line, "    ") {
			s.fence, s.gap = "", true
			return append(done, codeEnd())
		}
		return append(done, s.code.Line(line))
	}
	if fence, language := opensFence(line); fence != "" {
		done = s.appendBlock(s.flush(done, width), []string{codeStart(language)})
		s.fence, s.code = fence, highlight.New(language)
		return done
	}
	if trimmed == "" && s.held.Len() == 0 {
		return done
	}
	if item := opensItem(line); trimmed != "" && line[0] != ' ' && (s.blank || item && s.list) {
		tight := !s.blank
		done = s.flush(done, width)
		s.gap = s.gap && !tight
	}
	s.list = s.list || strings.HasPrefix(line, "- ") || s.held.Len() == 0 && opensItem(line)
	s.blank = trimmed == ""
	s.held.WriteString(line)
	s.held.WriteByte('\n')
	return done
}

func (s *Stream) flush(done []string, width int) []string {
	if lines := draw(s.held.String(), width); len(lines) > 0 {
		done, s.gap = s.appendBlock(done, lines), true
	}
	s.held.Reset()
	s.list, s.blank = false, false
	return done
}

func (s *Stream) appendBlock(done, block []string) []string {
	if s.gap && len(block) > 0 {
		done = append(done, "")
	}
	return append(done, block...)
}

// opensFence recognises a code block at the margin. An indented one may belong to a list, and is left to the parser.
func opensFence(line string) (fence, language string) {
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	language, _, _ = strings.Cut(strings.TrimSpace(info), " ")
	return line[:len(line)-len(info)], language
}

func opensItem(line string) bool {
	mark, _, found := strings.Cut(line, " ")
	delimiter := strings.TrimLeft(mark, "0123456789")
	return found && (mark == "-" || mark == "*" || mark == "+" || delimiter != mark && (delimiter == "." || delimiter == ")"))
}
