package js

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"modernc.org/quickjs"

	"pcop/internal/text"
)

const (
	// maxDrain is how many promise jobs the engine runs before it hands back control.
	maxDrain = 1 << 20
	// maxReliefs is how often a full VM gets more room in which to drop the culprit.
	maxReliefs = 3
	// A step must leave spareRoom free, or else its failure may have been lost for
	// want of memory. After a quick step, a look at a small part of that will do.
	spareRoom = 128 << 10
	quickStep = 2 * time.Millisecond
)

// run is the event loop. It returns why the VM ended.
func (vm *VM) run() error {
	engine, err := quickjs.NewVM()
	if err != nil {
		return err
	}
	defer engine.Close()
	engine.SetMemoryLimit(uintptr(vm.limits.Memory))
	trackRejections(engine)
	vm.engine, vm.watchdog = engine, newWatchdog(vm.limits.Spin, &vm.aborts, func() { engine.Interrupt(); vm.endBlock() })
	defer context.AfterFunc(vm.ctx, engine.Interrupt)()
	if err := vm.boot(); err != nil {
		return fmt.Errorf("start the extension runtime: %w", err)
	}
	defer vm.receiver.Free()

	for {
		select {
		case <-vm.ctx.Done():
			return nil
		case <-vm.wake:
		}
		vm.mu.Lock()
		batch := vm.inbox
		vm.inbox = nil
		vm.mu.Unlock()
		for _, m := range batch {
			if err := vm.handle(m); err != nil || vm.ctx.Err() != nil {
				return err
			}
		}
	}
}

func (vm *VM) boot() (err error) {
	if err := vm.engine.RegisterHostFunc("__send", vm.serve); err != nil {
		return err
	}
	if err := vm.define("boot"); err != nil {
		return err
	}
	vm.receiver, err = vm.engine.EvalValue("(function () { const m = {}; __module(m); return m.exports.receive })()", quickjs.EvalGlobal)
	return err
}

// define leaves a module's function in the global __module.
func (vm *VM) define(id string) error {
	bytecode, err := vm.modules.Load(id)
	if err != nil {
		return err
	}
	value, err := vm.engine.EvalBytecodeValue(bytecode)
	if err == nil {
		value.Free()
	}
	return err
}

// handle delivers one message and holds the code that it wakes to the limits.
func (vm *VM) handle(m message) error {
	if m.seen != nil {
		defer close(m.seen)
	}
	switch m.kind {
	case "resolve", "reject":
		vm.running[m.id]()
		delete(vm.running, m.id)
	case "abort":
		defer vm.aborts.Add(-1) // the signal's listeners are hurried too
	}
	began := time.Now()
	spun, stack := vm.step(m, vm.limits.Spin)
	if spun {
		if stack == "" { // inside an async function, where the cut is a rejection that has yet to arrive
			vm.step(message{kind: "wake"}, vm.limits.Spin/4)
		}
		if spun, _ = vm.step(message{kind: "overrun", name: vm.tooLong(), data: []byte(stack)}, vm.limits.Spin/4); spun {
			return fmt.Errorf("%w: %s", ErrOverrun, vm.tooLong())
		}
	}
	room := spareRoom
	if time.Since(began) < quickStep {
		room /= 32
	}
	if spare, err := vm.engine.NewString(strings.Repeat(" ", room)); err == nil {
		spare.Free()
		return nil
	}
	if !vm.relieve() {
		return fmt.Errorf("%w: %s", ErrOverrun, vm.tooLarge())
	}
	vm.step(message{kind: "overrun", name: vm.tooLarge(), data: []byte(stack)}, vm.limits.Spin)
	return nil
}

// step delivers m and runs promise jobs until none is left. It reports whether
// the watchdog cut that short, and the stack of an error that nothing caught.
func (vm *VM) step(m message, limit time.Duration) (spun bool, stack string) {
	vm.watchdog.start(limit)
	_, err := vm.receiver.Call(quickjs.UndefinedValue, m.kind, m.id, m.name, string(m.data))
	for jobs := maxDrain; jobs == maxDrain && !vm.watchdog.barked() && vm.ctx.Err() == nil; {
		var failed error
		jobs, failed = vm.engine.ExecutePendingJobs()
		err = errors.Join(err, failed)
	}
	if thrown, ok := errors.AsType[*quickjs.Error](err); ok {
		stack = thrown.Stack
	}
	return vm.watchdog.stop(), stack
}

// relieve gives a full VM some room, and has it collect what was dropped.
func (vm *VM) relieve() bool {
	if vm.reliefs == maxReliefs {
		return false
	}
	vm.reliefs++
	vm.engine.SetMemoryLimit(uintptr(vm.limits.Memory + vm.reliefs*vm.limits.Memory/8))
	vm.engine.SetGCThreshold(0)
	return true
}

func (vm *VM) tooLong() string {
	if vm.aborts.Load() > 0 {
		return "it did not pause when the work was aborted"
	}
	return fmt.Sprintf("it ran for %v without a pause", vm.limits.Spin)
}

func (vm *VM) tooLarge() string {
	return "it used more than " + text.Size(vm.limits.Memory) + " of memory"
}
