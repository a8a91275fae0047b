package tools

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkLargeFile runs each file tool on two sizes, to show that its time grows with the file and no faster.
func BenchmarkLargeFile(b *testing.B) {
	for _, lines := range []int{20_000, 200_000} {
		plain := numbered(lines)
		file := strings.ReplaceAll(plain, "\n", " \r\n")
		for _, c := range []struct {
			name, tool string
			args       args
		}{
			{"read", "read", args{"path": "f", "offset": lines - 10}},
			{"edit", "edit", edits("line 777 \nline 778", "x")},
			{"loose-edit", "edit", edits("line 777\nline 778\n", "x\n")},
			{"missed-edit", "edit", edits(strings.Repeat("line x\n", 30), "x")},
			{"rewrite", "write", content(plain)},
			{"shorten", "write", content(plain[:len(plain)/2])},
			{"grep", "grep", args{"pattern": `LINE \d+x`, "ignoreCase": true}},
		} {
			b.Run(fmt.Sprintf("%s-%d", c.name, lines), func(b *testing.B) {
				bench := newBench(b)
				for b.Loop() {
					bench.Set = New(bench.opts)
					bench.put("f", file)
					if res, failed := bench.call(c.tool, c.args); failed != (c.name == "missed-edit") {
						b.Fatal(res.Text())
					}
				}
			})
		}
	}
}
