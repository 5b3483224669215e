package s3

import (
	"context"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"
)

const regionHeader = "X-Amz-Bucket-Region"

// region returns the bucket's region, as far as it is known.
func (b *Bucket) region() string {
	if region, ok := b.client.regions.Load(b.name); ok {
		return region.(string)
	}
	return b.client.region
}

// learnRegion reports whether a request was refused for going to the wrong region, and remembers the right one.
func (b *Bucket) learnRegion(ctx context.Context, refusal error, asked string, route option) bool {
	status := statusOf(refusal)
	isRedirect := status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect
	if !isRedirect && status != http.StatusBadRequest && status != http.StatusForbidden {
		return false
	}
	region := regionIn(refusal)
	// The reply to a HEAD has no body to give a reason in, and so the SDK calls it BadRequest.
	if region == "" && (isRedirect || codeOf(refusal) == "BadRequest") {
		_ = b.patiently(ctx, 0, func(ctx context.Context) error { // Without an answer, the refusal stands.
			region = b.askRegion(ctx, route)
			return ctx.Err()
		})
	}
	if region == "" || region == asked {
		return false
	}
	b.client.regions.Store(b.name, region)
	return true
}

// askRegion returns the bucket's region, or "" if the store does not say.
func (b *Bucket) askRegion(ctx context.Context, route option) string {
	head, err := b.client.api.HeadBucket(ctx, &sdk.HeadBucketInput{Bucket: &b.name}, route)
	if err == nil {
		return aws.ToString(head.BucketRegion)
	}
	if region := regionIn(err); region != "" {
		return region
	}
	// Some stores name the region only in the body of a refusal.
	_, err = b.client.api.ListObjectsV2(ctx, &sdk.ListObjectsV2Input{Bucket: &b.name, MaxKeys: aws.Int32(1)}, route)
	return regionIn(err)
}

func regionIn(refusal error) string {
	if response := responseOf(refusal); response != nil {
		return response.Header.Get(regionHeader)
	}
	return ""
}
