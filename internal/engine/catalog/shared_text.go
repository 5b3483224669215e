package catalog

import (
	"context"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// sharedText decides which of the text that one scan reads through a cache stays Held.
//
// Operators neither copy nor count Held text, since its table keeps it anyway. But a cache may drop it, and a sort of a
// table that passes through the cache would then keep all of its text, uncounted. So a scan shares only text that is in
// the cache already, or that will fit there with the rest of the scan, and no more than Cache.shareable in all.
type sharedText struct {
	unread atomic.Int64 // the bytes of the scan's segments that it has not read yet, with all their columns
	shared atomic.Int64 // the bytes of text that it has found in the cache, or found room for
}

func newSharedText(spans []span) *sharedText {
	var bytes int64
	for _, s := range spans {
		if s.lo == 0 {
			for _, segment := range s.segments {
				bytes += segment.Bytes()
			}
		}
	}
	text := &sharedText{}
	text.unread.Store(bytes)
	return text
}

// read returns some columns of a segment. Several spans may read one segment, which counts only for the first.
func (t *sharedText) read(
	ctx context.Context, req *source.Request, s Segment, columns []int, isFirstSpan bool,
) (vectors []*column.Vector, err error) {
	if isFirstSpan {
		defer t.unread.Add(-s.Bytes())
	}
	cache := s.Cache(columns)
	if cache == nil {
		return readFor(ctx, req, s, columns)
	}
	shareable, taken := cache.shareable()
	vectors = s.Cached(columns)
	staysCached := vectors != nil || taken+t.unread.Load() <= shareable
	if vectors == nil {
		vectors, err = s.Read(ctx, columns)
		if err != nil {
			return nil, err
		}
	}
	if staysCached && isFirstSpan {
		t.shared.Add(heldBytes(vectors))
	}
	if !staysCached || t.shared.Load() > shareable {
		for i, v := range vectors {
			vectors[i] = unheld(v).Vouched() // it is still a whole column, which a fetch need not copy
		}
	}
	return vectors, nil
}

func heldBytes(vectors []*column.Vector) (bytes int64) {
	for _, v := range vectors {
		bytes += v.TotalSize() - v.Size()
	}
	return bytes
}

// unheld returns a vector over the buffers of v, in which nothing is Held but the categories that its type lists.
func unheld(v *column.Vector) *column.Vector {
	out := *v
	out.Held = false
	if v.Base != nil && v.Base != v.Type.Categories.Values() {
		out.Base = unheld(v.Base)
	}
	out.Kids = nil
	for _, kid := range v.Kids {
		out.Kids = append(out.Kids, unheld(kid))
	}
	return &out
}
