// Package export writes a session as one HTML page that needs nothing else.
//
// The page has no script and may load nothing. Markup in a transcript is shown
// as text; only the Markdown of replies and summaries is rendered.
package export

import (
	"bufio"
	"cmp"
	_ "embed"
	"fmt"
	"html"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/llm"
	"pcop/internal/session"
	"pcop/internal/text"
)

//go:embed page.css
var style string

const head = `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
`

// A page is a document being written. Its writer keeps the first error.
type page struct {
	*bufio.Writer
	mask     func(string) string
	markdown markdown
	current  map[*session.Entry]bool // the branch that ends at the leaf
	paired   map[*session.Entry]bool // results already shown under their calls
}

// HTML writes the session's current branch, with the others folded where they leave it.
func HTML(w io.Writer, s *session.Session) error {
	p := &page{
		Writer: bufio.NewWriter(w), mask: s.Store().Secrets.Mask, markdown: newMarkdown(),
		current: map[*session.Entry]bool{}, paired: map[*session.Entry]bool{},
	}
	title := s.Name()
	for _, e := range s.Branch() {
		p.current[e] = true
		if title == "" && e.Role() == llm.RoleUser && e.Message() != nil {
			title = text.Line(p.mask(e.Message().Text()), 80)
		}
	}
	title = cmp.Or(title, "Session")
	stats, header := s.Stats(), s.Header()
	started, _, _ := strings.Cut(header.Timestamp, "T")

	p.markup(head + "<style>" + style + "</style>")
	p.printf("<title>%s</title></head><body><header><h1>%[1]s</h1><p>%s</p></header><main>\n", title, strings.Join([]string{
		header.Cwd, started, text.Count(stats.UserMessages, "prompt"), text.Count(stats.ToolCalls, "tool call"),
		text.Count(stats.Usage.Prompt()+stats.Usage.Output, "token"), text.Dollars(stats.Usage.Cost.Total),
	}, " · "))
	p.branches(s.Tree())
	p.markup("</main></body></html>\n")
	return p.Flush()
}

// markup writes HTML as it is.
func (p *page) markup(s string) { _, _ = p.WriteString(s) } // Flush reports a failure

// printf writes markup with values in it as text. Everything that comes from
// the session goes through here, or through prose.
func (p *page) printf(format string, values ...string) {
	args := make([]any, len(values))
	for i, value := range values {
		args[i] = html.EscapeString(p.mask(text.Plain(value)))
	}
	p.markup(fmt.Sprintf(format, args...))
}

func (p *page) prose(source string) {
	p.markdown.write(p.Writer, p.mask(text.Plain(source)))
}

// branches follows the current child, or else the newest, at each step.
func (p *page) branches(nodes []*session.Node) {
	for len(nodes) > 0 {
		main := slices.IndexFunc(nodes, func(n *session.Node) bool { return p.current[n.Entry] })
		if main < 0 {
			main = len(nodes) - 1
		}
		for i := range nodes {
			if i != main {
				p.markup(`<details class="branch"><summary>Another branch starts here</summary>`)
				p.branches(nodes[i : i+1])
				p.markup("</details>\n")
			}
		}
		p.entry(nodes[main])
		nodes = nodes[main].Children
	}
}

func (p *page) entry(node *session.Node) {
	e := node.Entry
	if node.Label != "" {
		p.printf(`<p class="note label">%s</p>`, node.Label)
	}
	switch m := e.Message(); {
	case e.Type == session.TypeModel:
		p.printf(`<p class="note">Model: %s/%s</p>`, e.Fields().Provider, e.Fields().ModelID)
	case m == nil || p.paired[e]:
	case m.Role == llm.RoleUser:
		p.printf(`<section class="user"><h2>You <time>%s</time></h2>`, e.Time().UTC().Format(time.DateTime+" UTC"))
		p.content(m.Content)
		p.markup("</section>\n")
	case m.Role == llm.RoleAssistant:
		p.reply(m, node)
	case m.Role == llm.RoleToolResult:
		p.call(llm.Block{Name: m.ToolName}, m)
	case m.Role == llm.RoleCustom && m.Display:
		p.printf(`<section class="custom"><h2>%s</h2>`, m.CustomType)
		p.content(m.Content)
		p.markup("</section>\n")
	case m.Bash != nil:
		p.printf(`<details class="tool" open><summary><b>You ran</b> %s</summary><pre>%s</pre></details>`, m.Bash.Command, m.Bash.Output)
	case m.Summary != nil:
		title := "Summary of a branch that was left"
		if m.Role == llm.RoleCompactionSummary {
			title = fmt.Sprintf("Compacted from %d tokens", m.Summary.TokensBefore)
		}
		p.printf(`<details class="summary"><summary>%s</summary>`, title)
		p.prose(m.Summary.Text)
		p.markup("</details>\n")
	case m.System != nil:
		p.markup(`<details class="aside"><summary>System prompt</summary>`)
		for _, section := range session.ReplaySystem([]*llm.Message{m}).Sections {
			p.printf("<pre>%s</pre>", section.Text)
		}
		p.markup("</details>\n")
	}
}

func (p *page) reply(m *llm.Message, node *session.Node) {
	p.markup(`<section class="reply">`)
	for _, b := range m.Content {
		switch {
		case b.Type == llm.BlockToolCall:
			p.call(b, p.result(node, b.ID))
		case b.Type == llm.BlockText:
			p.prose(b.Text)
		case b.Type == llm.BlockThinking && b.Text != "":
			p.markup(`<details class="aside"><summary>Thinking</summary>`)
			p.prose(b.Text)
			p.markup("</details>")
		}
	}
	if m.Failed() {
		p.printf(`<p class="error">%s</p>`, cmp.Or(m.ErrorMessage, "Stopped"))
	}
	p.markup("</section>\n")
}

// result finds a call's result among the entries that follow its reply.
func (p *page) result(node *session.Node, id string) *llm.Message {
	for len(node.Children) == 1 && node.Children[0].Entry.Role() != llm.RoleAssistant {
		node = node.Children[0]
		if m := node.Entry.Message(); m != nil && m.ToolCallID == id {
			p.paired[node.Entry] = true
			return m
		}
	}
	return nil
}

// call writes a tool call, folded unless it failed. result may be nil.
func (p *page) call(call llm.Block, result *llm.Message) {
	args := gjson.ParseBytes(call.Arguments)
	subject := cmp.Or(args.Get("command").Str, args.Get("pattern").Str, args.Get("path").Str)
	if result != nil && result.IsError {
		p.markup(`<details class="tool failed" open>`)
	} else {
		p.markup(`<details class="tool">`)
	}
	line := text.Line(p.mask(subject), 100)
	p.printf("<summary><b>%s</b> %s</summary>", call.Name, line)
	var diff string
	if result != nil {
		diff = gjson.GetBytes(result.Details, "diff").Str
	}
	for name, value := range args.ForEach {
		if diff == "" && value.String() != line {
			p.printf("<pre><i>%s</i>\n%s</pre>", name.Str, value.String())
		}
	}
	p.diff(diff)
	if result != nil {
		p.content(result.Content)
	}
	p.markup("</details>\n")
}

func (p *page) diff(diff string) {
	if diff == "" {
		return
	}
	p.markup("<pre>")
	for line := range strings.Lines(diff) {
		switch line[0] {
		case '+':
			p.printf("<ins>%s</ins>", line)
		case '-':
			p.printf("<del>%s</del>", line)
		default:
			p.printf("%s", line)
		}
	}
	p.markup("</pre>")
}

// content writes text as it was typed or printed, and images.
func (p *page) content(blocks []llm.Block) {
	for _, b := range blocks {
		if b.Type == llm.BlockImage {
			p.printf(`<img alt="attached image" src="data:%s;base64,%s">`, b.MimeType, b.Data)
		} else {
			p.printf("<pre>%s</pre>", b.Text)
		}
	}
}
