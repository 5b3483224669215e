package s3

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	sdk "github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// maxAttempts bounds the attempts at one request.
const maxAttempts = 5

// option changes one call of the SDK.
type option = func(*sdk.Options)

// attempt sends a request once, with route as an option, and checks that the reply confirms it.
type attempt func(ctx context.Context, route option) error

// sending says what a cancellation does to a request.
type sending struct {
	// outlives lets an attempt in flight go on, because its outcome must be known. No further one is made.
	outlives bool
	// work is the time that the store may need for the request, beyond that of a small one.
	work time.Duration
}

// send makes attempts at a request about key until one succeeds, or fails in a way that another would too.
// If ctx is detached, its caller's cancellation leaves each attempt only the time that the store usually needs.
func (b *Bucket) send(ctx context.Context, key string, try attempt) error {
	return b.sendAs(ctx, key, sending{}, try)
}

func (b *Bucket) sendAs(ctx context.Context, key string, how sending, try attempt) error {
	attemptCtx := ctx
	if how.outlives {
		attemptCtx = detach.Context(ctx)
	}
	for number := 1; ; number++ {
		region := b.region()
		var route option
		err := b.patiently(ctx, 0, func(ctx context.Context) (err error) {
			route, err = b.route(ctx, region)
			return err
		})
		if ctx.Err() != nil {
			return b.describe(key, ctx.Err())
		}
		if gaveUp(ctx, err) {
			return err
		}
		if err != nil {
			// This is not Denied, which callers take for the store's word on one key, and may pass over.
			return errs.New(errs.IO, "%s: cannot get AWS credentials: %s", b.Path(key), err.Error())
		}
		err = b.patiently(attemptCtx, how.work, func(ctx context.Context) error { return try(ctx, route) })
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return b.describe(key, ctx.Err())
		case gaveUp(ctx, err):
			return err
		case number == maxAttempts:
			return b.describe(key, err)
		case b.learnRegion(ctx, err, region, route):
			continue
		case !isTransient(err):
			return b.describe(key, err)
		}
		// A random pause keeps requests that failed together from coming back together.
		longest := b.tuning.Backoff << (number - 1)
		pause(ctx, longest/2+rand.N(longest/2+1))
	}
}

// patiently makes one request, which a caller who has cancelled does not wait for once the store seems to have stalled.
func (b *Bucket) patiently(ctx context.Context, work time.Duration, request func(context.Context) error) error {
	return b.client.pace.Do(ctx, b.tuning.Grace+work, request)
}

// gaveUp reports whether a request failed because its caller had cancelled, and would wait no longer.
func gaveUp(ctx context.Context, err error) bool {
	cancellation := detach.Caller(ctx).Err()
	return cancellation != nil && errors.Is(err, cancellation)
}

// pause waits for a time, and reports whether it did. It stops when ctx ends or, if that is detached, its caller's.
func pause(ctx context.Context, duration time.Duration) (whole bool) {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
	case <-detach.Caller(ctx).Done():
	}
	return false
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
