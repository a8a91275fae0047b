// Pcop is a lean coding agent and co-processor. Run "pcop --help" for its commands.
package main

import (
	"os"

	"pcop/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
