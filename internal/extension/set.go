// Package extension runs Pi's TypeScript extensions, with no Node.
//
// [Discover] finds them and [Compile] makes a [Set] of them, once for a
// project. Each conversation then starts a [Host] of its own, so that no state
// is shared between the workers of a burst:
//
//	sources, _ := extension.Discover(search)
//	set, _ := extension.Compile(cacheDir, sources, warn)
//	host, _ := set.Start(ctx, config)
//	defer host.Close()
//
// A Host is one more handler on the conversation's hooks, so the firewall still
// judges each call last. Extensions are trusted code: they read and write files
// as the user does. Their commands go through the Config's runner.
package extension

import (
	"bytes"
	"fmt"
	"slices"

	"pcop/internal/extension/bundle"
	"pcop/internal/extension/runtime"
	"pcop/internal/fault"
	"pcop/internal/text"
)

// loadHint follows every failure to load.
const loadHint = "fix it, or go on without it: --no-extensions loads only those named with -e"

// A Set is compiled extensions, in load order. It is safe for concurrent use.
// The nil Set is empty.
type Set struct {
	cache   *bundle.Cache
	members []member
}

type member struct {
	Source
	code *bundle.Extension
}

// Compile compiles sources, or takes them from cacheDir. It fails on the first
// that is broken, since a guard must not be left out. Pi's packages are the
// exception, as many need Node: warn is told of those that are skipped.
func Compile(cacheDir string, sources []Source, warn func(string)) (*Set, error) {
	if len(sources) == 0 {
		return nil, nil
	}
	set := &Set{cache: bundle.NewCache(cacheDir)}
	for _, source := range sources {
		code, err := set.cache.Extension(source.Path)
		switch {
		case err == nil:
			set.members = append(set.members, member{source, code})
		case source.Package != "":
			warn(fmt.Sprintf("skipped an extension of the package %s: %s", source.Package, text.Line(err.Error(), 400)))
		default:
			return nil, fault.New(fault.Usage, "extension %s does not load: %w", source.Name(), err).WithHint(loadHint)
		}
	}
	return set, nil
}

// Empty reports whether s has no extension.
func (s *Set) Empty() bool { return s == nil || len(s.members) == 0 }

// Mentioning returns the extensions whose code names word. It finds, with no
// VM, the few that need a say before there is a conversation.
func (s *Set) Mentioning(word string) *Set {
	if s == nil {
		return nil
	}
	return &Set{s.cache, slices.DeleteFunc(slices.Clone(s.members), func(m member) bool {
		return !bytes.Contains(m.code.Bytecode, []byte(word))
	})}
}

func (s *Set) paths() []string {
	paths := []string{}
	if s != nil {
		for _, m := range s.members {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

func (s *Set) find(path string) (member, bool) {
	if i := slices.Index(s.paths(), path); i >= 0 {
		return s.members[i], true
	}
	return member{Source: Source{Path: path}}, false
}

// modules gives a VM the runtime, and its host's current extensions under their paths.
type modules struct {
	cache *bundle.Cache
	host  *Host
}

func (modules) Resolve(specifier, from string) (string, error) {
	return runtime.Resolve(specifier, from)
}

func (m modules) Load(id string) ([]byte, error) {
	if member, ok := m.host.set.Load().find(id); ok {
		return member.code.Bytecode, nil
	}
	return m.cache.Runtime(id)
}
