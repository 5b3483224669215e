package kernel_test

import (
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
	first := column.Sequence(0, b.Len)
	order := plainSort(keys, b.Len)
	for i := 1; i < len(order); i++ {
		differs := func(v *column.Vector) bool {
			return kernel.Comparer(v, v)(int(order[i-1]), int(order[i])) != 0
		}
		if !slices.ContainsFunc(b.Cols, differs) {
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
			b.Cols = append(b.Cols, v)
			types = append(types, v.Type)
		}
		var want, representatives []int32
		for row, first := range firstEqual(b) {
			switch {
			case int(first) < row:
				want = append(want, want[first])
			case row < n/2:
				want = append(want, int32(len(representatives)))
				representatives = append(representatives, first)
			default:
				want = append(want, -1)
			}
		}
		table := kernel.NewKeyTable(types, neverStop)
		got := make([]int32, n)
		var newRows []int32
		for lo, hi := 0, 1; lo < n/2; lo, hi = hi, min(hi+1+g.IntN(hi), n/2) {
			batch := b.Slice(lo, hi).Map(hi-lo, (*column.Vector).Narrowed)
			for _, row := range table.Insert(batch.Cols, got[lo:hi], 0) {
				newRows = append(newRows, int32(lo)+row)
			}
		}
		table.NewFinder().Find(b.Slice(n/2, n).Cols, got[n/2:])
		if !slices.Equal(got, want) || !slices.Equal(newRows, representatives) {
			t.Fatalf("seed %d: wrong numbers for %v", seed, types)
		}
		for k, v := range table.Keys(column.Sequence(0, table.Len())) {
			if differ := kernel.Compare(kernel.Distinct, v, b.Cols[k].Take(representatives)).TrueRows(); len(differ) > 0 {
				t.Fatalf("seed %d: key %d came back as %s", seed, differ[0], v.Format(int(differ[0])))
			}
		}
	}
}

func TestKeyTableOfManyStrings(t *testing.T) {
	texts := make([]string, 30_000)
	for i := range texts {
		texts[i] = strings.Repeat(strconv.Itoa(i)+" ", 1+i%4)
	}
	keys := []*column.Vector{column.Strings(column.Of(column.String), texts...)}
	table := kernel.NewKeyTable([]*column.Type{keys[0].Type}, neverStop)
	ids := make([]int32, len(texts))
	for range 2 {
		table.Insert(keys, ids, 0)
		if !slices.Equal(ids, column.Sequence(0, len(texts))) {
			t.Fatal("wrong numbers")
		}
	}
}
