package dict

import (
	"iter"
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
	for g, at := range sampledGroups(len(page), groups) {
		*(*[neighbours]T)(sample[g*neighbours:]) = [neighbours]T(page[at:])
	}
	repeated, repeats := countRepeats(sample)
	return repeated <= fewRepeated && repeats <= len(sample)/8
}

// LooksUnique is LooksDistinct for a page of n strings, of which at most so many differ.
// identify stands for a string by a number, and is called with rising positions.
//
// A string is so much longer than its index that fewer repeats pay, so the sample is larger and must have fewer.
func LooksUnique(n, distinct int, chunkValues float64, identify func(i int) uint64) bool {
	const (
		stringsPerRoot = 2 * samplePerRoot
		fewRepeats     = 2
	)
	groups := int(stringsPerRoot*math.Sqrt(chunkValues)) / neighbours
	size, allowed := groups*neighbours, fewRepeats
	if size >= n {
		size, allowed = n, 0
	}
	if size == 0 || distinct+allowed < size {
		return false
	}
	sample := pool.Get[int64](size)
	defer pool.Put(sample)
	if size == n {
		for i := range sample {
			sample[i] = int64(identify(i))
		}
	} else {
		for g, at := range sampledGroups(n, groups) {
			for i := range neighbours {
				sample[g*neighbours+i] = int64(identify(at + i))
			}
		}
	}
	_, repeats := countRepeats(sample)
	return repeats <= allowed
}

// sampledGroups yields the number and the position of each group of neighbours among n values.
// Each lies at a random place in its own stretch, since even steps could miss a cycle.
func sampledGroups(n, groups int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		var random rand.PCG
		stretch := n / groups
		for g := range groups {
			if !yield(g, g*stretch+int(uint32(random.Uint64())%uint32(stretch-neighbours+1))) {
				return
			}
		}
	}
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
