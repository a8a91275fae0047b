package extension

import (
	"context"
	"sync"
)

// An outbox delivers extensions' messages in order, off the VM's goroutine,
// because a delivery runs handlers in the VM. The zero outbox is ready to use.
type outbox struct {
	mu   sync.Mutex
	last chan struct{} // closed when the newest delivery is done
}

type deliveryKey struct{}

func (o *outbox) add(deliver func(context.Context)) {
	done := make(chan struct{})
	o.mu.Lock()
	previous := o.last
	o.last = done
	o.mu.Unlock()
	go func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		deliver(context.WithValue(context.Background(), deliveryKey{}, done))
	}()
}

// wait returns when all that was added has been delivered, so that a message
// from a handler is in its queue before the agent next looks there. Within a
// delivery it returns at once.
func (o *outbox) wait(ctx context.Context) {
	if within, ok := ctx.Value(deliveryKey{}).(chan struct{}); ok {
		select {
		case <-within:
		default:
			return
		}
	}
	o.mu.Lock()
	last := o.last
	o.mu.Unlock()
	if last != nil {
		select {
		case <-last:
		case <-ctx.Done():
		}
	}
}
