package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

func TestViewsAreArrows(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		data := make([]byte, 40+rng.IntN(600))
		longest := []int{4, 12, 13, 40}[rng.IntN(4)]
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		spans := make([][2]uint32, rng.IntN(40))
		buffer := rng.Uint32N(1000)
		origin := rng.IntN(len(data) - 39)
		want := make([]arrow.ViewHeader, len(spans))
		wantLong := false
		for i := range spans {
			n := rng.IntN(longest + 1)
			start := origin + rng.IntN(len(data)-origin-max(n, 12)+1)
			spans[i] = [2]uint32{uint32(start), uint32(n)}
			want[i].SetBytes(data[start:][:n])
			if n > 12 {
				want[i].SetIndexOffset(int32(buffer), int32(start-origin))
				wantLong = true
			}
		}
		wantWords := mem.Cast[[2]uint64](want)
		type viewsFunc = func([][2]uint64, []byte, [][2]uint32, uint32, uint32) bool
		for name, f := range map[string]viewsFunc{"Views": Views, "its twin": viewsGo} {
			got := slices.Repeat([][2]uint64{{1<<64 - 1, 1<<64 - 1}}, len(spans))
			long := f(got, data, spans, buffer, uint32(origin))
			if long != wantLong || !slices.Equal(got, wantWords) {
				t.Fatalf("%s of %v: got %x, %v; want %x, %v", name, spans, got, long, wantWords, wantLong)
			}
		}
	}
}
