package kernel

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// Buckets is the result of a counting sort: it lists rows by a number that each has, such as the id of its key.
type Buckets struct {
	Starts []int32 // where each bucket starts in Rows, and at last where the final one ends
	Rows   []int32 // bucket after bucket, ascending within each
}

// NewBuckets puts row i into bucket ids[i], of n buckets. It leaves out rows with a negative id.
func NewBuckets(ids []int32, n int, poll func()) Buckets {
	// One array serves all three passes. The first counts bucket id in starts[id+2]. The second sums the counts,
	// which leaves the bucket's start in starts[id+1]. The third advances that entry as it fills the bucket, until it
	// is the bucket's end, and so the start of bucket id+1.
	starts := make([]int32, n+2)
	for i, id := range ids {
		if i%pollRows == 0 {
			poll()
		}
		if id >= 0 {
			starts[id+2]++
		}
	}
	for i := 2; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	rows := mem.Raw[int32](int(starts[n+1]))
	for i, id := range ids {
		if i%pollRows == 0 {
			poll()
		}
		if id >= 0 {
			rows[starts[id+1]] = int32(i)
			starts[id+1]++
		}
	}
	return Buckets{Starts: starts[:n+1], Rows: rows}
}

// Of returns the rows in a bucket.
func (b Buckets) Of(id int) []int32 { return b.Rows[b.Starts[id]:b.Starts[id+1]] }
