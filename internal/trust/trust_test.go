package trust_test

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pcop/internal/paths"
	"pcop/internal/trust"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestDecisionOrder(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, ".pi", "extensions"), 0o755))
	q := trust.Query{Dir: dir, Dirs: paths.Dirs{Pi: t.TempDir()}}
	want := func(level trust.Level, source string) {
		t.Helper()
		got, err := trust.Decide(q)
		if err != nil || got != (trust.Decision{Level: level, Source: source}) {
			t.Fatalf("got %v, %v; want %v by %q", got, err, level, source)
		}
	}
	want(trust.Undecided, "")
	q.Ask = func(_ []string, choices []trust.Choice) (trust.Choice, bool) { return choices[1], true }
	q.Default = "never"
	want(trust.Distrusted, "defaultProjectTrust")
	q.Default = "ask"
	want(trust.Trusted, "your answer")
	q.Default = "never"
	want(trust.Trusted, trust.In(q.Dirs).Path) // the answer was saved, for the parent
	q.Handler = func() (trust.Level, bool) { return trust.Distrusted, false }
	want(trust.Distrusted, "an extension")
	q.Flag = trust.Trusted
	want(trust.Trusted, "a flag")
}

func TestConcurrentSavesLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := trust.In(paths.Dirs{Pi: t.TempDir()})
		var wg sync.WaitGroup
		for i := range 8 {
			wg.Go(func() {
				if err := store.Save(map[string]trust.Level{"/p" + strconv.Itoa(i): trust.Trusted}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		for i := range 8 {
			if level, err := store.Lookup("/p" + strconv.Itoa(i) + "/sub"); level != trust.Trusted {
				t.Errorf("/p%d is %v (%v)", i, level, err)
			}
		}
	})
}

func TestLockWaitsUntilADeadHoldersIsStale(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path, start := filepath.Join(t.TempDir(), "auth.json"), time.Now()
		must(t, os.Mkdir(path+".lock", 0o755))
		must(t, os.Chtimes(path+".lock", start, start.Add(-29*time.Second)))
		unlock, err := trust.Lock(path)
		must(t, err)
		if waited := time.Since(start); waited < time.Second || waited > 2*time.Second {
			t.Errorf("waited %v", waited)
		}
		unlock()
		if _, err := os.Stat(path + ".lock"); err == nil {
			t.Error("the lock is still there")
		}
	})
}
