package simd

// joinSlack is how far past a value's end it may be read and written. Moves of a fixed size beat calls and branches.
const joinSlack = 64

// Join copies values one after another into dst, until the next would leave less than 64 bytes of it unused.
// Value i is the span of data, a start and a length, at position picks[i] of spans. ends[i] gets its end in dst, plus
// base. Join returns how many values it copied, and their bytes. It is fastest when data goes on for 64 bytes past
// each value. short is a hint that few values have more than 32 bytes.
func Join(
	dst []byte, ends []int32, base int, data []byte, spans [][2]uint32, picks []uint32, short bool,
) (done, size int) {
	ends = ends[:len(picks)]
	done, size = joinFast(dst, ends, base, data, spans, picks, short)
	more, moreSize := joinGo(dst[size:], ends[done:], base+size, data, spans, picks[done:])
	return done + more, size + moreSize
}

func joinGo(dst []byte, ends []int32, base int, data []byte, spans [][2]uint32, picks []uint32) (done, size int) {
	const oneMove = 16
	for i, pick := range picks {
		start, length := int(spans[pick][0]), int(spans[pick][1])
		if size+length+joinSlack > len(dst) {
			return i, size
		}
		if length <= oneMove && start+oneMove <= len(data) {
			*(*[oneMove]byte)(dst[size:]) = [oneMove]byte(data[start:])
		} else {
			copy(dst[size:], data[start:start+length])
		}
		size += length
		ends[i] = int32(base + size)
	}
	return len(picks), size
}
