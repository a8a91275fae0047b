package walk

import (
	"path"
	"strings"
)

// Resolved reports whether s holds none of the [Unresolved] markers.
func Resolved(s string) bool { return !strings.ContainsAny(s, Unresolved) }

// Join returns name as seen from dir. A name that starts with an unresolved
// marker may be absolute, and is returned as it is. The result is not cleaned.
func Join(dir, name string) string {
	if strings.HasPrefix(name, "/") || strings.IndexAny(name, Unresolved) == 0 {
		return name
	}
	return dir + "/" + name
}

// Clean is [path.Clean], except that ".." never cancels a marker.
func Clean(p string) string {
	if !Resolved(p) && strings.Contains(p, "..") {
		return p
	}
	return path.Clean(p)
}
