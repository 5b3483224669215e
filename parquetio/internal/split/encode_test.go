package split

import (
	"bytes"
	"testing"
)

func TestValuesAreSplit(t *testing.T) {
	for _, width := range []int{4, 8} {
		for count := range 30 {
			plain, want := make([]byte, count*width), make([]byte, 1+count*width)
			for i := range plain {
				plain[i] = byte(i + 1)
				want[1+i%width*count+i/width] = plain[i]
			}
			if got := Append([]byte{0}, plain, width); !bytes.Equal(got, want) {
				t.Fatalf("%d values of %d bytes give %v", count, width, got)
			}
		}
	}
}
