//go:build !purego

package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
)

// snappyElements makes every kind of element, and returns how many bytes they stand for.
func snappyElements(r *rand.Rand) (src []byte, size int) {
	for range 1 + r.IntN(40) {
		n := 1 + r.IntN(1<<r.IntN(7))
		offset := 1 + r.IntN(max(1, min(size, 1<<r.IntN(12))))
		kind := r.IntN(5)
		low := 1 + r.IntN(5)
		if r.IntN(2) == 0 {
			// This literal is the start of a word, which the next element may complete.
			src = append(src, byte(low-1)<<2)
			src = append(src, binary.LittleEndian.AppendUint64(nil, r.Uint64())[:low]...)
			size += low
			n = 8 - low
			offset = 1 + r.IntN(min(size, 24))
			if kind == 2 {
				n += 4
			}
		}
		switch {
		case size == 0 || kind < 2:
			extra := 1 + r.IntN(4)
			if n > 60 || kind == 1 {
				n += r.IntN(190)
				src = append(src, byte(59+extra)<<2)
				src = append(src, binary.LittleEndian.AppendUint32(nil, uint32(n-1))[:extra]...)
			} else {
				src = append(src, byte(n-1)<<2)
			}
			for range n {
				src = append(src, byte(r.Uint32()))
			}
		case kind == 2 && offset < 2048:
			n = 4 + n%8
			src = append(src, byte(offset>>8<<5|(n-4)<<2|snappyCopy1), byte(offset))
		case kind == 3:
			src = binary.LittleEndian.AppendUint16(append(src, byte(n-1)<<2|snappyCopy2), uint16(offset))
		default:
			src = binary.LittleEndian.AppendUint32(append(src, byte(n-1)<<2|snappyCopy4), uint32(offset))
		}
		size += n
	}
	return src, size
}

func TestUnsnappyAgreesWithThePortableDecoder(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for i := range 40_000 {
		src, size := snappyElements(r)
		// Three blocks in four are damaged.
		switch i % 4 {
		case 1:
			src[r.IntN(len(src))] = byte(r.Uint32())
		case 2:
			src = src[:r.IntN(len(src))]
		case 3:
			size = max(1, size+r.IntN(81)-40)
		}
		guarded := bytes.Repeat([]byte{0xaa}, 64+size+128)
		got := guarded[64 : 64+size : 64+size+64]
		ok := Unsnappy(got, append(src, make([]byte, 64)...)[:len(src)], i%8 < 4)
		want, err := s2.Decode(nil, append(binary.AppendUvarint(nil, uint64(size)), src...))
		wrongResult := ok && (err != nil || !bytes.Equal(got, want))
		refusedValid := !ok && hasAVX2 && i%4 == 0
		if wrongResult || refusedValid {
			t.Fatalf("%x: ok is %v, and the other decoder gave %v", src, ok, err)
		}
		edge := bytes.Repeat([]byte{0xaa}, 64)
		if !bytes.HasPrefix(guarded, edge) || !bytes.HasSuffix(guarded, edge) {
			t.Fatalf("%x: it wrote outside its buffer", src)
		}
	}
}
