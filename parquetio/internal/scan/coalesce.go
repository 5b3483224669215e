package scan

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

const (
	// smallChunk is the largest chunk that is read together with its neighbours.
	smallChunk = 64 << 10
	// maxGap may lie between two such chunks, because old writers put a copy of its metadata after each chunk.
	maxGap = 256
	// coalescedBytes is the size at which a read takes in no further chunk.
	coalescedBytes = 4 << 20
)

// coalescedRead is one read of small chunks that lie side by side. On an object store, each read is a request.
type coalescedRead struct {
	format.Extent
	once sync.Once
	data []byte
	err  error
}

// lend makes the bytes the window of one of their chunks. The first call reads them.
func (r *coalescedRead) lend(p *pages) error {
	r.once.Do(func() {
		r.data = pool.Get[byte](int(r.Length))
		r.err = p.src.Fill(r.data, r.Offset)
	})
	if r.err == nil {
		p.window = r.data
		p.start = r.Offset
		p.borrowed = true
	}
	return r.err
}

// coalesce plans the reads of the small chunks among these leaves.
func (g *group) coalesce(leaves []int) {
	extent := func(i int) format.Extent { return g.meta.Chunks[g.Plan.leaves[i].Column].Pages }
	byOffset := func(i, j int) int { return cmp.Compare(extent(i).Offset, extent(j).Offset) }
	leaves = slices.SortedFunc(slices.Values(leaves), byOffset)
	var last *coalescedRead
	for _, i := range leaves {
		e := extent(i)
		if e.Length > smallChunk || !g.Source.Holds(e.Offset, e.Length) {
			continue
		}
		if last == nil || e.Offset > last.Offset+last.Length+maxGap || last.Length >= coalescedBytes {
			last = &coalescedRead{Extent: e}
		}
		last.Length = max(last.Length, e.Offset+e.Length-last.Offset)
		g.coalesced[i] = last
	}
}
