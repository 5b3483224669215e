// Package stores is the factory of storage: it picks the store that keeps a path, by the path's scheme.
package stores

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/disk"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// remote has a line for each store that is reached over a network. A path without a scheme is on disk.
var remote = map[string]func(c Config, address string) (storage.Store, error){
	s3.Scheme: func(c Config, address string) (storage.Store, error) { return s3.NewStore(address, c.S3) },
}

// Config holds a caller's settings for every store.
type Config struct {
	// Root, when set, confines paths to this directory, and turns off standard input and every remote store.
	// A relative path then starts there.
	Root string
	// FS takes the writes to disk. Nil means the real file system.
	FS localfs.FS
	S3 s3.Options
}

// Access returns what these settings reach.
func (c Config) Access() storage.Access {
	return storage.Access{Factory: c.storeOf, WorkDir: c.Root, Stdin: c.Root == ""}
}

func (c Config) storeOf(path string) (storage.Store, error) {
	scheme := storage.Scheme(path)
	newStore := remote[scheme]
	switch {
	case scheme == "":
		return disk.NewStore(c.Root, cmp.Or(c.FS, localfs.OS)), nil
	case newStore == nil:
		schemes := strings.Join(slices.Sorted(maps.Keys(remote)), ", ")
		return nil, errs.New(errs.Unsupported, "%s is not supported: use a local path or %s", scheme, schemes)
	case c.Root != "":
		return nil, errs.New(errs.Denied, "%s is turned off by ursus.files.root", scheme)
	}
	return newStore(c, path)
}
