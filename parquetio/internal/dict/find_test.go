package dict

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// sameAsTwin runs both versions of a first step. The input has known values and new ones.
func sameAsTwin(t *testing.T, name string, find, twin func(ids []uint32) bool) {
	t.Helper()
	got, want := make([]uint32, block), make([]uint32, block)
	same := func(a, b uint32) bool { return min(a, missed) == min(b, missed) }
	if find(got) != twin(want) || !slices.EqualFunc(got, want, same) {
		t.Errorf("%s: got %x, want %x", name, got, want)
	}
	if slices.Min(want) >= missed || slices.Max(want) < missed {
		t.Errorf("%s: the input must have both hits and misses", name)
	}
}

func checkFindNumbers[T int32 | int64](t *testing.T, step T) {
	values := generate(block, func(_ int, r *rand.Rand) T { return T(r.IntN(90)-45) * step })
	var d Numbers[T]
	d.Encode(make([]uint32, block/2), values[:block/2], slices.Min(values), slices.Max(values))
	if step == 1 {
		sameAsTwin(t, "direct",
			func(ids []uint32) bool { return findDirect(d.direct, d.base, ids, values) },
			func(ids []uint32) bool { return findDirectGo(d.direct, d.base, ids, values) })
		return
	}
	sameAsTwin(t, "hashed",
		func(ids []uint32) bool { return findNumbers(d.slots, d.Values, ids, values) },
		func(ids []uint32) bool { return findNumbersGo(d.slots, d.Values, ids, values) })
}

func TestFindNumbers(t *testing.T) {
	checkFindNumbers[int32](t, 1)
	checkFindNumbers[int64](t, 1)
	checkFindNumbers[int32](t, 1<<20)
	checkFindNumbers[int64](t, 1<<40)
}

func TestFindStrings(t *testing.T) {
	values := randomStrings(short + 3)
	offsets, chars := withOffsets(values)
	wide, views := make([]int64, len(offsets)), make([]arrowbuf.View, len(values))
	for i, at := range offsets {
		wide[i] = int64(at)
	}
	for i, v := range values {
		views[i].Set(chars, i%2, int(offsets[i]), len(v))
	}
	d := &Strings{Prefix: 4}
	EncodeOffsets(d, make([]uint32, 500), offsets, chars, shred.Slots{})
	for _, step := range []int{1, 7} {
		pos := generate(block, func(i int, _ *rand.Rand) int { return len(values) - 1 - step*i })
		twin := func(ids []uint32) bool { return findOffsetsGo(d, ids, pos, offsets, chars) }
		sameAsTwin(t, "offsets", func(ids []uint32) bool { return findOffsets(d, ids, pos, offsets, chars) }, twin)
		sameAsTwin(t, "wide offsets", func(ids []uint32) bool { return findOffsets(d, ids, pos, wide, chars) }, twin)
		sameAsTwin(t, "views",
			func(ids []uint32) bool { return findViews(d, ids, pos, views, 1, chars) },
			func(ids []uint32) bool { return findViewsGo(d, ids, pos, views, 1, chars) })
	}
}
