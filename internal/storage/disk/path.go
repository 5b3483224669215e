package disk

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Resolve returns the absolute path, free of symbolic links, that a path leads to. The file need not exist.
// It confines nothing, so it is for the paths in settings, and not for those in SQL.
func Resolve(path string) (string, error) { return Store{}.Canonical(path) }

// Canonical implements storage.Store. It is Resolve, except that a path which leaves the root is Denied.
func (s Store) Canonical(path string) (string, error) {
	_, real, err := s.resolve(path)
	return real, err
}

// resolve returns where the root, if there is one, and a path lie on disk.
func (s Store) resolve(path string) (root, real string, err error) {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", "", errs.New(errs.Invalid, "%q is not a path", path)
	case storage.Scheme(path) != "":
		return "", "", errs.New(errs.Unsupported, "%s is not supported: use a local path", storage.Scheme(path))
	case storage.IsInHome(path) && homeDir() == "":
		return "", "", errs.New(errs.Invalid, "%s: the home directory is not known", path)
	case s.root == "":
		real, err = realPath(s.anchored(path))
		return "", real, err
	}
	root, err = realPath(s.root)
	if err != nil {
		return "", "", err
	}
	real, err = realPath(s.anchored(path))
	if err != nil {
		return "", "", err
	}
	if below, err := filepath.Rel(root, real); err != nil || !filepath.IsLocal(below) {
		return "", "", errs.New(errs.Denied, "%s is outside ursus.files.root", path)
	}
	return root, real, nil
}

// homeDir returns the user's home directory, or "" if the environment names none.
func homeDir() string {
	hostenv.Sync()
	home, err := os.UserHomeDir()
	if err != nil || !filepath.IsAbs(home) {
		return ""
	}
	return home
}

// anchored starts ~ at the home directory, and a relative path at the root.
// Unlike filepath.Join it keeps "..", whose meaning depends on links.
func (s Store) anchored(path string) string {
	if storage.IsInHome(path) && homeDir() != "" {
		return homeDir() + path[len("~"):]
	}
	if s.root == "" || filepath.IsAbs(path) {
		return path
	}
	return s.root + string(filepath.Separator) + path
}

// These bound the work of resolving one path.
const (
	maxLinks     = 255
	maxPathBytes = 32 << 10
)

// realPath is filepath.EvalSymlinks for a path whose end, or whose link's target, may not exist yet.
func realPath(path string) (string, error) {
	if len(path) > maxPathBytes {
		return "", errs.New(errs.Invalid, "a path of %d bytes is too long", len(path))
	}
	rest := filepath.ToSlash(path)
	if !filepath.IsAbs(path) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		rest = filepath.ToSlash(wd) + "/" + rest
	}
	done, rest := cutVolume(rest)
	links := 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil { // it is no link, or is not there
			done = next
			continue
		}
		links++
		if links > maxLinks {
			return "", errs.New(errs.IO, "%s: too many levels of symbolic links", path)
		}
		rest = filepath.ToSlash(target) + "/" + rest
		if filepath.IsAbs(target) {
			done, rest = cutVolume(rest)
		}
	}
	return done, nil
}

// cutVolume splits an absolute path into the top directory of its volume and the rest.
func cutVolume(path string) (top, rest string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), path[len(volume):]
}
