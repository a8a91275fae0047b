package tools

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/png"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/image/bmp"
)

func numbered(n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, "line %d\n", i+1)
	}
	return out.String()
}

func TestReadGivesTheSameTextForAnyForm(t *testing.T) {
	for _, content := range []string{"é\nb\n", "é\r\nb\r\n", bom + "é\r\nb\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		if got := newBench(t, "f", content).ok("read", args{"path": "f"}).Text(); got != "é\nb\n" {
			t.Errorf("%q: got %q", content, got)
		}
	}
}

func TestReadLimits(t *testing.T) {
	b := newBench(t, "many", numbered(2500), "wide", strings.Repeat(strings.Repeat("x", 1023)+"\n", 60), "empty", "", "blank", "\n",
		"giant", strings.Repeat("é", MaxBytes/2-8)+testKey+strings.Repeat("é", 1<<20)+"\nnext\n", "latin", "caf\xe9", "binary", "\x7fELF\x00")
	b.ok("read", args{"path": "many"}, "line 2000\n\n[Lines 1-2000 of 2500. Continue with offset=2001.]")
	b.ok("read", args{"file_path": "many", "offset": "3", "limit": 1.5, "extra": true}, "line 3\n\n[Lines 3-3 of 2500.")
	b.ok("read", args{"path": "wide"}, "[Lines 1-50 of 60.")
	if got := b.ok("read", args{"path": "giant"}, "éé", "Line 1 is cut", "offset=2").Text(); len(got) > MaxBytes+300 || strings.Contains(got, "\uFFFD") {
		t.Errorf("%d bytes, ending in %q", len(got), got[len(got)-300:])
	}
	b.ok("read", args{"path": "giant", "offset": 2}, "next")
	b.ok("read", args{"path": "empty"}, "(empty file)")
	b.ok("read", args{"path": "blank"}, "white space")
	b.ok("read", args{"path": "latin"}, "not UTF-8")
	b.must(syscall.Mkfifo(b.path("pipe"), 0o600))
	for path, want := range map[string]string{"binary": "not a text file", "pipe": "not a regular file", ".": "is a folder", "gone": "gone: no such file"} {
		b.fails("read", args{"path": path}, want)
	}
	b.fails("read", args{"path": "many", "offset": 2501}, "past the end (2500 lines)")

	b.must(os.Truncate(b.path("many"), 1<<30))
	b.ok("read", args{"path": "many"}, "Lines 1-2000 of a file of 1024 MB")
}

func TestReadImages(t *testing.T) {
	var wide, bitmap bytes.Buffer
	b := newBench(t)
	b.must(png.Encode(&wide, image.NewGray(image.Rect(0, 0, 4000, 10))))
	b.must(bmp.Encode(&bitmap, image.NewGray(image.Rect(0, 0, 3, 2))))
	for content, want := range map[string]image.Point{wide.String(): {2000, 5}, bitmap.String(): {3, 2}} {
		b.put("picture.jpg", content)
		block := b.ok("read", args{"path": "picture.jpg"}).Content[1]
		config, err := png.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(block.Data)))
		if err != nil || block.MimeType != "image/png" || image.Pt(config.Width, config.Height) != want {
			t.Errorf("%s %+v, %v", block.MimeType, config, err)
		}
	}
	b.put("cut.png", wide.String()[:60])
	b.fails("read", args{"path": "cut.png"}, "damaged")
}
