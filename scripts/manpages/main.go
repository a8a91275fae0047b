// Manpages writes a man page for each of pcop's commands, from its help.
//
//	go run ./scripts/manpages FOLDER VERSION
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"pcop/internal/cli"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: manpages FOLDER VERSION")
	}
	root := cli.Commands()
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "pcop " + os.Args[2], Manual: "pcop manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
