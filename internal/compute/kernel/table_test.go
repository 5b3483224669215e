package kernel_test

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

// firstEqual returns, for each row, the first row with the same keys.
func firstEqual(b *column.Batch) []int32 {
	var keys []kernel.SortKey
	for _, v := range b.Cols {
		keys = append(keys, kernel.SortKey{Values: v})
	}
	first, order := column.Sequence(0, b.Len), plainSort(keys, b.Len)
	for i := 1; i < len(order); i++ {
		if !slices.ContainsFunc(b.Cols, func(v *column.Vector) bool { return kernel.Comparer(v, v)(int(order[i-1]), int(order[i])) != 0 }) {
			first[order[i]] = first[order[i-1]]
		}
	}
	return first
}

// Half the rows go in, in batches that grow, so the table changes its ranges and its kind on the way.
func TestKeyTableNumbersRowsInOrder(t *testing.T) {
	const n = 1200
	for seed := range uint64(200) {
		g := arrowtest.New(seed)
		b := &column.Batch{Len: n}
		var types []*column.Type
		for range 1 + g.IntN(3) {
			v := keyColumn(t, g, n, arrowtest.Pick(g, 2, 20, 800))
			b.Cols, types = append(b.Cols, v), append(types, v.Type)
		}
		var want, representatives []int32
		for row, first := range firstEqual(b) {
			switch {
			case int(first) < row:
				want = append(want, want[first])
			case row < n/2:
				want, representatives = append(want, int32(len(representatives))), append(representatives, first)
			default:
				want = append(want, -1)
			}
		}
		table, got := kernel.NewKeyTable(types, neverStop), make([]int32, n)
		var fresh []int32
		for lo, hi := 0, 1; lo < n/2; lo, hi = hi, min(hi+1+g.IntN(hi), n/2) {
			for _, row := range table.Insert(b.Slice(lo, hi).Map(hi-lo, (*column.Vector).Narrowed).Cols, got[lo:hi], 0) {
				fresh = append(fresh, int32(lo)+row)
			}
		}
		table.NewFinder().Find(b.Slice(n/2, n).Cols, got[n/2:])
		if !slices.Equal(got, want) || !slices.Equal(fresh, representatives) {
			t.Fatalf("seed %d: wrong numbers for %v", seed, types)
		}
		for k, v := range table.Keys(column.Sequence(0, table.Len())) {
			if differ := kernel.Compare(kernel.Distinct, v, b.Cols[k].Take(representatives)).TrueRows(); len(differ) > 0 {
				t.Fatalf("seed %d: key %d came back as %s", seed, differ[0], v.Format(int(differ[0])))
			}
		}
	}
}

func TestDenseSetAtTheEndsOfItsType(t *testing.T) {
	bigint := column.Of(column.Int64)
	for _, base := range []int64{math.MinInt64, -100, math.MaxInt64 - 200} {
		set := kernel.NewDenseSet(column.New(bigint, []int64{base + 200, base, base + 63, base + 64, base, base + 5}, column.Bitmap{0b011111}), neverStop)
		probes := column.New(bigint, []int64{base, base + 5, base + 63, base + 64, base + 200, base + 201, base - 1, base + math.MinInt64, base},
			column.Bitmap{0xff, 0})
		ids := make([]int32, probes.Len)
		if set.Find(probes, ids); !slices.Equal(ids, []int32{0, -1, 1, 2, 3, -1, -1, -1, -1}) {
			t.Errorf("from %d: ranks %v", base, ids)
		}
		if all, some := set.Keep(probes, nil), set.Keep(probes, []int32{1, 2, 8}); !slices.Equal(all, []int32{0, 2, 3, 4}) || !slices.Equal(some, []int32{2}) {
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

func TestKeyTableOfManyStrings(t *testing.T) {
	texts := make([]string, 30_000)
	for i := range texts {
		texts[i] = strings.Repeat(strconv.Itoa(i)+" ", 1+i%4)
	}
	keys := []*column.Vector{column.Strings(column.Of(column.String), texts...)}
	table, ids := kernel.NewKeyTable([]*column.Type{keys[0].Type}, neverStop), make([]int32, len(texts))
	for range 2 {
		if table.Insert(keys, ids, 0); !slices.Equal(ids, column.Sequence(0, len(texts))) {
			t.Fatal("wrong numbers")
		}
	}
}
