package tui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"pcop/internal/agent"
	"pcop/internal/llm"
	"pcop/internal/shell"
	"pcop/internal/style"
	"pcop/internal/text"
	"pcop/internal/tui/highlight"
)

// The rows of a folded call.
const commandRows, outputRows, diffRows = 4, 5, 24

// A call is a use of a tool, or a command that the user ran.
type call struct {
	id, name string
	subject  string // the command, the file or the arguments
	remark   string
	written  string // by the write tool
	output   string
	diff     string
	failed   bool
}

func toolCall(id, name string, args json.RawMessage, dir string) *call {
	c := &call{id: id, name: name}
	arg := func(name string) string { return gjson.GetBytes(args, name).String() }
	path := strings.TrimPrefix(arg("path"), dir+"/")
	switch name {
	case "bash":
		c.name, c.subject = "$", arg("command")
	case "read", "edit", "ls":
		if c.subject = path; arg("offset") != "" {
			c.subject += ":" + arg("offset")
		}
	case "write":
		c.subject, c.written = path, arg("content")
	case "grep", "find":
		c.subject = arg("pattern") + " in " + cmp.Or(path, ".")
	default:
		c.subject = strings.TrimSuffix(string(args), "{}")
	}
	return c
}

func (c *call) finish(result agent.Result, failed bool, took time.Duration) {
	c.output, c.failed = strings.TrimRight(result.Text(), "\n"), failed
	if c.name != "read" { // a file is shown as it is, but a program's colours are only noise
		c.output = shell.Plain(c.output)
	}
	c.diff = gjson.GetBytes(result.Details, "diff").String()
	last := strings.LastIndexByte(c.output, '\n') + 1
	switch status, isStatus := strings.CutPrefix(c.output[last:], "Command "); {
	case failed && c.name == "$" && isStatus && len(status) < 40:
		c.output, c.remark = strings.TrimRight(c.output[:last], "\n"), strings.Replace(status, "exited with code", "exit", 1)
	case failed:
	case c.name == "read":
		c.remark = text.Count(strings.Count(c.output, "\n")+1, "line")
	case c.diff != "":
		c.remark = fmt.Sprintf("+%d -%d", strings.Count("\n"+c.diff, "\n+"), strings.Count("\n"+c.diff, "\n-"))
	case c.output == "(no output)":
		c.output = ""
	}
	if took >= time.Second {
		c.remark = strings.TrimPrefix(c.remark+", "+took.Round(time.Second).String(), ", ")
	}
}

func userCall(run *llm.BashRun) *call {
	c := &call{name: "!", subject: run.Command, output: strings.TrimRight(shell.Plain(run.Output), "\n")}
	if run.ExcludeFromContext {
		c.name = "!!"
	}
	if run.Cancelled {
		c.failed, c.remark = true, "stopped"
	} else if run.ExitCode != nil && *run.ExitCode != 0 {
		c.failed, c.remark = true, fmt.Sprint("exit ", *run.ExitCode)
	}
	if run.FullOutputPath != "" {
		c.output += "\nThe whole output is in " + run.FullOutputPath
	}
	return c
}

// addOutput keeps as much as the live area can show.
func (c *call) addOutput(chunk string) { c.output = text.Tail(c.output+chunk, 8<<10) }

// live draws a call that is still running.
func (c *call) live(v view) []string {
	lines := c.title(v, style.Dim.Paint("•")+" ")
	if output := strings.TrimRight(shell.Plain(text.Tail(c.output, 4*outputRows*v.width)), "\n"); output != "" {
		rows := faintRows(v.clean(output), v.width-2)
		lines = append(lines, style.Indent(rows[max(len(rows)-outputRows, 0):], "  ", "  ")...)
	}
	return lines
}

// block draws a call that has ended.
func (c *call) block(v view) []string {
	mark := markDone()
	if c.failed {
		mark = markFailed()
	}
	return append(c.title(v, mark), style.Indent(c.body(v), "  ", "  ")...)
}

func (c *call) title(v view, mark string) []string {
	mark += style.Bold.Paint(v.clean(c.name)) + " "
	indent := min(style.Width(mark), v.width/2)
	lines := style.Indent(v.fold(strings.TrimSpace(c.subject), commandRows, head, indent, style.Wrap), mark, style.Pad("", indent))
	if last := len(lines) - 1; c.remark != "" && style.Width(lines[last])+2+len(c.remark) <= v.width {
		lines[last] += "  " + style.Dim.Paint(v.clean(c.remark))
	} else if c.remark != "" {
		lines = append(lines, "  "+style.Dim.Paint(v.clean(c.remark)))
	}
	return lines
}

func (c *call) body(v view) []string {
	code := highlight.New(strings.TrimPrefix(filepath.Ext(c.subject), "."))
	codeRows := func(line string, width int) []string { return style.Break(code.Line(line), width) }
	switch {
	case c.diff != "" && !c.failed:
		return v.diff(c.diff)
	case c.written != "" && !c.failed:
		return v.fold(strings.TrimRight(c.written, "\n"), outputRows, head, 2, codeRows)
	case c.output == "", c.name == "read" && !c.failed && !v.whole:
		return nil
	case c.name == "read" && !c.failed:
		return v.fold(c.output, outputRows, head, 2, codeRows)
	case c.name == "!" || c.name == "!!": // the user asked to see it
		return v.fold(c.output, diffRows, tail, 2, style.Break)
	case c.failed && !strings.Contains(c.output, "\n"): // a sentence, such as a refusal
		return v.fold(c.output, 2*outputRows, head, 2, style.Wrap)
	case c.name == "$":
		return v.fold(c.output, outputRows, tail, 2, faintRows)
	}
	return v.fold(c.output, outputRows, head, 2, faintRows)
}

func faintRows(line string, width int) []string { return style.Break(style.Dim.Paint(line), width) }
