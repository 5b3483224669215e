package engine

import (
	"net/url"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

var schemePrefix = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

// directory returns the path that a URI names, or "" for a database in memory.
func directory(uri string) (string, error) {
	if rest, ok := strings.CutPrefix(uri, "ursus://"); ok {
		return directoryAfterScheme(rest)
	}
	switch {
	case uri == ":memory:":
		return "", nil
	case schemePrefix.MatchString(uri):
		// Only the scheme is shown, since the rest may hold a password.
		scheme := schemePrefix.FindString(uri)
		return "", errs.New(errs.Invalid, "uri must be ursus://, ursus:///dir or a path, not %s...", scheme)
	}
	return uri, nil
}

func directoryAfterScheme(rest string) (string, error) {
	if rest == "" || rest == ":memory:" || rest == "/:memory:" {
		return "", nil
	}
	path, err := url.PathUnescape(rest)
	hasHost := rest[0] != '/' && !storage.IsInHome(rest)
	if err != nil || hasHost || strings.ContainsAny(rest, "?#") {
		return "", errs.New(errs.Invalid,
			"uri must be ursus:///dir, with no host or query and with %%, ? and # escaped, or a plain path")
	}
	if filepath.VolumeName(path[1:]) != "" { // ursus:///C:/dir
		return path[1:], nil
	}
	return path, nil
}
