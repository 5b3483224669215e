package kernel_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

func TestDenseSetAtTheEndsOfItsType(t *testing.T) {
	bigint := column.Of(column.Int64)
	for _, base := range []int64{math.MinInt64, -100, math.MaxInt64 - 200} {
		members := []int64{base + 200, base, base + 63, base + 64, base, base + 5}
		set := kernel.NewDenseSet(column.New(bigint, members, column.Bitmap{0b011111}), neverStop)
		probes := column.New(bigint, []int64{
			base, base + 5, base + 63, base + 64, base + 200, base + 201, base - 1, base + math.MinInt64, base,
		}, column.Bitmap{0xff, 0})
		ids := make([]int32, probes.Len)
		set.Find(probes, ids)
		if !slices.Equal(ids, []int32{0, -1, 1, 2, 3, -1, -1, -1, -1}) {
			t.Errorf("from %d: ranks %v", base, ids)
		}
		all, some := set.Keep(probes, nil), set.Keep(probes, []int32{1, 2, 8})
		if !slices.Equal(all, []int32{0, 2, 3, 4}) || !slices.Equal(some, []int32{2}) {
			t.Errorf("from %d: kept %v and %v", base, all, some)
		}
	}
	if kernel.NewDenseSet(column.New(bigint, []int64{math.MinInt64, math.MaxInt64}, nil), neverStop) != nil {
		t.Error("the widest range counts as dense")
	}
}

func TestSparseSetKeepsMembersAndFewOthers(t *testing.T) {
	for _, stride := range []int64{1, 7919, 1 << 32, -1 << 45} {
		values := make([]int64, 20_000)
		for i := range values {
			values[i] = int64(i) * stride
		}
		all := column.New(column.Of(column.Int64), values, nil)
		kept := kernel.NewSparseSet(all.Slice(0, 5000), neverStop).Keep(all, nil)
		if len(kept) > 5750 || !slices.Equal(kept[:5000], column.Sequence(0, 5000)) {
			t.Errorf("stride %d: kept %d", stride, len(kept))
		}
	}
}
