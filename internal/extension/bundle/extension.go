package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/evanw/esbuild/pkg/api"

	"pcop/internal/extension/js"
	"pcop/internal/extension/runtime"
	"pcop/internal/text"
)

// maxSource is the size of the largest file that an extension may import.
const maxSource = 32 << 20

// An Extension is one extension with all that it imports from disk. As a module
// it is asynchronous, and leaves its default export in exports.factory.
type Extension struct {
	Path     string
	Bytecode []byte

	inputs    inputs
	sourceMap []byte
}

// inputs are what a build depends on, each with its hash.
type inputs struct {
	Files   map[string]string
	Folders map[string]string // of the names beside those files, as a new one can take over an import
}

// Files returns the files that the extension is made of.
func (e *Extension) Files() []string { return slices.Sorted(maps.Keys(e.inputs.Files)) }

// Extension compiles the extension whose entry point is path, which is absolute.
func (c *Cache) Extension(path string) (*Extension, error) {
	file := c.file(path, nil)
	if e := decode(path, read(file)); e != nil && e.fresh() {
		return e, nil
	}
	e, err := Build(path)
	if err != nil {
		return nil, err
	}
	used, err := json.Marshal(e.inputs)
	if err != nil {
		return nil, err
	}
	write(file, bytes.Join([][]byte{used, e.sourceMap, e.Bytecode}, []byte{0}))
	return e, nil
}

func decode(path string, data []byte) *Extension {
	parts := bytes.SplitN(data, []byte{0}, 3)
	e := &Extension{Path: path}
	if len(parts) != 3 || json.Unmarshal(parts[0], &e.inputs) != nil {
		return nil
	}
	e.sourceMap, e.Bytecode = parts[1], parts[2]
	return e
}

func (e *Extension) fresh() bool {
	for dir, want := range e.inputs.Folders {
		if digestNames(dir) != want {
			return false
		}
	}
	for file, want := range e.inputs.Files {
		if content, err := os.ReadFile(file); err != nil || digest(content) != want {
			return false
		}
	}
	return true
}

func digestNames(dir string) string {
	entries, _ := os.ReadDir(dir) // esbuild finds nothing there either
	var names []byte
	for _, entry := range entries {
		names = append(append(names, entry.Name()...), 0)
	}
	return digest(names)
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Build is [Cache.Extension] with no cache.
func Build(path string) (*Extension, error) {
	e := &Extension{Path: path, inputs: inputs{map[string]string{}, map[string]string{}}}
	result := api.Build(api.BuildOptions{
		Stdin:  &api.StdinOptions{Contents: "import * as entry from " + quote(path) + "; __pcop.exports.factory = entry.default", ResolveDir: "/"},
		Bundle: true, Format: api.FormatESModule, Platform: api.PlatformNode, Target: api.ES2023,
		Supported:   map[string]bool{"dynamic-import": false},
		TsconfigRaw: "{}", // Pi ignores the project's too
		Define:      map[string]string{"import.meta": "__pcopMeta", "__dirname": "__pcopMeta.dirname", "__filename": "__pcopMeta.filename"},
		// The block keeps the extension's own names apart from the module's parameters.
		Banner:        map[string]string{"js": `"use strict"; const __pcop = { exports, require }; {`},
		Footer:        map[string]string{"js": "}"},
		AbsWorkingDir: "/", Outfile: "/extension.js", // so that every path is one from the root
		Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
		Plugins: []api.Plugin{providedModules(), sources(e.inputs)},
	})
	if len(result.Errors) > 0 {
		return nil, buildError(result.Errors)
	}
	var code string
	for _, out := range result.OutputFiles {
		switch out.Path {
		case "/extension.js":
			code = string(out.Contents)
		case "/extension.js.map":
			e.sourceMap = out.Contents
		}
	}
	var err error
	if e.Bytecode, err = js.Compile(path, code, true); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return e, nil
}

// providedModules leaves the modules that the runtime has to the runtime. One
// that it lacks fails the build, unless it is only required when some code runs.
func providedModules() api.Plugin {
	const namespace = "pcop"
	return api.Plugin{Name: "provided", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			provided := runtime.Provided(args.Path) != ""
			switch {
			case !provided && !runtime.Reserved(args.Path):
				return api.OnResolveResult{}, nil
			case !provided && args.Kind == api.ResolveJSImportStatement:
				_, err := runtime.Resolve(args.Path, "")
				return api.OnResolveResult{Errors: []api.Message{{Text: err.Error()}}}, nil
			}
			return api.OnResolveResult{Path: args.Path, Namespace: namespace}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: namespace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new("module.exports = __pcop.require(" + quote(args.Path) + ")")}, nil
		})
	}}
}

// sources reads each file, notes it in used, and gives it its own import.meta.
func sources(used inputs) api.Plugin {
	var mu sync.Mutex
	return api.Plugin{Name: "sources", Setup: func(b api.PluginBuild) {
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			content, err := os.ReadFile(args.Path)
			if err != nil {
				return api.OnLoadResult{}, err
			}
			mu.Lock()
			used.Files[args.Path] = digest(content)
			if dir := filepath.Dir(args.Path); used.Folders[dir] == "" {
				used.Folders[dir] = digestNames(dir)
			}
			mu.Unlock()
			code, err := text.Read(bytes.NewReader(content), args.Path, maxSource)
			if filepath.Ext(args.Path) != ".json" {
				code = withMeta(args.Path, code)
			}
			return api.OnLoadResult{Contents: &code, Loader: api.LoaderDefault}, err
		})
	}}
}

func withMeta(path, code string) string {
	if !strings.Contains(code, "import.meta") && !strings.Contains(code, "__dirname") && !strings.Contains(code, "__filename") {
		return code
	}
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	location := url.URL{Scheme: "file", Path: path}
	return fmt.Sprintf("var __pcopMeta = { url: %s, filename: %s, dirname: %s };%s",
		quote(location.String()), quote(path), quote(filepath.Dir(path)), code)
}

func quote(s string) string {
	quoted, _ := json.Marshal(s) // strings always encode
	return string(quoted)
}

// buildError lists the first few faults, each with its place.
func buildError(messages []api.Message) error {
	const most = 5
	var faults []error
	for _, m := range messages[:min(most, len(messages))] {
		what := m.Text
		if strings.HasPrefix(what, `Could not resolve "`) && !strings.ContainsAny(what[19:20], "./") {
			what += `; run "npm install" in the extension's folder`
		}
		if at := m.Location; at != nil && at.File != "<stdin>" {
			what = fmt.Sprintf("%s:%d:%d: %s", filepath.Join("/", at.File), at.Line, at.Column+1, what)
		}
		faults = append(faults, errors.New(what))
	}
	return errors.Join(faults...)
}
