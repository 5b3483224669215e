package chunk

import (
	"math"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

// paysOff judges from a chunk's first page whether a dictionary will make the whole chunk smaller.
// The page has these ids, its dictionary these entries and bytes, and the chunk about this many such pages.
func paysOff(ids []uint32, entries, bytes int, pages float64, compressed bool) bool {
	if entries == 0 || 8*entries <= len(ids) {
		return entries > 0
	}
	values, entrySize := float64(len(ids))*pages, float64(bytes)/float64(entries)
	runs := float64(rle.CountRuns(ids))
	distinct := extrapolate(float64(entries), runs, pages)
	if pages > 1 && distinct*entrySize > 2*softLimit {
		return false
	}
	width := float64(indexWidth(distinct))
	indices := min(values*width/8, runs*pages*(1+math.Ceil(width/8)))
	if !compressed {
		return distinct*entrySize+indices < values*entrySize
	}
	// A codec about halves a value, though not below four bytes, and takes a repeat for next to nothing.
	entrySize = max(min(entrySize, 4), 0.55*entrySize)
	return distinct*entrySize+indices < runs*pages*entrySize
}

// extrapolate returns the distinct values to expect in factor times as many draws,
// if they are drawn evenly from a set of the size that best explains those seen so far.
func extrapolate(distinct, draws, factor float64) float64 {
	expected := func(set, draws float64) float64 { return -set * math.Expm1(-draws/set) }
	lo, hi := distinct, 1000*draws*factor
	for hi > 1.01*lo {
		if mid := math.Sqrt(lo * hi); expected(mid, draws) < distinct {
			lo = mid
		} else {
			hi = mid
		}
	}
	return max(distinct, expected(lo, draws*factor))
}
