package ledger

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// holds are the reservations that nothing has settled yet.
type holds map[holdID]*Row

type holdID struct {
	process string
	id      int
}

func (h holds) apply(row *Row) {
	if id := (holdID{row.Process, row.ID}); row.Kind == Reserve {
		h[id] = row
	} else {
		delete(h, id)
	}
}

// presence is the lock that a process holds for as long as it may settle its reservations.
func (l Ledger) presence(process string) *flock.Flock {
	return flock.New(filepath.Join(string(l), filepath.Base(process)+".lock"))
}

// settleDead charges a day's reservations of dead processes in full, as the
// provider may have answered them. The page must be locked and read to its end.
func (l Ledger) settleDead(p *page, day string, open holds) error {
	alive := map[string]bool{}
	for _, held := range open {
		if Day(held.Time) != day {
			continue
		}
		if _, asked := alive[held.Process]; !asked {
			lock := l.presence(held.Process)
			free, err := lock.TryRLock()
			if free {
				err = leave(lock)
			}
			if err != nil {
				return err
			}
			alive[held.Process] = !free
		}
		if alive[held.Process] {
			continue
		}
		row := *held
		row.Kind, row.Estimated = Request, true
		row.CostUSD, row.Input, row.ReservedUSD, row.ReservedTokens = held.ReservedUSD, held.ReservedTokens, 0, 0
		if err := p.write(row); err != nil {
			return err
		}
	}
	return nil
}

func leave(lock *flock.Flock) error {
	if err := os.Remove(lock.Path()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return errors.Join(err, lock.Close())
	}
	return lock.Close()
}

// catchUp reads a locked page to its end, settling what dead processes left in it.
func (l Ledger) catchUp(p *page, day string, open holds, fn func(*Row)) error {
	apply := func(row *Row) { open.apply(row); fn(row) }
	if err := p.readOn(apply); err != nil {
		return err
	}
	if err := l.settleDead(p, day, open); err != nil {
		return err
	}
	return p.readOn(apply)
}
