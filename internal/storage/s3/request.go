package s3

import (
	"context"
	"math/rand/v2"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// maxAttempts bounds the attempts at one request.
const maxAttempts = 5

// option changes one call of the SDK.
type option = func(*sdk.Options)

// attempt sends a request once, with route as an option, and checks that the reply confirms it.
type attempt func(ctx context.Context, route option) error

// send makes attempts at a request about key until one succeeds, or fails in a way that another would too.
func (b *Bucket) send(ctx context.Context, key string, try attempt) error {
	for number := 1; ; number++ {
		region := b.region()
		route, err := b.route(ctx, region)
		if ctx.Err() != nil {
			return b.describe(key, ctx.Err())
		}
		if err != nil {
			// This is not Denied, which callers take for the store's word on one key, and may pass over.
			return errs.New(errs.IO, "%s: cannot get AWS credentials: %s", b.Path(key), err.Error())
		}
		err = try(ctx, route)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return b.describe(key, ctx.Err())
		case number == maxAttempts:
			return b.describe(key, err)
		case b.learnRegion(ctx, err, region, route):
			continue
		case !isTransient(err):
			return b.describe(key, err)
		}
		// A random pause keeps requests that failed together from coming back together.
		longest := b.tuning.Backoff << (number - 1)
		storage.Pause(ctx, longest/2+rand.N(longest/2+1))
	}
}

// route returns the option that sends a request to a region, signed. The credentials are fetched here and not
// inside the SDK's call, so that a refusal by STS or SSO cannot be mistaken for the store's answer.
func (b *Bucket) route(ctx context.Context, region string) (option, error) {
	if b.client.credentials == nil {
		return func(o *sdk.Options) { o.Region = region }, nil
	}
	keys, err := b.client.credentials.Retrieve(ctx)
	return func(o *sdk.Options) {
		o.Region = region
		o.Credentials = credentials.StaticCredentialsProvider{Value: keys}
	}, err
}
