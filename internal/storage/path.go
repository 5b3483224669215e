package storage

import (
	"path/filepath"
	"regexp"
	"strings"
)

var scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

// Scheme returns the start of an address, such as s3://, or "" for a local path.
func Scheme(path string) string { return scheme.FindString(path) }

// IsRelative reports whether a path's meaning depends on the working directory.
func IsRelative(path string) bool { return Scheme(path) == "" && !filepath.IsAbs(path) }

// Join returns the path of a slash-separated name below a directory. With an empty name, it ends in a slash.
func Join(dir, name string) string { return strings.TrimSuffix(withSlashes(dir), "/") + "/" + name }

// withSlashes replaces the system's separator, which in an address is an ordinary character.
func withSlashes(path string) string {
	if Scheme(path) != "" {
		return path
	}
	return filepath.ToSlash(path)
}

// splitPath cuts after the last slash.
func splitPath(path string) (dir, name string) {
	i := strings.LastIndexByte(path, '/') + 1
	return path[:i], path[i:]
}
