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
	chunks int

	mu     sync.Mutex
	data   []byte // nil while no chunk needs it
	charge charge
	left   int // the chunks that have yet to give the data back
}

// lend makes the bytes the window of one of their chunks. The first call reads them.
func (r *coalescedRead) lend(p *pages) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.data == nil {
		if err := r.charge.set(pooledSize(int(r.Length))); err != nil {
			return err
		}
		data := pool.Get[byte](int(r.Length))
		if err := p.src.Fill(data, r.Offset); err != nil {
			return err
		}
		r.data = data
		r.left = r.chunks
	}
	p.window = r.data
	p.start = r.Offset
	p.lender = r
	return nil
}

// giveBack ends a loan. The bytes are freed once every chunk has had them.
func (r *coalescedRead) giveBack() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left--
	if r.left == 0 {
		r.free()
	}
}

func (r *coalescedRead) free() {
	pool.Free(&r.data)
	r.charge.release()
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
			last = &coalescedRead{Extent: e, charge: charge{meter: g.memory}}
		}
		last.chunks++
		last.Length = max(last.Length, e.Offset+e.Length-last.Offset)
		g.coalesced[i] = last
	}
}
