package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	partsInFlight = 4
	// Fewer parts are sent at once under memory limits below these.
	limitForTwoParts = 500_000_000
	limitForAllParts = 1_000_000_000
)

// slotsPerPart returns how many of its bucket's partsInFlight slots a part takes while it is in memory.
func slotsPerPart(ctx context.Context) int64 {
	limit := mem.Capacity(ctx) - mem.BufferAllowance
	switch {
	case limit < limitForTwoParts:
		return partsInFlight
	case limit < limitForAllParts:
		return partsInFlight / 2
	}
	return 1
}

// Upload is an object being written. Nobody sees it before Close.
// All its parts but the last have one size, which some stores, such as Cloudflare's R2, insist on.
type Upload struct {
	bucket   *Bucket
	write    write
	ctx      context.Context
	cancel   context.CancelFunc
	senders  *errgroup.Group
	partsCtx context.Context // also ends when a part fails
	buffer   []byte
	uploadID string // of the multipart upload, once it has begun and until it ends

	mu    sync.Mutex
	parts []types.CompletedPart
}

// Create starts an object. The caller must call Close or Abort.
func (b *Bucket) Create(ctx context.Context, key, condition string) *Upload {
	u := &Upload{bucket: b, write: newWrite(key, condition)}
	ctx, _ = detach.WithCaller(ctx) // Abort cancels the upload's own context, which is no reason to hurry.
	u.ctx, u.cancel = context.WithCancel(ctx)
	u.senders, u.partsCtx = errgroup.WithContext(u.ctx)
	return u
}

// Write implements [io.Writer].
func (u *Upload) Write(p []byte) (int, error) {
	partBytes := int(u.bucket.tuning.PartBytes)
	for rest := p; len(rest) > 0; {
		n := min(len(rest), partBytes-len(u.buffer))
		u.makeRoom(n, partBytes)
		u.buffer = append(u.buffer, rest[:n]...)
		rest = rest[n:]
		if len(u.buffer) == partBytes {
			if err := u.sendBuffer(); err != nil {
				return 0, err
			}
		}
	}
	return len(p), nil
}

// makeRoom lets the buffer take n more bytes. Unlike append, it copies seldom and never grows past a part.
func (u *Upload) makeRoom(n, partBytes int) {
	size := len(u.buffer) + n
	if size <= cap(u.buffer) {
		return
	}
	size = min(2*size, partBytes)
	if len(u.parts) > 0 { // the file has proved large
		size = partBytes
	}
	u.buffer = append(make([]byte, 0, size), u.buffer...)
}

func (u *Upload) sendBuffer() error {
	b := u.bucket
	data := u.buffer
	u.buffer = nil
	return u.startPart(slotsPerPart(u.ctx), func(ctx context.Context, number int32, route option) (*string, error) {
		reply, err := b.client.api.UploadPart(ctx, &sdk.UploadPartInput{
			Bucket:     &b.name,
			Key:        &u.write.key,
			UploadId:   &u.uploadID,
			PartNumber: &number,
			Body:       bytes.NewReader(data),
			ContentMD5: contentMD5(data),
		}, route, unhashedBody)
		if err != nil {
			return nil, err
		}
		return reply.ETag, nil
	})
}

// partAttempt sends a part once.
type partAttempt func(ctx context.Context, number int32, route option) (etag *string, err error)

// startPart sends the next part in the background, as soon as so many slots are free.
func (u *Upload) startPart(slots int64, try partAttempt) error {
	b := u.bucket
	if u.partsCtx.Err() != nil {
		return context.Cause(u.partsCtx)
	}
	if len(u.parts) == maxParts {
		return errs.New(errs.Invalid, "%s is larger than %d parts of %s, the most that S3 takes: "+
			"raise %s, or export several files", b.Path(u.write.key), maxParts,
			humanize.IBytes(uint64(b.tuning.PartBytes)), b.names.PartSize)
	}
	if u.uploadID == "" {
		if err := u.begin(); err != nil {
			return err
		}
	}
	if b.partSlots.Acquire(u.partsCtx, slots) != nil {
		return context.Cause(u.partsCtx)
	}
	u.mu.Lock()
	number := int32(len(u.parts) + 1)
	u.parts = append(u.parts, types.CompletedPart{PartNumber: &number})
	u.mu.Unlock()
	u.senders.Go(func() (err error) {
		defer b.partSlots.Release(slots)
		defer errs.Recover(&err)
		return u.sendPart(number, try)
	})
	return nil
}

func (u *Upload) sendPart(number int32, try partAttempt) error {
	return u.bucket.send(u.partsCtx, u.write.key, func(ctx context.Context, route option) error {
		etag, err := try(ctx, number, route)
		if err != nil {
			return err
		}
		if unquote(etag) == "" {
			return errUnconfirmed
		}
		u.mu.Lock()
		defer u.mu.Unlock()
		u.parts[number-1].ETag = etag
		return nil
	})
}

func (u *Upload) begin() error {
	b := u.bucket
	// Cancelled in flight, the request could begin an upload whose id we never learn.
	return b.sendAs(u.ctx, u.write.key, sending{outlives: true}, func(ctx context.Context, route option) error {
		reply, err := b.client.api.CreateMultipartUpload(ctx, &sdk.CreateMultipartUploadInput{
			Bucket:      &b.name,
			Key:         &u.write.key,
			ContentType: aws.String(contentType),
			Metadata:    u.write.metadata(),
		}, route)
		if err != nil {
			return err
		}
		u.uploadID = aws.ToString(reply.UploadId)
		if u.uploadID == "" {
			return errUnconfirmed
		}
		return nil
	})
}

// Close makes the object appear, whole. A failure aborts the upload.
func (u *Upload) Close() error {
	defer u.Abort()
	b := u.bucket
	if len(u.parts) == 0 {
		_, err := b.Put(u.ctx, u.write.key, u.buffer, u.write.condition)
		return err
	}
	if len(u.buffer) > 0 {
		if err := u.sendBuffer(); err != nil {
			return err
		}
	}
	if err := cmp.Or(u.senders.Wait(), u.ctx.Err()); err != nil {
		return err
	}
	_, err := b.commit(u.ctx, u.write, func(ctx context.Context, route option) (*string, error) {
		reply, err := b.client.api.CompleteMultipartUpload(ctx, &sdk.CompleteMultipartUploadInput{
			Bucket:          &b.name,
			Key:             &u.write.key,
			UploadId:        &u.uploadID,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: u.parts},
			IfMatch:         u.write.ifMatch(),
			IfNoneMatch:     u.write.ifNoneMatch(),
		}, route)
		if err != nil {
			return nil, err
		}
		return reply.ETag, nil
	})
	if err == nil {
		u.uploadID = ""
	}
	return err
}

// Abort drops what was sent. After Close it does nothing.
func (u *Upload) Abort() {
	u.cancel()
	_ = u.senders.Wait()
	if u.uploadID != "" {
		ctx, cancel := storage.Cleanup(u.ctx)
		defer cancel()
		_ = u.bucket.abort(ctx, u.write.key, u.uploadID) // parts that stay are invisible
	}
	u.uploadID = ""
	u.buffer = nil
}

func (b *Bucket) abort(ctx context.Context, key, uploadID string) error {
	return ignoreMissing(b.send(ctx, key, func(ctx context.Context, route option) error {
		request := &sdk.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: &uploadID}
		_, err := b.client.api.AbortMultipartUpload(ctx, request, route)
		return err
	}))
}

// AbortUploads drops the unfinished multipart uploads whose keys start with prefix and pass match.
// The caller must know that they are its own, or a dead job's.
func (b *Bucket) AbortUploads(ctx context.Context, prefix string, match func(key string) bool) error {
	request := &sdk.ListMultipartUploadsInput{Bucket: &b.name, Prefix: &prefix}
	for {
		var page *sdk.ListMultipartUploadsOutput
		err := b.send(ctx, prefix, func(ctx context.Context, route option) (err error) {
			page, err = b.client.api.ListMultipartUploads(ctx, request, route)
			return err
		})
		if err != nil {
			return ignoreMissing(err)
		}
		for _, upload := range page.Uploads {
			key := aws.ToString(upload.Key)
			if strings.HasPrefix(key, prefix) && match(key) {
				err = errors.Join(err, b.abort(ctx, key, aws.ToString(upload.UploadId)))
			}
		}
		sameKey := aws.ToString(page.NextKeyMarker) == aws.ToString(request.KeyMarker)
		sameUpload := aws.ToString(page.NextUploadIdMarker) == aws.ToString(request.UploadIdMarker)
		if err != nil || !aws.ToBool(page.IsTruncated) || sameKey && sameUpload {
			return err
		}
		request.KeyMarker = page.NextKeyMarker
		request.UploadIdMarker = page.NextUploadIdMarker
	}
}
