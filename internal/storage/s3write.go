package storage

import (
	"bytes"
	"cmp"
	"context"
	"crypto/md5"
	"encoding/base64"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Conditions for a write, besides an ETag that the object must have. One that fails is a Conflict.
const (
	Always   = ""
	IfAbsent = "*"
)

func conditional(condition string) minio.PutObjectOptions {
	opts := minio.PutObjectOptions{DisableContentSha256: true} // the MD5 guards the body, and is signed
	if condition == IfAbsent {
		opts.SetMatchETagExcept("*")
	} else if condition != Always {
		opts.SetMatchETag(condition)
	}
	return opts
}

func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Put writes an object in one request, and returns its ETag.
func (b *Bucket) Put(ctx context.Context, key string, data []byte, condition string) (string, error) {
	ctx, cancel := patience(ctx, len(data))
	defer cancel()
	info, err := b.client.PutObject(ctx, b.name, key, bytes.NewReader(data), int64(len(data)), contentMD5(data), "", conditional(condition))
	if err = b.fail(key, err); errs.KindOf(err) == errs.Conflict {
		// If the answer to our first attempt was lost, the retry fails against our own write.
		if entry, statErr := b.Stat(ctx, key); statErr == nil && entry.Size == int64(len(data)) {
			if stored, etag, getErr := b.Get(ctx, key); getErr == nil && bytes.Equal(stored, data) {
				return etag, nil
			}
		}
	}
	return info.ETag, err
}

// CopyBytes is the most that one request copies; S3 allows 5 GiB. Tests lower it.
var CopyBytes int64 = 4 << 30

// Copy copies an object inside the server. As in Close, its last request is not cancelled.
func (b *Bucket) Copy(ctx context.Context, from, to string, size int64, condition string) error {
	part := CopyBytes
	if size <= part {
		headers := map[string]string{}
		if condition == IfAbsent {
			headers["If-None-Match"] = "*"
		}
		_, err := b.client.CopyObject(context.WithoutCancel(ctx), b.name, from, b.name, to, headers, minio.CopySrcOptions{}, minio.PutObjectOptions{})
		return b.fail(to, err)
	}
	u := b.Create(ctx, to, condition)
	defer u.Abort()
	for offset := int64(0); offset < size; offset += part {
		if err := u.startPart(func(ctx context.Context, number int) (string, error) {
			done, err := b.client.CopyObjectPart(ctx, b.name, from, b.name, to, u.id, number, offset, min(part, size-offset), nil)
			return done.ETag, err
		}); err != nil {
			return err
		}
	}
	return u.Close()
}

// Remove deletes objects. Those that are missing are no error.
func (b *Bucket) Remove(ctx context.Context, keys ...string) error {
	if len(keys) == 1 {
		return IgnoreMissing(b.fail(keys[0], b.client.RemoveObject(ctx, b.name, keys[0], minio.RemoveObjectOptions{})))
	}
	objects := make([]minio.ObjectInfo, len(keys))
	for i, key := range keys {
		objects[i].Key = key
	}
	results, err := b.client.RemoveObjectsWithIter(ctx, b.name, slices.Values(objects), minio.RemoveObjectsOptions{})
	if err != nil {
		return b.fail("", err)
	}
	for result := range results {
		if err := IgnoreMissing(b.fail(result.ObjectName, result.Err)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// AbortUploads drops the unfinished multipart uploads whose keys start with prefix and pass match.
func (b *Bucket) AbortUploads(ctx context.Context, prefix string, match func(key string) bool) error {
	for keyMarker, idMarker := "", ""; ; {
		page, err := b.client.ListMultipartUploads(ctx, b.name, prefix, keyMarker, idMarker, "", 1000)
		if err != nil {
			return IgnoreMissing(b.fail(prefix, err))
		}
		for _, upload := range page.Uploads {
			if match(upload.Key) {
				err = errors.Join(err, IgnoreMissing(b.fail(upload.Key, b.client.AbortMultipartUpload(ctx, b.name, upload.Key, upload.UploadID))))
			}
		}
		if err != nil || !page.IsTruncated || page.NextKeyMarker == keyMarker && page.NextUploadIDMarker == idMarker {
			return err
		}
		keyMarker, idMarker = page.NextKeyMarker, page.NextUploadIDMarker
	}
}

const partsInFlight = 4

// partBytes grows with the part's number, so that S3's 10,000 parts hold over a terabyte.
func partBytes(sent int) int { return min(6<<20<<(sent/500), 128<<20) }

// Upload is an object being written. Nobody sees it before Close.
type Upload struct {
	bucket         *Bucket
	key, condition string
	ctx, partsCtx  context.Context
	cancel         context.CancelFunc
	group          *errgroup.Group
	buffer         []byte
	id             string // of the multipart upload, once it has begun and until it ends

	mu    sync.Mutex
	parts []minio.CompletePart
}

// Create starts an object. The caller must call Close or Abort.
func (b *Bucket) Create(ctx context.Context, key, condition string) *Upload {
	u := &Upload{bucket: b, key: key, condition: condition}
	u.ctx, u.cancel = context.WithCancel(ctx)
	u.group, u.partsCtx = errgroup.WithContext(u.ctx)
	return u
}

func (u *Upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		limit := partBytes(len(u.parts))
		n := min(len(rest), limit-len(u.buffer))
		u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]
		if len(u.buffer) == limit {
			if err := u.sendBuffer(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

func (u *Upload) sendBuffer() error {
	b, data := u.bucket, u.buffer
	u.buffer = nil
	return u.startPart(func(ctx context.Context, number int) (string, error) {
		ctx, cancel := patience(ctx, len(data))
		defer cancel()
		part, err := b.client.PutObjectPart(ctx, b.name, u.key, u.id, number, bytes.NewReader(data), int64(len(data)),
			minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true})
		return part.ETag, err
	})
}

// startPart sends the next part in the background, as soon as a slot is free.
func (u *Upload) startPart(send func(ctx context.Context, number int) (etag string, err error)) (err error) {
	b := u.bucket
	if u.partsCtx.Err() != nil {
		return context.Cause(u.partsCtx)
	}
	if u.id == "" {
		// Cancelled in flight, the request could begin an upload whose id we never learn.
		ctx, cancel := Cleanup(u.ctx)
		defer cancel()
		if u.id, err = b.client.NewMultipartUpload(ctx, b.name, u.key, minio.PutObjectOptions{}); err != nil {
			return b.fail(u.key, err)
		}
	}
	select {
	case b.uploading <- struct{}{}:
	case <-u.partsCtx.Done():
		return context.Cause(u.partsCtx)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	number := len(u.parts) + 1
	u.parts = append(u.parts, minio.CompletePart{PartNumber: number})
	u.group.Go(func() (err error) {
		defer func() { <-b.uploading }()
		defer errs.Recover(&err)
		etag, err := send(u.partsCtx, number)
		u.mu.Lock()
		defer u.mu.Unlock()
		u.parts[number-1].ETag = etag
		return b.fail(u.key, err)
	})
	return nil
}

// Close makes the object appear, whole. A failure aborts the upload.
// The last request is not cancelled once sent, or the caller would not know its outcome.
func (u *Upload) Close() error {
	defer u.Abort()
	b := u.bucket
	if len(u.parts) == 0 && u.ctx.Err() == nil {
		_, err := b.Put(context.WithoutCancel(u.ctx), u.key, u.buffer, u.condition)
		return err
	}
	if len(u.buffer) > 0 {
		if err := u.sendBuffer(); err != nil {
			return err
		}
	}
	if err := cmp.Or(u.group.Wait(), u.ctx.Err()); err != nil {
		return err
	}
	if _, err := b.client.CompleteMultipartUpload(context.WithoutCancel(u.ctx), b.name, u.key, u.id, u.parts, conditional(u.condition)); err != nil {
		return b.fail(u.key, err)
	}
	u.id = ""
	return nil
}

// Abort drops what was sent. After Close it does nothing.
func (u *Upload) Abort() {
	u.cancel()
	_ = u.group.Wait()
	if u.id != "" {
		ctx, cancel := Cleanup(u.ctx)
		defer cancel()
		_ = u.bucket.client.AbortMultipartUpload(ctx, u.bucket.name, u.key, u.id) // else the next job does
	}
	u.id, u.buffer = "", nil
}

// Cleanup returns a context for tidying up, which outlives the cancellation of ctx, but not for long.
func Cleanup(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
}
