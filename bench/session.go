package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

func init() {
	register(longSession("session", 8<<10), longSession("session-short-lines", 200), writeEvents())
}

func writeEvents() scenario {
	s := largeWrite()
	s.name, s.about, s.targets = "write-json", s.about+", each printed by --mode json", nil
	args := []string{"--mode", "json", "Write big.txt", "--model", model}
	s.sides = []side{running("pcop", args...), running("pi", args...)}
	return s
}

// longSession continues a session of 50 MB whose tool results have resultSize bytes.
func longSession(name string, resultSize int) scenario {
	args := []string{"--session", "long.jsonl", "-p", "Go on", "--model", model}
	return scenario{
		name: name, about: fmt.Sprintf("continue a 50 MB session with tool results of %d bytes", resultSize),
		script: `{"text": "Going on.", "repeat": true}`,
		setup:  func(t *trial) error { return t.WriteFile("long.jsonl", sessionFile(t.Project, resultSize)) },
		sides:  []side{running("pcop", args...), running("pi", args...)},
		check: func(t *trial) error {
			if t.server.Totals().Bytes < 100<<10 {
				return errors.New("the history was not sent")
			}
			return answered("Going on.", 1)(t)
		},
		targets: []target{{metric: cpuMS, times: 4}, {metric: wallMS, times: 4}},
	}
}

// sessionFile returns 50 MB of work in Pi's format. As with a window of 200,000
// tokens, it has a compaction after each 700 KB, and 350 KB since the last.
func sessionFile(cwd string, resultSize int) string {
	const (
		size, between = 50_000_000, 700_000
		stamp         = `"timestamp":"2026-01-02T03:04:05.000Z"`
		usage         = `{"input":9,"output":60,"cacheRead":80000,"cacheWrite":0,"totalTokens":80069,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}}`
	)
	var b strings.Builder
	fmt.Fprintf(&b, `{"type":"session","version":3,"id":"long",%s,"cwd":%q}`+"\n", stamp, cwd)
	entries, parent := 0, "null"
	add := func(kind, format string, args ...any) {
		entries++
		id := fmt.Sprintf(`"%08x"`, entries)
		fmt.Fprintf(&b, `{"type":%q,"id":%s,"parentId":%s,%s,%s}`+"\n", kind, id, parent, stamp, fmt.Sprintf(format, args...))
		parent = id
	}
	result := strconv.Quote(code(resultSize))
	provider, id, _ := strings.Cut(model, "/")
	reply := func(content, stop string) {
		add("message", `"message":{"role":"assistant","content":[%s],"api":"anthropic-messages","provider":%q,"model":%q,"usage":%s,"stopReason":%q,"timestamp":1767323045000}`,
			content, provider, id, usage, stop)
	}
	for next := (size - between/2) % between; b.Len() < size; {
		add("message", `"message":{"role":"user","content":[{"type":"text","text":"Look at part %d"}],"timestamp":1767323045000}`, entries)
		request := parent
		for range 5 {
			call := entries
			reply(fmt.Sprintf(`{"type":"toolCall","id":"call_%d","name":"read","arguments":{"path":"part%[1]d.go"}}`, call), "toolUse")
			add("message", `"message":{"role":"toolResult","toolCallId":"call_%d","toolName":"read","content":[{"type":"text","text":%s}],"isError":false,"timestamp":1767323045000}`, call, result)
		}
		reply(`{"type":"text","text":"It looks right."}`, "stop")
		if b.Len() > next {
			add("compaction", `"summary":%q,"firstKeptEntryId":%s,"tokensBefore":184000`, code(3000), request)
			next += between
		}
	}
	return b.String()
}
