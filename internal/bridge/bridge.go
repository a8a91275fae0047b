// Package bridge puts the real Pi under pcop's firewall and runner.
//
// One half is [Extension], which Pi loads. The other is [Serve], which answers
// its questions. Tool calls end up in a conversation of pcop's own that never
// talks to a model, so they meet exactly the rules and tools of pcop's agent.
// A job's engine adds methods of its own, and [Everyday] is the extension for
// Pi as the user runs it.
package bridge

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	"pcop/internal/fault"
	"pcop/internal/paths"
)

// PiVersion is the release of Pi that pcop is tested with, and installs.
const PiVersion = "1.11.0"

// Extension is the TypeScript source that Pi loads.
//
//go:embed extension.ts
var Extension string

// Everyday returns the [Extension] that starts the pcop at path for its answers.
func Everyday(path string) string {
	literal, _ := json.Marshal(path) // a string always encodes
	return strings.Replace(Extension, `installedPcop: string = ""`, "installedPcop: string = "+string(literal), 1)
}

// FindPi returns the path of the pi command.
func FindPi() (string, error) {
	path, err := exec.LookPath("pi")
	if err != nil {
		return "", fault.New(fault.Usage, "Pi is not on the PATH").WithHint("`pcop install pi` installs it")
	}
	if self, _ := os.Executable(); paths.Real(path) == paths.Real(self) {
		return "", fault.New(fault.Usage, "%s is pcop itself", path).WithHint("put the real Pi before it on the PATH")
	}
	return path, nil
}

// A Method answers one kind of question. Its context ends if the extension aborts it.
type Method func(ctx context.Context, params json.RawMessage) (any, error)

// Methods are by name, as extension.ts declares them.
type Methods map[string]Method

// Typed returns a Method that decodes its parameters for fn.
func Typed[P, R any](fn func(context.Context, P) (R, error)) Method {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, err
		}
		return fn(ctx, params)
	}
}

type question struct {
	ID     int             `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

type answer struct {
	ID     int    `json:"id"`
	Result any    `json:"result,omitempty"`
	Update any    `json:"update,omitempty"` // the result so far; more will follow
	Error  string `json:"error,omitempty"`
}

// updateKey holds, in a method's context, the func(any) that sends an update.
type updateKey struct{}

// Serve answers questions, several at a time, until in ends. It then stops the methods that are running, and waits for them.
func Serve(ctx context.Context, in io.Reader, out io.Writer, methods Methods) error {
	var (
		running sync.WaitGroup
		aborts  sync.Map // a question's id to its cancel func
		writing sync.Mutex
	)
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	send := func(a answer) {
		writing.Lock()
		defer writing.Unlock()
		_ = json.NewEncoder(out).Encode(a) // if Pi has gone, in ends too
	}
	for decoder := json.NewDecoder(in); ; {
		var q question
		if err := decoder.Decode(&q); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch method := methods[q.Method]; {
		case q.Method == "abort":
			if abort, ok := aborts.Load(q.ID); ok {
				abort.(context.CancelFunc)()
			}
		case method == nil:
			send(answer{ID: q.ID, Error: fmt.Sprintf("pcop has no method %q; `pcop install pi` updates its extension", q.Method)})
		default:
			ctx, abort := context.WithCancel(context.WithValue(ctx, updateKey{}, func(update any) { send(answer{ID: q.ID, Update: update}) }))
			aborts.Store(q.ID, abort)
			running.Go(func() {
				defer abort()
				defer aborts.Delete(q.ID)
				if result, err := method(ctx, q.Params); err != nil {
					send(answer{ID: q.ID, Error: cmp.Or(err.Error(), "it failed")})
				} else {
					send(answer{ID: q.ID, Result: result})
				}
			})
		}
	}
}
