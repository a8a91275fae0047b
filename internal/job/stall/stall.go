// Package stall notices when an agent has stopped making progress.
//
// Progress is judged by the state of the files, which the caller passes as any
// string that changes when they do. The package does no I/O; the caller decides
// whether to stop and what to save.
package stall

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// The number of repeats that is a stall.
const (
	CallLimit  = 5
	RoundLimit = 3
)

// A Verdict is what a [Detector] makes of the latest step.
type Verdict int

// The verdicts.
const (
	Fine    Verdict = iota
	Warn            // tell the model, once, that it is repeating itself
	Stalled         // stop
)

// A Detector watches one task. The zero value is ready to use. It is not safe
// for concurrent use.
type Detector struct {
	calls  map[[sha256.Size]byte]int
	round  [sha256.Size]byte
	rounds int
}

// Call observes a finished tool call. Repeats need not be in a row, since a
// stuck model often goes around a small circle of calls and edits.
func (d *Detector) Call(tool, args, result, files string) Verdict {
	if d.calls == nil {
		d.calls = map[[sha256.Size]byte]int{}
	}
	key := digest(tool, args, result, files)
	d.calls[key]++
	return judge(d.calls[key], CallLimit-2, CallLimit)
}

// Round observes a round that left the task unfinished. A round that changed
// files starts the count again, and is not part of it.
func (d *Detector) Round(reply, filesBefore, filesAfter string) Verdict {
	key := digest(strings.Join(strings.Fields(reply), " "))
	if key != d.round {
		d.round, d.rounds = key, 0
	}
	if d.rounds++; filesBefore != filesAfter {
		d.rounds = 0
	}
	return judge(d.rounds, RoundLimit-1, RoundLimit)
}

func judge(repeats, warnAt, limit int) Verdict {
	switch {
	case repeats >= limit:
		return Stalled
	case repeats == warnAt:
		return Warn
	}
	return Fine
}

func digest(parts ...string) (sum [sha256.Size]byte) {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	h.Sum(sum[:0])
	return sum
}
