package parquetprivate

import "context"

// CancelSettings is embedded in parquetio.WriterOptions.
type CancelSettings struct {
	ctx context.Context
}

func (s *CancelSettings) cancelSettings() *CancelSettings { return s }

// CancelHolder is a *parquetio.WriterOptions.
type CancelHolder interface{ cancelSettings() *CancelSettings }

// CancelWith makes a writer fail once ctx is done, however large the record that it is writing.
func CancelWith(ctx context.Context, h CancelHolder) { h.cancelSettings().ctx = ctx }

// Context returns the context that tells a writer when to stop.
func Context(h CancelHolder) context.Context {
	if ctx := h.cancelSettings().ctx; ctx != nil {
		return ctx
	}
	return context.Background()
}
