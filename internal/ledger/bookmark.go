package ledger

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"slices"
)

const (
	// bookmarkEvery is how many bytes of rows it takes to be worth a new bookmark.
	bookmarkEvery = 16 << 10
	tailSize      = 256
)

// A bookmark sums up the start of a page, so that a job on a busy day need not
// read it all. It is only a cache: one that does not fit is passed over.
type bookmark struct {
	Version int
	Read    int64
	Tail    []byte // what comes just before Read, which tells a page that has been edited
	LastJob string // the greatest id so far; a job above it has spent nothing yet
	Holds   []*Row
	Rates   map[string]float64
	ByDay   map[string]float64
}

// readFirst is catchUp for an account that has read nothing, and needs only this page.
func (a *Account) readFirst(p *page) error {
	mark, lastJob := p.loadBookmark(), ""
	if mark.Read > 0 && (a.terms.Job == "" || a.terms.Job > mark.LastJob) {
		p.read, lastJob = mark.Read, mark.LastJob
		maps.Copy(a.rates, mark.Rates)
		maps.Copy(a.byDay, mark.ByDay)
		for _, row := range mark.Holds {
			p.holds.apply(row)
		}
	}
	err := a.ledger.catchUp(p, func(row *Row) {
		lastJob = max(lastJob, row.Job)
		a.count(row)
	})
	if err == nil && p.read-mark.Read >= bookmarkEvery {
		data, _ := json.Marshal(bookmark{Version, p.read, p.tail(p.read), lastJob, slices.Collect(maps.Values(p.holds)), a.rates, a.byDay})
		_ = os.WriteFile(p.bookmarkPath(), data, 0o600) // without it, the next job reads more
	}
	return err
}

func (p *page) bookmarkPath() string { return p.file.Name() + ".bookmark" }

// loadBookmark returns the zero bookmark if there is none that fits the page.
func (p *page) loadBookmark() bookmark {
	var mark bookmark
	data, _ := os.ReadFile(p.bookmarkPath())
	if json.Unmarshal(data, &mark) != nil || mark.Version != Version || slices.Contains(mark.Holds, nil) ||
		len(mark.Tail) != tailSize || !bytes.Equal(mark.Tail, p.tail(mark.Read)) {
		return bookmark{}
	}
	return mark
}

// tail returns the bytes just before an offset, or nil if the page does not reach it.
func (p *page) tail(end int64) []byte {
	tail := make([]byte, tailSize)
	if _, err := p.file.ReadAt(tail, end-tailSize); err != nil {
		return nil
	}
	return tail
}
