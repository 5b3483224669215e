package s3

import (
	"context"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// CreateFile implements storage.InPlace.
func (s Store) CreateFile(ctx context.Context, address string) (storage.Sink, error) {
	key := keyOf(address)
	if err := checkKey(key, address); err != nil {
		return nil, err
	}
	return s.bucket.Create(ctx, key, Always), nil
}

// PutIfAbsent implements storage.InPlace.
func (s Store) PutIfAbsent(ctx context.Context, address string, data []byte) error {
	return singleFile{bucket: s.bucket, key: keyOf(address), dest: address}.put(ctx, data)
}

// Put implements storage.InPlace.
func (s Store) Put(ctx context.Context, address string, data []byte) error {
	return singleFile{bucket: s.bucket, key: keyOf(address), dest: address, overwrite: true}.put(ctx, data)
}

func (f singleFile) put(ctx context.Context, data []byte) error {
	if err := checkKey(f.key, f.dest); err != nil {
		return err
	}
	if err := f.checkVacant(ctx); err != nil {
		return err
	}
	_, err := f.bucket.Put(ctx, f.key, data, f.condition())
	return f.outcome(err)
}

// Remove implements storage.InPlace. A directory is only the prefix of its keys, so it needs no request.
func (s Store) Remove(ctx context.Context, addresses []string) error {
	var keys []string
	for _, address := range addresses {
		if !strings.HasSuffix(address, "/") {
			keys = append(keys, keyOf(address))
		}
	}
	return s.bucket.Remove(ctx, keys...)
}

// ListFiles implements storage.InPlace.
func (s Store) ListFiles(ctx context.Context, dir, after string) ([]storage.Entry, error) {
	prefix := keyOf(storage.Join(dir, ""))
	last := prefix + after
	var startAfter *string
	if after != "" {
		startAfter = &last
	}
	var files []storage.Entry
	err := s.bucket.walkAfter(ctx, prefix, startAfter, func(object Object) bool {
		if object.Key > last { // some stores ignore where a listing is to start
			entry := s.entryOf(object)
			entry.Modified = object.Modified
			files = append(files, entry)
		}
		return true
	})
	slices.SortFunc(files, func(a, b storage.Entry) int { return strings.Compare(a.Path, b.Path) })
	return files, err
}

// ListStarting implements storage.InPlace.
func (s Store) ListStarting(ctx context.Context, dir string, prefixes ...string) ([]storage.Entry, error) {
	dirKey := keyOf(storage.Join(dir, ""))
	var files []storage.Entry
	collect := func(object Object) bool {
		if !strings.Contains(strings.TrimPrefix(object.Key, dirKey), "/") {
			entry := s.entryOf(object)
			entry.Modified = object.Modified
			files = append(files, entry)
		}
		return true
	}
	for _, prefix := range prefixes {
		if err := s.bucket.Walk(ctx, dirKey+prefix, collect); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Scratch implements storage.InPlace.
func (s Store) Scratch(string) (localfs.FS, string) { return storage.TempScratch() }
