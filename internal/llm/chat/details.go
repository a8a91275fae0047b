package chat

import (
	"encoding/json"
	"reflect"
	"strings"

	"pcop/internal/llm/internal/wire"
)

// details gathers OpenRouter's reasoning_details. Text arrives in fragments and
// goes back joined; encrypted entries stay apart. Unknown fields are kept.
type details []*detail

type detail struct {
	fields object
	text   strings.Builder
}

// textField returns the field that holds the entry's fragments, or "".
func textField(fields object) string {
	switch fields["type"] {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	}
	return ""
}

func (ds *details) add(entry json.RawMessage) {
	var fields object
	if wire.Unmarshal(entry, &fields) != nil || fields == nil {
		return
	}
	if n := len(*ds); n == 0 || !(*ds)[n-1].continuedBy(fields) {
		*ds = append(*ds, &detail{fields: fields})
	}
	last := (*ds)[len(*ds)-1]
	fragment, _ := fields[textField(fields)].(string)
	last.text.WriteString(fragment)
	for name, value := range fields { // the signature comes with the last fragment
		if old := last.fields[name]; old == nil || old == "" {
			last.fields[name] = value
		}
	}
}

func (d *detail) continuedBy(next object) bool {
	a, b := d.fields["index"], next["index"]
	return textField(next) != "" && textField(next) == textField(d.fields) && (a == nil || b == nil || reflect.DeepEqual(a, b))
}

func (ds *details) signature() string {
	entries := make([]object, len(*ds))
	for i, d := range *ds {
		if field := textField(d.fields); field != "" {
			d.fields[field] = d.text.String()
		}
		entries[i] = d.fields
	}
	encoded, _ := wire.Marshal(entries) // what came from JSON goes back into it
	return string(encoded)
}
