package prompt

import (
	"fmt"
	"strings"

	"pcop/internal/text"
)

// frontmatter holds the top-level entries of a file's header, each as written after its colon.
//
// Headers are nearly YAML. People leave colons in descriptions and stars in
// globs unquoted, which Claude Code accepts, so each entry is decoded on its
// own, and one that is not YAML is taken as it stands.
type frontmatter map[string]string

// splitFrontmatter returns a file's header, which may be empty, and the text after it.
func splitFrontmatter(content string) (frontmatter, string) {
	first, rest, _ := strings.Cut(strings.TrimLeft(content, "\n"), "\n")
	if strings.TrimSpace(first) != "---" {
		return nil, content
	}
	header, key, start, end := frontmatter{}, "", 0, 0
	for line := range strings.Lines(rest) {
		if strings.TrimRight(line, " \t\n") == "---" {
			if key == "" && strings.TrimSpace(rest[:end]) != "" {
				break // prose between two rules
			}
			return header, rest[end+len(line):]
		}
		if name, _, ok := strings.Cut(line, ":"); ok && isKey(name) {
			key, start = strings.ToLower(strings.Trim(name, `"' `)), end+len(name)+1
		}
		if end += len(line); key != "" {
			header[key] = rest[start:end]
		}
	}
	return nil, content
}

func isKey(name string) bool {
	return name != "" && !strings.ContainsAny(name[:1], " \t#-") && !strings.Contains(strings.TrimSpace(name), " ")
}

// value returns an entry as a string, or as a list of values.
func (f frontmatter) value(key string) any {
	raw := f[key]
	written := strings.TrimSpace(raw)
	if s, ok := simpleScalar(written); ok {
		return s
	}
	var doc struct{ V any }
	if err := text.DecodeYAML("v: "+raw, &doc); err == nil {
		switch v := doc.V.(type) {
		case nil:
			return ""
		case string, []any:
			return v
		case bool:
			return fmt.Sprint(v)
		}
	}
	return written
}

// simpleScalar decodes the forms that nearly all entries have. The YAML parser would double the cost of a skill.
func simpleScalar(written string) (string, bool) {
	first, block, multiline := strings.Cut(written, "\n")
	switch {
	case written == "":
		return "", true
	case multiline:
		lines := strings.Split(block, "\n")
		for i, line := range lines {
			if lines[i] = strings.TrimSpace(line); lines[i] == "" || lines[i] == line {
				return "", false
			}
		}
		return strings.Join(lines, " "), first == ">" || first == ">-"
	case len(written) > 1 && written[0] == '"' && strings.IndexAny(written[1:], `"\`) == len(written)-2:
		return written[1 : len(written)-1], true
	}
	return written, !strings.Contains(written, "#") && !strings.ContainsAny(written[:1], `"'[>|-`)
}

func (f frontmatter) text(key string) string {
	if s, ok := f.value(key).(string); ok {
		return strings.TrimSpace(s)
	}
	return strings.TrimSpace(f[key]) // as in "argument-hint: [file]"
}

func (f frontmatter) is(key, want string) bool { return strings.EqualFold(f.text(key), want) }

// list returns an entry that is a YAML list, or a string with commas between its items.
func (f frontmatter) list(key string) []string {
	var items []string
	add := func(s string) {
		for _, item := range splitCommas(s) {
			if item = strings.Trim(item, "\"' \t\n"); item != "" {
				items = append(items, item)
			}
		}
	}
	switch v := f.value(key).(type) {
	case []any:
		for _, item := range v {
			add(fmt.Sprint(item))
		}
	case string:
		if strings.HasPrefix(v, "[") && strings.HasSuffix(v, "]") {
			v = v[1 : len(v)-1]
		}
		for line := range strings.Lines(v) {
			line, _, _ = strings.Cut(" "+line, " #")
			add(strings.TrimPrefix(strings.TrimSpace(line), "- "))
		}
	}
	return items
}

// splitCommas splits s at the commas that are outside braces.
func splitCommas(s string) []string {
	depth := 0
	return strings.FieldsFunc(s, func(r rune) bool {
		switch r {
		case '{':
			depth++
		case '}':
			depth--
		}
		return r == ',' && depth <= 0
	})
}
