package simd

import "encoding/binary"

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

// ShortValue is a value of up to 15 bytes, which one move copies.
type ShortValue struct {
	Bytes [15]byte
	Len   uint8
}

// JoinShort is Join for short values. dst has 16 bytes for each pick, so all are copied. It returns their bytes.
func JoinShort(dst []byte, ends []int32, base int, values []ShortValue, picks []uint32) (size int) {
	done, size := joinShortFast(dst[:16*len(picks)], ends[:len(picks)], base, values, picks)
	return size + joinShortGo(dst[size:], ends[done:], base+size, values, picks[done:])
}

func joinShortGo(dst []byte, ends []int32, base int, values []ShortValue, picks []uint32) (size int) {
	for i, pick := range picks {
		*(*[15]byte)(dst[size:]) = values[pick].Bytes
		size += int(values[pick].Len & 15)
		ends[i] = int32(base + size)
	}
	return size
}

// FindSpans fills spans with the start and the length of values that each follow their length, of four bytes, from
// position pos of data on. It returns the position after them, which is past the end of data if they are not all there.
func FindSpans(spans [][2]uint32, data []byte, pos int) int {
	done, pos := findSpansFast(spans, data, pos)
	return findSpansGo(spans[done:], data, pos)
}

func findSpansGo(spans [][2]uint32, data []byte, pos int) int {
	for i := range spans {
		if pos+4 > len(data) {
			return pos + 4
		}
		length := binary.LittleEndian.Uint32(data[pos : pos+4 : pos+4])
		spans[i] = [2]uint32{uint32(pos + 4), length}
		pos += 4 + int(length)
	}
	return pos
}
