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

// Log appends a refusal to refusals.jsonl in the state folder. A log that
// cannot be written is skipped, because the refusal must stand either way.
func (g *Guard) Log(v Verdict, tool, input string, caller Caller) {
	state := g.opts.Dirs.State
	if state == "" || os.MkdirAll(state, 0o700) != nil {
		return
	}
	f, err := os.OpenFile(filepath.Join(state, logName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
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
