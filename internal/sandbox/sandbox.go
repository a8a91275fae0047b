// Package sandbox confines commands with Linux's Landlock.
//
// A confined command may write to the project, its git folder, temporary
// folders and build caches, and may read everything but key stores. pcop
// itself stays free: only the thread that starts the commands is restricted.
//
// Make one [Sandbox] a process. It does no work until the first command.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"pcop/internal/fault"
	"pcop/internal/paths"
)

// Mode is the value of --sandbox.
type Mode string

// The modes. The zero Mode is Off.
const (
	Auto    Mode = "auto"    // confine where the system can
	Require Mode = "require" // refuse to run where it cannot
	Off     Mode = "off"
)

// ParseMode reads the value of --sandbox.
func ParseMode(s string) (Mode, error) {
	mode := Mode(strings.ToLower(strings.TrimSpace(s)))
	if mode != Auto && mode != Require && mode != Off {
		return "", fault.New(fault.Usage, "--sandbox: %q is not a mode", s).WithHint("use auto, require or off")
	}
	return mode, nil
}

// Options describe a sandbox.
type Options struct {
	Mode Mode
	Dirs paths.Dirs
	// Dir is the working folder. The project is the git work tree around it, or else Dir.
	Dir        string
	AllowWrite []string // more writable paths; relative to Dir, and "~" expands
}

// Limits take rights away from one task's commands.
type Limits struct {
	ReadOnly bool // no write to the project or its git folder
	// KeepGit withholds git folders that lie outside the project, as a linked
	// work tree's do. Landlock cannot take ".git" out of a writable folder.
	KeepGit bool
}

// A Sandbox starts commands. It is safe for concurrent use.
type Sandbox struct {
	opts   Options
	abi    int   // of Landlock; 0 if commands are not confined
	absent error // why they are not, although the mode asked for it

	mu       sync.Mutex
	closed   bool
	layout   *layout
	policies map[Limits]*policy
	cells    map[Limits]*cell
	temp     string // private, made when the shared one cannot be granted
	warnings []string
}

// A cell is the thread that starts the commands of one set of limits.
type cell struct {
	policy  *policy
	thread  *thread
	listing listing
}

// ErrClosed is returned for a command started after [Sandbox.Close].
var ErrClosed = errors.New("pcop is shutting down")

// New checks the options. It fails if the mode is [Require] and the system has no sandbox.
func New(opts Options) (*Sandbox, error) { return open(opts, landlockABI) }

func open(opts Options, probe func() (int, error)) (*Sandbox, error) {
	s := &Sandbox{opts: opts, cells: map[Limits]*cell{}}
	if opts.Mode == "" || opts.Mode == Off {
		return s, nil
	}
	if _, err := ParseMode(string(opts.Mode)); err != nil {
		return nil, err
	}
	for _, path := range opts.AllowWrite {
		if _, err := os.Stat(opts.Dirs.Abs(opts.Dir, path)); err != nil {
			return nil, fault.New(fault.Usage, "--allow-write: %w", err).
				WithHint("create it first, or name the folder that will hold it")
		}
	}
	s.abi, s.absent = probe()
	switch {
	case s.absent != nil && opts.Mode == Require:
		return nil, fault.New(fault.Usage, "--sandbox require: %w", s.absent).
			WithHint("use Linux 5.19 or later with Landlock on, or --sandbox auto to run without it")
	case s.absent != nil:
		s.warn(fmt.Sprintf("commands are not sandboxed: %v", s.absent))
	}
	return s, nil
}

// Unconfined returns a Sandbox whose mode is [Off].
func Unconfined() *Sandbox { return &Sandbox{cells: map[Limits]*cell{}} }

// Active reports whether commands are confined.
func (s *Sandbox) Active() bool { return s.abi > 0 }

// Status names the protection in force: "landlock", "off" or "unavailable".
func (s *Sandbox) Status() string {
	switch {
	case s.Active():
		return "landlock"
	case s.absent != nil:
		return "unavailable"
	}
	return "off"
}

// Warnings returns what the user should know so far: that there is no
// sandbox, and the first few things that it stopped.
func (s *Sandbox) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.warnings)
}

func (s *Sandbox) warn(message string) {
	const most = 3
	if len(s.warnings) < most && !slices.Contains(s.warnings, message) {
		s.warnings = append(s.warnings, message)
	}
}

// Start calls start on a thread that is confined by limits, and so is any
// process that start makes. It passes the folder that TMPDIR must name, or ""
// to leave it. The thread lives until release is called, which matters to a
// process that is set to die with its parent.
func (s *Sandbox) Start(limits Limits, start func(temp string)) (release func(), err error) {
	s.mu.Lock()
	c, err := s.cell(limits)
	if err == nil {
		c.thread.users.Add(1)
	}
	s.mu.Unlock()
	if err != nil {
		return nil, err
	}
	c.thread.call(func() { start(c.policy.temp) })
	return c.thread.users.Done, nil
}

// cell returns the cell for limits. It is built once, and again only when a
// folder that had to be granted entry by entry has changed.
func (s *Sandbox) cell(limits Limits) (*cell, error) {
	if s.closed {
		return nil, ErrClosed
	}
	old := s.cells[limits]
	if old != nil && old.listing.current() {
		return old, nil
	}
	c, err := s.build(limits)
	if err != nil {
		return nil, fmt.Errorf("setting up the sandbox (--sandbox off runs without it): %w", err)
	}
	if old != nil {
		old.thread.retire()
	}
	s.cells[limits] = c
	return c, nil
}

func (s *Sandbox) build(limits Limits) (c *cell, err error) {
	hideProcess()
	c = &cell{policy: &policy{}, listing: listing{}}
	if !s.Active() {
		c.thread, err = newThread(func() error { return nil })
		return c, err
	}
	c.policy = s.policy(limits)
	if len(s.cells) == 0 {
		s.layout.createCaches()
	}
	if c.policy.temp != "" && s.temp == "" {
		if err := os.Mkdir(c.policy.temp, 0o700); err != nil {
			return nil, err
		}
		s.temp = c.policy.temp
	}
	c.thread, err = confinedThread(s.abi, c.policy.rules(c.listing))
	return c, err
}

func (s *Sandbox) policy(limits Limits) *policy {
	if s.layout == nil {
		s.layout, s.policies = survey(s.opts), map[Limits]*policy{}
	}
	if s.policies[limits] == nil {
		s.policies[limits] = s.layout.policy(limits)
	}
	return s.policies[limits]
}

// Close ends the threads and removes the private temporary folder, if any.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for _, c := range s.cells {
		c.thread.retire()
	}
	clear(s.cells)
	return os.RemoveAll(s.temp)
}
