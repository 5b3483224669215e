package split

import (
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain/plaintest"
)

func openFloats(page []byte) (plain.FixedDecoder, error) { return NewDecoder(page, 4) }

func TestStreamsAreJoined(t *testing.T) {
	page := []byte("aA1bB2cC3dD4")
	if got, err := plaintest.Fixed(openFloats, page, 3, 2); string(got) != "abcdABCD1234" {
		t.Errorf("got %q, and the error %v", got, err)
	}
	if _, err := plaintest.Fixed(openFloats, page, 4, 2); errs.KindOf(err) != errs.Data {
		t.Errorf("a fourth value gives %v", err)
	}
	if _, err := openFloats(page[1:]); errs.KindOf(err) != errs.Data {
		t.Errorf("streams of different lengths give %v", err)
	}
}

func FuzzDecoder(f *testing.F) {
	f.Add([]byte("four streams of nine bytes in a page"), uint8(9))
	plaintest.FuzzFixed(f, openFloats)
}

func BenchmarkDecoder(b *testing.B) {
	plaintest.BenchmarkFixed(b, openFloats, make([]byte, 4<<12), 1<<12)
}
