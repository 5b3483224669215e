package storage

import "context"

type accessKey struct{}

// WithAccess attaches an Access to a context. This is how the engine confines the bridge,
// whose public options cannot name an internal type.
func WithAccess(ctx context.Context, a Access) context.Context {
	return context.WithValue(ctx, accessKey{}, a)
}

// AccessFrom returns the Access that WithAccess attached, or an unconfined one.
func AccessFrom(ctx context.Context) Access {
	a, _ := ctx.Value(accessKey{}).(Access)
	return a
}
