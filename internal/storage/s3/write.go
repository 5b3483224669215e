package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Conditions for a write, besides an ETag that the object must have. One that fails is a Conflict.
const (
	Always   = ""
	IfAbsent = "*"
)

const (
	// writeIDName is the entry of an object's metadata by which a writer recognises its own work.
	writeIDName = "ursus-write"
	contentType = "application/octet-stream"
)

// write is the making of one object, in however many attempts.
type write struct {
	key       string
	condition string
	id        string
	copied    int64 // the bytes that the store must copy
}

func newWrite(key, condition string) write {
	return write{key: key, condition: condition, id: rand.Text()}
}

func (w write) metadata() map[string]string { return map[string]string{writeIDName: w.id} }

func (w write) ifNoneMatch() *string {
	if w.condition != IfAbsent {
		return nil
	}
	return aws.String("*")
}

func (w write) ifMatch() *string {
	if w.condition == IfAbsent || w.condition == Always {
		return nil
	}
	return quote(w.condition)
}

// copyBytesPerMillisecond is a speed at which a store surely copies, if it is at work at all.
const copyBytesPerMillisecond = 20_000

// commit sends the request that makes an object appear, and returns the object's ETag.
// Cancelling ctx stops further attempts. The one in flight goes on unless the store stalls, since its outcome counts.
func (b *Bucket) commit(
	ctx context.Context, w write, try func(ctx context.Context, route option) (etag *string, err error),
) (string, error) {
	var etag string
	var inDoubt, inFlight bool
	how := sending{outlives: true, work: time.Duration(w.copied/copyBytesPerMillisecond) * time.Millisecond}
	err := b.sendAs(ctx, w.key, how, func(ctx context.Context, route option) error {
		confirmed, err := try(ctx, route)
		etag = unquote(confirmed)
		if err == nil && etag == "" {
			err = errUnconfirmed
		}
		abandoned := err != nil && ctx.Err() != nil
		inDoubt = inDoubt || abandoned || mayHaveActed(err)
		inFlight = inFlight || abandoned || mayActLater(err)
		return err
	})
	if err == nil || !inDoubt {
		return etag, err
	}

	// The last error says nothing about an earlier attempt. After a lost reply, the next attempt fails its condition
	// against our own object, or finds its upload gone. So look, once the store has had a moment to finish.
	ctx = detach.Context(ctx)
	hadTime := pause(ctx, b.tuning.Backoff)
	stored, statErr := b.Stat(ctx, w.key)
	if statErr == nil && stored.writeID == w.id {
		return stored.ETag, nil
	}
	looked := statErr == nil || errs.KindOf(statErr) == errs.NotFound
	// Whoever replaced the version that we meant to replace may have seen our write first, and built on it.
	superseded := w.ifMatch() != nil && stored.ETag != w.condition
	if looked && hadTime && !inFlight && !superseded {
		return "", err
	}
	if cancellation := detach.Caller(ctx).Err(); cancellation != nil {
		return "", errs.New(errs.IO, "%s: %w; %w", b.Path(w.key), cancellation, ErrUncertain)
	}
	return "", errs.New(errs.IO, "%s; %w", err.Error(), ErrUncertain)
}

func contentMD5(data []byte) *string {
	sum := md5.Sum(data)
	return aws.String(base64.StdEncoding.EncodeToString(sum[:]))
}

// unhashedBody saves a second pass over a body. Its MD5 guards it, and is signed.
var unhashedBody = sdk.WithAPIOptions(v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware)

// Put writes an object in one request, and returns its ETag.
func (b *Bucket) Put(ctx context.Context, key string, data []byte, condition string) (string, error) {
	w := newWrite(key, condition)
	sum := contentMD5(data)
	return b.commit(ctx, w, func(ctx context.Context, route option) (*string, error) {
		reply, err := b.client.api.PutObject(ctx, &sdk.PutObjectInput{
			Bucket:      &b.name,
			Key:         &key,
			Body:        bytes.NewReader(data),
			ContentMD5:  sum,
			ContentType: aws.String(contentType),
			Metadata:    w.metadata(),
			IfMatch:     w.ifMatch(),
			IfNoneMatch: w.ifNoneMatch(),
		}, route, unhashedBody)
		if err != nil {
			return nil, err
		}
		return reply.ETag, nil
	})
}

// Copy copies an object of this size inside the store.
func (b *Bucket) Copy(ctx context.Context, from, to string, size int64, condition string) error {
	source := httpbinding.EscapePath(b.name+"/"+from, false)
	if size > b.tuning.CopyBytes {
		return b.copyInParts(ctx, source, to, size, condition)
	}
	w := newWrite(to, condition)
	w.copied = size
	_, err := b.commit(ctx, w, func(ctx context.Context, route option) (*string, error) {
		reply, err := b.client.api.CopyObject(ctx, &sdk.CopyObjectInput{
			Bucket:            &b.name,
			Key:               &to,
			CopySource:        &source,
			ContentType:       aws.String(contentType),
			Metadata:          w.metadata(),
			MetadataDirective: "REPLACE",
			IfMatch:           w.ifMatch(),
			IfNoneMatch:       w.ifNoneMatch(),
		}, route)
		if err != nil || reply.CopyObjectResult == nil {
			return nil, err
		}
		return reply.CopyObjectResult.ETag, nil
	})
	return err
}

func (b *Bucket) copyInParts(ctx context.Context, source, to string, size int64, condition string) error {
	u := b.Create(ctx, to, condition)
	defer u.Abort()
	for offset := int64(0); offset < size; offset += b.tuning.CopyBytes {
		err := u.startPart(1, func(ctx context.Context, number int32, route option) (*string, error) {
			reply, err := b.client.api.UploadPartCopy(ctx, &sdk.UploadPartCopyInput{
				Bucket:          &b.name,
				Key:             &to,
				UploadId:        &u.uploadID,
				PartNumber:      &number,
				CopySource:      &source,
				CopySourceRange: byteRange(offset, min(b.tuning.CopyBytes, size-offset)),
			}, route)
			if err != nil || reply.CopyPartResult == nil {
				return nil, err
			}
			return reply.CopyPartResult.ETag, nil
		})
		if err != nil {
			return err
		}
	}
	return u.Close()
}
