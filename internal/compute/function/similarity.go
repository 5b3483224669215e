package function

import (
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// maxPairs bounds the product of two lengths, for the measures whose time grows with it.
const maxPairs = 1 << 26

// characterBytes is the scratch space for one character: itself, and three distances.
const characterBytes = 28

// similarity makes an overload of a measure on the characters of two texts.
func similarity[R any](f func(m *Meter, a, b []rune) R) overload {
	const lengthOverhead = 8 // Adding this keeps a long text from passing beside an empty one.
	return metered2(func(m *Meter, a, b string) R {
		if int64(len(a)+lengthOverhead)*int64(len(b)+lengthOverhead) > maxPairs {
			refuse("texts of %d and %d bytes are too long to compare: the limit on their product is %d", len(a), len(b),
				maxPairs)
		}
		m.borrow(times(len(a)+len(b), characterBytes))
		return f(m, []rune(a), []rune(b))
	})
}

// damerau lets other edits come between the two characters of a swap, which editDistance does not.
func damerau(m *Meter, a, b []rune) int64 {
	width := len(b) + 1
	m.borrow(times(len(a)+1, 4*width))
	cost := make([]int32, (len(a)+1)*width) // cost[i*width+j] is the distance from a[:i] to b[:j].
	lastRow := map[rune]int{}               // the last i at which a had each character
	for i := range len(a) + 1 {
		lastColumn := 0 // the last j at which b had this row's character
		for j := range width {
			m.step(1)
			best := int32(i + j)
			if i > 0 && j > 0 {
				inserted := cost[i*width+j-1] + 1
				deleted := cost[(i-1)*width+j] + 1
				changed := cost[(i-1)*width+j-1] + int32(column.Bit(a[i-1] != b[j-1]))
				best = min(inserted, deleted, changed)
				if k := lastRow[b[j-1]]; k > 0 && lastColumn > 0 {
					best = min(best, cost[(k-1)*width+lastColumn-1]+int32(i-k+j-lastColumn-1))
				}
				if a[i-1] == b[j-1] {
					lastColumn = j
				}
			}
			cost[i*width+j] = best
		}
		if i > 0 {
			lastRow[a[i-1]] = i
		}
	}
	return int64(cost[len(cost)-1])
}

func hamming(m *Meter, a, b string) (count int64) {
	rest := b
	missing := 0 // the characters of a that b has no partner for
	for _, x := range a {
		m.step(1)
		y, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
		missing += int(column.Bit(size == 0))
		count += int64(column.Bit(x != y))
	}
	if missing > 0 || rest != "" {
		fail("hamming needs texts of one length, not of %d and %d", utf8.RuneCountInString(a), utf8.RuneCountInString(b))
	}
	return count
}

func jaccard(m *Meter, a, b string) float64 {
	if a == "" || b == "" {
		fail("jaccard needs texts that are not empty")
	}
	const inA, inB = 1, 2
	sides := map[rune]byte{}
	shared := 0.0
	for _, r := range a {
		m.step(1)
		sides[r] = inA
	}
	for _, r := range b {
		m.step(1)
		if sides[r] == inA {
			shared++
		}
		sides[r] |= inB
	}
	return shared / float64(len(sides))
}

func jaro(m *Meter, a, b []rune) float64 {
	window := max(max(len(a), len(b))/2-1, 0)
	taken := make([]bool, len(b))
	var matched []rune
	for i := range len(a) {
		m.step(1 + min(2*window, len(b)))
		for j := max(i-window, 0); j < min(i+window+1, len(b)); j++ {
			if !taken[j] && a[i] == b[j] {
				taken[j] = true
				matched = append(matched, a[i])
				break
			}
		}
	}
	if len(matched) == 0 {
		return float64(column.Bit(len(a)+len(b) == 0))
	}
	misplaced, next := 0, 0
	for j := range taken {
		if taken[j] {
			misplaced += int(column.Bit(b[j] != matched[next]))
			next++
		}
	}
	pairs := float64(len(matched))
	return (pairs/float64(len(a)) + pairs/float64(len(b)) + (pairs-float64(misplaced/2))/pairs) / 3
}

func jaroWinkler(m *Meter, a, b []rune) float64 {
	// Winkler's constants: a score above the threshold rises by a share for each character of a common prefix.
	const threshold, maxPrefix, share = 0.7, 4, 0.1
	score := jaro(m, a, b)
	prefix := 0
	for score > threshold && prefix < min(len(a), len(b), maxPrefix) && a[prefix] == b[prefix] {
		prefix++
	}
	return score + float64(prefix)*share*(1-score)
}

// editDistance counts the characters to insert, delete or change, and optionally the neighbours to swap.
func editDistance(m *Meter, a, b []rune, swaps bool) int {
	// These are the last three rows of the table of distances between prefixes.
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		m.step(1 + len(b))
		spare := older
		older = old
		old = row
		row = spare
		row[0] = i + 1
		for j := range len(b) {
			row[j+1] = min(row[j]+1, old[j+1]+1, old[j]+int(column.Bit(a[i] != b[j])))
			if swaps && i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
