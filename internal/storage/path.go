package storage

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

var scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

// Scheme returns the start of an address, such as s3://, or "" for a local path.
func Scheme(path string) string { return scheme.FindString(path) }

// IsRelative reports whether a path's meaning depends on the working directory.
func IsRelative(path string) bool {
	return Scheme(path) == "" && !filepath.IsAbs(path) && !IsInHome(path)
}

// IsInHome reports whether a path starts with the ~ that stands for the home directory.
func IsInHome(path string) bool {
	return path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/")
}

// IsURL reports whether a path starts with http:// or https://.
func IsURL(path string) bool {
	start := Scheme(path)
	return strings.EqualFold(start, "http://") || strings.EqualFold(start, "https://")
}

// Shown returns a path as messages, plans and results may show it. A URL loses its user, password, query and fragment.
func Shown(path string) string {
	if !IsURL(path) {
		return path
	}
	start := Scheme(path)
	rest := path[len(start):]
	if _, err := url.Parse(path); err != nil && strings.Contains(rest, "@") {
		return start + "..." // a password that is not escaped may end anywhere
	}
	if end := strings.IndexAny(rest, "?#"); end >= 0 {
		rest = rest[:end]
	}
	host, _, _ := strings.Cut(rest, "/")
	return start + rest[strings.LastIndexByte(host, '@')+1:]
}

// TempScratch names a scratch file in the system's temporary directory.
func TempScratch() (localfs.FS, string) {
	return localfs.OS, filepath.Join(os.TempDir(), "ursus-"+NewID()+localfs.ScratchSuffix)
}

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
