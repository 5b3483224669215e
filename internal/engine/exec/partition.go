package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

const (
	fanOut   = 32 // the partitions of an input that is set aside
	maxLevel = 6  // partitions of partitions go no deeper
)

// partitioner deals rows into partitions by the hash of their keys. Each level is independent of the others.
type partitioner struct {
	level int
	// nearby keeps close values of a lone integer key together, so that input which is clustered on it is
	// later read in runs.
	nearby bool
}

// deal writes one of n partitions for each row of the keys.
func (p partitioner) deal(keys []*column.Vector, n int, out []int32) {
	hashes := make([]uint64, len(out))
	if p.nearby && len(keys) == 1 && keys[0].Type.Kind == column.Int32 {
		neighbourhoods[int32](keys[0], hashes)
	} else if p.nearby && len(keys) == 1 && keys[0].Type.Kind == column.Int64 {
		neighbourhoods[int64](keys[0], hashes)
	} else {
		for i, v := range keys {
			kernel.Hash(v, hashes, i > 0)
		}
	}
	salt := uint64(p.level+1) * 0x9e3779b97f4a7c15
	for i, h := range hashes {
		h = (h ^ salt) * 0xd6e8feb86659fd93
		h = (h ^ h>>32) * 0xd6e8feb86659fd93
		out[i] = int32(h >> 32 * uint64(n) >> 32)
	}
}

func neighbourhoods[T int32 | int64](v *column.Vector, out []uint64) {
	for i, x := range column.Values[T](v) {
		if v.Valid.Has(i) {
			out[i] = uint64(x >> 9)
		}
	}
}

// partitions holds rows that are set aside.
type partitions struct {
	partitioner
	spools [fanOut]spool
}

// add deals the rows of b, whose keys are at the given positions.
func (p *partitions) add(t *task, b *column.Batch, keys []int, where storage) error {
	ids := make([]int32, b.Len)
	p.deal(pick(b.Cols, keys), fanOut, ids)
	buckets := kernel.NewBuckets(ids, fanOut, t.poll)
	for i := range p.spools {
		if rows := buckets.Of(i); len(rows) > 0 {
			if err := p.spools[i].add(t, b.Filter(rows), where); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partitions) rows() (n int) {
	for i := range p.spools {
		n += p.spools[i].rows
	}
	return n
}
