package scan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

const (
	smallChunk  = 64 << 10
	bundleGap   = 256 // old writers put a copy of its metadata after each chunk
	bundleBytes = 4 << 20
)

// bundle is small chunks that lie side by side. They are read at once, since on an object store a read is a request.
type bundle struct {
	format.Extent
	once sync.Once
	data []byte
	err  error
}

// lend makes the bundle the window of one of its chunks.
func (b *bundle) lend(p *pages) error {
	b.once.Do(func() {
		b.data = pool.Get[byte](int(b.Length))
		b.err = p.src.Fill(b.data, b.Offset)
	})
	if b.err == nil {
		p.window, p.start, p.borrowed = b.data, b.Offset, true
	}
	return b.err
}

// bundle puts the small chunks of some leaves into bundles.
func (g *group) bundle(leaves []int) {
	extent := func(i int) format.Extent { return g.meta.Chunks[g.Plan.leaves[i].Column].Pages }
	leaves = slices.SortedFunc(slices.Values(leaves), func(a, b int) int { return cmp.Compare(extent(a).Offset, extent(b).Offset) })
	var last *bundle
	for _, i := range leaves {
		e := extent(i)
		if e.Length > smallChunk || !g.Source.Holds(e.Offset, e.Length) {
			continue
		}
		if last == nil || e.Offset > last.Offset+last.Length+bundleGap || last.Length >= bundleBytes {
			last = &bundle{Extent: e}
		}
		last.Length = max(last.Length, e.Offset+e.Length-last.Offset)
		g.bundles[i] = last
	}
}
