package storage

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// Access is what SQL may reach. The zero value is unconfined.
type Access struct {
	// Root, when set, confines paths to this directory and turns S3 off. A relative path then starts there.
	Root string
	S3   s3.Options
	// FS takes the local writes. Nil means OS.
	FS FS
}

// Open opens a local file or an s3:// object. Reads of an object end with ctx.
func (a Access) Open(ctx context.Context, path string) (File, error) {
	if IsS3(path) {
		bucket, key, err := a.Bucket(path)
		if err != nil {
			return nil, err
		}
		return OpenObject(ctx, bucket, key)
	}
	if a.Root == "" && !hasScheme(path) {
		return OS.Open(path)
	}
	root, real, err := a.resolve(path)
	if err != nil {
		return nil, err
	}
	// os.Root holds even if a link appears between the check and the opening.
	dir, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	below, _ := filepath.Rel(root, real)
	return sized(dir.OpenFile(below, readFlags, 0))
}

// Resolve returns the absolute path, free of symbolic links, that a local path leads to.
// The file need not exist. A path that leaves Root is Denied.
func (a Access) Resolve(path string) (string, error) {
	_, real, err := a.resolve(path)
	return real, err
}

func (a Access) resolve(path string) (root, real string, err error) {
	switch {
	case path == "" || strings.ContainsRune(path, 0):
		return "", "", errs.New(errs.Invalid, "%q is not a path", path)
	case hasScheme(path):
		return "", "", errs.New(errs.Unsupported, "%s is not supported: use a local path or s3://", scheme.FindString(path))
	case strings.HasPrefix(path, "~/"):
		return "", "", HomeError(path)
	case a.Root == "":
		real, err = realPath(path)
		return "", real, err
	}
	if root, err = realPath(a.Root); err != nil {
		return "", "", err
	}
	if real, err = realPath(a.anchored(path)); err != nil {
		return "", "", err
	}
	if below, err := filepath.Rel(root, real); err != nil || !filepath.IsLocal(below) {
		return "", "", errs.New(errs.Denied, "%s is outside ursus.files.root", path)
	}
	return root, real, nil
}

// HomeError refuses a path that only a shell would expand, rather than make a directory named ~.
func HomeError(path string) error {
	return errs.New(errs.Invalid, "%s: ~ is not expanded here; write the home directory in full", path)
}

// anchored starts a relative path at Root. Unlike filepath.Join it keeps "..", whose meaning depends on links.
func (a Access) anchored(path string) string {
	if a.Root == "" || filepath.IsAbs(path) {
		return path
	}
	return a.Root + string(filepath.Separator) + path
}

var scheme = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9+.-]+://`)

func hasScheme(path string) bool { return scheme.MatchString(path) }

// realPath is filepath.EvalSymlinks for a path whose end, or whose link's target, may not exist yet.
func realPath(path string) (string, error) {
	const maxLinks, maxLength = 255, 32 << 10
	if len(path) > maxLength {
		return "", errs.New(errs.Invalid, "a path of %d bytes is too long", len(path))
	}
	rest, done := filepath.ToSlash(path), ""
	if !filepath.IsAbs(path) {
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		rest = filepath.ToSlash(wd) + "/" + rest
	}
	for links, absolute := 0, true; rest != ""; {
		if absolute {
			volume := filepath.VolumeName(rest)
			done, rest, absolute = volume+string(filepath.Separator), rest[len(volume):], false
		}
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(done, name)
		target, err := os.Readlink(next)
		if err != nil {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", errs.New(errs.IO, "%s: too many levels of symbolic links", path)
		}
		rest, absolute = filepath.ToSlash(target)+"/"+rest, filepath.IsAbs(target)
	}
	return done, nil
}
