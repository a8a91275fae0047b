//go:build peers

package test

import (
	"testing"

	"pcop/internal/testkit"
)

func TestPeerExtensionRuntime(t *testing.T) {
	probeRuntime(t, testkit.NewPeerUser(t), "pi")
}
