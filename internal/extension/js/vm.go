// Package js runs JavaScript on QuickJS, with an event loop and limits.
//
// A [VM] owns one goroutine. Go calls into it with [VM.Call], and it calls back
// through the [Func] values that it was given, either blocking or behind a
// promise. Every value crosses as JSON. The other half of this protocol is
// bridge.ts in package runtime.
//
// Code that holds the loop for too long or fills the memory is cut off, and the
// runtime is told so that it can drop the culprit. If that does not help, the
// VM fails and so does every call to it.
package js

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/quickjs"
)

// The default limits.
const (
	DefaultSpin   = 5 * time.Second
	DefaultMemory = 256 << 20
)

// abortGrace is how long a call may go on once its context has ended.
const abortGrace = 2 * time.Second

// The errors of a call to a VM that has ended.
var (
	ErrClosed  = errors.New("the extensions have been shut down")
	ErrOverrun = errors.New("all extensions were stopped, because one could not be stopped alone")
)

// Limits bound what a VM may use. A zero field means its default.
type Limits struct {
	Spin   time.Duration // of computing, without returning to the event loop
	Memory int           // bytes
}

// Modules supplies the code that a VM runs. It starts with the module "boot".
type Modules interface {
	// Resolve returns the id of the module that from knows as specifier.
	Resolve(specifier, from string) (id string, err error)
	// Load returns a module as [Compile] made it.
	Load(id string) ([]byte, error)
}

// An Error is what JavaScript threw.
type Error struct {
	Message string `json:"message"`
	Stack   string `json:"stack,omitempty"`
	Code    string `json:"code,omitempty"` // as Node's errors have: "ENOENT"
}

func (e *Error) Error() string { return e.Message }

// A VM is one JavaScript world. It is safe for concurrent use.
type VM struct {
	modules Modules
	funcs   Funcs
	limits  Limits

	ctx    context.Context // ends with the VM, for the reason that calls then report
	end    context.CancelCauseFunc
	wake   chan struct{}
	active sync.WaitGroup // the loop and the Funcs that it started
	aborts atomic.Int64   // that are posted, and that the loop has not come to

	mu      sync.Mutex
	inbox   []message
	calls   map[int]chan<- reply
	lastID  int
	unblock context.CancelFunc // ends the blocking Func that is running, if any

	// The rest belongs to the loop's goroutine.
	engine   *quickjs.VM
	receiver quickjs.Value
	watchdog *watchdog
	running  map[int]context.CancelFunc
	reliefs  int
}

// A message goes from Go to the runtime.
type message struct {
	kind string
	id   int
	name string
	data []byte
	seen chan struct{} // if not nil, closed once it is handled
}

type reply struct {
	data string
	ok   bool
}

// Start boots a VM in the background. If that fails, its calls do.
func Start(modules Modules, funcs Funcs, limits Limits) *VM {
	vm := &VM{
		modules: modules, funcs: funcs,
		limits:  Limits{cmp.Or(limits.Spin, DefaultSpin), cmp.Or(limits.Memory, DefaultMemory)},
		wake:    make(chan struct{}, 1),
		calls:   map[int]chan<- reply{},
		running: map[int]context.CancelFunc{},
	}
	vm.ctx, vm.end = context.WithCancelCause(context.Background())
	vm.active.Go(func() { vm.end(vm.run()) })
	return vm
}

// Call runs a method of the runtime, awaits it and decodes its value into
// result, unless that is nil. When ctx ends, the method's signal aborts, and it
// has a short while to finish; less if it keeps computing.
func (vm *VM) Call(ctx context.Context, method string, args, result any) error {
	data, err := json.Marshal(args)
	if err != nil {
		return err
	}
	replies := make(chan reply, 1)
	vm.mu.Lock()
	vm.lastID++
	id := vm.lastID
	vm.calls[id] = replies
	vm.mu.Unlock()
	defer vm.forget(id)
	vm.post(message{kind: "call", id: id, name: method, data: data})

	aborted := ctx.Done()
	var overdue <-chan time.Time
	for {
		select {
		case r := <-replies:
			return r.decode(result)
		case <-vm.ctx.Done():
			return context.Cause(vm.ctx)
		case <-aborted:
			vm.abort(id)
			aborted, overdue = nil, time.After(abortGrace)
		case <-overdue:
			vm.giveUp(id)
			return context.Cause(ctx)
		}
	}
}

func (r reply) decode(result any) error {
	if !r.ok {
		thrown := new(Error)
		return cmp.Or(json.Unmarshal([]byte(r.data), thrown), error(thrown))
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal([]byte(r.data), result)
}

// Post is [VM.Call] without the wait. It is how a blocking [Func] must call in.
func (vm *VM) Post(method string, args any) error {
	data, err := json.Marshal(args)
	if err == nil {
		vm.post(message{kind: "call", name: method, data: data})
	}
	return err
}

// Close stops the VM and what it started, and waits for them.
// It must not be called from a [Func].
func (vm *VM) Close() {
	vm.end(ErrClosed)
	vm.active.Wait()
}

func (vm *VM) post(m message) {
	if vm.ctx.Err() != nil {
		return
	}
	vm.mu.Lock()
	vm.inbox = append(vm.inbox, m)
	vm.mu.Unlock()
	select {
	case vm.wake <- struct{}{}:
	default:
	}
}

func (vm *VM) abort(id int) {
	vm.aborts.Add(1)
	vm.post(message{kind: "abort", id: id})
	vm.endBlock()
}

// endBlock ends the blocking Func that is running, if any.
func (vm *VM) endBlock() {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	if vm.unblock != nil {
		vm.unblock()
	}
}

// giveUp lets the runtime say what a call is still waiting for, unless it is too busy for that as well.
func (vm *VM) giveUp(id int) {
	seen := make(chan struct{})
	vm.post(message{kind: "overdue", id: id, seen: seen})
	select {
	case <-seen:
	case <-vm.ctx.Done():
	case <-time.After(abortGrace):
	}
}

// forget returns where a call waits for its reply, or nil if nobody does.
func (vm *VM) forget(id int) chan<- reply {
	vm.mu.Lock()
	defer vm.mu.Unlock()
	replies := vm.calls[id]
	delete(vm.calls, id)
	return replies
}
