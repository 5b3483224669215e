package codec

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

func TestSnappyLeavesOnlyWhatWillNotShrink(t *testing.T) {
	random := make([]byte, 200_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random)
	digits := []byte(hex.EncodeToString(random))
	for name, c := range map[string]struct {
		values []byte
		stored bool
	}{
		"nothing":             {nil, false},
		"digits":              {digits, true},
		"digits, then blanks": {slices.Concat(digits, bytes.Repeat([]byte(" "), 100_000)), false},
	} {
		for _, levels := range [][]byte{nil, bytes.Repeat([]byte{1, 2}, 100)} {
			page := Page{Levels: levels, Values: c.values, Type: format.ByteArray, Count: 1}
			head, tail, err := Compressor{ID: format.Snappy}.CompressPage(new(Scratch), page)
			if err != nil {
				t.Fatal(err)
			}
			if got, err := s2.Decode(nil, slices.Concat(head, tail)); !bytes.Equal(got, slices.Concat(levels, c.values)) {
				t.Errorf("%s: the page differs, with the error %v", name, err)
			}
			if stored := len(tail) > 0 && &tail[0] == &c.values[0]; stored != c.stored {
				t.Errorf("%s: stored is %v", name, stored)
			}
		}
	}
}
