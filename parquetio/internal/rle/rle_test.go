package rle

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/simd"
)

// randomValues returns runs of every length up to longestRun.
func randomValues(seed uint64, n, width, longestRun int) []uint32 {
	r := rand.New(rand.NewPCG(seed, 0))
	var values []uint32
	for len(values) < n {
		values = append(values, slices.Repeat([]uint32{r.Uint32() >> (32 - width)}, 1+r.IntN(longestRun))...)
	}
	return values[:n]
}

func narrowed(values []uint32) []uint8 {
	out := make([]uint8, len(values))
	for i, v := range values {
		out[i] = uint8(v)
	}
	return out
}

// The format's description packs 0 to 7 in three bits, in both orders.
func TestTheFormatsExamples(t *testing.T) {
	want := []uint32{0, 1, 2, 3, 4, 5, 6, 7}
	if got := AppendIndices(nil, want, 3); string(got) != "\x03\x88\xc6\xfa" {
		t.Errorf("the run is %x", got)
	}
	var d Decoder
	d.ResetPacked(FromBitPacked([]byte{0x05, 0x39, 0x77}, len(want), 3), 3)
	got := make([]uint32, len(want))
	if err := d.Read(got); err != nil || !slices.Equal(got, want) {
		t.Errorf("BIT_PACKED gives %v, and the error %v", got, err)
	}
}

func TestRoundTrip(t *testing.T) {
	for width := 1; width <= 32; width++ {
		for _, longestRun := range []int{1, 4, 100} {
			want := randomValues(uint64(width), 1000+width, width, longestRun)
			skipped := 3 * width
			var d Decoder
			d.Reset(AppendIndices(nil, want, width), width)
			got := make([]uint32, len(want)-skipped)
			if d.Skip(skipped) != nil || d.Read(got) != nil || !slices.Equal(got, want[skipped:]) {
				t.Fatalf("indices of %d bits, in runs of up to %d, differ", width, longestRun)
			}
			if width > 7 {
				continue
			}
			d.Reset(AppendLevels(nil, narrowed(want), width), width)
			levels := make([]uint8, len(want))
			if d.ReadBytes(levels) != nil || !slices.Equal(levels, narrowed(want)) {
				t.Fatalf("levels of %d bits, in runs of up to %d, differ", width, longestRun)
			}
		}
	}
}

// The runs are written one by one, since an encoder would join the short ones. Reads of every size cut them anywhere.
func TestShortRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for width := 1; width <= 32; width++ {
		var data []byte
		var want []uint32
		for range 200 {
			value := r.Uint32() >> (32 - width)
			count := r.IntN(80)
			data = binary.AppendUvarint(data, uint64(count)<<1)
			data = append(data, binary.LittleEndian.AppendUint32(nil, value)[:(width+7)/8]...)
			want = append(want, slices.Repeat([]uint32{value}, count)...)

			groups := r.IntN(12)
			packed := make([]byte, groups*width)
			for i := range packed {
				packed[i] = byte(r.Uint32())
			}
			data = append(append(data, byte(groups<<1|packedFlag)), packed...)
			for i := range groups * groupValues {
				want = append(want, uint32(simd.BitsAt(packed, i*width, width)))
			}
		}
		var words, bytes Decoder
		words.Reset(data, width)
		bytes.Reset(data, width)
		for len(want) > 0 {
			n := min(1+r.IntN(300), len(want))
			got := make([]uint32, n)
			if words.Read(got) != nil || !slices.Equal(got, want[:n]) {
				t.Fatalf("values of %d bits differ, %d from the end", width, len(want))
			}
			levels := make([]uint8, n)
			if width <= 7 && (bytes.ReadBytes(levels) != nil || !slices.Equal(levels, narrowed(got))) {
				t.Fatalf("levels of %d bits differ, %d from the end", width, len(want))
			}
			want = want[n:]
		}
	}
}

func TestSkipEqualTakesAllOrNothing(t *testing.T) {
	var d Decoder
	d.Reset(AppendRun(AppendRun(nil, 1, 5, 2), 2, 1, 2), 2)
	if d.SkipEqual(1, 6) || !d.SkipEqual(1, 5) || !d.SkipEqual(2, 1) || d.Skip(1) == nil {
		t.Error("five ones and a two were not skipped as such")
	}
}

// FuzzDecoder wants the three ways of passing over values to agree.
func FuzzDecoder(f *testing.F) {
	for _, width := range []int{1, 3, 17, 32} {
		f.Add(AppendIndices(nil, randomValues(1, 100, width, 20), width), uint8(width), uint16(100))
	}
	f.Fuzz(func(t *testing.T, data []byte, bits uint8, n uint16) {
		width := int(bits % 33)
		var start Decoder
		start.Reset(data, width)
		values := make([]uint32, n)
		d := start
		ok := d.Read(values) == nil
		if ok && n > 0 && uint64(slices.Max(values))>>width != 0 {
			t.Fatalf("%d has more than %d bits", slices.Max(values), width)
		}
		d = start
		if skipped := d.Skip(int(n)) == nil; skipped != ok {
			t.Fatal("Skip and Read disagree")
		}
		d = start
		levels := make([]uint8, n)
		if ok && width <= 7 && (d.ReadBytes(levels) != nil || !slices.Equal(levels, narrowed(values))) {
			t.Fatal("ReadBytes and Read disagree")
		}
	})
}

func BenchmarkIndices(b *testing.B) {
	const width = 11
	ids := randomValues(1, 1<<14, width, 2)
	data := AppendIndices(nil, ids, width)
	b.Run("encode", func(b *testing.B) {
		b.SetBytes(int64(4 * len(ids)))
		for b.Loop() {
			data = AppendIndices(data[:0], ids, width)
		}
	})
	b.Run("decode", func(b *testing.B) {
		b.SetBytes(int64(4 * len(ids)))
		var d Decoder
		for b.Loop() {
			d.Reset(data, width)
			if err := d.Read(ids); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkLevels(b *testing.B) {
	levels := narrowed(randomValues(1, 1<<14, 1, 30))
	data := AppendLevels(nil, levels, 1)
	b.Run("encode", func(b *testing.B) {
		b.SetBytes(int64(len(levels)))
		for b.Loop() {
			data = AppendLevels(data[:0], levels, 1)
		}
	})
	b.Run("decode", func(b *testing.B) {
		b.SetBytes(int64(len(levels)))
		var d Decoder
		for b.Loop() {
			d.Reset(data, 1)
			if err := d.ReadBytes(levels); err != nil {
				b.Fatal(err)
			}
		}
	})
}
