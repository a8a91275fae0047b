package guard

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"pcop/internal/text"
)

const (
	logName     = "refusals.jsonl"
	logVersion  = 1
	maxLogInput = 2000
	maxLogSize  = 4 << 20
)

type logEntry struct {
	Version int       `json:"v"`
	Time    time.Time `json:"time"`
	Level   Level     `json:"verdict"`
	Rule    string    `json:"rule"`
	Tool    string    `json:"tool"`
	Dir     string    `json:"dir"`
	Input   string    `json:"input"`
}

// Log appends a refusal to refusals.jsonl in the state folder, and first
// renames a full one to refusals.jsonl.1. A log that cannot be written is
// skipped, because the refusal must stand either way.
func (g *Guard) Log(v Verdict, tool, input string, caller Caller) {
	state := g.opts.Dirs.State
	if state == "" || os.MkdirAll(state, 0o700) != nil {
		return
	}
	file := filepath.Join(state, logName)
	if info, err := os.Stat(file); err == nil && info.Size() >= maxLogSize {
		_ = os.Rename(file, file+".1") // or else it grows on
	}
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer f.Close()
	encoder := json.NewEncoder(f) // one write, so that lines from several processes do not mix
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(logEntry{
		Version: logVersion,
		Time:    time.Now().UTC().Truncate(time.Second),
		Level:   v.Level,
		Rule:    v.Rule,
		Tool:    tool,
		Dir:     cmp.Or(caller.Dir, g.opts.Workspace),
		Input:   text.Head(g.opts.Mask(input), maxLogInput), // masked first: a cut key would not be found
	})
}
