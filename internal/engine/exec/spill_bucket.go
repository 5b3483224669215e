package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

const (
	fanOut        = 32 // how many buckets an input is divided into
	maxSpillLevel = 6  // how often a bucket may be divided again

	coarseStep = 4 // see bucketHash.coarse

	// nearbyBits is how many low bits of an integer key are ignored, to keep close values together.
	nearbyBits = 9
	// levelSalt and mixMultiplier are odd constants that give each level a hash of its own.
	levelSalt     = 0x9e3779b97f4a7c15
	mixMultiplier = 0xd6e8feb86659fd93
)

// bucketHash assigns rows to buckets by the hash of their keys. Each level is independent of the others.
type bucketHash struct {
	level int
	// nearby keeps close values of a lone integer key together, so that input which is clustered on it is
	// later read in runs.
	nearby bool
	// coarse leaves all but every coarseStep-th bucket empty. It serves short batches of wide rows, of which each
	// bucket would otherwise get a few rows in very many vectors.
	coarse bool
}

// newBucketHash returns the hash for rows that have been spilled level times.
func (t *task) newBucketHash(level int) bucketHash {
	return bucketHash{level: level, coarse: t.hasVeryWideRows()}
}

// assign writes the number of one of n buckets for each row of the keys.
func (p bucketHash) assign(keys []*column.Vector, n int, out []int32) {
	hashes := make([]uint64, len(out))
	nearby := p.nearby && len(keys) == 1
	switch {
	case nearby && keys[0].Type.Kind == column.Int32:
		hashNearby[int32](keys[0], hashes)
	case nearby && keys[0].Type.Kind == column.Int64:
		hashNearby[int64](keys[0], hashes)
	default:
		for i, v := range keys {
			kernel.Hash(v, hashes, i > 0)
		}
	}
	salt := uint64(p.level+1) * levelSalt
	for i, h := range hashes {
		h = (h ^ salt) * mixMultiplier
		h = (h ^ h>>32) * mixMultiplier
		out[i] = int32(h >> 32 * uint64(n) >> 32) // scales the upper half to the range from 0 up to n
	}
	if p.coarse {
		for i := range out {
			out[i] -= out[i] % coarseStep
		}
	}
}

func hashNearby[T int32 | int64](v *column.Vector, out []uint64) {
	for i, x := range column.Values[T](v) {
		if v.Valid.Has(i) {
			out[i] = uint64(x >> nearbyBits)
		}
	}
}

// spillBuckets holds rows that are set aside, in memory or on disk, divided by the hash of their keys.
type spillBuckets struct {
	bucketHash
	spools [fanOut]spool
}

// add puts each row of b in its bucket. The keys are at the given positions.
func (p *spillBuckets) add(t *task, b *column.Batch, keys []int, where placement) error {
	ids := make([]int32, b.Len)
	p.assign(pick.At(b.Cols, keys), fanOut, ids)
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

func (p *spillBuckets) rows() (n int) {
	for i := range p.spools {
		n += p.spools[i].rows
	}
	return n
}
