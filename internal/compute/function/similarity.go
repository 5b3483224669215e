package function

import "github.com/ursusbridge/ursusbridge/internal/column"

// maxPairs bounds the product of two lengths, for the measures whose time grows with it.
const maxPairs = 1 << 26

func similarity[R any](f func(a, b []rune) R) overload {
	return fn2(func(a, b string) R {
		if int64(len(a)+8)*int64(len(b)+8) > maxPairs {
			refuse("texts of %d and %d bytes are too long to compare: the limit on their product is %d", len(a), len(b),
				maxPairs)
		}
		return f([]rune(a), []rune(b))
	})
}

// damerau lets other edits come between the two characters of a swap, which editDistance does not.
func damerau(a, b []rune) int64 {
	width := len(b) + 1
	checkSize(int64(len(a)+1), 4*int64(width))
	cost, lastRow := make([]int32, (len(a)+1)*width), map[rune]int{}
	for i := range len(a) + 1 {
		lastColumn := 0
		for j := range width {
			best := int32(i + j)
			if i > 0 && j > 0 {
				best = min(cost[i*width+j-1]+1, cost[(i-1)*width+j]+1,
					cost[(i-1)*width+j-1]+int32(column.Bit(a[i-1] != b[j-1])))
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

func hamming(a, b string) (count int64) {
	xs, ys := []rune(a), []rune(b)
	if len(xs) != len(ys) {
		fail("hamming needs texts of one length, not of %d and %d", len(xs), len(ys))
	}
	for i := range xs {
		count += int64(column.Bit(xs[i] != ys[i]))
	}
	return count
}

func jaccard(a, b string) float64 {
	if a == "" || b == "" {
		fail("jaccard needs texts that are not empty")
	}
	sides, shared := map[rune]byte{}, 0.0
	for _, r := range a {
		sides[r] = 1
	}
	for _, r := range b {
		shared += float64(column.Bit(sides[r] == 1))
		sides[r] |= 2
	}
	return shared / float64(len(sides))
}

func jaro(a, b []rune) float64 {
	window, taken := max(max(len(a), len(b))/2-1, 0), make([]bool, len(b))
	var matched []rune
	for i := range len(a) {
		for j := max(i-window, 0); j < min(i+window+1, len(b)); j++ {
			if !taken[j] && a[i] == b[j] {
				taken[j], matched = true, append(matched, a[i])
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
	m := float64(len(matched))
	return (m/float64(len(a)) + m/float64(len(b)) + (m-float64(misplaced/2))/m) / 3
}

func jaroWinkler(a, b []rune) float64 {
	score, prefix := jaro(a, b), 0
	for prefix < min(len(a), len(b), 4) && a[prefix] == b[prefix] && score > 0.7 {
		prefix++
	}
	return score + float64(prefix)*0.1*(1-score)
}
