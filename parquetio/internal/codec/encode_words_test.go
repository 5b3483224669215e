package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

var wordShapes = map[string]struct {
	own   bool
	value func(rng *rand.Rand, i int, previous uint64) uint64
}{
	"ids":       {true, func(_ *rand.Rand, i int, _ uint64) uint64 { return uint64(i - 5000) }},
	"times":     {true, func(rng *rand.Rand, _ int, p uint64) uint64 { return max(p, 17e14) + rng.Uint64N(1e6) }},
	"amounts":   {true, func(rng *rand.Rand, _ int, _ uint64) uint64 { return rng.Uint64N(1e7) }},
	"signed":    {true, func(rng *rand.Rand, _ int, _ uint64) uint64 { return rng.Uint64N(2e6) - 1e6 }},
	"any width": {false, func(rng *rand.Rand, _ int, p uint64) uint64 { return p ^ rng.Uint64()>>rng.IntN(65) }},
	"noise":     {false, func(rng *rand.Rand, _ int, _ uint64) uint64 { return math.Float64bits(rng.Float64()) }},
	"runs that the trial misses": {false, func(rng *rand.Rand, i int, p uint64) uint64 {
		if i < 4000 {
			return p
		}
		return rng.Uint64N(1e7)
	}},
}

func makeWords(shape string, seed uint64, levels, n int) []byte {
	rng := rand.New(rand.NewPCG(seed, 1))
	page, v := bytes.Repeat([]byte{byte(seed)}, levels), uint64(0)
	for i := range n {
		v = wordShapes[shape].value(rng, i, v)
		page = binary.LittleEndian.AppendUint64(page, v)
	}
	return page
}

func TestWordsArePlainSnappy(t *testing.T) {
	c, _ := New("snappy", 0)
	for name, shape := range wordShapes {
		for seed := range uint64(8) {
			n := 8192 + 3000*int(seed)
			page := makeWords(name, seed, int(seed*seed*seed), n)
			got, _ := c.compressWords(new([]byte), page, n)
			library := s2.EncodeSnappy(nil, page)
			back, err := snappy.DecodeStrict(nil, got)
			if err != nil || !bytes.Equal(back, page) || len(got) > len(library)*21/20 {
				t.Errorf("%s, seed %d: %d bytes against the library's %d, error %v", name, seed, len(got), len(library), err)
			}
			if shape.own && bytes.Equal(got, library) {
				t.Errorf("%s, seed %d: the library's path was taken", name, seed)
			}
		}
	}
}

// The reference zstd takes 3.1 bytes for each of these times at level 1, and our library's fastest level 5.3.
func TestZstdFindsTheHighBytesOfTimes(t *testing.T) {
	const n = 32768
	c, _ := New("zstd", 0)
	page := makeWords("times", 1, 7, n)
	got, _ := c.compressWords(new([]byte), page, n)
	var back []byte
	err := Decompress(c.ID, &back, got, len(page), false)
	if err != nil || !bytes.Equal(back, page) || len(got) > n*33/10 {
		t.Errorf("%d values take %d bytes, error %v", n, len(got), err)
	}
}
