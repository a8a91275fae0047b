package pisetup

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"pcop/internal/claude"
	"pcop/internal/paths"
	"pcop/internal/trust"
)

// The members that give Pi a default model. By the last, pcop tells its own choice from the user's.
const (
	providerKey  = "defaultProvider"
	modelKey     = "defaultModel"
	installedKey = "pcopInstalledModel"
)

func (s *setup) settingsFile() string { return filepath.Join(s.Dir, "settings.json") }

func (s *setup) addModel() error {
	return s.editSettings(func(file *settings) error {
		switch {
		case file == nil:
			s.note("%s is not strict JSON, so Pi ignores it. It was left as it is, with no default model added.", s.settingsFile())
		case file.has(providerKey) || file.has(modelKey):
		case s.Model == nil:
			s.note("No key or login was found, so Pi got no default model. Start pi and use /login.")
		default:
			file.remove(installedKey)
			file.prepend(providerKey, s.Model.Provider, modelKey, s.Model.ID, installedKey, s.Model.String())
			s.note("The default model for Pi is %s. pcop's own choice of models stays as it was.", s.Model)
			action := claude.Update
			if file.missing {
				action, s.receipt.Created = claude.Create, append(s.receipt.Created, file.path)
			}
			if s.change(action, file.path) {
				if err := s.save(); err != nil {
					return err
				}
				return file.write()
			}
		}
		return nil
	})
}

func (s *setup) removeModel() error {
	return s.editSettings(func(file *settings) error {
		if file == nil || !file.has(installedKey) {
			return nil
		}
		if file.get(providerKey)+"/"+file.get(modelKey) == file.get(installedKey) { // or else the user has chosen another
			file.remove(providerKey, modelKey)
		}
		file.remove(installedKey)
		if len(file.object.Members) == 0 && slices.Contains(s.receipt.Created, file.path) {
			if s.change(claude.Remove, file.path) {
				return os.Remove(file.path)
			}
		} else if s.change(claude.Update, file.path) {
			return file.write()
		}
		return nil
	})
}

// editSettings calls edit under Pi's lock, with nil if the file is not one that Pi would read.
func (s *setup) editSettings(edit func(*settings) error) error {
	if !s.DryRun {
		unlock, err := trust.Lock(s.settingsFile())
		if err != nil {
			return err
		}
		defer unlock()
	}
	data, err := os.ReadFile(s.settingsFile())
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return err
	}
	file := parseSettings(data)
	if file != nil {
		file.path, file.missing = s.settingsFile(), missing
	}
	return edit(file)
}

// settings is a settings.json in which every byte that is not edited stays as it is.
type settings struct {
	path    string
	missing bool
	bom     []byte
	whole   hujson.Value
	object  *hujson.Object
}

func parseSettings(data []byte) *settings {
	body := bytes.TrimPrefix(data, []byte("\uFEFF"))
	file := &settings{bom: data[:len(data)-len(body)]}
	if len(body) == 0 {
		body = []byte("{\n}\n")
	}
	file.whole, _ = hujson.Parse(body) // it takes more than the check below
	if file.object, _ = file.whole.Value.(*hujson.Object); file.object == nil || !json.Valid(body) {
		return nil
	}
	return file
}

func (f *settings) has(name string) bool { return f.whole.Find("/"+name) != nil }

func (f *settings) get(name string) string {
	if value := f.whole.Find("/" + name); value != nil {
		literal, _ := value.Value.(hujson.Literal)
		return literal.String()
	}
	return ""
}

// prepend adds members from names and values in turn, laid out as the first that is there.
func (f *settings) prepend(pairs ...string) {
	var indent hujson.Extra
	if members := f.object.Members; len(members) > 0 {
		indent = members[0].Name.BeforeExtra
	} else if closing := f.object.AfterExtra; len(closing) > 0 {
		indent = append(slices.Clone(closing), "  "...)
	}
	var added []hujson.ObjectMember
	for pair := range slices.Chunk(pairs, 2) {
		added = append(added, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: indent, Value: hujson.String(pair[0])},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.String(pair[1])},
		})
	}
	f.object.Members = append(added, f.object.Members...)
}

func (f *settings) remove(names ...string) {
	f.object.Members = slices.DeleteFunc(f.object.Members, func(m hujson.ObjectMember) bool {
		name, _ := m.Name.Value.(hujson.Literal)
		return slices.Contains(names, name.String())
	})
	if n := len(f.object.Members); n > 0 {
		f.object.Members[n-1].Value.AfterExtra = nil // or a comma would follow
	}
}

func (f *settings) bytes() []byte { return slices.Concat(f.bom, f.whole.Pack()) }

// write keeps the file's mode, and a link to it.
func (f *settings) write() error { return renameio.WriteFile(paths.Real(f.path), f.bytes(), 0o644) }
