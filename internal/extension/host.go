package extension

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"pcop/internal/agent"
	"pcop/internal/catalog"
	"pcop/internal/extension/js"
	"pcop/internal/extension/node"
	"pcop/internal/fault"
)

// loadTime is how long all factories together may wait for something.
const loadTime = time.Minute

// Mode is the kind of front end, as ctx.mode names it.
type Mode string

// The modes. Jobs run in Print.
const (
	Print    Mode = "print"
	JSON     Mode = "json"
	RPC      Mode = "rpc"
	Terminal Mode = "tui"
)

// Config is the surroundings of a [Host].
type Config struct {
	Dir      string
	AgentDir string // Pi's
	Mode     Mode
	UI       agent.UI  // nil if nobody is there
	Output   io.Writer // for console.log
	Run      node.Runner
	Limits   js.Limits

	// Hooks and Conversation are nil for a host that only answers a question
	// before there is a conversation.
	Hooks        *agent.Hooks
	Conversation Conversation

	// Register, if set, takes the providers of pi.registerProvider.
	Register func(name string, provider catalog.ProviderConfig) error
	// Report is told of each failure that the conversation goes on after.
	Report func(*Failure)
	// Warn is told of what an extension uses that has no effect.
	Warn func(string)
}

// A Host is a Set running for one conversation. It is safe for concurrent use.
type Host struct {
	Config
	vm     *js.VM
	set    atomic.Pointer[Set]
	outbox outbox
	calls  sync.Map // the id of a running call of an extension's tool, to its *toolCall
	follow sync.Once
	// histories maps a context event's name to the messages that the VM holds for it, each to its index.
	histories sync.Map

	mu         sync.Mutex
	infos      []Info
	subscribed map[string]func() // an event's name, to the func that ends the subscription
}

// Start runs the factories of s, which must not be nil. Close the Host when done.
func (s *Set) Start(ctx context.Context, config Config) (*Host, error) {
	h := &Host{Config: config, subscribed: map[string]func(){}}
	h.set.Store(s)
	funcs := node.Funcs(node.Env{Dir: h.Dir, Output: h.Output, Run: h.Run, BeforeWrite: h.beforeWrite})
	maps.Copy(funcs, h.hostFuncs())
	maps.Copy(funcs, h.uiFuncs())
	if h.Conversation != nil {
		for _, group := range []js.Funcs{h.talkFuncs(), h.sessionFuncs(), h.modelFuncs(), h.toolFuncs()} {
			maps.Copy(funcs, group)
		}
	}
	h.vm = js.Start(modules{s.cache, h}, funcs, h.Limits)
	if err := h.Load(ctx, s); err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

// Load replaces the running extensions with fresh instances of those in s, as
// Pi does for a new session. A command that is running goes on.
func (h *Host) Load(ctx context.Context, s *Set) error {
	ctx, cancel := context.WithTimeoutCause(ctx, loadTime, fmt.Errorf("an extension was still loading after %v", loadTime))
	defer cancel()
	h.set.Store(s)
	var infos []Info
	err := h.vm.Call(ctx, "load", map[string]any{
		"paths": s.paths(), "cwd": h.Dir, "agentDir": h.AgentDir, "mode": h.Mode, "hasUI": h.UI != nil,
	}, &infos)
	if err == nil {
		err = Conflict(h.named(infos))
	}
	if fault.ReasonOf(err) == fault.System {
		err = fault.New(fault.Usage, "%w", err).WithHint(loadHint)
	}
	if err != nil {
		return err
	}
	h.adopt(infos)
	return nil
}

// Close stops the extensions, and the commands and requests that they wait for.
func (h *Host) Close() {
	h.vm.Close()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, unsubscribe := range h.subscribed {
		unsubscribe()
	}
	clear(h.subscribed)
}

// call runs a method of the runtime, and then sees the messages that it sent delivered.
func (h *Host) call(ctx context.Context, method string, args, result any) error {
	err := h.vm.Call(ctx, method, args, result)
	h.outbox.wait(ctx)
	return err
}

// ended reports whether err says that the whole VM is gone.
func ended(err error) bool { return errors.Is(err, js.ErrOverrun) || errors.Is(err, js.ErrClosed) }
