package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Bucket is one S3 bucket. It is safe for concurrent use.
type Bucket struct {
	client    *minio.Core
	name      string
	uploading chan struct{} // a slot for each part in flight
}

// Path returns the s3:// address of a key.
func (b *Bucket) Path(key string) string { return "s3://" + b.name + "/" + key }

// fail names the object in an error, and gives it a kind.
func (b *Bucket) fail(key string, err error) error {
	if err == nil {
		return nil
	}
	kind := errs.IO
	switch response := minio.ToErrorResponse(err); {
	case response.StatusCode == http.StatusNotFound:
		kind = errs.NotFound
	case response.StatusCode == http.StatusForbidden:
		kind = errs.Denied
	case response.StatusCode == http.StatusPreconditionFailed, response.Code == "PreconditionFailed",
		response.Code == "ConditionalRequestConflict":
		kind = errs.Conflict
	case errors.Is(err, context.DeadlineExceeded):
		return errs.New(errs.IO, "%s: the request timed out", b.Path(key))
	}
	return errs.New(kind, "%s: %w", b.Path(key), err)
}

// patience ends a transfer of n bytes that has stalled.
func patience(ctx context.Context, n int) (context.Context, context.CancelFunc) {
	const slowest = 32 << 10 // bytes a second
	return context.WithTimeout(ctx, 2*time.Minute+time.Duration(n/slowest)*time.Second)
}

// Stat describes an object. Its Version is the ETag.
func (b *Bucket) Stat(ctx context.Context, key string) (Entry, error) {
	info, err := b.client.StatObject(ctx, b.name, key, minio.StatObjectOptions{})
	return Entry{b.Path(key), info.Size, info.ETag}, b.fail(key, err)
}

// Get returns a small object and its ETag.
func (b *Bucket) Get(ctx context.Context, key string) ([]byte, string, error) {
	ctx, cancel := patience(ctx, 0)
	defer cancel()
	body, info, _, err := b.client.GetObject(ctx, b.name, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, "", b.fail(key, err)
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	return data, info.ETag, b.fail(key, err)
}

// Walk calls visit for every object whose key starts with prefix, until it returns false.
func (b *Bucket) Walk(ctx context.Context, prefix string, visit func(key string, entry Entry) bool) error {
	for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if info.Err != nil {
			return b.fail(prefix, info.Err)
		}
		if !strings.HasSuffix(info.Key, "/") && !visit(info.Key, Entry{b.Path(info.Key), info.Size, info.ETag}) {
			break
		}
	}
	return ctx.Err()
}

// Open opens an object for ranged reads, which fail if it is replaced meanwhile.
func (b *Bucket) Open(ctx context.Context, key string) (File, error) {
	entry, err := b.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	return &object{ctx, b, key, entry}, nil
}

type object struct {
	ctx    context.Context
	bucket *Bucket
	key    string
	entry  Entry
}

func (o *object) Size() int64  { return o.entry.Size }
func (o *object) Close() error { return nil }

func (o *object) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errs.New(errs.Invalid, "%s: read at a negative offset", o.entry.Path)
	}
	want := int(min(int64(len(p)), max(o.Size()-offset, 0)))
	// The client retries a request, but not a body that breaks off.
	for try := 1; n < want; try++ {
		got, broke, err := o.readRange(p[n:want], offset+int64(n))
		if n += got; err != nil && (!broke || try == s3Tries) {
			return n, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (o *object) readRange(p []byte, offset int64) (n int, broke bool, err error) {
	ctx, cancel := patience(o.ctx, len(p))
	defer cancel()
	var opts minio.GetObjectOptions
	_ = opts.SetRange(offset, offset+int64(len(p))-1) // the range is valid
	_ = opts.SetMatchETag(o.entry.Version)            // a server without ETags gets no condition
	body, info, _, err := o.bucket.client.GetObject(ctx, o.bucket.name, o.key, opts)
	if err == nil {
		defer body.Close()
	}
	switch err = o.bucket.fail(o.key, err); {
	case errs.KindOf(err) == errs.Conflict, err == nil && info.ETag != o.entry.Version:
		return 0, false, errs.New(errs.Conflict, "%s was replaced while it was being read", o.entry.Path)
	case err != nil:
		return 0, false, err
	case info.Size > int64(len(p)):
		return 0, false, errs.New(errs.IO, "%s: the server does not honour ranged reads", o.entry.Path)
	}
	n, err = io.ReadFull(body, p)
	return n, true, o.bucket.fail(o.key, err)
}

// s3Tree treats the slashes in a bucket's keys as directories.
type s3Tree struct{ *Bucket }

func (t s3Tree) key(path string) string {
	_, key, _ := strings.Cut(strings.TrimPrefix(path, "s3://"), "/")
	return key
}

func (t s3Tree) stat(ctx context.Context, path string) (Entry, bool, error) {
	key := strings.TrimSuffix(t.key(path), "/")
	if key == "" {
		return Entry{}, true, nil
	}
	if !strings.HasSuffix(path, "/") {
		// Some servers answer for a directory as for an empty object.
		if entry, err := t.Stat(ctx, key); err == nil && entry.Size > 0 || IgnoreMissing(err) != nil {
			return entry, false, err
		}
	}
	isDir := false
	err := t.Walk(ctx, key+"/", func(string, Entry) bool { isDir = true; return false })
	if err != nil || isDir {
		return Entry{}, isDir, err
	}
	if hasMeta(key) || strings.HasSuffix(path, "/") {
		return Entry{}, false, fs.ErrNotExist
	}
	entry, err := t.Stat(ctx, key)
	return entry, false, err
}

func (t s3Tree) walk(ctx context.Context, g glob) (listing, error) {
	var found listing
	base, literal := t.key(g.base), g.parts[0]
	if i := strings.IndexAny(literal, globMeta+`\`); i >= 0 {
		literal = literal[:i]
	}
	err := t.Walk(ctx, base+literal, func(key string, entry Entry) bool {
		dir, name := splitPath(strings.TrimPrefix(key, base))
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
