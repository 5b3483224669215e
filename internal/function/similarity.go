package function

import "github.com/ursusbridge/ursusbridge/internal/column"

// maxPairs bounds the product of two lengths, for the measures whose time grows with it.
const maxPairs = 1 << 26

// bounded returns a, unless comparing it with b would take too long.
func bounded(a, b string) string {
	if int64(len(a)+8)*int64(len(b)+8) > maxPairs {
		refuse("texts of %d and %d bytes are too long to compare: the limit on their product is %d", len(a), len(b), maxPairs)
	}
	return a
}

func hamming(a, b string) (count int64) {
	if len(a) != len(b) {
		fail("hamming needs texts of one length, not of %d and %d bytes", len(a), len(b))
	}
	for i := range len(a) {
		count += int64(column.Bit(a[i] != b[i]))
	}
	return count
}

func jaccard(a, b string) float64 {
	if a == "" || b == "" {
		fail("jaccard needs texts that are not empty")
	}
	var seen [256]byte
	for side, s := range [...]string{a, b} {
		for i := range len(s) {
			seen[s[i]] |= 1 << side
		}
	}
	var counts [4]float64
	for _, sides := range seen {
		counts[sides]++
	}
	return counts[3] / (256 - counts[0])
}

func jaro(a, b string) float64 {
	window, taken := max(max(len(bounded(a, b)), len(b))/2-1, 0), make([]bool, len(b))
	var matched []byte
	for i := range len(a) {
		for j := max(i-window, 0); j < min(i+window+1, len(b)); j++ {
			if !taken[j] && a[i] == b[j] {
				taken[j], matched = true, append(matched, a[i])
				break
			}
		}
	}
	if len(matched) == 0 {
		return float64(column.Bit(a == b))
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

func jaroWinkler(a, b string) float64 {
	similarity, prefix := jaro(a, b), 0
	for prefix < min(len(a), len(b), 4) && a[prefix] == b[prefix] && similarity > 0.7 {
		prefix++
	}
	return similarity + float64(prefix)*0.1*(1-similarity)
}
