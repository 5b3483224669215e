package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// spilledJoin joins inputs whose right side does not fit in memory. It is a Grace hash join.
//
//  1. The right input has been spilled into buckets, by the hash of its keys. The left one is spilled likewise, so
//     that rows which match are in buckets of the same number.
//  2. Each pair of buckets is joined in turn, by whichever algorithm suits the join. A right bucket that is still too
//     large spills again, under another hash.
//  3. Hashing cannot divide the rows of one key. Where the kind of join allows it, such a bucket is joined half at a
//     time, or is cut down to its distinct keys. Otherwise it must fit in memory.
type spilledJoin struct{ *join }

const (
	// A bucket within smallBucketBytes, and within a fraction of the memory limit, is not worth spilling again.
	smallBucketBytes   = 256 << 10
	smallBucketDivisor = 32
	// loadedBucketCost multiplies a bucket's size on disk, to estimate the memory that its rows take in a join.
	loadedBucketCost = 4
)

func (j *spilledJoin) run(left leftInput, rights *spillBuckets) (operator, error) {
	lefts := &spillBuckets{bucketHash: rights.bucketHash}
	err := j.drain(func(t *task) operator { return left(t, nil) }, func() sink {
		return func(b *column.Batch, _ int) error { return lefts.add(j.task, b, j.left.spillBy, onDisk) }
	})
	return chained(fanOut, func(i int) (operator, error) {
		right := &rights.spools[i]
		divisible := right.rows < rights.rows()
		return j.joinBuckets(&lefts.spools[i], right, rights.level+1, divisible)
	}), err
}

// joinBuckets joins one pair of buckets. divisible is false if hashing has just failed to divide the right one.
func (j *spilledJoin) joinBuckets(left, right *spool, level int, divisible bool) (operator, error) {
	if left.rows == 0 && !j.marksRight() {
		return nothing(), nil
	}
	large := right.bytes() > min(smallBucketBytes, j.Memory.Limit()/smallBucketDivisor)
	divisible = divisible && level < maxSpillLevel
	skewed := large && !divisible
	if skewed && j.shouldHalve(right) {
		half := len(right.blocks) / 2
		halves := [][]block{right.blocks[:half], right.blocks[half:]}
		return chained(2, func(i int) (operator, error) {
			return j.joinBuckets(left, spoolOf(halves[i]), level, false)
		}), nil
	}
	rights := right.read
	if skewed && j.onlyKeysCount() {
		rights = func(t *task) operator {
			return deferred(func() (operator, error) { return t.distinctRows(j.right.exprs).run(right.read, nil, 0) })
		}
	}
	lefts := func(t *task, _ []runtimeFilter) operator { return left.read(t) }
	return j.join.run(lefts, rights, level, large && divisible)
}

// shouldHalve reports whether a right bucket is too large to hold, and may be joined a piece at a time. It may where
// a left row's output for one piece does not depend on the others.
func (j *spilledJoin) shouldHalve(right *spool) bool {
	piecewise := j.needsMatch() && j.Kind != plan.Semi && j.AsOf == nil
	if !piecewise || len(right.blocks) < 2 {
		return false
	}
	return loadedBucketCost*right.bytes()+j.indexBytes(right.rows) > j.share(0)
}
