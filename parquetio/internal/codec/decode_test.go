package codec

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/klauspost/compress/snappy"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

type storedPage struct {
	codec format.Codec
	data  []byte
	size  int
}

// pyarrowPages returns the same page in each codec.
func pyarrowPages(t testing.TB) (pages []storedPage) {
	for name, codec := range map[string]format.Codec{
		"snappy": format.Snappy, "gzip": format.Gzip, "brotli": format.Brotli, "zstd": format.Zstd, "lz4": format.LZ4Raw,
	} {
		chunk := damage.Samples(t, name+".parquet")[0].Data[len("PAR1"):]
		h, err := format.DecodePageHeader(chunk)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, storedPage{codec, chunk[h.HeaderSize:][:h.Size], h.UncompressedSize})
	}
	return pages
}

func TestOnlyTheTrueSizeDecompresses(t *testing.T) {
	want := bytes.Repeat([]byte("\x16\x00\x00\x00more than twelve bytes"), 3)
	for _, p := range pyarrowPages(t) {
		var out []byte
		if err := Decompress(p.codec, &out, p.data, p.size, false); err != nil || !bytes.HasSuffix(out, want) {
			t.Errorf("%v: got %q, and the error %v", p.codec, out, err)
		}
		for _, size := range []int{p.size - 1, p.size + 1, 1 << 20, math.MaxInt32} {
			err := damage.Check(t, len(p.data), func() error { return Decompress(p.codec, &out, p.data, size, false) })
			if errs.KindOf(err) != errs.Data {
				t.Errorf("%v: a size of %d gives %v", p.codec, size, err)
			}
		}
	}
}

var writtenCodecs = []string{"none", "snappy", "gzip", "zstd"}

func numberedLines(n int) (text []byte) {
	for i := range n {
		text = fmt.Appendf(text, "line %d\n", i*i%1000)
	}
	return text
}

func compressor(t testing.TB, name string) Compressor {
	c, err := New(name, 0)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestRoundTrip(t *testing.T) {
	pastCredible := make([]byte, credible(0)+1)
	for _, name := range writtenCodecs {
		c := compressor(t, name)
		for _, want := range [][]byte{nil, {1}, numberedLines(1000), pastCredible} {
			var scratch, got []byte
			stored, err := c.Compress(&scratch, want)
			if err == nil {
				err = Decompress(c.ID, &got, stored, len(want), false)
			}
			if err != nil || !bytes.Equal(got, want) {
				t.Errorf("%s: %d bytes came back as %d, with the error %v", name, len(want), len(got), err)
			}
		}
	}
}

// FuzzDecompress also holds our own Snappy decoder to the library's results.
func FuzzDecompress(f *testing.F) {
	for _, p := range pyarrowPages(f) {
		f.Add(p.data, uint8(p.codec), uint16(p.size), false)
	}
	lines := numberedLines(100)
	f.Add(snappy.Encode(nil, lines), uint8(format.Snappy), uint16(len(lines)), true)
	f.Fuzz(func(t *testing.T, data []byte, number uint8, size uint16, words bool) {
		codec := format.Codec(number) % (format.LZ4Raw + 1)
		var out []byte
		decompress := func() error { return Decompress(codec, &out, data, int(size), words) }
		if damage.Check(t, len(data)+damage.Decompressor, decompress) != nil {
			return
		}
		if len(out) != int(size) {
			t.Fatalf("got %d bytes, want %d", len(out), size)
		}
		if codec == format.Snappy && size > 0 {
			if want, err := snappy.Decode(nil, data); !bytes.Equal(out, want) {
				t.Fatalf("got %x, and from the library %x with the error %v", out, want, err)
			}
		}
	})
}

func BenchmarkCodecs(b *testing.B) {
	text := numberedLines(1 << 16)
	for _, name := range writtenCodecs[1:] {
		c := compressor(b, name)
		var scratch, out []byte
		stored, err := c.Compress(new([]byte), text)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(name+"/compress", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if _, err := c.CompressPlain(&scratch, text, format.ByteArray, 0); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(name+"/decompress", func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				if err := Decompress(c.ID, &out, stored, len(text), false); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
