package s3

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// maxBatch is the most keys that DeleteObjects takes.
const maxBatch = 1000

// deleteTime is what a store that is at work may need for each key of a batch. S3 takes seconds over a full one.
const deleteTime = 3 * time.Millisecond

// Remove deletes objects. Those that are missing are no error.
func (b *Bucket) Remove(ctx context.Context, keys ...string) error {
	for batch := range slices.Chunk(keys, maxBatch) {
		deleted := b.removeBatch(ctx, batch)
		// A batch can fail for single keys inside a 200, and some stores take no batches.
		// Whatever it did not confirm gets a request of its own, with its own retries and its own error.
		for _, key := range batch {
			if deleted[key] {
				continue
			}
			if err := b.removeOne(ctx, key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *Bucket) removeOne(ctx context.Context, key string) error {
	return ignoreMissing(b.send(ctx, key, func(ctx context.Context, route option) error {
		_, err := b.client.api.DeleteObject(ctx, &sdk.DeleteObjectInput{Bucket: &b.name, Key: &key}, route)
		return err
	}))
}

// removeBatch tries to delete keys in one request, and returns those that the store confirms.
func (b *Bucket) removeBatch(ctx context.Context, keys []string) map[string]bool {
	var objects []types.ObjectIdentifier
	for _, key := range keys {
		if fitsXML(key) {
			objects = append(objects, types.ObjectIdentifier{Key: &key})
		}
	}
	if len(objects) < 2 {
		return nil
	}
	deleted := map[string]bool{}
	request := &sdk.DeleteObjectsInput{Bucket: &b.name, Delete: &types.Delete{Objects: objects}}
	how := sending{work: time.Duration(len(objects)) * deleteTime}
	_ = b.sendAs(ctx, keys[0], how, func(ctx context.Context, route option) error {
		reply, err := b.client.api.DeleteObjects(ctx, request, route, sdk.WithAPIOptions(useContentMD5))
		if err != nil {
			return err
		}
		for _, object := range reply.Deleted {
			deleted[aws.ToString(object.Key)] = true
		}
		return nil
	})
	return deleted
}

// fitsXML reports whether a key survives being written into XML. One that does not would name another object.
func fitsXML(key string) bool {
	const replacement = '\uFFFD' // also what invalid UTF-8 reads as
	return !strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r >= replacement && r <= '\uFFFF' })
}

// useContentMD5 replaces the SDK's CRC32 by the checksum that every store takes, and that older ones require.
func useContentMD5(stack *middleware.Stack) error {
	// Should the SDK rename these steps, the request has both checksums, which S3 accepts.
	_, _ = stack.Initialize.Remove("AWSChecksum:SetupInputContext")
	_, _ = stack.Finalize.Remove("AWSChecksum:ComputeInputPayloadChecksum")
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func ignoreMissing(err error) error {
	if errs.KindOf(err) == errs.NotFound {
		return nil
	}
	return err
}
