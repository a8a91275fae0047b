package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"pcop/internal/text"
)

const (
	// sparePrefix starts a top-level key that is ignored, to hold YAML anchors.
	sparePrefix = "x-"
	// maxExpanded is how large aliases may make a file. A node counts as nodeBytes.
	maxExpanded = 4 * text.MaxFile
	nodeBytes   = 32

	quoteHint = `put a text in quotes if it starts with { [ * & or holds ": ", and indent with spaces`
)

// parse reads and validates a file.
func parse(s source) (*File, error) {
	f, r := &File{source: s}, &reader{problems: problems{source: s}, aliases: map[*ast.AliasNode]ast.Node{}, room: maxExpanded}
	if root := r.document(); root != nil {
		keys := r.fill("a pipeline", root, f.fields())
		if _, ok := keys["stages"]; !ok && len(r.list) == 0 {
			r.report(at(root), "list them under `stages:`", "the pipeline has no stages")
		}
		if f.version > formatVersion {
			r.list = []problem{{keys["version"], "this version of the format needs a newer pcop", "upgrade pcop"}}
		}
	}
	// What the keys mean together can be told only once each has been read.
	if len(r.list) == 0 {
		f.validate(&r.problems)
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return f, nil
}

// A reader takes values from a YAML syntax tree, which unlike a decoder keeps
// their positions, and numbers as they were written.
type reader struct {
	problems
	aliases map[*ast.AliasNode]ast.Node
	room    int
}

// document returns the root of the file's one document, or nil.
func (r *reader) document() ast.Node {
	root, err := text.ParseYAML(r.source.Text)
	if wrong, ok := errors.AsType[*text.YAMLError](err); ok {
		r.report(position{wrong.Line, wrong.Column}, hintForSyntax(r.source.Text), "%s", wrong.Problem)
	} else if root == nil {
		r.report(position{1, 1}, "`pcop pipeline --print scout-plan-build` prints one to start from", "the file is empty")
	} else {
		ast.Walk(&anchors{r, map[string]ast.Node{}}, root)
	}
	return root
}

// hintForSyntax names what a copy from a web page or an editor leaves, which is hard to see.
func hintForSyntax(content string) string {
	switch {
	case strings.HasPrefix(strings.TrimSpace(content), "```"):
		return "remove the ``` lines around it"
	case strings.Contains(content, ":\u00a0"), strings.Contains(content, "\n\u00a0"):
		return "the file has no-break spaces (U+00A0); replace them with plain ones"
	case strings.Contains(content, "\n\t"):
		return "indent with spaces, not tabs"
	}
	return quoteHint
}

// anchors visits a tree in order, and binds each alias to the latest anchor of its name.
type anchors struct {
	reader *reader
	named  map[string]ast.Node
}

func (a *anchors) Visit(node ast.Node) ast.Visitor {
	switch node := node.(type) {
	case *ast.AnchorNode:
		// Its value comes first, so that no alias can stand inside what it names.
		ast.Walk(a, node.Value)
		a.named[node.Name.GetToken().Value] = node.Value
		return nil
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		if a.reader.aliases[node] = a.named[name]; a.named[name] == nil {
			a.reader.report(at(node), "put a glob that starts with * in quotes", "%s is a YAML alias, and no anchor has that name", quote("*"+name))
		}
	}
	return a
}

// resolve returns the value behind anchors, aliases and tags, or nil if a problem with it has been reported.
func (r *reader) resolve(node ast.Node) ast.Node {
	for node != nil && r.spend(node, nodeBytes) {
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.AliasNode:
			node = r.aliases[n]
		case *ast.TagNode:
			if !strings.HasPrefix(n.Start.Value, "!!") {
				r.report(at(n), "put a text that starts with ! in quotes", "%s is a YAML tag, which would be dropped", quote(n.Start.Value))
				return nil
			}
			node = n.Value
		default:
			return node
		}
	}
	return nil
}

func (r *reader) spend(node ast.Node, bytes int) bool {
	if r.room >= 0 && r.room < bytes {
		r.report(at(node), "use fewer of them", "aliases make the file larger than %s", text.Size(maxExpanded))
	}
	r.room -= bytes
	return r.room >= 0
}

func (r *reader) phrase(key string, node ast.Node) (phrase, bool) {
	given := phrase{at: at(node)}
	switch n := r.resolve(node).(type) {
	case nil:
		return given, false
	case *ast.NullNode:
	case *ast.LiteralNode:
		given.text = n.Value.Value
	case *ast.StringNode:
		given.text = n.Value
	case ast.ScalarNode:
		given.text = n.GetToken().Value
	default:
		r.report(given.at, quoteHint, "%s must be one value, not a list or a map", key)
		return given, false
	}
	return given, r.spend(node, len(given.text))
}

type entry struct {
	key   phrase
	value ast.Node
}

// entries returns the keys of a map, with those that "<<" merges into it.
func (r *reader) entries(what string, node ast.Node) (entries []entry, ok bool) {
	resolved := r.resolve(node)
	mapping, ok := resolved.(*ast.MappingNode)
	if !ok {
		if resolved != nil {
			r.report(at(node), "write each as `key: value`, with a space after the colon", "%s must be a map of keys and values", what)
		}
		return nil, false
	}
	var merged []ast.Node
	seen := map[string]bool{}
	for _, pair := range mapping.Values {
		if !pair.Key.IsMergeKey() {
			if key, ok := r.phrase("a key", pair.Key); ok && seen[key.text] {
				r.report(key.at, "remove one of them", "%s is given twice", quote(key.text))
			} else if ok {
				entries, seen[key.text] = append(entries, entry{key, pair.Value}), true
			}
		} else if list, ok := r.resolve(pair.Value).(*ast.SequenceNode); ok {
			merged = append(merged, list.Values...)
		} else {
			merged = append(merged, pair.Value)
		}
	}
	for _, node := range merged {
		more, _ := r.entries("what << merges", node)
		for _, e := range more {
			if !seen[e.key.text] {
				entries, seen[e.key.text] = append(entries, e), true
			}
		}
	}
	return entries, true
}

// fill reads a map into fields, and returns where each key stands. That is nil if node is no map.
func (r *reader) fill(what string, node ast.Node, fields []field) map[string]position {
	entries, ok := r.entries(what, node)
	if !ok {
		return nil
	}
	keys, known := map[string]position{}, keysOf(fields)
	isTop := slices.Contains(known, "stages")
	for _, e := range entries {
		key := e.key.text
		if i := slices.Index(known, key); i >= 0 {
			keys[key] = e.key.at
			fields[i].into.read(r, key, e.value)
		} else if !isTop || !strings.HasPrefix(key, sparePrefix) {
			r.report(e.key.at, hintForKey(key, known), "%s is not a key of %s", quote(key), what)
		}
	}
	return keys
}

func hintForKey(key string, known []string) string {
	switch {
	case slices.Contains(keysOf(new(definition).fields()), key):
		return "it holds for the whole pipeline, so it belongs at the top level"
	case slices.Contains(keysOf(new(stage).fields()), key):
		return "it belongs in a stage; is it indented far enough?"
	case slices.Contains([]string{"cwd", "dry_run", "detach", "full", "json"}, key):
		return "give it on the command line, as --" + strings.ReplaceAll(key, "_", "-")
	case strings.Contains(key, " "):
		return "inside { }, put a text that has a comma in quotes"
	}
	if slip := didYouMean(key, known); slip != "" {
		return strings.TrimSpace(slip)
	}
	return "the keys are: " + strings.Join(known, ", ")
}

func keysOf(fields []field) []string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	return keys
}

func isNull(node ast.Node) bool { return node == nil || node.Type() == ast.NullType }

// at returns where a node starts.
func at(node ast.Node) position {
	if m, ok := node.(*ast.MappingNode); ok && !m.IsFlowStyle && len(m.Values) > 0 {
		node = m.Values[0].Key // a block's own token is its first colon
	}
	return positionOf(node.GetToken())
}

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return position{1, 1}
	}
	return position{max(t.Position.Line, 1), max(t.Position.Column, 1)}
}
