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
	"github.com/ursusbridge/ursusbridge/internal/storage/web"
)

// remote has a line for each store that is reached over a network. A path without a scheme is on disk.
var remote = map[string]func(c Config, address string) (storage.Store, error){
	s3.Scheme:       Config.s3Store,
	s3.HadoopScheme: Config.s3Store,
	s3.GoogleScheme: Config.googleStore,
	"http://":       Config.webStore,
	"https://":      Config.webStore,
}

func (c Config) s3Store(address string) (storage.Store, error) { return s3.NewStore(address, c.S3) }

func (c Config) googleStore(address string) (storage.Store, error) {
	return s3.NewGoogleStore(address, c.Google, c.S3)
}

func (c Config) webStore(string) (storage.Store, error) { return web.NewStore(c.Web, c.Visits), nil }

// Config holds a caller's settings for every store.
type Config struct {
	// Root, when set, confines paths to this directory, and turns off standard input and every remote store.
	// A relative path then starts there.
	Root string
	// FS takes the writes to disk. Nil means the real file system.
	FS     localfs.FS
	S3     s3.Options
	Google s3.GoogleOptions
	Web    web.Tuning
	// Visits, when set, holds what is downloaded from URLs until its owner closes it.
	Visits *web.Visits
}

// IsOption reports whether the name of a database's option is that of a store's.
func IsOption(key string) bool {
	return strings.HasPrefix(key, s3.OptionPrefix) || strings.HasPrefix(key, s3.GoogleOptionPrefix)
}

// Set sets a store's option by its full name.
func (c *Config) Set(key, value string) error {
	if strings.HasPrefix(key, s3.GoogleOptionPrefix) {
		return c.Google.Set(key, value)
	}
	return c.S3.Set(key, value)
}

// Get returns a store's option by its full name, unless it is a secret.
func (c Config) Get(key string) (value string, ok bool) {
	if strings.HasPrefix(key, s3.GoogleOptionPrefix) {
		return c.Google.Get(key)
	}
	return c.S3.Get(key)
}

// Access returns what these settings reach.
func (c Config) Access() storage.Access {
	return storage.Access{Factory: c.storeOf, WorkDir: c.Root, Stdin: c.Root == ""}
}

func (c Config) storeOf(path string) (storage.Store, error) {
	scheme := storage.Scheme(path)
	newStore := remote[strings.ToLower(scheme)]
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
