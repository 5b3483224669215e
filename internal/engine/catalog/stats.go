package catalog

import (
	"math/rand/v2"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

const (
	sampleRows = 1024
	// minRepeated is the number of values that a sample must hold more than once to say how many it missed.
	minRepeated = 8
)

// estimate is shared by the versions of a table, and made again once that has doubled or halved.
type estimate struct {
	mu       sync.Mutex
	rows     int64
	distinct []int64
}

// Stats implements source.Source.
func (t Table) Stats() source.Stats {
	rows := t.Rows()
	e := t.estimate
	if e == nil {
		return source.Stats{Rows: rows}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if rows > 2*e.rows || 2*rows < e.rows {
		e.rows = rows
		e.distinct = make([]int64, len(t.Entry.Fields))
		for c, f := range t.Entry.Fields {
			if !f.Type.IsNested() {
				e.distinct[c] = t.distinct(c, rows)
			}
		}
	}
	return source.Stats{Rows: rows, Distinct: e.distinct}
}

// distinct estimates a column's distinct values from a sample of what is in memory, or gives 0.
func (t Table) distinct(c int, totalRows int64) int64 {
	seen := t.sample(c, totalRows)
	var once, twice int
	for _, times := range seen {
		switch times {
		case 1:
			once++
		case 2:
			twice++
		}
	}
	repeated := len(seen) - once
	switch {
	case totalRows <= sampleRows || once == 0:
		return int64(len(seen))
	case repeated < minRepeated && once > minRepeated:
		return 0
	}
	return int64(len(seen) + once*(once-1)/(2*(twice+1))) // Chao's estimator
}

// sample counts the hashes of rows from all over a column. It returns nil unless all of that is in memory.
func (t Table) sample(c int, totalRows int64) map[uint64]int {
	seen := map[uint64]int{}
	random := rand.New(rand.NewPCG(1, 1)) // the same table always gets the same plan
	for _, s := range t.Segments {
		cached := s.Cached([]int{c})
		if cached == nil {
			return nil
		}
		share := (int64(s.Rows())*sampleRows + totalRows - 1) / totalRows
		rows := make([]int32, min(int64(s.Rows()), share))
		for i := range rows { // one from each of as many equal stretches
			lo := i * s.Rows() / len(rows)
			hi := (i + 1) * s.Rows() / len(rows)
			rows[i] = int32(lo + random.IntN(hi-lo))
		}
		hashes := make([]uint64, len(rows))
		kernel.Hash(cached[0].Take(rows), hashes, false)
		for _, h := range hashes {
			seen[h]++
		}
	}
	return seen
}
