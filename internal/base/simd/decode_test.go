package simd

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// These tests hold the reader's loops, and their twins, to the plainest code that does the same.

// eachSize tries every small size and some larger ones, each with a seed of its own.
func eachSize(test func(rng *rand.Rand, n int)) {
	for n := 0; n < 3000; n += 1 + n/100*37 {
		test(rand.New(rand.NewPCG(uint64(n), 0)), n)
	}
}

func draw[T uint8 | int32 | uint32 | uint64](rng *rand.Rand, n int, below uint64) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(rng.Uint64N(below))
	}
	return values
}

// validity returns a bitmap that is all clear, all set or mixed, and how many of its first n bits are set.
func validity(rng *rand.Rand, n int) (valid []byte, set int) {
	valid = make([]byte, (n+7)/8)
	share := rng.IntN(5)
	for i := range n {
		if rng.IntN(4) < share {
			valid[i/8] |= 1 << (i % 8)
			set++
		}
	}
	return valid, set
}

func TestCopyUncached(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		src, got := draw[uint8](rng, n, 256), draw[uint8](rng, n+128, 256)
		want := slices.Clone(got)
		at := rng.IntN(64)
		copy(want[at:], src)
		CopyUncached(got[at:], src)
		if !bytes.Equal(got, want) {
			t.Fatalf("%d bytes at offset %d", n, at)
		}
	})
}

func checkSpread[T uint8 | uint32 | uint64](t *testing.T, rng *rand.Rand, n int) {
	valid, set := validity(rng, n)
	src := draw[T](rng, set+rng.IntN(2)*8, 1<<63)[:set]
	want := make([]T, n)
	next := 0
	for i := range want {
		if valid[i/8]>>(i%8)&1 == 1 {
			want[i] = src[next]
			next++
		}
	}
	for _, spread := range []func(dst, src []T, valid []byte) int{Spread[T], spreadGo[T]} {
		got := draw[T](rng, n, 1<<63)
		if used := spread(got, src, valid); used != set || !slices.Equal(got, want) {
			t.Fatalf("%d slots of %T: used %d values of %d", n, got, used, set)
		}
	}
}

func TestSpread(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		checkSpread[uint8](t, rng, n)
		checkSpread[uint32](t, rng, n)
		checkSpread[uint64](t, rng, n)

		valid, set := validity(rng, n)
		src := draw[int32](rng, set+1+rng.IntN(2)*8, 1<<31)[:set+1]
		got, want := make([]int32, n), make([]int32, n)
		spreadOffsetsGo(want, src, valid)
		if used := SpreadOffsets(got, src, valid); used != set || !slices.Equal(got, want) {
			t.Fatalf("%d offsets: used %d of %d", n, used, set)
		}
	})
}

func TestJoin(t *testing.T) {
	const base = 1000
	eachSize(func(rng *rand.Rand, n int) {
		data := draw[uint8](rng, 2000, 256)
		spans := make([][2]uint32, 20)
		for i := range spans {
			length := rng.Uint32N(2 << (n % 8))
			spans[i] = [2]uint32{rng.Uint32N(uint32(len(data)) - length + 1), length}
		}
		picks := draw[uint32](rng, n, uint64(len(spans)))
		room := rng.IntN(100 + 50*n)
		var want []byte
		var wantEnds []int32
		for _, pick := range picks {
			value := data[spans[pick][0]:][:spans[pick][1]]
			if len(want)+len(value)+joinSlack > room {
				break
			}
			want = append(want, value...)
			wantEnds = append(wantEnds, int32(base+len(want)))
		}
		got, ends := make([]byte, room+joinSlack), make([]int32, n)
		done, size := Join(got[:room], ends, base, data, spans, picks, n%3 == 0)
		if !bytes.Equal(got[:size], want) || !slices.Equal(ends[:done], wantEnds) {
			t.Fatalf("%d values: copied %d, want %d", n, done, len(wantEnds))
		}
		if slices.Max(got[room:]) != 0 {
			t.Fatalf("%d values: wrote past the end", n)
		}
	})
}

func TestLevels(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		limit := uint64(2) << (n % 7)
		defs, reps, floors := draw[uint8](rng, n, limit), draw[uint8](rng, n, limit), draw[uint8](rng, 4, limit)
		f := ListLevels{SlotDef: floors[0], SlotRep: floors[1], ElementDef: floors[2] + 1, ElementRep: floors[3]}
		var wantDefs []uint8
		var wantOffsets []int32
		var reached, wantElements int
		for i, def := range defs {
			if def >= f.SlotDef && reps[i] <= f.SlotRep {
				wantDefs = append(wantDefs, def)
				wantOffsets = append(wantOffsets, int32(wantElements))
			}
			if def >= f.ElementDef {
				reached++
				if reps[i] <= f.ElementRep {
					wantElements++
				}
			}
		}
		if got := CountAtLeast(defs, int(f.ElementDef)); got != reached {
			t.Fatalf("%d levels: counted %d, want %d", n, got, reached)
		}
		slotDefs, offsets := make([]uint8, n), make([]int32, n)
		slots, elements := ListSlots(slotDefs, offsets, defs, reps, f)
		sameSlots := bytes.Equal(slotDefs[:slots], wantDefs) && slices.Equal(offsets[:slots], wantOffsets)
		if !sameSlots || elements != wantElements {
			t.Fatalf("%d entries, %+v: got %d slots and %d elements", n, f, slots, elements)
		}
	})
}

func checkUndelta[T uint32 | uint64](t *testing.T, rng *rand.Rand, n, width int) {
	pos := rng.IntN(20)
	src := draw[uint8](rng, (pos+n)*width/8+1+rng.IntN(2)*8, 256)
	first, step := T(rng.Uint64()), T(rng.Uint64())
	want := make([]T, n)
	sum := first
	for i := range want {
		sum += step + T(BitsAt(src, (pos+i)*width, width))
		want[i] = sum
	}
	got := make([]T, n)
	if last := Undelta(got, src, pos, width, first, step); last != sum || !slices.Equal(got, want) {
		t.Fatalf("%d values of %d bits in %T", n, width, got)
	}
	if width <= maxWordWidth {
		clear(got)
		undeltaGo(got, append(src, make([]byte, 8)...), pos*width, width, first, step)
		if !slices.Equal(got, want) {
			t.Fatalf("the twin: %d values of %d bits in %T", n, width, got)
		}
	}
}

func TestUndelta(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		for width := range 65 {
			checkUndelta[uint32](t, rng, n%70, width)
			checkUndelta[uint64](t, rng, n%70, width)
		}
	})
}

func TestUnsplit(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		for _, width := range []int{2, 4, 8} {
			stride := n + rng.IntN(5)
			src, got := draw[uint8](rng, (width-1)*stride+n, 256), make([]byte, n*width)
			Unsplit(got, src, stride, width)
			for i, b := range got {
				if b != src[i%width*stride+i/width] {
					t.Fatalf("%d values of %d bytes: byte %d is wrong", n, width, i)
				}
			}
		}
	})
}

func TestJoinShort(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		values := make([]ShortValue, 16)
		for i := range values {
			values[i] = ShortValue{[15]byte(draw[uint8](rng, 15, 256)), uint8(i)}
		}
		picks := draw[uint32](rng, n, 16)
		var want []byte
		var wantEnds []int32
		for _, pick := range picks {
			want = append(want, values[pick].Bytes[:pick]...)
			wantEnds = append(wantEnds, int32(n+len(want)))
		}
		for _, join := range []func([]byte, []int32, int, []ShortValue, []uint32) int{JoinShort, joinShortGo} {
			got, ends := make([]byte, 16*n), make([]int32, n)
			if size := join(got, ends, n, values, picks); !bytes.Equal(got[:size], want) || !slices.Equal(ends, wantEnds) {
				t.Fatalf("%d values: got %d bytes, want %d", n, size, len(want))
			}
		}
	})
}

func TestFindSpans(t *testing.T) {
	eachSize(func(rng *rand.Rand, n int) {
		data := []byte{0xff}
		var want [][2]uint32
		for _, length := range draw[uint8](rng, n, 9) {
			data = append(data, length, 0, 0, 0)
			want = append(want, [2]uint32{uint32(len(data)), uint32(length)})
			data = append(data, draw[uint8](rng, int(length), 256)...)
		}
		for _, find := range []func([][2]uint32, []byte, int) int{FindSpans, findSpansGo} {
			got := make([][2]uint32, n+1)
			if end := find(got[:n], data, 1); end != len(data) || !slices.Equal(got[:n], want) {
				t.Fatalf("%d values end at %d of %d bytes", n, end, len(data))
			}
			if cut := rng.IntN(len(data) + 1); find(got, data[:cut], 1) <= cut {
				t.Fatalf("%d values are found in too few bytes", n+1)
			}
		}
	})
}
