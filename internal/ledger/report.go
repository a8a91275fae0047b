package ledger

import (
	"cmp"
	"errors"
	"slices"
)

// A Total adds up requests.
type Total struct {
	CostUSD  float64 `json:"total_cost"`
	Requests int     `json:"requests"`
	Tokens
	EstimatedUSD   float64 `json:"estimated_cost,omitempty"`  // the part of CostUSD that no provider confirmed
	UnpricedTokens int     `json:"unpriced_tokens,omitempty"` // their cost is not in CostUSD
}

func (t *Total) add(row *Row) {
	if row.Kind != Request {
		return
	}
	t.Requests++
	t.CostUSD += row.CostUSD
	t.Input += row.Input
	t.Output += row.Output
	t.CacheRead += row.CacheRead
	t.CacheWrite += row.CacheWrite
	if row.Estimated {
		t.EstimatedUSD += row.CostUSD
	}
	if row.Unpriced {
		t.UnpricedTokens += row.Sum()
	}
}

// A Group is the total of the requests that share a key.
type Group struct {
	Key string `json:"key"`
	Total
}

// Report adds up the requests from the day first to the day last: all of them,
// and grouped by key, dearest first.
func (l Ledger) Report(first, last string, key func(*Row) string) (all Total, groups []Group, err error) {
	index := map[string]int{}
	err = l.Scan(first, last, func(row *Row) {
		k := key(row)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, Group{Key: k})
		}
		all.add(row)
		groups[index[k]].add(row)
	})
	slices.SortFunc(groups, func(a, b Group) int { return cmp.Or(cmp.Compare(b.CostUSD, a.CostUSD), cmp.Compare(a.Key, b.Key)) })
	return all, groups, err
}

// Scan passes each request from the day first to the day last to fn, in order.
func (l Ledger) Scan(first, last string, fn func(*Row)) error {
	days, err := l.days(first, last)
	if err != nil {
		return err
	}
	for _, day := range days {
		p, err := l.open(day)
		if err != nil {
			return err
		}
		err = p.locked(func() error {
			return l.catchUp(p, func(row *Row) {
				if row.Kind == Request {
					fn(row)
				}
			})
		})
		if err := errors.Join(err, p.file.Close()); err != nil {
			return err
		}
	}
	return nil
}
