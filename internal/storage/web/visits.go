package web

import (
	"context"
	"sync"
)

// Visits holds the files that one statement has found, so that it sees one version of each and downloads none twice.
// The zero value is empty. A nil one holds nothing, and leaves the closing of downloads to the garbage collector.
type Visits struct {
	mu    sync.Mutex
	found map[string]*resource // by URL
}

type jobVisitsKey struct{}

// ShareVisits returns a context whose statements all use one Visits in place of their own, for a job that may read a
// URL in several. The caller closes it when the job has ended.
func ShareVisits(ctx context.Context) (context.Context, *Visits) {
	shared := &Visits{}
	return context.WithValue(ctx, jobVisitsKey{}, shared), shared
}

// locate returns the file at a URL, and asks its server only the first time.
func (v *Visits) locate(ctx context.Context, address string, tuning Tuning) (*resource, error) {
	if shared, ok := ctx.Value(jobVisitsKey{}).(*Visits); ok {
		v = shared
	}
	if v == nil {
		return locate(ctx, address, tuning)
	}
	v.mu.Lock()
	known := v.found[address]
	v.mu.Unlock()
	if known != nil {
		return known, nil
	}
	r, err := locate(ctx, address, tuning)
	if err != nil {
		return nil, err
	}
	return v.keep(r), nil
}

// keep adds a file, unless another goroutine has found it meanwhile. It returns the one that is kept.
func (v *Visits) keep(r *resource) *resource {
	v.mu.Lock()
	defer v.mu.Unlock()
	if known := v.found[r.url]; known != nil {
		r.discard()
		return known
	}
	if v.found == nil {
		v.found = map[string]*resource{}
	}
	v.found[r.url] = r
	return r
}

// Close frees the disk space of the downloads, which cannot be read afterwards.
func (v *Visits) Close() {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, r := range v.found {
		r.discard()
	}
	v.found = nil
}
