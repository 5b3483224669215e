package s3

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Store implements storage.Store for one bucket. It treats the slashes in keys as directories.
type Store struct{ bucket *Bucket }

// NewStore returns the store of the bucket that an address names. It sends no request.
func NewStore(address string, options Options) (storage.Store, error) {
	name, _ := Split(address)
	bucket, err := NewBucket(name, options)
	if err != nil {
		return nil, err
	}
	bucket.scheme = storage.Scheme(address) // listed paths start as their pattern does
	return Store{bucket}, nil
}

func keyOf(address string) string {
	_, key := Split(address)
	return key
}

func (s Store) entryOf(object Object) storage.Entry {
	return storage.Entry{Path: s.bucket.Path(object.Key), Size: object.Size, Version: object.ETag}
}

// Canonical implements storage.Store. Addresses differ only in how they spell the scheme.
func (s Store) Canonical(address string) (string, error) {
	written := storage.Scheme(address)
	scheme := strings.Replace(strings.ToLower(written), HadoopScheme, Scheme, 1)
	return scheme + address[len(written):], nil
}

// Open implements storage.Store.
func (s Store) Open(ctx context.Context, address string) (storage.File, error) {
	return s.bucket.openFile(ctx, keyOf(address))
}

// openFile is Open with a result that is a nil interface after a failure.
func (b *Bucket) openFile(ctx context.Context, key string) (storage.File, error) {
	reader, err := b.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// ReadFile implements storage.Store.
func (s Store) ReadFile(ctx context.Context, address string) ([]byte, error) {
	data, _, err := s.bucket.Get(ctx, keyOf(address))
	return data, err
}

// Stat implements storage.Store.
func (s Store) Stat(ctx context.Context, address string) (storage.Entry, bool, error) {
	key := strings.TrimSuffix(keyOf(address), "/")
	if key == "" {
		return storage.Entry{}, true, nil
	}
	var object Object
	statErr := fs.ErrNotExist
	if !strings.HasSuffix(address, "/") {
		object, statErr = s.bucket.Stat(ctx, key)
	}
	if statErr != nil && !errors.Is(statErr, fs.ErrNotExist) {
		return storage.Entry{}, false, statErr
	}
	// Some servers answer for a directory as for an empty object, so only a size proves a file.
	if object.Size > 0 {
		return s.entryOf(object), false, nil
	}
	isDir, err := s.bucket.hasPrefix(ctx, key+"/")
	switch {
	case err != nil || isDir:
		return storage.Entry{}, isDir, err
	case statErr != nil:
		return storage.Entry{}, false, statErr
	}
	return s.entryOf(object), false, nil
}

// Walk implements storage.Store.
func (s Store) Walk(ctx context.Context, g storage.Glob) (storage.Listing, error) {
	var found storage.Listing
	base := keyOf(g.Base)
	err := s.bucket.Walk(ctx, base+g.LiteralPrefix(), func(object Object) bool {
		entry := s.entryOf(object)
		found.NoteTable(entry.Path)
		dir, name := path.Split(strings.TrimPrefix(object.Key, base))
		states := g.Start()
		for step := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
			states = g.Enter(states, step)
		}
		if name == storage.JournalName && states != nil {
			found.Journals = append(found.Journals, g.Base+dir)
		}
		if g.Accepts(states, name) {
			found.Files = append(found.Files, entry)
		}
		return true
	})
	return found, err
}
