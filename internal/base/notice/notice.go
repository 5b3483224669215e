// Package notice carries remarks that are not errors, such as the lines that a reader passed over, to the caller.
package notice

import "context"

type key struct{}

// To returns a context whose notices go to receive. Any goroutine may call receive, and a message may hold any bytes.
func To(ctx context.Context, receive func(message string)) context.Context {
	return context.WithValue(ctx, key{}, receive)
}

// Receiver returns the function that takes the context's notices. It drops them if nobody listens.
func Receiver(ctx context.Context) func(message string) {
	if receive, ok := ctx.Value(key{}).(func(string)); ok {
		return receive
	}
	return func(string) {}
}
