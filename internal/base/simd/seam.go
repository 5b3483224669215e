package simd

// SwapWords copies pairs of words, swapping each pair. Each pair of src is a 128-bit integer, with its signed high
// word first. The result bounds their magnitudes, so that the caller can often skip a check of each value. It is the
// OR of all values, with the negative ones inverted, and no magnitude is above it plus one.
func SwapWords(dst, src []uint64) (hi, lo uint64) {
	done, hi, lo := swapWordsFast(dst[:len(src)], src)
	restHi, restLo := swapWordsGo(dst[done:], src[done:])
	return hi | restHi, lo | restLo
}

func swapWordsGo(dst, src []uint64) (hi, lo uint64) {
	for i := 0; i+1 < len(src); i += 2 {
		h, l := src[i], src[i+1]
		sign := uint64(int64(h) >> 63)
		dst[i], dst[i+1] = l, h
		hi |= h ^ sign
		lo |= l ^ sign
	}
	return hi, lo
}

// Narrow keeps the low 32 bits of each value, and reports whether all lie from 0 up to but not including limit.
func Narrow(dst []int32, src []int64, limit uint32) bool {
	done, ok := narrowFast(dst[:len(src)], src, limit)
	return narrowGo(dst[done:], src[done:], limit) && ok
}

func narrowGo(dst []int32, src []int64, limit uint32) bool {
	var top uint64 // As unsigned, a negative value is above every limit.
	for i, v := range src {
		dst[i] = int32(v)
		top = max(top, uint64(v))
	}
	return top < uint64(limit)
}
