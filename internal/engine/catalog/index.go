package catalog

import (
	"math"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// index finds the rows of one segment by the values of some columns. A segment never changes, so its index is right
// in every snapshot, and neither a commit nor a rollback has anything to do.
type index struct {
	columns  []int
	rows     int
	table    atomic.Pointer[hashTable] // nil until it is built, and once it is evicted
	building atomic.Bool
	spent    atomic.Int64 // what lookups have cost for want of the table, in rows that could have been indexed instead
	lastUsed atomic.Int64 // by the clock of IndexMemory
}

// hashTable lists rows by the hash of their key. It holds no values, so what it finds may include other rows.
type hashTable struct {
	shift   int     // turns a hash into a bucket
	starts  []int32 // each bucket's first entry; and at the end, the number of entries
	entries []hashEntry
}

type hashEntry struct {
	tag uint32 // other bits of the hash than those that choose the bucket
	row int32
}

const (
	// rowsPerBucket is the most rows that a bucket has on average.
	rowsPerBucket = 8
	// indexBytesPerRow bounds the size of a hashTable: an entry, and a share of a bucket's start.
	indexBytesPerRow = 9
	// tagShift passes over the lowest bits of a hash, which are the weakest.
	tagShift = 8
)

func tagOf(hash uint64) uint32 { return uint32(hash >> tagShift) }

// newHashTable sorts rows into buckets by counting, so it takes linear time however many share a key.
func newHashTable(hashes []uint64) *hashTable {
	bucketBits := bits.Len(uint(len(hashes) / rowsPerBucket))
	t := &hashTable{
		shift:   64 - bucketBits,
		starts:  make([]int32, 1<<bucketBits+1),
		entries: make([]hashEntry, len(hashes)),
	}
	for _, h := range hashes {
		t.starts[h>>t.shift]++
	}
	for i := 1; i < len(t.starts); i++ {
		t.starts[i] += t.starts[i-1]
	}
	for row, h := range hashes { // each bucket is filled from its end, which leaves its start
		t.starts[h>>t.shift]--
		t.entries[t.starts[h>>t.shift]] = hashEntry{tagOf(h), int32(row)}
	}
	return t
}

// find returns the rows that may have one of the hashes, in order. It gives up once they are more than limit.
func (t *hashTable) find(hashes []uint64, limit int) (rows []int32, ok bool) {
	for _, h := range hashes {
		bucket := h >> t.shift
		for _, e := range t.entries[t.starts[bucket]:t.starts[bucket+1]] {
			if e.tag != tagOf(h) {
				continue
			}
			if len(rows) == limit {
				return nil, false
			}
			rows = append(rows, e.row)
		}
	}
	slices.Sort(rows)
	return slices.Compact(rows), true
}

// hashKeys returns a hash for each row of some columns of a table. It is a sum with a term for each column, so the
// hashes of parts of a key add up to the hash of the key.
func hashKeys(columns []int, values []*column.Vector) []uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	sums := make([]uint64, values[0].Len)
	terms := make([]uint64, min(len(sums), column.BatchRows))
	for i, v := range values {
		factor := goldenRatio * uint64(2*columns[i]+1) // odd, and different for each column
		for lo := 0; lo < v.Len; lo += len(terms) {
			run := v.Slice(lo, min(v.Len, lo+len(terms)))
			kernel.Hash(run, terms, false)
			for row, term := range terms[:run.Len] {
				sums[lo+row] += term * factor
			}
		}
	}
	return sums
}

// mostlyDistinct reports whether a sample of some columns has few repeats, so that a key would find few rows.
func mostlyDistinct(columns []int, values []*column.Vector) bool {
	const sampled = 128
	rows := make([]int32, sampled)
	for i := range rows {
		rows[i] = int32(i * values[0].Len / sampled)
	}
	sample := (&column.Batch{Cols: values, Len: values[0].Len}).Take(rows)
	hashes := hashKeys(columns, sample.Cols)
	slices.Sort(hashes)
	return len(slices.Compact(hashes)) >= sampled/2
}

// neverBuilt is what an index that would be of no use is said to have spent.
const neverBuilt = math.MinInt64
