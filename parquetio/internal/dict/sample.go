package dict

import (
	"math"
	"math/rand/v2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

const (
	// A sample of samplePerRoot times the square root of a chunk's length has about 16 values that it holds twice, if
	// they are drawn from a set of half that length. A larger set makes a dictionary that saves nothing.
	samplePerRoot = 4
	fewRepeated   = 6
	// Neighbours are sampled together, so that runs show.
	neighbours = 4
)

// LooksDistinct judges from a sample of a page that a chunk of so many such values has too few repeats for a
// dictionary. It takes a fraction of the time of a trial, and says no if in doubt. The same page gets the same answer.
func LooksDistinct[T int32 | int64](page []T, chunkValues float64) bool {
	groups := int(samplePerRoot*math.Sqrt(chunkValues)) / neighbours
	if groups < 4*fewRepeated || 2*groups*neighbours > len(page) {
		return false
	}
	sample := pool.Get[T](groups * neighbours)
	defer pool.Put(sample)
	// Each group lies at a random place in its own stretch of the page, since even steps could miss a cycle.
	var random rand.PCG
	stretch := len(page) / groups
	for g := range groups {
		at := g*stretch + int(uint32(random.Uint64())%uint32(stretch-neighbours+1))
		*(*[neighbours]T)(sample[g*neighbours:]) = [neighbours]T(page[at:])
	}
	repeated, repeats := countRepeats(sample)
	return repeated <= fewRepeated && repeats <= len(sample)/8
}

// countRepeats returns how many different values occur more than once, and how many values are not a first occurrence.
func countRepeats[T int32 | int64](values []T) (repeated, repeats int) {
	const again = 1 << 30 // marks the slot of a value that has been counted as repeated
	slots := pool.Get[uint32](tableSize(len(values), 0))
	defer pool.Put(slots)
	clear(slots)
	mask := uint64(len(slots) - 1)
	for i, v := range values {
		at := mix(uint64(v), 0)
		for slots[at&mask] != 0 && values[slots[at&mask]&^(taken|again)] != v {
			at++
		}
		slot := &slots[at&mask]
		if *slot == 0 {
			*slot = taken | uint32(i)
			continue
		}
		repeats++
		if *slot&again == 0 {
			repeated++
			*slot |= again
		}
	}
	return repeated, repeats
}
