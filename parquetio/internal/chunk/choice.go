package chunk

import (
	"math"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
)

const (
	// Past softLimit bytes, a dictionary is given up if it still grows fast. It passes hardLimit by at most a page.
	softLimit = 2 << 20
	hardLimit = 256 << 20
	// A page is repetitive if it has at least this many values for each entry that it adds to the dictionary.
	repetitiveRatio = 8
	// minSample is the fewest values to judge by. Fewer say little about the rest of a chunk.
	minSample = 256

	// A codec is taken to shrink a value to compressedShare of its size, but not below minCompressedBytes.
	compressedShare    = 0.55
	minCompressedBytes = 4
)

// indexPage settles whether the page, and those after it, use the dictionary.
// It returns the bits of an index, and the bytes by which the dictionary grew.
func (c *Column) indexPage(p *page, s *Scratch, pages float64) (width, growth int) {
	st := &c.page
	onlyPage := pages == 1 && len(c.chunk.pages) == 0
	judged := !c.decided && !c.leaf.Categorical && (st.values >= minSample || onlyPage)
	if judged && c.enc.looksDistinct(c, pages) {
		c.dropDictionary()
		return 0, 0
	}
	if st.values > 0 {
		c.enc.index(c, p)
	}
	entries, bytes := c.enc.size()
	if judged && (!paysOff(st.ids, entries, bytes, pages, c.codec.Compresses()) || c.beatsDictionary(s, entries, pages)) {
		c.dropDictionary()
		return 0, 0
	}
	if st.values > 0 {
		c.enc.bound(c, p, s, onlyPage)
		c.decided = true
	}

	// This page uses the dictionary in any case. The limits only stop later pages from adding to it.
	growsFast := repetitiveRatio*(entries-c.dictEntries) > st.values
	if bytes > hardLimit || bytes > softLimit && growsFast && !c.leaf.Categorical {
		c.indexing = false
	}
	p.encoding = format.RLEDictionary
	growth = bytes - c.dictBytes
	c.dictEntries, c.dictBytes = entries, bytes
	return indexWidth(float64(entries)), growth
}

// dropDictionary makes the chunk plain, from the staged page on.
func (c *Column) dropDictionary() {
	c.enc.revert(c)
	pool.Put(c.enc.take())
	c.indexing = false
}

// indexWidth returns the bits that an id needs in a dictionary of so many entries.
func indexWidth(entries float64) int { return int(math.Ceil(math.Log2(max(entries, 2)))) }

// paysOff judges from a chunk's first page whether a dictionary will make the whole chunk smaller.
// The page has these ids, its dictionary these entries and bytes, and the chunk about this many such pages.
func paysOff(ids []uint32, entries, bytes int, pages float64, compressed bool) bool {
	if entries == 0 || repetitiveRatio*entries <= len(ids) {
		return entries > 0
	}
	values := float64(len(ids)) * pages
	entrySize := float64(bytes) / float64(entries)
	runs := float64(rle.CountRuns(ids))
	distinct := extrapolate(float64(entries), runs, pages)
	if pages > 1 && distinct*entrySize > 2*softLimit {
		return false
	}
	width := float64(indexWidth(distinct))
	bitPacked := values * width / 8
	runLength := runs * pages * (1 + math.Ceil(width/8))
	indices := min(bitPacked, runLength)
	if !compressed {
		return distinct*entrySize+indices < values*entrySize
	}
	// A codec stores a repeat of the previous value in almost no space, so plain pages cost a value for each run.
	entrySize = compressedEntry(entrySize)
	return distinct*entrySize+indices < runs*pages*entrySize
}

// compressedEntry returns what a value of this size is taken to cost after compression.
func compressedEntry(size float64) float64 {
	return max(min(size, minCompressedBytes), compressedShare*size)
}

// extrapolate returns the distinct values to expect in factor times as many draws,
// if they are drawn evenly from a set of the size that best explains those seen so far.
func extrapolate(distinct, draws, factor float64) float64 {
	expected := func(set, draws float64) float64 { return -set * math.Expm1(-draws/set) }
	// Bisect for the size of the set.
	const (
		largestSet = 1000 // times the draws, at which nearly every draw is a new value
		tolerance  = 1.01
	)
	lo, hi := distinct, largestSet*draws*factor
	for hi > tolerance*lo {
		mid := math.Sqrt(lo * hi)
		if expected(mid, draws) < distinct {
			lo = mid
		} else {
			hi = mid
		}
	}
	return max(distinct, expected(lo, draws*factor))
}
