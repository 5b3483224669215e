package storage

import (
	"context"
	"io/fs"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// S3Prefix starts the name of every database option for S3.
const S3Prefix = s3.OptionPrefix

// Always is the condition of a write that replaces whatever is there.
const Always = s3.Always

// IsS3 reports whether path is an s3:// address.
func IsS3(path string) bool { return strings.HasPrefix(path, s3.Scheme) }

// Bucket splits an s3:// address into its bucket and its key. It sends no request.
func (a Access) Bucket(path string) (*s3.Bucket, string, error) {
	if a.Root != "" {
		return nil, "", errs.New(errs.Denied, "s3:// is turned off by ursus.files.root")
	}
	name, key := s3.Split(path)
	bucket, err := s3.NewBucket(name, a.S3)
	return bucket, key, err
}

// OpenObject opens an object as a File. Its reads end with ctx.
func OpenObject(ctx context.Context, bucket *s3.Bucket, key string) (File, error) {
	reader, err := bucket.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	return reader, nil
}

// s3Tree treats the slashes in a bucket's keys as directories.
type s3Tree struct{ *s3.Bucket }

func (t s3Tree) key(path string) string {
	_, key := s3.Split(path)
	return key
}

func (t s3Tree) entry(object s3.Object) Entry {
	return Entry{Path: t.Path(object.Key), Size: object.Size, Version: object.ETag}
}

func (t s3Tree) stat(ctx context.Context, path string) (Entry, bool, error) {
	key := strings.TrimSuffix(t.key(path), "/")
	if key == "" {
		return Entry{}, true, nil
	}
	var object s3.Object
	statErr := fs.ErrNotExist
	if !strings.HasSuffix(path, "/") {
		object, statErr = t.Stat(ctx, key)
	}
	if err := IgnoreMissing(statErr); err != nil {
		return Entry{}, false, err
	}
	// Some servers answer for a directory as for an empty object, so only a size proves a file.
	if object.Size > 0 {
		return t.entry(object), false, nil
	}
	isDir, err := t.HasPrefix(ctx, key+"/")
	switch {
	case err != nil || isDir:
		return Entry{}, isDir, err
	case statErr != nil:
		return Entry{}, false, statErr
	}
	return t.entry(object), false, nil
}

func (t s3Tree) walk(ctx context.Context, g glob) (listing, error) {
	var found listing
	base := t.key(g.base)
	literal := g.parts[0]
	if i := strings.IndexAny(literal, globMeta+`\`); i >= 0 {
		literal = literal[:i]
	}
	err := t.Walk(ctx, base+literal, func(object s3.Object) bool {
		entry := t.entry(object)
		found.noteTable(entry.Path)
		dir, name := splitPath(strings.TrimPrefix(object.Key, base))
		s := g.start()
		for step := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
			s = g.enter(s, step)
		}
		if name == JournalName && s != nil {
			found.journals = append(found.journals, g.base+dir)
		}
		if g.accepts(s, name) {
			found.files = append(found.files, entry)
		}
		return true
	})
	return found, err
}
