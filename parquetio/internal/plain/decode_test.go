package plain_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain/plaintest"
)

func openPairs(page []byte) (plain.FixedDecoder, error) {
	return &plain.Fixed{Data: page, Width: 2}, nil
}

func openBytes(page []byte) (plain.BytesDecoder, error) { return &plain.Bytes{Data: page}, nil }

var threeStrings = []byte("\x01\x00\x00\x00a\x00\x00\x00\x00\x02\x00\x00\x00bc")

func TestFixed(t *testing.T) {
	page := []byte("aabbccd")
	if got, err := plaintest.Fixed(openPairs, page, 3, 2); string(got) != "aabbcc" {
		t.Errorf("got %q, and the error %v", got, err)
	}
	if _, err := plaintest.Fixed(openPairs, page, 4, 2); !errors.Is(err, plain.ErrShort) {
		t.Errorf("half a value gives %v", err)
	}
}

func TestBytes(t *testing.T) {
	if got, err := plaintest.Strings(openBytes, threeStrings, 3, 2); !slices.Equal(got, []string{"a", "", "bc"}) {
		t.Errorf("got %q, and the error %v", got, err)
	}
	for n := range threeStrings {
		if _, err := plaintest.Strings(openBytes, threeStrings[:n], 3, 2); !errors.Is(err, plain.ErrShort) {
			t.Errorf("the first %d bytes give %v", n, err)
		}
	}
}

func FuzzBytes(f *testing.F) {
	f.Add(bytes.Repeat(threeStrings, 3), uint8(9))
	plaintest.FuzzStrings(f, openBytes)
}

func BenchmarkBytes(b *testing.B) {
	plaintest.BenchmarkStrings(b, openBytes, bytes.Repeat(threeStrings, 1000), 3000)
}
