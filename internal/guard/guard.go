// Package guard is the firewall: it refuses commands and file accesses that
// cannot be undone and reach beyond the workspace, that destroy shared or
// uncommitted work, or that send secrets out.
//
// [Guard.Command] and [Guard.File] judge and do nothing else. [Guard.Check]
// and [Guard.Install] also settle a doubtful verdict and log a refusal.
//
// The rules are tables, a file to a kind (rules_git.go, rules_infra.go and so
// on). They see commands only after package walk has undone their spelling.
//
// The guard stops honest mistakes. It reads one command line and not the
// programs that the line starts, so it is no substitute for a sandbox.
package guard

import (
	"context"
	"os"
	"slices"
	"sync"

	"pcop/internal/paths"
)

// MaxCommand is the length in bytes of the longest command that is judged.
// A longer one is refused.
const MaxCommand = 1 << 20

// Options describe the user and the project that a [Guard] protects.
type Options struct {
	Dirs      paths.Dirs // refusals are logged under Dirs.State, unless it is empty
	Workspace string     // the project's root, absolute
	User      Config
	Project   Config // may only tighten: its exemptions are ignored

	Getenv func(string) string // the environment that commands inherit; nil means os.Getenv
	Mask   func(string) string // hides keys in the log; nil hides nothing
}

// A Guard judges commands and file accesses. It is safe for concurrent use.
type Guard struct {
	opts       Options
	userRules  []rule
	places     func() *places // looked up on first use
	candidates sync.Map       // from a program's name to the patterns that start with it
}

// New returns a Guard. Both configs must have passed [Config.Validate].
func New(opts Options) *Guard {
	if opts.Getenv == nil {
		opts.Getenv = os.Getenv
	}
	if opts.Mask == nil {
		opts.Mask = func(s string) string { return s }
	}
	return &Guard{
		opts: opts,
		userRules: slices.Concat(
			userRules("user.deny", Deny, opts.User.Deny), userRules("project.deny", Deny, opts.Project.Deny),
			userRules("user.confirm", Confirm, opts.User.Confirm), userRules("project.confirm", Confirm, opts.Project.Confirm),
		),
		places: sync.OnceValue(func() *places { return findPlaces(opts) }),
	}
}

// A Caller says where calls run and how doubtful ones are settled. The zero
// Caller works in the workspace and has nobody to ask.
type Caller struct {
	Dir       string // the working directory, absolute; empty means the workspace
	FreezeGit bool   // refuse every change to git's state, as for workers that share a tree
	Yolo      bool   // answer yes to a Confirm; it never changes a Deny

	// Confirm asks the user whether to go on. Nil means that there is nobody to ask.
	Confirm func(context.Context, Verdict) bool
}

// Access is what a file tool does with a path.
type Access int

// The kinds of access.
const (
	List   Access = iota // names only: find, ls
	Read                 // one file's content
	Search               // the content of a file, or of all files below a folder
	Write
)

// Command judges a bash command line. It never runs any part of it.
func (g *Guard) Command(command string, caller Caller) Verdict {
	return g.newJudge(caller).command(command)
}

// File judges a file tool's access to path, which may be relative or start with "~".
func (g *Guard) File(access Access, path string, caller Caller) Verdict {
	return g.newJudge(caller).file(access, path)
}

// Check returns nil if command may run, and otherwise a [*Refusal], which it logs.
func (g *Guard) Check(ctx context.Context, command string, caller Caller) error {
	return g.settle(ctx, g.Command(command, caller), "bash", command, caller)
}

func (g *Guard) settle(ctx context.Context, v Verdict, tool, input string, caller Caller) error {
	asked := v.Level == Confirm && caller.Confirm != nil
	if v.Level == Allow || v.Level == Confirm && caller.Yolo || asked && caller.Confirm(ctx, v) {
		return nil
	}
	g.Log(v, tool, input, caller)
	return &Refusal{Verdict: v, Declined: asked}
}
