//go:build peers

package test

import "testing"

// TestPeerScripts runs testdata/peers-AREA/NAME.txtar with pi, claude, node and tsc on the PATH.
func TestPeerScripts(t *testing.T) { runScripts(t, true) }
