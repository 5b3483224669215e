//go:build cgo

package libzstd

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	reference "github.com/DataDog/zstd"
	"github.com/klauspost/compress/zstd"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func lines(n int) (text []byte) {
	for i := range n {
		text = fmt.Appendf(text, "line %d\n", i*i%10007)
	}
	return text
}

func decompress(page []byte, size int) (out []byte, err error) {
	err = codec.Decompress(format.Zstd, &out, page, size, false)
	return out, err
}

func TestPagesAreTheLibrarysAndTheGoCodecReadsThem(t *testing.T) {
	noise := make([]byte, 300_000)
	testenv.Must(rand.NewChaCha8([32]byte{}).Read(noise))
	decoder := testenv.Must(zstd.NewReader(nil))
	defer decoder.Close()
	for _, level := range []int{1, 2, 9, 22} {
		compressor := testenv.Must(codec.New("zstd", level))
		for _, page := range [][]byte{nil, {1}, lines(5000), noise, make([]byte, 5<<20)} {
			stored := testenv.Must(compressor.Compress(new([]byte), page))
			if !bytes.Equal(stored, testenv.Must(reference.CompressLevel(nil, page, level))) {
				t.Errorf("level %d: %d bytes were not compressed by libzstd", level, len(page))
			}
			if !bytes.Equal(testenv.Must(decoder.DecodeAll(stored, nil)), page) {
				t.Errorf("level %d: the Go codec misreads %d bytes", level, len(page))
			}
			if !bytes.Equal(testenv.Must(decompress(stored, len(page))), page) {
				t.Errorf("level %d: %d bytes do not come back", level, len(page))
			}
		}
	}
}

func TestOnlyLongTextGetsAnotherLevelAndOnlyByDefault(t *testing.T) {
	page := lines(5000)
	for _, c := range []struct{ asked, values, want int }{{0, 5000, 2}, {0, 10, 3}, {1, 10, 1}, {2, 10, 2}} {
		compressor := testenv.Must(codec.New("zstd", c.asked))
		stored := testenv.Must(compressor.CompressPlain(new([]byte), page, format.ByteArray, c.values))
		if !bytes.Equal(stored, testenv.Must(reference.CompressLevel(nil, page, c.want))) {
			t.Errorf("%+v: another level was used", c)
		}
	}
}

func TestFramesOfEveryForm(t *testing.T) {
	text := lines(50_000)
	var streamed bytes.Buffer // it has a checksum and does not state its size
	w := testenv.Must(zstd.NewWriter(&streamed))
	testenv.Must(w.Write(text))
	testenv.Must(0, w.Close())
	first := testenv.Must(reference.Compress(nil, text[:1000]))
	rest := testenv.Must(reference.Compress(nil, text[1000:]))
	skippable := []byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x")
	for name, page := range map[string][]byte{
		"whole":     testenv.Must(reference.Compress(nil, text)),
		"streamed":  streamed.Bytes(),
		"two":       slices.Concat(first, rest),
		"skippable": slices.Concat(skippable, first, rest),
	} {
		if got, err := decompress(page, len(text)); err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: got %d bytes, and the error %v", name, len(got), err)
		}
		for _, size := range []int{1, len(text) - 1, len(text) + 1, math.MaxInt32} {
			err := damage.Check(t, len(page)+damage.Decompressor, func() error {
				_, err := decompress(page, size)
				return err
			})
			if errs.KindOf(err) != errs.Data {
				t.Errorf("%s: a size of %d gives %v", name, size, err)
			}
		}
	}
}

func TestFramesFromBeforeZstd1AreRefused(t *testing.T) {
	old := []byte("\x27\xb5\x2f\xfd\x00\x00" + "\x40\x00\x02hi" + "\xc0\x00\x00") // version 0.7, with one raw block
	for _, page := range [][]byte{old, slices.Concat(testenv.Must(reference.Compress(nil, nil)), old)} {
		if n, err := reference.DecompressInto(make([]byte, 2), page); n != 2 || err != nil {
			t.Fatalf("libzstd itself reads %d bytes, with the error %v", n, err)
		}
		if _, err := decompress(page, 2); errs.KindOf(err) != errs.Data {
			t.Errorf("got the error %v", err)
		}
	}
}

func TestDamageGivesAnErrorOrAPageOfTheStatedSize(t *testing.T) {
	text := lines(300)
	page := testenv.Must(reference.Compress(nil, text))
	for i := range page {
		if _, err := decompress(page[:i], len(text)); errs.KindOf(err) != errs.Data {
			t.Fatalf("the first %d bytes give %v", i, err)
		}
		flipped := slices.Clone(page)
		flipped[i] ^= 1 << (i % 8)
		if got, err := decompress(flipped, len(text)); errs.KindOf(err) != errs.Data && len(got) != len(text) {
			t.Fatalf("a flip in byte %d gives %d bytes, and the error %v", i, len(got), err)
		}
	}
}
