package job

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func FuzzParseNames(f *testing.F) {
	f.Add("a b.go")
	f.Add("\"é\"\n")
	f.Fuzz(func(t *testing.T, name string) {
		ParseNames(name)
		if strings.TrimSpace(name) == "" || strings.Contains(name, "\x00") {
			return
		}
		for _, list := range []string{name + "\x00b\x00", strconv.Quote(name) + "\r\n \r b \n"} {
			if got := ParseNames(list); !slices.Equal(got, []string{name, "b"}) {
				t.Errorf("%q lists %q", list, got)
			}
		}
	})
}

// A flag's value is refused, or is one that a job can work with.
func FuzzFlagValues(f *testing.F) {
	for _, value := range []string{"", "90s", "7d", "-1d", "-213503d", "99999d", "2/3", "0/0", "$2.50", "NaN"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if d, err := ParseDuration(value); err == nil && (d <= 0 || value[0] == '-') {
			t.Errorf("%q is the time %s", value, d)
		}
		if s, err := ParseShard(value); err == nil && (s.Index < 1 || s.Index > s.Count) {
			t.Errorf("%q is the shard %v", value, s)
		}
		if usd, err := ParseDollars(value); err == nil && !(usd > 0 && usd <= math.MaxFloat64) {
			t.Errorf("%q is $%g", value, usd)
		}
	})
}
