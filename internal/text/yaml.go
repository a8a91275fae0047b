package text

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// The YAML parser's time grows with the square of a map's size and of its depth.
const (
	maxYAMLValues = 30_000
	maxYAMLDepth  = 32
)

// A YAMLError is what is wrong at one place in a YAML file.
type YAMLError struct {
	Line, Column int
	Problem      string
}

func (e *YAMLError) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Problem) }

func yamlError(at *token.Token, format string, args ...any) *YAMLError {
	e := &YAMLError{Line: 1, Column: 1, Problem: Line(fmt.Sprintf(format, args...), 200)}
	if at != nil && at.Position != nil {
		e.Line, e.Column = at.Position.Line, at.Position.Column
	}
	return e
}

// ParseYAML returns the root of source's one document, or nil if it has none.
// The error is a [YAMLError].
func ParseYAML(source string) (ast.Node, error) {
	tokens := lexer.Tokenize(source)
	depth, dashes := 0, 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		case token.SequenceEntryType:
			dashes++
		default:
			dashes = 0
		}
		if t.NextType() == token.MappingValueType && t.Type == token.StringType && strings.Contains(t.Value, "\u00a0") {
			return nil, yamlError(t, "this line has no-break spaces (U+00A0), as text from a web page may; replace them with plain ones")
		}
		if depth+dashes > maxYAMLDepth || i >= maxYAMLValues {
			return nil, yamlError(t, "the file is nested too deeply, or has too many values")
		}
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, locate("this is not valid YAML: ", err)
	}
	documents := slices.DeleteFunc(file.Docs, func(d *ast.DocumentNode) bool { return d.Body == nil || d.Body.Type() == ast.DirectiveType })
	switch len(documents) {
	case 0:
		return nil, nil
	case 1:
		return documents[0].Body, nil
	}
	return nil, yamlError(cmp.Or(documents[1].Start, documents[1].Body.GetToken()), "a second document starts here; remove the line that parts them")
}

// DecodeYAML decodes YAML that a person wrote into v, and refuses a key that v
// has no field for. The error is a [YAMLError].
func DecodeYAML(source string, v any) error {
	root, err := ParseYAML(source)
	if root == nil {
		return err
	}
	screen := &yamlScreen{anchors: map[string]int{}}
	if ast.Walk(screen, root); screen.err != nil {
		return screen.err
	}
	err = yaml.NodeToValue(root, v, yaml.Strict())
	if wrong, ok := errors.AsType[*yaml.TypeError](err); ok && wrong.Token != nil { // its own message speaks of Go's types
		wanted := "a text"
		if zero := reflect.Zero(wrong.DstType); zero.CanInt() || zero.CanFloat() {
			wanted = "a plain number"
		} else if zero.Kind() == reflect.Bool {
			wanted = "true or false"
		}
		return yamlError(wrong.Token, "this value must be %s", wanted)
	} else if err != nil {
		return locate("", err)
	}
	return nil
}

func locate(prefix string, err error) error {
	if located, ok := errors.AsType[yaml.Error](err); ok {
		return yamlError(located.GetToken(), "%s%s", prefix, located.GetMessage())
	}
	return yamlError(nil, "%s%v", prefix, err)
}

// A yamlScreen finds what the decoder cannot be given: a tag, which it drops or
// panics on, and aliases that multiply without bound.
type yamlScreen struct {
	values  int
	anchors map[string]int // the values in each
	err     *YAMLError
}

func (s *yamlScreen) Visit(node ast.Node) ast.Visitor {
	if s.values++; s.err != nil {
		return nil
	}
	switch node := node.(type) {
	case *ast.TagNode:
		s.err = yamlError(node.Start, "%s is a YAML tag; put a text that starts with ! in quotes", node.Start.Value)
	case *ast.AnchorNode:
		before := s.values
		ast.Walk(s, node.Value)
		s.anchors[node.Name.GetToken().Value] = s.values - before
		return nil
	case *ast.AliasNode:
		if s.values += s.anchors[node.Value.GetToken().Value]; s.values > maxYAMLValues {
			s.err = yamlError(node.Start, "aliases give the file too many values")
		}
	}
	return s
}
