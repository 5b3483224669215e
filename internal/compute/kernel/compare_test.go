package kernel_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/seams"
)

// boxedOrder is the order of two boxed values, written without any of the kernels.
func boxedOrder(a, b any) int {
	if a == nil || b == nil {
		return int(column.Bit(a == nil)) - int(column.Bit(b == nil))
	}
	switch x := a.(type) {
	case []any:
		y := b.([]any)
		for i := range min(len(x), len(y)) {
			if c := boxedOrder(x[i], y[i]); c != 0 {
				return c
			}
		}
		return len(x) - len(y)
	case string:
		return cmp.Compare(x, b.(string))
	case float32:
		return boxedOrder(float64(x), float64(b.(float32)))
	case float64:
		if y := b.(float64); math.IsNaN(x) || math.IsNaN(y) {
			return -cmp.Compare(x, y)
		}
		return cmp.Compare(x, b.(float64))
	}
	return boxedInt(a).Cmp(boxedInt(b))
}

func boxedInt(v any) *big.Int {
	switch x := v.(type) {
	case bool:
		return big.NewInt(int64(column.Bit(x)))
	case seams.Int128:
		hi := big.NewInt(x.Hi)
		return hi.Add(hi.Lsh(hi, 64), new(big.Int).SetUint64(x.Lo))
	case arrow.MonthDayNanoInterval:
		return big.NewInt((int64(x.Months)*30+int64(x.Days))*86_400e9 + x.Nanoseconds)
	}
	n, _ := new(big.Int).SetString(fmt.Sprint(v), 10)
	return n
}

func TestComparisonsOfEveryType(t *testing.T) {
	const n = 70
	for seed := range uint64(600) {
		g := arrowtest.New(seed)
		g.Exotic = true
		field := g.Field("x", 2)
		typ, err := column.TypeFromArrow(field)
		if err != nil {
			t.Fatal(err)
		}
		a, err := new(column.Importer).Vector(g.Data(field, n), typ)
		if err != nil {
			t.Fatal(err)
		}
		rows := make([]int32, n)
		for i := range rows {
			rows[i] = arrowtest.Pick(g, int32(i), g.Int32N(n))
		}
		b := arrowtest.Pick(g, a.Take(rows), a.Take(rows).Plain(), a.Repeat(g.IntN(n), n))
		if g.IntN(2) == 0 {
			a, b = b, a
		}
		order := kernel.Comparer(a, b)
		ha, hb := make([]uint64, n), make([]uint64, n)
		kernel.Hash(a, ha, true)
		kernel.Hash(b, hb, true)
		distinct := kernel.Compare(kernel.Distinct, a, b)
		for op, want := range holds {
			got := kernel.Compare(op, a, b)
			for i := range n {
				c := boxedOrder(a.Value(i), b.Value(i))
				null := a.IsNull(i) || b.IsNull(i)
				compareOK := got.IsNull(i) == null && (null || got.Bool(i) == want(c))
				comparerOK := want(order(i, i)) == want(c)
				distinctOK := distinct.Value(i) == (c != 0)
				hashOK := (ha[i] == hb[i]) == (c == 0)
				if !compareOK || !comparerOK || !distinctOK || !hashOK {
					t.Fatalf("seed %d, op %d on %s: wrong for %s and %s", seed, op, typ, a.Format(i), b.Format(i))
				}
			}
		}
	}
}

func TestNegativeIntervalLength(t *testing.T) {
	got := kernel.IntervalNanos(arrow.MonthDayNanoInterval{Months: -1, Days: 30, Nanoseconds: -1})
	huge := kernel.IntervalNanos(arrow.MonthDayNanoInterval{Months: math.MinInt32})
	want := new(big.Int).Mul(big.NewInt(math.MinInt32*30), big.NewInt(86_400e9))
	if got != (seams.Int128{Hi: -1, Lo: math.MaxUint64}) || boxedInt(huge).Cmp(want) != 0 {
		t.Errorf("got %v and %v", got, huge)
	}
}

// Items are hashed in runs, whose bounds fall elsewhere in the second list than in the first.
func TestEqualLongListsHashAlike(t *testing.T) {
	const length = 20_000
	items := make([]int64, 3*length)
	for i := range items {
		items[i] = int64(i % length)
	}
	items[len(items)-1] = -1
	item := column.Of(column.Int64)
	offsets := []int32{0, length, 2 * length, 3 * length}
	hashes := make([]uint64, 3)
	kernel.Hash(column.NewList(column.ListOf(item), offsets, column.New(item, items, nil), nil), hashes, false)
	if hashes[0] != hashes[1] || hashes[0] == hashes[2] {
		t.Errorf("the hashes are %x", hashes)
	}
}
