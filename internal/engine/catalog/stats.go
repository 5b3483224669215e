package catalog

import (
	"math/rand/v2"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const sampleRows = 1024

// estimate is shared by the versions of a table, and made again once that has doubled or halved.
type estimate struct {
	mu       sync.Mutex
	rows     int64
	distinct []int64
}

// Stats implements source.Source.
func (t Table) Stats() source.Stats {
	stats := source.Stats{Rows: t.Rows()}
	if e := t.estimate; e != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		if stats.Rows > 2*e.rows || 2*stats.Rows < e.rows {
			e.rows, e.distinct = stats.Rows, make([]int64, len(t.Entry.Fields))
			for c, f := range t.Entry.Fields {
				if !f.Type.IsNested() {
					e.distinct[c] = t.distinct(c, stats.Rows)
				}
			}
		}
		stats.Distinct = e.distinct
	}
	return stats
}

// distinct estimates a column's distinct values from a sample of what is in memory, or gives 0.
func (t Table) distinct(c int, total int64) int64 {
	seen, rnd := map[uint64]int{}, rand.New(rand.NewPCG(1, 1))
	for _, s := range t.Segments {
		cached := s.Cached([]int{c})
		if cached == nil {
			return 0
		}
		rows := make([]int32, min(int64(s.Rows()), (int64(s.Rows())*sampleRows+total-1)/total))
		for i := range rows {
			lo, hi := i*s.Rows()/len(rows), (i+1)*s.Rows()/len(rows)
			rows[i] = int32(lo + rnd.IntN(hi-lo))
		}
		hashes := make([]uint64, len(rows))
		kernel.Hash(cached[0].Take(rows), hashes, false)
		for _, h := range hashes {
			seen[h]++
		}
	}
	var times [4]int
	for _, n := range seen {
		times[min(n, 3)]++
	}
	switch once, twice := times[1], times[2]; {
	case total <= sampleRows || once == 0:
		return int64(len(seen))
	case len(seen)-once < 8 && once > 8: // too few repeats to tell
		return 0
	default: // Chao's estimator
		return int64(len(seen) + once*(once-1)/(2*(twice+1)))
	}
}
