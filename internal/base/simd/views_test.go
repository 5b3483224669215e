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
		data, longest := make([]byte, 40+rng.IntN(600)), []int{4, 12, 13, 40}[rng.IntN(4)]
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		spans, buffer, origin := make([][2]uint32, rng.IntN(40)), rng.Uint32N(1000), rng.IntN(len(data)-39)
		want, wantLong := make([]arrow.ViewHeader, len(spans)), false
		for i := range spans {
			n := rng.IntN(longest + 1)
			start := origin + rng.IntN(len(data)-origin-max(n, 12)+1)
			spans[i] = [2]uint32{uint32(start), uint32(n)}
			if want[i].SetBytes(data[start:][:n]); n > 12 {
				want[i].SetIndexOffset(int32(buffer), int32(start-origin))
				wantLong = true
			}
		}
		for name, f := range map[string]func([][2]uint64, []byte, [][2]uint32, uint32, uint32) bool{"Views": Views, "its twin": viewsGo} {
			got := slices.Repeat([][2]uint64{{1<<64 - 1, 1<<64 - 1}}, len(spans))
			if long := f(got, data, spans, buffer, uint32(origin)); long != wantLong || !slices.Equal(got, mem.Cast[[2]uint64](want)) {
				t.Fatalf("%s of %v: got %x, %v; want %x, %v", name, spans, got, long, mem.Cast[[2]uint64](want), wantLong)
			}
		}
	}
}
