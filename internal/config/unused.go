package config

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pcop/internal/text"
)

// An Unused is a key of a settings.json that pcop does not act on.
type Unused struct {
	File, Key string
	// Meant is the setting that Key looks like a slip for, if any.
	Meant string
	// Matters says that a run differs from what the key asks for. The others
	// are about Pi's screen or services, or are an extension's.
	Matters bool
}

func (u Unused) String() string {
	if u.Meant != "" {
		return u.Key + " (did you mean " + u.Meant + "?)"
	}
	return u.Key
}

// unusedKeys compares a file's keys with those that [settingsFile] decodes, so no list of them can go stale.
func unusedKeys(path string, written json.RawMessage) []Unused {
	// Pi keeps notes of its own in the file.
	notes := []string{"$schema", "lastChangelogVersion", "extensionChangelogVersions", "radiusIntroShown", "trackingId", "deviceId"}
	lacking := []string{"thinkingBudgets", "retry.provider", "retry.maxAgentDelayMs", "retry.maxDelayMs", "images.autoResize", "queueMode"}
	var unused []Unused
	var compare func(prefix string, written, known gjson.Result)
	compare = func(prefix string, written, known gjson.Result) {
		names := slices.Sorted(maps.Keys(known.Map()))
		for key, value := range written.ForEach {
			i := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, key.Str) }) // as the decoder matches
			switch {
			case i >= 0 && value.IsObject() && known.Get(names[i]).IsObject():
				compare(prefix+key.Str+".", value, known.Get(names[i]))
			case i >= 0 || slices.Contains(notes, key.Str):
			case slices.Contains(lacking, prefix+key.Str):
				unused = append(unused, Unused{File: path, Key: prefix + key.Str, Matters: true})
			default:
				meant := text.Closest(key.Str, names)
				unused = append(unused, Unused{File: path, Key: prefix + key.Str, Meant: meant, Matters: meant != ""})
			}
		}
	}
	known, _ := json.Marshal(settingsFile{&Settings{}, &Resources{}}) // plain fields always encode
	compare("", gjson.ParseBytes(written), gjson.ParseBytes(known))
	return unused
}
