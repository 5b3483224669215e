package s3

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

func unquote(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }

func quote(etag string) *string { return aws.String(`"` + etag + `"`) }

// Stat describes an object.
func (b *Bucket) Stat(ctx context.Context, key string) (Object, error) {
	var object Object
	if key == "" {
		return object, errs.New(errs.Invalid, "%s is a bucket, not a file", b.Path(key))
	}
	err := b.send(ctx, key, func(ctx context.Context, route option) error {
		reply, err := b.client.api.HeadObject(ctx, &sdk.HeadObjectInput{Bucket: &b.name, Key: &key}, route)
		if err != nil {
			return err
		}
		if reply.ETag == nil && reply.LastModified == nil {
			return errUnconfirmed
		}
		object = Object{
			Key:     key,
			Size:    aws.ToInt64(reply.ContentLength),
			ETag:    unquote(reply.ETag),
			writeID: reply.Metadata[writeIDName],
		}
		return nil
	})
	return object, err
}

// Get returns a small object and its ETag.
func (b *Bucket) Get(ctx context.Context, key string) (data []byte, etag string, err error) {
	err = b.send(ctx, key, func(ctx context.Context, route option) error {
		reply, err := b.client.api.GetObject(ctx, &sdk.GetObjectInput{Bucket: &b.name, Key: &key}, route)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		etag = unquote(reply.ETag)
		if etag == "" {
			return errUnconfirmed
		}
		claim, err := storage.ClaimWhole(ctx, b.Path(key), aws.ToInt64(reply.ContentLength))
		if err != nil {
			return err
		}
		defer claim.Release()
		data, err = io.ReadAll(reply.Body)
		return brokeOff(err)
	})
	return data, etag, err
}

// brokeOff marks an error in reading a reply's body as worth another attempt.
func brokeOff(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnconfirmed, err)
}

// Reader reads ranges of an object, and fails if the object is replaced meanwhile. It is safe for concurrent use.
type Reader struct {
	ctx    context.Context
	bucket *Bucket
	object Object
}

// Open opens an object. Its reads end with ctx.
func (b *Bucket) Open(ctx context.Context, key string) (*Reader, error) {
	object, err := b.Stat(ctx, key)
	if err != nil {
		return nil, err
	}
	return &Reader{ctx, b, object}, nil
}

// Size returns the object's size.
func (r *Reader) Size() int64 { return r.object.Size }

// Close does nothing, since no connection is held between reads.
func (r *Reader) Close() error { return nil }

// ReadAt implements [io.ReaderAt].
func (r *Reader) ReadAt(p []byte, offset int64) (int, error) {
	path := r.bucket.Path(r.object.Key)
	if offset < 0 {
		return 0, errs.New(errs.Invalid, "%s: read at a negative offset", path)
	}
	want := int(min(int64(len(p)), max(r.Size()-offset, 0)))
	done := 0
	if want > 0 {
		// Each attempt goes on from where the last broke off.
		err := r.bucket.send(r.ctx, r.object.Key, func(ctx context.Context, route option) error {
			n, err := r.readRange(ctx, p[done:want], offset+int64(done), route)
			done += n
			return err
		})
		if errs.KindOf(err) == errs.Conflict {
			return done, errs.New(errs.Conflict, "%s was replaced while it was being read", path)
		}
		if err != nil {
			return done, err
		}
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

func (r *Reader) readRange(ctx context.Context, p []byte, offset int64, route option) (int, error) {
	b := r.bucket
	size := int64(len(p))
	request := &sdk.GetObjectInput{Bucket: &b.name, Key: &r.object.Key, Range: byteRange(offset, size)}
	if r.object.ETag != "" {
		request.IfMatch = quote(r.object.ETag)
	}
	reply, err := b.client.api.GetObject(ctx, request, route)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close()
	etag := unquote(reply.ETag)
	isWhole := size == r.Size()
	isRange := strings.HasPrefix(aws.ToString(reply.ContentRange), fmt.Sprintf("bytes %d-", offset))
	switch {
	case etag == "" && r.object.ETag != "":
		return 0, errUnconfirmed
	case etag != r.object.ETag: // some stores ignore the condition
		return 0, errs.New(errs.Conflict, "the ETag has changed")
	case !isWhole && !isRange:
		return 0, errs.New(errs.IO, "%s: the server does not honour ranged reads", b.Path(r.object.Key))
	}
	n, err := io.ReadFull(reply.Body, p)
	return n, brokeOff(err)
}

func byteRange(offset, size int64) *string {
	return aws.String(fmt.Sprintf("bytes=%d-%d", offset, offset+size-1))
}
