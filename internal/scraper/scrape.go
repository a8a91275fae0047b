package scraper

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type patterns struct{ status, note, position, python, problem, noise *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		status: regexp.MustCompile(`^Command exited with code (\d+)$`),
		note:   regexp.MustCompile(`^\[[^\]]*\]$`), // that pcop put under the output
		// a.go:3:5: text, a.ts(3,5): text, --> a.rs:3:5, at f (a.js:3:5), a.sh: line 3: text
		position: regexp.MustCompile(`(?:^|[\s(]|file://)([^\s():'"]*[^\s():'"]\.[A-Za-z]\w*|Makefile)(?::|\(|: line )(\d+)(?:[:,]\d+)?\)?(?:$|[:\s]\s*(?:- )?(.*))`),
		python:   regexp.MustCompile(`^File "([^"<]+)", line (\d+)`),
		problem:  regexp.MustCompile(`(?i)error|exception|fail|panic|fatal|denied|not found|no such|refused`),
		noise:    regexp.MustCompile(`(?i)\b(?:warning|note):|node_modules/|site-packages/|/src/(?:runtime|testing)/`),
	}
})

// scrape finds the exit code, the first position and its message in a failed command's result.
func scrape(output string) Record {
	p := compiled()
	var r Record
	var lines []string
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return r
	}
	r.Message = lines[len(lines)-1]
	status := p.status.FindStringSubmatch(r.Message)
	if status == nil {
		return r // it was refused, or stopped, and the last line says so
	}
	r.ExitCode, _ = strconv.Atoi(status[1])
	lines = lines[:len(lines)-1]
	for len(lines) > 1 && p.note.MatchString(lines[len(lines)-1]) {
		lines = lines[:len(lines)-1]
	}
	if len(lines) > 0 {
		r.Message = lines[len(lines)-1]
	}
	if slices.Contains(lines, "Traceback (most recent call last):") {
		for _, line := range lines { // the innermost frame comes last, and then the message
			if m := p.python.FindStringSubmatch(line); m != nil && !p.noise.MatchString(line) {
				r.File = m[1]
				r.Line, _ = strconv.Atoi(m[2])
			}
		}
		return r
	}
	if i := slices.IndexFunc(lines, p.problem.MatchString); i >= 0 {
		r.Message = lines[i]
	}
	for i, line := range lines {
		m := p.position.FindStringSubmatch(line)
		if m == nil {
			m = p.python.FindStringSubmatch(line)
		}
		// Rust puts the position on the line after the kind of message.
		if m == nil || p.noise.MatchString(line) || i > 0 && strings.HasPrefix(line, "-->") && strings.HasPrefix(lines[i-1], "warning") {
			continue
		}
		r.File = m[1]
		r.Line, _ = strconv.Atoi(m[2])
		if len(m) > 3 && m[3] != "" && !strings.HasPrefix(m[3], "+0x") {
			r.Message = m[3]
		}
		break
	}
	return r
}
