package kernel

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// Buckets lists rows by a number that each has, keeping their order.
type Buckets struct{ Starts, Rows []int32 }

// NewBuckets puts row i into bucket ids[i], of n buckets. It leaves out rows with a negative id.
func NewBuckets(ids []int32, n int, poll func()) Buckets {
	// Counting two places up leaves each bucket's start one place up, where filling moves it to its end.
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
	return Buckets{starts[:n+1], rows}
}

// Of returns the rows in a bucket.
func (b Buckets) Of(id int) []int32 { return b.Rows[b.Starts[id]:b.Starts[id+1]] }
