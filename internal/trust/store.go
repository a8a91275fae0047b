package trust

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

	"pcop/internal/fault"
	"pcop/internal/paths"
	"pcop/internal/text"
)

// A Store is Pi's trust.json: an object from real, absolute folders to true, false or null.
type Store struct{ Path string }

// In returns the user's store. The file need not exist.
func In(dirs paths.Dirs) Store { return Store{filepath.Join(dirs.Pi, "trust.json")} }

// Lookup returns the level of the nearest folder at or above dir that has one.
func (s Store) Lookup(dir string) (Level, error) {
	content, err := text.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return Undecided, nil
	}
	if err == nil && !json.Valid([]byte(content)) {
		// Pi rewrites the file in place, so this may be half of a write. Wait for its end.
		if unlock, lockErr := Lock(s.Path); lockErr == nil {
			content, err = text.ReadFile(s.Path)
			unlock()
		}
	}
	if err != nil {
		return Undecided, s.invalid(err)
	}
	folders, err := s.parse(content)
	if err != nil {
		return Undecided, err
	}
	for dir = paths.Real(dir); ; dir = filepath.Dir(dir) {
		if trusted := folders[dir]; trusted != nil {
			return Of(*trusted), nil
		}
		if dir == filepath.Dir(dir) {
			return Undecided, nil
		}
	}
}

// Save records a level for each folder. Undecided removes the folder's entry.
func (s Store) Save(levels map[string]Level) error {
	if len(levels) == 0 {
		return nil
	}
	return Update(s.Path, 0o644, func(old string) (string, error) {
		folders, err := s.parse(old)
		if err != nil {
			return "", err
		}
		for dir, level := range levels {
			if level == Undecided {
				delete(folders, paths.Real(dir))
			} else {
				folders[paths.Real(dir)] = new(level == Trusted)
			}
		}
		data, err := json.MarshalIndent(folders, "", "  ")
		return string(data) + "\n", err
	})
}

func (s Store) parse(content string) (map[string]*bool, error) {
	var written map[string]*bool
	if strings.TrimSpace(content) != "" {
		if err := json.Unmarshal([]byte(content), &written); err != nil {
			return nil, s.invalid(err)
		}
	}
	folders := make(map[string]*bool, len(written))
	for dir, trusted := range written {
		// People end folders with a slash. If both forms are there, distrust wins.
		dir = filepath.Clean(dir)
		if other := folders[dir]; other == nil || (trusted != nil && !*trusted) {
			folders[dir] = trusted
		}
	}
	return folders, nil
}

func (s Store) invalid(err error) error {
	return fault.New(fault.Usage, "%s: %w", s.Path, err).
		WithHint(`it must be JSON such as {"/path/to/project": true}; fix it, or remove it to forget all decisions`)
}
