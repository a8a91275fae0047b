//go:build !linux

package sandbox

import (
	"errors"
	"fmt"
	"runtime"
)

func landlockABI() (int, error) { return 0, fmt.Errorf("%s has no Landlock", runtime.GOOS) }

func confinedThread(int, []rule) (*thread, error) { return nil, errors.ErrUnsupported }

func onMainThread() bool { return false }

func hideProcess() {}
