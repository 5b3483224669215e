package parquetprivate

import "context"

// CancelSettings is embedded in parquetio.WriterOptions.
type CancelSettings struct {
	cancelled func() error
}

func (s *CancelSettings) cancelSettings() *CancelSettings { return s }

// CancelHolder is a *parquetio.WriterOptions.
type CancelHolder interface{ cancelSettings() *CancelSettings }

// CancelWith makes a writer fail at its next page once ctx is done, however large the record that it is writing.
func CancelWith(ctx context.Context, h CancelHolder) { h.cancelSettings().cancelled = ctx.Err }

// Cancelled returns the function that tells a writer whether to stop, and why.
func Cancelled(h CancelHolder) func() error {
	if cancelled := h.cancelSettings().cancelled; cancelled != nil {
		return cancelled
	}
	return func() error { return nil }
}
