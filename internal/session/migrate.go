package session

import (
	"encoding/json"
	"fmt"

	"github.com/tidwall/gjson"
)

// migrate brings the entry lines of an older file up to [Version].
func migrate(lines [][]byte, version int) [][]byte {
	var migrated [][]byte
	for _, line := range lines {
		if !gjson.ValidBytes(line) {
			continue
		}
		if version < 2 {
			line = rewrite(line, func(fields object) { numberEntry(fields, len(migrated)+1) })
		}
		if gjson.GetBytes(line, "message.role").Str == "hookMessage" {
			line = rewrite(line, func(fields object) {
				fields["message"] = rewrite(fields["message"], func(message object) { message.set("role", "custom") })
			})
		}
		migrated = append(migrated, line)
	}
	return migrated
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
	o[key], _ = json.Marshal(value) // only strings and nil are set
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
