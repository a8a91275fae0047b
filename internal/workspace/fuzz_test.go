package workspace

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Whatever a crash leaves at the end of a pack, it opens, and so does what is added next.
func FuzzTornPack(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x00\x00\x01\x00\x00" + strings.Repeat("é", 100)))
	f.Add([]byte("\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, torn []byte) {
		path := filepath.Join(t.TempDir(), savedFile)
		p := &project{T: t}
		p.must(os.WriteFile(path, torn, 0o600))
		writer, reader := &pack{path: path}, &pack{path: path}
		p.must(writer.load())
		defer writer.close()
		sum, err := writer.put(strings.NewReader("short"), 5)
		p.must(err)
		p.must(reader.load())
		defer reader.close()
		if got, err := reader.read(sum); string(got) != "short" || reader.torn {
			t.Errorf("read %q (%v); torn: %v", got, err, reader.torn)
		}
	})
}

// Git says whether a patch turns the old content into the new.
func FuzzPatch(f *testing.F) {
	f.Add("a b", []byte("x\r\ny"), []byte("x\ry\n\\ z\n"))
	f.Add("\"é\t\\", []byte("-- a\n"), []byte("\x00"))
	f.Add("a b/c", []byte(nil), []byte("@@ -1 +1 @@"))
	f.Add("a /b", []byte("\xee"), []byte("x"))
	f.Fuzz(func(t *testing.T, name string, before, after []byte) {
		p := newProject(t, ":")
		file := filepath.Join(p.root, name)
		if name != filepath.Clean(name) || !filepath.IsLocal(name) || strings.ContainsAny(name, ".~") || bytes.Equal(before, after) ||
			os.MkdirAll(filepath.Dir(file), 0o777) != nil || os.WriteFile(file, before, 0o666) != nil {
			t.Skip("no file that git takes, or no change")
		}
		p.open(false).write(p.actor("job"), name, string(after))
		var patch bytes.Buffer
		_, err := p.tree.Patch(&patch, p.tree.Changes("job"))
		p.must(err)
		p.revert("job", StopOnConflict)
		p.must(os.WriteFile(filepath.Join(p.store, "patch"), patch.Bytes(), 0o600))
		p.sh("git apply --whitespace=nowarn " + filepath.Join(p.store, "patch"))
		if got, err := os.ReadFile(file); !bytes.Equal(got, after) {
			t.Errorf("%s gave %q (%v)", &patch, got, err)
		}
	})
}
