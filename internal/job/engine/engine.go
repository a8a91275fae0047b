// Package engine is what a job needs of whatever does a task's work: pcop's own
// agent, or another agent in a subprocess.
//
// An engine only holds conversations. Checks, retries, stalls, the journal and
// undo belong to the job, which learns all it needs through a [Monitor].
package engine

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"pcop/internal/catalog"
	"pcop/internal/focus"
	"pcop/internal/harness"
	"pcop/internal/llm"
	"pcop/internal/shell"
)

// MaxTurns is the most replies that a model may make to one message.
const MaxTurns = 200

// An Engine opens conversations. It is safe for concurrent use, and charges
// every request to the job's account before it is sent.
type Engine interface {
	// Resolve returns the model that a name stands for.
	Resolve(ctx context.Context, name string) (catalog.Choice, error)
	// Choose is Resolve for a model that is about to be used: it fails if no request to it could succeed.
	Choose(ctx context.Context, name string) (catalog.Choice, error)
	Open(ctx context.Context, task Task) (Conversation, error)
}

// A Task describes one conversation.
type Task struct {
	Model        Model
	Instructions string // a line or two for the system prompt
	// Family is the same for tasks that start alike, so that a provider can cache their common start.
	Family string

	Scope     focus.Scope // what file tools may write, and whom to tell of a refusal
	FreezeGit bool        // the task shares the tree, and may not change git's state
	Yolo      bool
	Shell     shell.Task // every command runs under this

	// Transcript is the file that the conversation is kept in. If it exists, the conversation goes on from it.
	Transcript string
	// Cache is the folder of cached replies, or "" if the task must not use it.
	Cache   string
	Monitor Monitor
}

// A Model is a model and how hard it should think.
type Model struct {
	*llm.Model
	Thinking llm.Thinking // by default the user's setting
}

// A Conversation is used by one goroutine.
type Conversation interface {
	// Ask sends a message and returns once the model has finished with it. When
	// ctx ends, the error is its cause and the conversation can still go on.
	Ask(ctx context.Context, m Message) (Reply, error)
	// Use has another model carry on the conversation.
	Use(ctx context.Context, m Model) error
	// Close ends the conversation. Only the replies of a task that succeeded may be cached.
	Close(succeeded bool) error
}

// A Message is what a job says to a model.
type Message struct {
	Text string
	File string // if set, its content follows the text, as if the model had read it
}

// A Reply is the model's last word on a message.
type Reply struct {
	Text   string
	Cached bool // no request has been sent in the conversation so far
}

// A Monitor is told what a conversation does, from any goroutine. When it wants
// the work to stop, it ends the context given to Ask.
type Monitor interface {
	// BeginWrite precedes a change to the file at a real path. After an error
	// the file must be left alone; otherwise call end afterwards.
	BeginWrite(path string) (end func() error, err error)
	// Used reports what a request used, whether or not it succeeded.
	Used(llm.Usage)
	// Called reports a finished tool call. A note must be added to its result.
	Called(call Call) (note string)
	// Doing says in a few words what is going on now.
	Doing(activity string)
	// Waiting announces a pause, such as the one before a retry.
	Waiting(why string)
}

// A Call is a tool call and its result.
type Call struct {
	Tool, Args, Result string
	Failed             bool
}

// HarnessOptions returns the options of a conversation that keeps to the task's bounds.
func (t Task) HarnessOptions() harness.Options {
	return harness.Options{
		Model: t.Model.Model, Thinking: t.Model.Thinking, Job: t.Instructions, MaxTurns: MaxTurns,
		Tools: harness.ToolOptions{Scope: t.Scope, BeforeWrite: t.Monitor.BeginWrite},
		Yolo:  t.Yolo, FreezeGit: t.FreezeGit, Shell: t.Shell,
	}
}

// Activity describes a tool call for [Monitor.Doing].
func Activity(tool string, args []byte) string {
	about := gjson.GetManyBytes(args, "command", "pattern", "path")
	return tool + " " + cmp.Or(about[0].Str, about[1].Str, about[2].Str)
}
