package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/tidwall/gjson"

	"pcop/internal/paths"
)

// migrateFile brings a file up to [Version]. It reads the file again, under a
// lock, as another process may have done so already and added to it.
func migrateFile(path string) error {
	lock := flock.New(path)
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	data, err := os.ReadFile(path)
	header, lines, ok := split(data)
	if err != nil || !ok || header.Version >= Version {
		return err
	}
	migrate(lines, header.Version)
	return renameio.WriteFile(paths.Real(path), append(bytes.Join(lines, []byte("\n")), '\n'), 0o600)
}

// migrate brings the lines of an older file up to [Version], in place. What it cannot read stays as it is.
func migrate(lines [][]byte, version int) {
	lines[0] = rewrite(lines[0], func(header object) { header.set("version", Version) })
	entries := 0
	for i, line := range lines {
		if i == 0 || !gjson.ValidBytes(line) {
			continue
		}
		if entries++; version < 2 {
			line = rewrite(line, func(fields object) { numberEntry(fields, entries) })
		}
		if gjson.GetBytes(line, "message.role").Str == "hookMessage" {
			line = rewrite(line, func(fields object) {
				fields["message"] = rewrite(fields["message"], func(message object) { message.set("role", "custom") })
			})
		}
		lines[i] = line
	}
}

// numberEntry gives an entry of version 1, which was a list, its place in a
// tree. That version counted lines from the header, as 0.
func numberEntry(fields object, line int) {
	id := func(line int) *string {
		if line < 1 {
			return nil
		}
		return new(fmt.Sprintf("%08x", line))
	}
	fields.set("id", id(line))
	fields.set("parentId", id(line-1))
	if kept, ok := fields["firstKeptEntryIndex"]; ok {
		fields.set("firstKeptEntryId", id(max(int(gjson.ParseBytes(kept).Int()), 1)))
		delete(fields, "firstKeptEntryIndex")
	}
}

// An object is a JSON object whose values stay as they were written.
type object map[string]json.RawMessage

func (o object) set(key string, value any) {
	o[key], _ = json.Marshal(value) // only strings, numbers and nil are set
}

// rewrite returns a JSON object after change. Anything else comes back as it is.
func rewrite(data []byte, change func(object)) []byte {
	var fields object
	if json.Unmarshal(data, &fields) != nil || fields == nil {
		return data
	}
	change(fields)
	changed, err := json.Marshal(fields)
	if err != nil {
		return data
	}
	return changed
}
