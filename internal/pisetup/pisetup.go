// Package pisetup sets the real Pi up for everyday use with pcop, and takes that back.
//
// [Install] adds up to three things: Pi itself, a default model and pcop's
// extension. It notes each on a receipt in Pi's folder, and [Uninstall] removes
// what is on the receipt, unless the user has changed it since.
package pisetup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"

	"pcop/internal/bridge"
	"pcop/internal/claude"
	"pcop/internal/extension"
	"pcop/internal/fault"
	"pcop/internal/llm"
	"pcop/internal/text"
)

const receiptVersion = 1

// Options say where Pi's files are, and what to put there.
type Options struct {
	Dir    string     // Pi's agent folder
	Self   string     // the path by which Pi is to run pcop
	Model  *llm.Model // the default to give, or nil if none has a key
	DryRun bool
	Notify func(string) // is told of a step that takes a while
}

// A Report says what changed, and what the user should know.
type Report struct {
	Changes []claude.Change
	Notes   []string
}

type receipt struct {
	Version   int      `json:"version"`
	Extension string   `json:"extension,omitempty"` // its digest
	Prefix    string   `json:"prefix,omitempty"`    // where npm put Pi, if pcop had it do so
	Package   string   `json:"package,omitempty"`   // the digest of Pi's package.json then
	Created   []string `json:"created,omitempty"`   // folders and the settings file, outermost first
}

type setup struct {
	Options
	Report
	receipt receipt
}

// Install adds what is missing, and brings the extension up to date.
func Install(ctx context.Context, opts Options) (Report, error) {
	s, err := open(opts)
	if err != nil {
		return Report{}, err
	}
	if err := s.addPi(ctx); err != nil {
		return s.Report, err
	}
	if err := s.addExtension(); err != nil {
		return s.Report, err
	}
	err = s.addModel()
	return s.Report, err
}

// Uninstall removes what [Install] added.
func Uninstall(ctx context.Context, opts Options) (Report, error) {
	s, err := open(opts)
	if err != nil || s.receipt.Version == 0 {
		return Report{}, err
	}
	// The receipt goes last, so that a failure can be made up for.
	if err := cmp.Or(s.removeExtension(), s.removeModel(), s.removePi(ctx)); err != nil || s.DryRun {
		return s.Report, err
	}
	err = os.Remove(s.receiptFile())
	for _, path := range slices.Backward(s.receipt.Created) {
		_ = syscall.Rmdir(path) // one that holds anything stays
	}
	return s.Report, err
}

func open(opts Options) (*setup, error) {
	s := &setup{Options: opts}
	if err := text.ReadJSON(s.receiptFile(), &s.receipt); err != nil {
		return nil, err
	}
	if s.receipt.Version > receiptVersion {
		return nil, fault.New(fault.Usage, "%s was written by a newer pcop", s.receiptFile()).WithHint("use that one")
	}
	return s, nil
}

func (s *setup) receiptFile() string { return filepath.Join(s.Dir, "pcop-install.json") }

func (s *setup) extensionFile() string {
	return filepath.Join(s.Dir, "extensions", extension.ForPi+".ts")
}

// change reports a change, and whether to make it.
func (s *setup) change(action claude.Action, path string) bool {
	s.Changes = append(s.Changes, claude.Change{Action: action, Path: path})
	return !s.DryRun && action != claude.Keep
}

func (s *setup) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *setup) addExtension() error {
	path, source, action := s.extensionFile(), []byte(bridge.Everyday(s.Self)), claude.Keep
	switch digestAt(path) {
	case digest(source):
		return nil
	case "":
		action = claude.Create
	case s.receipt.Extension:
		action = claude.Update
	}
	if !s.change(action, path) {
		return nil
	}
	s.receipt.Extension = digest(source)
	if err := cmp.Or(s.create(filepath.Dir(path)), s.save()); err != nil {
		return err
	}
	return renameio.WriteFile(path, source, 0o644)
}

func (s *setup) removeExtension() error {
	if !s.mayRemove(s.extensionFile(), digestAt(s.extensionFile()), s.receipt.Extension) {
		return nil
	}
	return os.Remove(s.extensionFile())
}

// mayRemove reports the fate of something that was added, from its digests now and then.
func (s *setup) mayRemove(path, now, added string) bool {
	switch {
	case now == "" || added == "":
		return false
	case now != added:
		return s.change(claude.Keep, path)
	}
	return s.change(claude.Remove, path)
}

// create makes a folder, and notes those that were missing.
func (s *setup) create(dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	if err := s.create(filepath.Dir(dir)); err != nil {
		return err
	}
	s.receipt.Created = append(s.receipt.Created, dir)
	return os.Mkdir(dir, 0o700)
}

func (s *setup) save() error {
	if err := s.create(s.Dir); err != nil {
		return err
	}
	s.receipt.Version = receiptVersion
	data, err := json.MarshalIndent(s.receipt, "", "  ")
	if err != nil {
		return err
	}
	return renameio.WriteFile(s.receiptFile(), append(data, '\n'), 0o644)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// digestAt returns the digest of a file, or "" if there is none to read.
func digestAt(path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	return digest(data)
}
