package kernel_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
)

// everyLayout returns the values as offsets, views over them, views over built blocks, and a dictionary.
func everyLayout(values []string) []*column.Vector {
	flat := column.Strings(column.Of(column.String), values...)
	built := column.NewBuilder(flat.Type, 0)
	for _, s := range values {
		built.AppendString(s)
	}
	return []*column.Vector{flat, flat.ToViews(), built.Finish(), flat.ToDict()}
}

func randomTexts(g *arrowtest.Gen, n int) []string {
	values := make([]string, n)
	for i := range values {
		values[i] = g.Text()
		if i > 0 && g.IntN(3) == 0 {
			values[i] = values[g.IntN(i)] + arrowtest.Pick(g, "", "", "\x00", "é")
		}
	}
	return values
}

// holds says, for each comparison, which orders of two values satisfy it.
var holds = map[kernel.Op]func(order int) bool{
	kernel.Eq: func(c int) bool { return c == 0 },
	kernel.Ne: func(c int) bool { return c != 0 },
	kernel.Lt: func(c int) bool { return c < 0 },
	kernel.Le: func(c int) bool { return c <= 0 },
	kernel.Gt: func(c int) bool { return c > 0 },
	kernel.Ge: func(c int) bool { return c >= 0 },
}

func TestStringComparisonsInEveryLayout(t *testing.T) {
	for seed := range uint64(30) {
		g := arrowtest.New(seed)
		xs := randomTexts(g, 100)
		ys := slices.Clone(xs)
		g.Shuffle(len(ys), func(i, j int) { ys[i], ys[j] = ys[j], ys[i] })
		lefts, rights := everyLayout(xs), everyLayout(ys)
		for _, a := range append(lefts, lefts[1].Repeat(3, 100)) {
			for _, b := range append(rights, rights[0].Repeat(7, 100)) {
				order := kernel.Comparer(a, b)
				ha, hb := make([]uint64, 100), make([]uint64, 100)
				kernel.Hash(a, ha, false)
				kernel.Hash(b, hb, false)
				for op, want := range holds {
					got := kernel.Compare(op, a, b)
					for i := range xs {
						c := strings.Compare(a.Text(i), b.Text(i))
						if got.Bool(i) != want(c) || want(order(i, i)) != want(c) || (ha[i] == hb[i]) != (c == 0) {
							t.Fatalf("seed %d, op %d, layouts %d and %d: wrong for %q and %q",
								seed, op, a.Layout, b.Layout, a.Text(i), b.Text(i))
						}
					}
				}
			}
		}
	}
}

func TestInListInEveryLayout(t *testing.T) {
	for seed := range uint64(50) {
		g := arrowtest.New(seed)
		values := randomTexts(g, 100)
		list := values[:1+g.IntN(12)]
		items := column.Strings(column.Of(column.String), list...)
		withNull := seed%2 == 0
		if withNull {
			items = column.Concat(items.Type, []*column.Vector{items, column.Nulls(items.Type, 1)})
		}
		for _, v := range everyLayout(values) {
			got := kernel.NewSet(items).Contains(v)
			for i, s := range values {
				want := slices.Contains(list, s)
				wantNull := withNull && !want
				if got.IsNull(i) != wantNull || !got.IsNull(i) && got.Bool(i) != want {
					t.Fatalf("seed %d, layout %d: %q IN %q is %s", seed, v.Layout, s, list, got.Format(i))
				}
			}
		}
	}
}

func TestLikeInEveryLayout(t *testing.T) {
	matched := 0
	for seed := range uint64(1500) {
		g := arrowtest.New(seed)
		var pattern, re string
		for range g.IntN(6) {
			piece := arrowtest.Pick(g, "%", "%", "%", "_", "a", "aa", "ab", "B", "é", "\x00", `\%`, `\_`, "https://www", "aaaaa")
			pattern += piece
			re += strings.NewReplacer(`\%`, "%", `\_`, "_", "%", ".*", "_", ".").Replace(piece)
		}
		fold := seed%4 == 0
		flags := "(?s)^"
		if fold {
			flags = "(?is)^"
		}
		like, err := kernel.NewLike(pattern, '\\', fold)
		if err != nil {
			t.Fatal(err)
		}
		values := randomTexts(g, 60)
		reference := regexp.MustCompile(flags + re + "$")
		for _, v := range everyLayout(values) {
			got := like.Match(v.Slice(3, 60))
			for i, s := range values[3:] {
				if got.Bool(i) != reference.MatchString(s) {
					t.Fatalf("layout %d: %q LIKE %q is %v", v.Layout, s, pattern, got.Bool(i))
				}
			}
			matched += len(got.TrueRows())
		}
	}
	if _, err := kernel.NewLike(`a\`, '\\', false); err == nil || matched < 10_000 {
		t.Errorf("a trailing escape gives %v; %d rows matched", err, matched)
	}
}

// The values differ from the constant at each byte and at each length, so the difference falls into every word that
// a comparison loads.
func TestOrderAroundASharedPrefix(t *testing.T) {
	const text = "https://\x80www.\x00example.org/path"
	var values []string
	for n := range len(text) + 1 {
		values = append(values, text[:n], text[:n]+"\x00", text[:n]+"\xff")
		for _, b := range []string{"\x00", "\x7f", "\xff"} {
			values = append(values, text[:max(n-1, 0)]+b+text[n:])
		}
	}
	for _, v := range everyLayout(values) {
		for n := range len(text) + 1 {
			constant := column.Strings(v.Type, text[:n]).Repeat(0, v.Len)
			for op, want := range holds {
				got := kernel.Compare(op, v, constant)
				for i, value := range values {
					if got.Bool(i) != want(strings.Compare(value, text[:n])) {
						t.Fatalf("op %d, layout %d: wrong for %q and %q", op, v.Layout, value, text[:n])
					}
				}
			}
		}
	}
}
