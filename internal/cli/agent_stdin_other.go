//go:build !linux

package cli

import "io/fs"

// inPipeline guesses that stdin comes from another command if a person is there, who typed it and can stop it.
func (a *app) inPipeline(stdin fs.FileInfo) bool {
	return stdin.Mode()&fs.ModeNamedPipe != 0 && isTerminal(a.stderr)
}
