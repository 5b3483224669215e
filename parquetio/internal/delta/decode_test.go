package delta

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain/plaintest"
)

func openInts[T uint32 | uint64](page []byte) (plain.FixedDecoder, error) { return NewInts[T](page) }

// encode writes DELTA_BINARY_PACKED a bit at a time.
func encode(values ...int64) []byte {
	const blockSize, miniblocks, perMini = 128, 4, 32
	out := binary.AppendUvarint(nil, blockSize)
	out = binary.AppendUvarint(append(out, miniblocks), uint64(len(values)))
	out = binary.AppendVarint(out, values[0])
	var deltas []int64
	for i, v := range values[1:] {
		deltas = append(deltas, v-values[i])
	}
	for block := range slices.Chunk(deltas, blockSize) {
		least := slices.Min(block)
		var widths, body []byte
		for mini := range slices.Chunk(block, perMini) {
			width := bits.Len64(uint64(slices.Max(mini) - least))
			packed := make([]byte, perMini*width/8)
			for bit := range len(mini) * width {
				packed[bit/8] |= byte(uint64(mini[bit/width]-least)>>(bit%width)&1) << (bit % 8)
			}
			widths = append(widths, byte(width))
			body = append(body, packed...)
		}
		out = slices.Concat(binary.AppendVarint(out, least), widths, make([]byte, miniblocks-len(widths)), body)
	}
	return out
}

func randomInts(n, width int) []int64 {
	r := rand.New(rand.NewPCG(uint64(width), 0))
	values := make([]int64, n)
	for i := range values {
		values[i] = int64(r.Uint64() >> (64 - width))
	}
	return values
}

func TestIntsOfEveryWidth(t *testing.T) {
	for width := range 65 {
		want := randomInts(1+5*width, width)
		page := encode(want...)
		got, err := plaintest.Fixed(openInts[uint64], page, len(want), 50)
		if !bytes.Equal(got, mem.Bytes(want)) {
			t.Fatalf("values of %d bits differ, with the error %v", width, err)
		}
		got, err = plaintest.Fixed(openInts[uint32], page, len(want), 50)
		if !slices.EqualFunc(mem.Cast[int32](got), want, func(a int32, b int64) bool { return a == int32(b) }) {
			t.Fatalf("the low halves of values of %d bits differ, with the error %v", width, err)
		}
		if _, err := plaintest.Fixed(openInts[uint64], page, len(want)+1, 50); errs.KindOf(err) != errs.Data {
			t.Fatalf("a value too many gives %v", err)
		}
	}
}

var (
	lengthsPage  = append(encode(3, 0, 5), "onethree"...)
	prefixesPage = slices.Concat(encode(0, 3, 1, 0), encode(4, 2, 0, 1), []byte("cartgoz"))
)

func TestByteArrays(t *testing.T) {
	for _, c := range []struct {
		open plaintest.Open[plain.BytesDecoder]
		page []byte
		want []string
	}{
		{NewLengths, lengthsPage, []string{"one", "", "three"}},
		{NewPrefixes, prefixesPage, []string{"cart", "cargo", "c", "z"}},
	} {
		if got, err := plaintest.Strings(c.open, c.page, len(c.want), 2); !slices.Equal(got, c.want) {
			t.Errorf("got %q, and the error %v", got, err)
		}
		for n := range c.page {
			if _, err := plaintest.Strings(c.open, c.page[:n], len(c.want), 2); errs.KindOf(err) != errs.Data {
				t.Errorf("the first %d bytes of %q give %v", n, c.want, err)
			}
		}
	}
}

// repeatedPage holds one value n times, each of which but the first is all prefix.
func repeatedPage(value string, n int) []byte {
	prefixes := slices.Repeat([]int64{int64(len(value))}, n)
	suffixes := make([]int64, n)
	prefixes[0], suffixes[0] = 0, int64(len(value))
	return slices.Concat(encode(prefixes...), encode(suffixes...), []byte(value))
}

func TestPrefixesExpandALittleAtATime(t *testing.T) {
	const n = 1000
	d, err := NewPrefixes(repeatedPage(strings.Repeat("x", expansion/4), n))
	if err != nil {
		t.Fatal(err)
	}
	if buf, filled, err := d.Next(make([]plain.Span, n)); filled != 4 || len(buf) != expansion {
		t.Errorf("got %d values in %d bytes, and the error %v", filled, len(buf), err)
	}
}

func FuzzInts(f *testing.F) {
	f.Add(encode(randomInts(140, 3)...), uint8(140))
	f.Add(encode(randomInts(9, 40)...), uint8(9))
	plaintest.FuzzFixed(f, openInts[uint64])
}

func FuzzLengths(f *testing.F) {
	f.Add(lengthsPage, uint8(3))
	plaintest.FuzzStrings(f, NewLengths)
}

func FuzzPrefixes(f *testing.F) {
	f.Add(prefixesPage, uint8(4))
	f.Add(repeatedPage("again", 20), uint8(20))
	plaintest.FuzzStrings(f, NewPrefixes)
}

func BenchmarkInts(b *testing.B) {
	plaintest.BenchmarkFixed(b, openInts[uint64], encode(randomInts(2048, 12)...), 2048)
}

func BenchmarkPrefixes(b *testing.B) {
	plaintest.BenchmarkStrings(b, NewPrefixes, repeatedPage("a value of usual length", 2048), 2048)
}
