package js

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// A Func is Go code that JavaScript can call. Its context ends when the caller
// aborts or the VM closes. An [*Error] that it returns keeps its code.
type Func func(ctx context.Context, args json.RawMessage) (any, error)

// Funcs are Funcs by name.
type Funcs map[string]Func

// Typed returns a Func that decodes its arguments for fn.
func Typed[A, R any](fn func(context.Context, A) (R, error)) Func {
	return func(ctx context.Context, raw json.RawMessage) (any, error) {
		var args A
		if err := json.Unmarshal(raw, &args); err != nil {
			return nil, &Error{Message: "bad argument: " + describe(err), Code: "ERR_INVALID_ARG_TYPE"}
		}
		return fn(ctx, args)
	}
}

// Action is [Typed] for a function with no result.
func Action[A any](fn func(context.Context, A) error) Func {
	return Typed(func(ctx context.Context, args A) (any, error) { return nil, fn(ctx, args) })
}

// Getter returns a Func that takes nothing and cannot fail.
func Getter[R any](fn func() R) Func {
	return func(context.Context, json.RawMessage) (any, error) { return fn(), nil }
}

// describe words a decoding error without Go's type names.
func describe(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Sprintf("%s cannot be of type %s", wrong.Field, wrong.Value)
	}
	return err.Error()
}

type (
	blockingKey struct{}
	progressKey struct{}
)

// Blocks reports whether ctx is that of a Func for which vm is standing still.
// [VM.Call] would then never return.
func (vm *VM) Blocks(ctx context.Context) bool {
	return ctx.Value(blockingKey{}) == vm && ctx.Err() == nil
}

// Progress hands value to the JavaScript that awaits the Func with this context,
// and waits until it has been seen. From a blocking Func it does nothing.
func Progress(ctx context.Context, value any) {
	if report, ok := ctx.Value(progressKey{}).(func(any)); ok {
		report(value)
	}
}

// serve is the one function that the runtime has from Go.
func (vm *VM) serve(args []any) (any, error) {
	if len(args) != 4 {
		return nil, errors.New("__send takes four arguments")
	}
	kind, _ := args[0].(string)
	id, _ := args[1].(int)
	name, _ := args[2].(string)
	data, _ := args[3].(string)
	switch kind {
	case "resolve":
		return vm.modules.Resolve(name, data)
	case "define":
		vm.watchdog.block(true)
		defer vm.watchdog.block(false)
		return nil, vm.define(name)
	case "block":
		return vm.block(name, data), nil
	case "start":
		vm.start(id, name, data)
	case "cancel":
		if cancel := vm.running[id]; cancel != nil {
			cancel()
		}
	case "return", "throw":
		if replies := vm.forget(id); replies != nil {
			replies <- reply{data, kind == "return"}
		}
	case "check":
		vm.post(message{kind: kind})
	case "relieve":
		vm.relieve()
		return vm.tooLarge(), nil
	case "spin":
		return vm.tooLong(), nil
	}
	return nil, nil
}

// block runs a Func while JavaScript waits. The first letter of the result says
// whether a value or an error follows.
func (vm *VM) block(name, args string) string {
	ctx, cancel := context.WithCancel(context.WithValue(vm.ctx, blockingKey{}, vm))
	defer cancel()
	vm.setBlocked(cancel)
	defer vm.setBlocked(nil)
	if vm.watchdog.barked() { // the engine may take thousands of steps to notice
		cancel()
	}
	data, ok := vm.invoke(ctx, name, args)
	if !ok {
		return "E" + string(data)
	}
	return "V" + string(data)
}

func (vm *VM) setBlocked(unblock context.CancelFunc) {
	vm.watchdog.block(unblock != nil)
	vm.mu.Lock()
	defer vm.mu.Unlock()
	vm.unblock = unblock
}

// start runs a Func behind the promise with this id.
func (vm *VM) start(id int, name, args string) {
	ctx, cancel := context.WithCancel(vm.ctx)
	vm.running[id] = cancel
	ctx = context.WithValue(ctx, progressKey{}, func(value any) {
		data, _ := json.Marshal(value) // what cannot be encoded arrives as undefined
		seen := make(chan struct{})
		vm.post(message{kind: "progress", id: id, data: data, seen: seen})
		select {
		case <-seen:
		case <-vm.ctx.Done():
		}
	})
	vm.active.Go(func() {
		kind := "resolve"
		data, ok := vm.invoke(ctx, name, args)
		if !ok {
			kind = "reject"
		}
		vm.post(message{kind: kind, id: id, data: data})
	})
}

// invoke returns the JSON of a Func's value, or of its error.
func (vm *VM) invoke(ctx context.Context, name, args string) (data []byte, ok bool) {
	var value any
	err := fmt.Errorf("%s is not available here", name)
	if fn := vm.funcs[name]; fn != nil {
		value, err = fn(ctx, json.RawMessage(args))
	}
	if err == nil {
		if data, err = json.Marshal(value); err == nil {
			return data, true
		}
	}
	thrown, ok := errors.AsType[*Error](err)
	if !ok {
		thrown = &Error{Message: err.Error()}
	}
	data, _ = json.Marshal(thrown) // strings always encode
	return data, false
}
