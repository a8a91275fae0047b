package pisetup

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestSettingsKeepEveryByte(t *testing.T) {
	for before, want := range map[string]string{
		"{}":                               `{"k": "v"}`,
		"{\n}\n":                           "{\n  \"k\": \"v\"\n}\n",
		`{"a":1 , "b":[ 1.0,"\u00e9" ] } `: `{"k": "v","a":1 , "b":[ 1.0,"\u00e9" ] } `,
		"\uFEFF{\r\n\t\"a\": {}\r\n}":      "\uFEFF{\r\n\t\"k\": \"v\",\r\n\t\"a\": {}\r\n}",
	} {
		file := parseSettings([]byte(before))
		file.prepend("k", "v")
		if got := string(file.bytes()); got != want {
			t.Errorf("%q became %q, want %q", before, got, want)
		}
		file = parseSettings(file.bytes())
		if file.remove("k"); string(file.bytes()) != before {
			t.Errorf("%q came back as %q", before, file.bytes())
		}
	}
}

func TestRemovingTheLastSettingLeavesNoComma(t *testing.T) {
	file := parseSettings([]byte(`{"a": 1 , "k": "v"}`))
	if file.remove("k"); !json.Valid(file.bytes()) || strings.Contains(string(file.bytes()), "k") {
		t.Errorf("got %s", file.bytes())
	}
}

func TestSettingsThatPiIgnoresAreNotEdited(t *testing.T) {
	for _, content := range []string{"{ // mine\n}", `{"a": 1,}`, "[]", "null", "{", "\xff\xfe{\x00}\x00"} {
		if parseSettings([]byte(content)) != nil {
			t.Errorf("%q was taken", content)
		}
	}
}
