package kernel_test

import (
	"slices"
	"sync/atomic"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

func neverStop() {}

// keyColumn returns n rows of a random type and layout, drawn from that many values.
func keyColumn(t *testing.T, g *arrowtest.Gen, n, distinct int) *column.Vector {
	t.Helper()
	var domain *column.Vector
	switch g.IntN(4) {
	case 0:
		domain = arrowtest.Pick(g, everyLayout(randomTexts(g, distinct))...)
	case 1:
		values := make([]int64, distinct)
		base := arrowtest.Pick[int64](g, 0, -50, 1<<63-50)
		shift := g.IntN(64)
		for i := range values {
			values[i] = base + g.Int64()>>shift
		}
		domain = column.New(column.Of(column.Int64), values, nil)
	default:
		field := g.Field("x", g.IntN(2))
		typ, err := column.TypeFromArrow(field)
		if err == nil {
			domain, err = new(column.Importer).Vector(g.Data(field, distinct), typ)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	rows := make([]int32, n)
	for i := range rows {
		rows[i] = g.Int32N(int32(domain.Len))
	}
	return domain.Take(rows)
}

// plainSort is what Sort must agree with: a stable sort that compares rows.
func plainSort(keys []kernel.SortKey, n int) []int32 {
	var compares []func(i, j int) int
	for _, k := range keys {
		compares = append(compares, kernel.Comparer(k.Values, k.Values))
	}
	return slices.SortedStableFunc(slices.Values(column.Sequence(0, n)), func(i, j int32) int {
		for at, k := range keys {
			c := compares[at](int(i), int(j))
			null := k.Values.IsNull(int(i)) || k.Values.IsNull(int(j))
			if null && k.NullsFirst || !null && k.Desc {
				c = -c
			}
			if c != 0 {
				return c
			}
		}
		return 0
	})
}

func TestSortAgreesWithComparing(t *testing.T) {
	for seed := range uint64(200) {
		g := arrowtest.New(seed)
		n := arrowtest.Pick(g, 0, 1, 30, 300, 2000)
		if seed%40 == 0 {
			n = 40_000 // enough for several threads
		}
		keys := make([]kernel.SortKey, 1+g.IntN(3))
		for i := range keys {
			keys[i] = kernel.SortKey{
				Values:     keyColumn(t, g, n, arrowtest.Pick(g, 3, 50, 1000)),
				Desc:       g.IntN(2) == 0,
				NullsFirst: g.IntN(2) == 0,
			}
		}
		if got, err := kernel.Sort(keys, n, 3, neverStop); err != nil || !slices.Equal(got, plainSort(keys, n)) {
			t.Fatalf("seed %d: wrong order of %s: %v", seed, keys[0].Values.Type, err)
		}
	}
}

func TestSortGivesUp(t *testing.T) {
	values := make([]int64, 100_000)
	for i := range values {
		values[i] = int64(i) * 0x5851f42d4c957f2d
	}
	keys := []kernel.SortKey{{Values: column.New(column.Of(column.Int64), values, nil)}}
	for _, after := range []int64{0, 20, 1000} {
		var polls atomic.Int64
		_, err := kernel.Sort(keys, len(values), 3, func() {
			if polls.Add(1) > after {
				panic(errs.New(errs.Cancelled, "stop"))
			}
		})
		if errs.KindOf(err) != errs.Cancelled {
			t.Errorf("after %d polls: %v", after, err)
		}
	}
}

func BenchmarkSort(b *testing.B) {
	const n = 1 << 21
	g := arrowtest.New(1)
	numbers, texts := make([]int64, n), make([]string, n)
	for i := range numbers {
		numbers[i] = g.Int64N(1 << 40)
		texts[i] = g.Text()
	}
	for name, v := range map[string]*column.Vector{
		"integers": column.New(column.Of(column.Int64), numbers, nil),
		"strings":  column.Strings(column.Of(column.String), texts...),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := kernel.Sort([]kernel.SortKey{{Values: v}}, n, 1, neverStop); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
