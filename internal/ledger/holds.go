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

// alive reports whether a process may still settle its reservations.
func (l Ledger) alive(process string) (bool, error) {
	lock := l.presence(process)
	free, err := lock.TryRLock()
	if free {
		err = leave(lock)
	}
	return !free, err
}

func leave(lock *flock.Flock) error {
	if err := os.Remove(lock.Path()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return errors.Join(err, lock.Close())
	}
	return lock.Close()
}

// catchUp reads a locked page to its end. It charges the reservations of dead
// processes in full, as the provider may have answered them.
func (l Ledger) catchUp(p *page, fn func(*Row)) error {
	err := p.readOn(fn)
	if err != nil {
		return err
	}
	alive := map[string]bool{}
	for _, held := range p.holds {
		if _, asked := alive[held.Process]; !asked {
			if alive[held.Process], err = l.alive(held.Process); err != nil {
				return err
			}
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
	return p.readOn(fn)
}
