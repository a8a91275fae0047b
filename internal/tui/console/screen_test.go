package console

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"
)

func TestResizing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, w, err := os.Pipe() // which measures 80 by 24 each time, as if only the height had changed
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		defer w.Close()
		c := &Console{out: w}
		c.measure()
		draws := func(when string, lines bool, at Point) {
			t.Helper()
			c.Draw(Frame{Live: []string{"rule", "editor", "footer"}, Cursor: &Point{1, 2}})
			c.Send(ansi.SetModeAutoWrap) // so that there is something to read
			sent := make([]byte, 4096)
			n, _ := r.Read(sent)
			if strings.Contains(string(sent[:n]), "footer") != lines || c.at != at || c.Resizing() != (at == Point{}) {
				t.Errorf("%s, the cursor is at %v after %q", when, c.at, sent[:n])
			}
		}
		draws("at first", true, Point{1, 2})
		c.Resize()
		draws("after one resize", true, Point{})
		c.Resize()
		draws("in a drag", false, Point{})
		time.Sleep(settleDelay)
		draws("at rest", true, Point{1, 2})
	})
}
