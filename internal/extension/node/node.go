// Package node is the Go side of the Node modules and web globals that
// extensions get: files, child processes, fetch and hashes.
package node

import (
	"context"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"runtime"
	"time"

	"pcop/internal/extension/js"
)

// maxData is the most that one read, or one command's output, may bring into a VM.
const maxData = 64 << 20

// An Env is the process as extensions see it.
type Env struct {
	Dir    string    // the working directory
	Output io.Writer // gets console.log and process.stdout, which must not mix with pcop's results
	Run    Runner
	// BeforeWrite, if set, is asked before a file is changed or removed. after may be nil.
	BeforeWrite func(ctx context.Context, path string) (after func() error, err error)
}

// Funcs returns what the runtime's Node modules call.
func Funcs(env Env) js.Funcs {
	funcs := js.Funcs{
		"process.info": js.Getter(env.info),
		"process.write": js.Action(func(_ context.Context, data Data) error {
			_, err := env.Output.Write(data.bytes())
			return err
		}),
		"timer.sleep":   js.Action(sleep),
		"text.encode":   js.Typed(func(_ context.Context, s string) ([]byte, error) { return []byte(s), nil }),
		"text.decode":   js.Typed(func(_ context.Context, b []byte) (string, error) { return string(b), nil }),
		"crypto.random": js.Typed(random),
		"crypto.digest": js.Typed(digest),
		"fetch":         js.Action(fetch),
	}
	maps.Copy(funcs, files{env}.funcs())
	maps.Copy(funcs, (&children{env: env}).funcs())
	return funcs
}

// Data is text or bytes. Text crosses faster, so it is not turned into bytes first.
type Data struct {
	Text  string `json:"text,omitempty"`
	Bytes []byte `json:"base64,omitempty"`
}

func (d Data) bytes() []byte {
	if d.Bytes != nil {
		return d.Bytes
	}
	return []byte(d.Text)
}

func (env Env) info() any {
	executable, _ := os.Executable() // without one, spawning it fails by name
	hostname, _ := os.Hostname()
	arch := runtime.GOARCH
	if arch == "amd64" {
		arch = "x64"
	}
	return map[string]any{
		"cwd": env.Dir, "env": os.Environ(), "execPath": executable, "args": os.Args[1:], "pid": os.Getpid(),
		"platform": runtime.GOOS, "arch": arch, "hostname": hostname, "tmpdir": os.TempDir(), "cpus": runtime.NumCPU(),
	}
}

func random(_ context.Context, size uint16) ([]byte, error) {
	b := make([]byte, size)
	_, err := rand.Read(b)
	return b, err
}

func digest(_ context.Context, args struct {
	Algorithm string
	Parts     []Data
}) ([]byte, error) {
	newHash := map[string]func() hash.Hash{"md5": md5.New, "sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}[args.Algorithm]
	if newHash == nil {
		return nil, fmt.Errorf("pcop does not provide the hash %q; it has md5, sha1, sha256 and sha512", args.Algorithm)
	}
	h := newHash()
	for _, part := range args.Parts {
		h.Write(part.bytes())
	}
	return h.Sum(nil), nil
}

// sleep waits for a number of milliseconds.
func sleep(ctx context.Context, ms float64) error {
	select {
	case <-time.After(time.Duration(ms * float64(time.Millisecond))):
	case <-ctx.Done():
	}
	return ctx.Err()
}
