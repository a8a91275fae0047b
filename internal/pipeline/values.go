package pipeline

import (
	"strings"

	"github.com/goccy/go-yaml/ast"
)

// A value is the type of a key: how it is read, and how an editor checks it.
type value interface {
	read(r *reader, key string, node ast.Node)
	schema() object
}

// A phrase is a text of the file, and where it stands. The zero phrase was not given.
type phrase struct {
	text string
	at   position
}

func (p *phrase) read(r *reader, key string, node ast.Node) {
	var ok bool
	if *p, ok = r.phrase(key, node); ok && strings.TrimSpace(p.text) == "" {
		r.report(p.at, "give it a value, or leave it out", "%s is empty", key)
	}
}

func (*phrase) schema() object {
	return object{"type": []string{"string", "number", "boolean"}, "pattern": `\S`}
}

// phrases are a list, which may be written as its only entry.
type phrases []phrase

func (l *phrases) read(r *reader, key string, node ast.Node) {
	nodes := []ast.Node{node}
	if list, ok := r.resolve(node).(*ast.SequenceNode); ok {
		nodes = list.Values
	}
	*l = make(phrases, len(nodes))
	for i, node := range nodes {
		(*l)[i].read(r, key, node)
	}
}

func (*phrases) schema() object {
	entry := new(phrase).schema()
	return object{"anyOf": []object{entry, {"type": "array", "items": entry}}}
}

// A scalar is a value that is parsed from one text.
type scalar[T any] struct {
	parse func(string) (T, error)
	set   func(T)
	shape object
}

func parsed[T any](into *T, parse func(string) (T, error), shape object) scalar[T] {
	return scalar[T]{parse, func(v T) { *into = v }, shape}
}

func (s scalar[T]) read(r *reader, key string, node ast.Node) {
	given, ok := r.phrase(key, node)
	if !ok {
		return
	}
	v, err := s.parse(strings.TrimSpace(given.text))
	if err != nil {
		r.report(given.at, err.Error(), "%s cannot be %s", key, quote(given.text))
	}
	s.set(v)
}

func (s scalar[T]) schema() object { return s.shape }

// variables are the defaults of {{vars.NAME}}; nil stands for none.
type variables map[string]*string

func (v *variables) read(r *reader, key string, node ast.Node) {
	*v = variables{}
	entries, _ := r.entries(key, node)
	for _, e := range entries {
		if (*v)[e.key.text] = nil; !isNull(r.resolve(e.value)) {
			given, _ := r.phrase("vars."+e.key.text, e.value)
			(*v)[e.key.text] = &given.text
		}
	}
}

func (*variables) schema() object {
	return object{"type": "object", "additionalProperties": object{"type": []string{"string", "number", "boolean", "null"}}}
}

type stages []*stage

func (l *stages) read(r *reader, key string, node ast.Node) {
	list, ok := r.resolve(node).(*ast.SequenceNode)
	switch {
	case !ok || len(list.Values) == 0:
		r.report(at(node), "start each with a dash, as in: - {name: plan, prompt: Plan the work}", "%s must be a list of one stage or more", key)
		return
	case len(list.Values) > maxStages:
		r.report(at(list.Values[maxStages]), "a stage with `files` does one task for each of many files", "a pipeline has at most %d stages", maxStages)
		return
	}
	for _, node := range list.Values {
		s := &stage{at: at(node)}
		if s.keys = r.fill("a stage", node, s.fields()); s.keys != nil {
			*l = append(*l, s)
		}
	}
}

func (*stages) schema() object {
	return object{"type": "array", "minItems": 1, "maxItems": maxStages, "items": stageSchema()}
}
