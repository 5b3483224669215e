package simd

import "bytes"

// Between sets bit i of out where lo <= values[i] <= hi, and clears the others. lo is at most hi.
func Between[T int32 | int64](out []uint64, values []T, lo, hi T) {
	done := betweenFast(out, values, lo, hi)
	betweenGo(out[done/64:], values[done:], lo, hi)
}

func betweenGo[T int32 | int64](out []uint64, values []T, lo, hi T) {
	span := uint64(int64(hi) - int64(lo))
	for w := 0; w*64 < len(values); w++ {
		var word uint64
		for i, v := range values[w*64 : min(w*64+64, len(values))] {
			var bit uint64
			if uint64(int64(v)-int64(lo)) <= span {
				bit = 1
			}
			word |= bit << (i & 63)
		}
		out[w] = word
	}
}

// Index is bytes.Index, for a long text in which the needle's first byte is common.
func Index(text, needle []byte) int {
	at := 0
	// After a few false candidates in a row, bytes.Index takes over: its worst case is linear.
	for misses := 0; len(needle) > 1 && misses < 8+at/32; misses++ {
		skip, found := candidate(text[at:], needle)
		if at += skip; !found {
			break
		}
		if bytes.HasPrefix(text[at:], needle) {
			return at
		}
		at++
	}
	if i := bytes.Index(text[at:], needle); i >= 0 {
		return at + i
	}
	return -1
}
