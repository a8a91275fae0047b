package sandbox

import (
	"errors"
	"strings"
	"testing"

	"pcop/internal/fault"
)

func TestModesWithoutLandlock(t *testing.T) {
	absent := func() (int, error) { return 0, errors.New("no Landlock") }
	if s, err := open(Options{Mode: Auto}, absent); err != nil || s.Status() != "unavailable" || len(s.Warnings()) != 1 {
		t.Errorf("auto: %+v, %v", s, err)
	}
	if s, err := open(Options{Mode: Off}, absent); err != nil || s.Status() != "off" || len(s.Warnings()) != 0 {
		t.Errorf("off: %+v, %v", s, err)
	}
	for want, opts := range map[string]Options{
		"no Landlock":   {Mode: Require},
		"not a mode":    {Mode: "on"},
		"--allow-write": {Mode: Auto, Dir: t.TempDir(), AllowWrite: []string{"missing"}},
	} {
		if _, err := open(opts, absent); fault.ReasonOf(err) != fault.Usage || !strings.Contains(err.Error(), want) || fault.HintOf(err) == "" {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
