package delta

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// lengthBytes is the size of the length before a PLAIN byte array.
const lengthBytes = 4

// AppendLengths appends n PLAIN byte arrays as DELTA_LENGTH_BYTE_ARRAY: all their lengths, and then all their bytes.
func AppendLengths(dst, plain []byte, n int) []byte {
	lengths := pool.Get[int32](n)
	defer pool.Put(lengths)
	at := 0
	for i := range lengths {
		lengths[i] = int32(binary.LittleEndian.Uint32(plain[at:]))
		at += lengthBytes + int(lengths[i])
	}
	return appendSuffixes(AppendInts(dst, lengths), plain, nil, lengths)
}

// AppendPrefixed appends n PLAIN byte arrays as DELTA_BYTE_ARRAY: how much of the one before each starts with,
// and then the rest of each as DELTA_LENGTH_BYTE_ARRAY.
func AppendPrefixed(dst, plain []byte, n int) []byte {
	prefixes, suffixes := pool.Get[int32](n), pool.Get[int32](n)
	defer pool.Put(prefixes)
	defer pool.Put(suffixes)
	var previous []byte
	rest := plain
	for i := range prefixes {
		value := rest[lengthBytes:][:binary.LittleEndian.Uint32(rest)]
		shared := commonPrefix(previous, value)
		prefixes[i] = int32(shared)
		suffixes[i] = int32(len(value) - shared)
		previous = value
		rest = rest[lengthBytes+len(value):]
	}
	dst = AppendInts(dst, prefixes)
	dst = AppendInts(dst, suffixes)
	return appendSuffixes(dst, plain, prefixes, suffixes)
}

// commonPrefix returns how many bytes two values start with alike.
func commonPrefix(a, b []byte) int {
	limit := min(len(a), len(b))
	n := 0
	for ; n+8 <= limit; n += 8 {
		if differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:]); differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < limit && a[n] == b[n] {
		n++
	}
	return n
}

// appendSuffixes appends the bytes of each PLAIN value, less its prefix. With nil prefixes it takes them all.
func appendSuffixes(dst, plain []byte, prefixes, suffixes []int32) []byte {
	// A short value is copied with what follows it, since a copy of fixed size has no branch on the length.
	const overrun = 32
	to := len(dst)
	dst = slices.Grow(dst, len(plain)+overrun)
	dst = dst[:cap(dst)]
	from := 0
	for i, n := range suffixes {
		from += lengthBytes
		if prefixes != nil {
			from += int(prefixes[i])
		}
		if n <= overrun && from+overrun <= len(plain) {
			out, in := (*[overrun]byte)(dst[to:]), (*[overrun]byte)(plain[from:])
			*(*[16]byte)(out[:]) = [16]byte(in[:])
			*(*[16]byte)(out[16:]) = [16]byte(in[16:])
		} else {
			copy(dst[to:], plain[from:][:n])
		}
		from += int(n)
		to += int(n)
	}
	return dst[:to]
}
