package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"pcop/internal/testkit/property"
)

func TestABookmarkChangesNoTotal(t *testing.T) {
	property.Check(t, func(rt *rapid.T) {
		rapid.SyncTest(rt, func(rt *rapid.T) {
			l := In(t.TempDir())
			file := filepath.Join(string(l), Day(time.Now())+".jsonl")
			for range 4 {
				number := rapid.IntRange(1, 4).Draw(rt, "job")
				job := fmt.Sprint(number)
				a := l.Account(Terms{Job: job, JobUSD: 1000})
				today, err := a.Refresh()
				if err != nil {
					rt.Fatal(err)
				}
				var all, own float64
				err = l.Scan("", "9999", func(row *Row) {
					if all += row.CostUSD; row.Job == job {
						own += row.CostUSD
					}
				})
				if err != nil || today != all || a.Spent().CostUSD != own {
					rt.Fatalf("job %s saw $%v of $%v, and the rows say $%v of $%v (%v)", job, a.Spent().CostUSD, today, own, all, err)
				}
				for range rapid.SampledFrom([]int{1, 50}).Draw(rt, "requests") {
					_ = spend(rt, a, float64(number)/4)
				}
				if rapid.Bool().Draw(rt, "dies") {
					_, _ = a.Reserve(t.Context(), dollar)
				}
				a.Close()
				if rapid.IntRange(0, 3).Draw(rt, "edited") == 0 {
					data, _ := os.ReadFile(file)
					rows := bytes.SplitAfterN(data, []byte("\n"), 3)
					_ = os.WriteFile(file, rows[2], 0o600)
				}
			}
		})
	})
}

func TestABookmarkKeepsWhatIsReservedAndTheRates(t *testing.T) {
	l := In(t.TempDir())
	busy := l.Account(Terms{Job: "1", JobUSD: 1000})
	defer busy.Close()
	for i := range 101 {
		hold, err := busy.Reserve(t.Context(), dollar)
		if err == nil && i > 0 {
			err = busy.Settle(hold, Charge{CostUSD: 0.25, Tokens: Tokens{Input: 10}})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	day := Day(time.Now())
	for _, job := range []string{"2", "3"} { // one writes the bookmark, and the other reads it
		a := l.Account(Terms{Job: job, JobUSD: 1000})
		defer a.Close()
		if _, err := a.Refresh(); err != nil {
			t.Fatal(err)
		}
		if held := a.withHolds(sum{}, day).day; held != 1 || !maps.Equal(a.rates, busy.rates) || a.pages[day].loadBookmark().Read == 0 {
			t.Errorf("job %s saw $%v reserved, the rates %v and %+v", job, held, a.rates, a.pages[day].loadBookmark())
		}
	}
}
