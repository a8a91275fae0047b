// Package runtime holds the JavaScript side of the extension host: the event
// loop's bridge, the pi and ctx objects, and the modules that extensions import.
//
// The TypeScript under src is ours and is compiled on first use. The files
// under lib are npm libraries, bundled by "go generate", which needs npm.
package runtime

import (
	"embed"
	"fmt"
	"path"
	"strings"
)

//go:generate go run ./generate

//go:embed src lib/*.js
var files embed.FS

// Source returns the file name and the code of the module with this id.
func Source(id string) (name string, code []byte, err error) {
	name = "src/" + id + ".ts"
	if strings.HasPrefix(id, "lib/") {
		name = id + ".js"
	}
	code, err = files.ReadFile(name)
	return name, code, err
}

// Resolve returns the id of the module that the module from imports as specifier.
// An extension's from is "".
func Resolve(specifier, from string) (string, error) {
	if from != "" && strings.HasPrefix(specifier, ".") {
		return path.Join(path.Dir(from), specifier), nil
	}
	if id := Provided(specifier); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("pcop does not provide the module %q", specifier)
}

// Provided returns the id of the module that extensions get for specifier, or "".
func Provided(specifier string) string {
	if name, ok := piPackage(specifier); ok {
		switch name {
		case "pi-coding-agent", "pi-ai", "pi-tui", "pi-agent-core":
			return "modules/" + name
		case "pi-ai/compat":
			return "modules/pi-ai"
		}
		return ""
	}
	switch strings.TrimPrefix(specifier, "@sinclair/") {
	case "typebox":
		return "modules/typebox"
	case "typebox/value":
		return "modules/typebox-value"
	case "typebox/compile":
		return "modules/typebox-compile"
	}
	switch name := strings.TrimPrefix(specifier, "node:"); name {
	case "events", "path", "stream", "string_decoder":
		return "lib/" + name
	case "path/posix":
		return "lib/path"
	case "buffer", "child_process", "crypto", "fs", "fs/promises", "module", "os", "process", "readline", "timers/promises", "url", "util":
		return "node/" + strings.ReplaceAll(name, "/", "-")
	}
	return ""
}

// Reserved reports whether specifier names a module that only Node or Pi could
// supply, so that a package of that name on disk must not stand in for it.
func Reserved(specifier string) bool {
	const node = " assert async_hooks cluster console constants dgram diagnostics_channel dns domain fs http http2 https inspector net path" +
		" perf_hooks punycode querystring readline repl stream timers tls tty util v8 vm wasi worker_threads zlib "
	root, _, _ := strings.Cut(specifier, "/")
	_, pi := piPackage(specifier)
	return pi || strings.HasPrefix(specifier, "node:") || strings.Contains(node, " "+root+" ")
}

// piPackage returns specifier without its scope, if it is in one of Pi's own packages.
func piPackage(specifier string) (name string, ok bool) {
	scope, name, _ := strings.Cut(specifier, "/")
	return name, (scope == "@earendil-works" || scope == "@mariozechner") && strings.HasPrefix(name, "pi-")
}
