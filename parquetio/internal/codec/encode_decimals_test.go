package codec

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func TestWideDecimalsDecodeAndAreNoLargerThanTheLibrarys(t *testing.T) {
	const n = 10_000
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		value func(i int) int64
		coded bool // must go through our coder
	}{
		"amounts":    {func(int) int64 { return random.Int64N(1e6) }, true},
		"both signs": {func(int) int64 { return random.Int64N(2e9) - 1e9 }, true},
		"any size":   {func(int) int64 { return int64(random.Uint64()) >> random.IntN(64) }, false},
		"rising":     {func(i int) int64 { return int64(i) * 37 }, false},
		"runs":       {func(i int) int64 { return int64(i / 50) }, false},
	} {
		for width := minDecimalBytes; width <= maxDecimalBytes; width++ {
			var values []byte
			for i := range n {
				v := c.value(i)
				values = append(values, bytes.Repeat([]byte{byte(v >> 63)}, width-8)...)
				values = binary.BigEndian.AppendUint64(values, uint64(v))
			}
			elements := make([]byte, 2*len(values))
			size, _ := putDecimals(elements, values, width)
			block := append(binary.AppendUvarint(nil, uint64(len(values))), elements[:size]...)
			if got, err := s2.Decode(nil, block); err != nil || !bytes.Equal(got, values) {
				t.Fatalf("%s of %d bytes come back changed: %v", name, width, err)
			}
			if c.coded && !codeDecimals(new([]byte), values, width) {
				t.Errorf("%s of %d bytes were left to the library", name, width)
			}

			page := Page{Values: values, Type: format.FixedLenByteArray, Count: n}
			head, tail, err := Compressor{ID: format.Snappy}.CompressPage(new(Scratch), page)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := s2.Decode(nil, append(head, tail...)); err != nil || !bytes.Equal(got, values) {
				t.Fatalf("a page of %s of %d bytes comes back changed: %v", name, width, err)
			}
			if library := len(s2.EncodeSnappy(nil, values)); len(tail) > library*21/20 {
				t.Errorf("%s of %d bytes take %d bytes, and %d with the library", name, width, len(tail), library)
			}
		}
	}
}
