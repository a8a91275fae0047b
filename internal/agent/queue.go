package agent

import (
	"context"

	"pcop/internal/llm"
)

// Enqueue holds m until a run reaches the point that when names.
func (a *Agent) Enqueue(ctx context.Context, when Delivery, m *llm.Message) {
	a.mu.Lock()
	a.queues[when] = append(a.queues[when], m)
	a.mu.Unlock()
	a.announceQueues(ctx, m)
}

// Queued returns the text of the user's queued messages.
func (a *Agent) Queued() *QueueUpdate {
	a.mu.Lock()
	defer a.mu.Unlock()
	return &QueueUpdate{Steering: userTexts(a.queues[Steer]), FollowUp: userTexts(a.queues[FollowUp])}
}

// Pending returns the number of queued messages of any role.
func (a *Agent) Pending() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.queues[Steer]) + len(a.queues[FollowUp])
}

// ClearQueues empties both queues and returns what the user had put there.
func (a *Agent) ClearQueues(ctx context.Context) *QueueUpdate {
	a.mu.Lock()
	cleared := &QueueUpdate{Steering: userTexts(a.queues[Steer]), FollowUp: userTexts(a.queues[FollowUp])}
	clear(a.queues)
	a.mu.Unlock()
	_ = a.hooks.Emit(ctx, a.Queued()) // only of interest to observers
	return cleared
}

// dequeue takes what one turn delivers from a queue.
func (a *Agent) dequeue(when Delivery) []*llm.Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	queue := a.queues[when]
	n := min(len(queue), 1)
	if when == Steer && a.settings.SteerAll || when == FollowUp && a.settings.FollowUpAll {
		n = len(queue)
	}
	a.queues[when] = queue[n:]
	return queue[:n:n]
}

// announceQueues reports that m joined or left a queue.
func (a *Agent) announceQueues(ctx context.Context, m *llm.Message) {
	if m.Role == llm.RoleUser {
		_ = a.hooks.Emit(ctx, a.Queued()) // only of interest to observers
	}
}

func userTexts(messages []*llm.Message) []string {
	texts := []string{}
	for _, m := range messages {
		if m.Role == llm.RoleUser {
			texts = append(texts, m.Text())
		}
	}
	return texts
}
