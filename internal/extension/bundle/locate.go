package bundle

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-sourcemap/sourcemap"
)

// Locate returns "file:line" of the extension's source for a stack trace, or ""
// if the trace does not pass through the extension. It prefers the innermost
// frame in the extension's own files to those in its npm packages.
func (e *Extension) Locate(stack string) string {
	if !strings.Contains(stack, e.Path+":") {
		return ""
	}
	positions, err := sourcemap.Parse("", e.sourceMap)
	if err != nil {
		return ""
	}
	found := ""
	for frame := range strings.Lines(stack) {
		var line, column int
		_, position, _ := strings.Cut(frame, e.Path+":")
		if _, err := fmt.Sscanf(position, "%d:%d", &line, &column); err != nil {
			continue
		}
		source, _, line, _, ok := positions.Source(line, column-1)
		if unescaped, err := url.PathUnescape(source); err == nil {
			source = filepath.Join("/", unescaped)
		}
		if _, isFile := e.inputs.Files[source]; !ok || !isFile {
			continue
		}
		place := fmt.Sprintf("%s:%d", source, line)
		if !strings.Contains(strings.TrimPrefix(source, filepath.Dir(e.Path)), "/node_modules/") {
			return place
		}
		if found == "" {
			found = place
		}
	}
	return found
}
