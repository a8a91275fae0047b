// Package bundle turns TypeScript into bytecode for package js, and keeps the
// result on disk, so that an unchanged extension is never compiled twice.
package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/google/renameio/v2"

	"pcop/internal/extension/js"
	"pcop/internal/extension/runtime"
)

// format changes whenever the same source would compile to something else.
const format = "2"

// A Cache compiles code on first use. It is safe for concurrent use.
type Cache struct {
	dir     string
	modules sync.Map // a runtime module's id, to a func that compiles it once
}

// NewCache returns a Cache that keeps its files in dir.
func NewCache(dir string) *Cache { return &Cache{dir: dir} }

// Runtime returns the bytecode of one of package runtime's modules.
func (c *Cache) Runtime(id string) ([]byte, error) {
	once, _ := c.modules.LoadOrStore(id, sync.OnceValues(func() ([]byte, error) { return c.compileRuntime(id) }))
	return once.(func() ([]byte, error))()
}

func (c *Cache) compileRuntime(id string) ([]byte, error) {
	name, source, err := runtime.Source(id)
	if err != nil {
		return nil, err
	}
	file := c.file(id, source)
	if bytecode := read(file); bytecode != nil {
		return bytecode, nil
	}
	if filepath.Ext(name) == ".ts" {
		result := api.Transform(string(source), api.TransformOptions{
			Loader: api.LoaderTS, Format: api.FormatCommonJS, Target: api.ES2023, Sourcefile: name,
			MinifyWhitespace: true, MinifySyntax: true,
		})
		if len(result.Errors) > 0 {
			return nil, buildError(result.Errors)
		}
		source = append([]byte(`"use strict";`), result.Code...)
	}
	bytecode, err := js.Compile("pcop:"+id, string(source), false)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	write(file, bytecode)
	return bytecode, nil
}

// file returns where the compiled form of a name with this content is kept.
func (c *Cache) file(name string, content []byte) string {
	hash := sha256.New()
	hash.Write([]byte(format + "\x00" + js.Engine() + "\x00" + name + "\x00"))
	hash.Write(content)
	return filepath.Join(c.dir, hex.EncodeToString(hash.Sum(nil)[:16]))
}

// read returns what write stored, or nil. The engine trusts bytecode blindly,
// so a damaged file must not reach it.
func read(file string) []byte {
	data, err := os.ReadFile(file)
	if err != nil || len(data) < sha256.Size {
		return nil
	}
	if sum := sha256.Sum256(data[sha256.Size:]); !bytes.Equal(sum[:], data[:sha256.Size]) {
		return nil
	}
	return data[sha256.Size:]
}

// write stores data if it can. Where it cannot, as in a sandbox, the next run compiles again.
func write(file string, data []byte) {
	if os.MkdirAll(filepath.Dir(file), 0o700) != nil {
		return
	}
	pending, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return
	}
	defer pending.Cleanup() //nolint:errcheck // nothing is left to remove after the rename
	sum := sha256.Sum256(data)
	if _, err := pending.Write(append(sum[:], data...)); err == nil {
		_ = os.Rename(pending.Name(), file) // with no fsync: the checksum finds a torn file
	}
}
