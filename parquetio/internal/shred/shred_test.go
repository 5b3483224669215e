package shred

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
)

var int32Type = arrow.PrimitiveTypes.Int32

func fromJSON(t testing.TB, dt arrow.DataType, rows string) arrow.ArrayData {
	a, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader(rows))
	if err != nil {
		t.Fatal(err)
	}
	return a.Data()
}

func leafOf(t testing.TB, dt arrow.DataType, nullable bool) *layout.Leaf {
	schema, err := layout.New(arrow.NewSchema([]arrow.Field{{Name: "a", Type: dt, Nullable: nullable}}, nil), false)
	if err != nil {
		t.Fatal(err)
	}
	return schema.Leaves[0]
}

// shredded returns the levels and the values of some rows of a nullable column, whose leaf is an int32.
func shredded(t *testing.T, data arrow.ArrayData, lo, hi int) (def, rep []byte, values []int32) {
	var s Shredder
	if err := s.Shred(leafOf(t, data.DataType(), true), data, lo, hi); err != nil {
		t.Fatal(err)
	}
	if s.Entries != len(s.Def) {
		t.Errorf("%d entries have %d definition levels", s.Entries, len(s.Def))
	}
	for i := range s.N {
		values = append(values, Buffer[int32](s.Data, 1)[s.At(i)])
	}
	return s.Def, s.Rep, values
}

func TestLevels(t *testing.T) {
	const lists = "[[1, 2], null, [], [null, 3]]"
	const listLevels = "[3 3 0 1 2 3] [0 1 0 0 0 1] [1 2 3]"
	inStruct := arrow.StructOf(arrow.Field{Name: "x", Type: int32Type, Nullable: true})
	for _, c := range []struct {
		dt         arrow.DataType
		rows, want string // definition levels, repetition levels and values
	}{
		{int32Type, "[1, null, 2]", "[1 0 1] [] [1 2]"},
		{inStruct, `[{"x": 1}, null, {"x": null}]`, "[2 0 1] [] [1]"},
		{arrow.RunEndEncodedOf(int32Type, int32Type), "[7, 7, null, 8]", "[1 1 0 1] [] [7 7 8]"},
		{&arrow.DictionaryType{IndexType: int32Type, ValueType: int32Type}, "[7, null, 8, 7]", "[1 0 1 1] [] [7 8 7]"},
		{arrow.ListOf(int32Type), lists, listLevels},
		{arrow.LargeListOf(int32Type), lists, listLevels},
		{arrow.ListViewOf(int32Type), lists, listLevels},
		{arrow.FixedSizeListOf(2, int32Type), "[[1, 2], null, [null, 3]]", "[3 3 0 2 3] [0 1 0 0 1] [1 2 3]"},
		{
			arrow.ListOf(arrow.ListOf(int32Type)), "[[[1, 2], [], null, [null]], [], [[3]]]",
			"[5 5 3 2 4 1 5] [0 2 1 1 1 0 0] [1 2 3]",
		},
	} {
		data := fromJSON(t, c.dt, c.rows)
		def, rep, values := shredded(t, data, 0, data.Len())
		if got := fmt.Sprintf("%d %d %d", def, rep, values); got != c.want {
			t.Errorf("%s %s gives %s, want %s", c.dt, c.rows, got, c.want)
		}
	}
}

// withNulls returns n numbers, each equal to its row, of which about a quarter are null.
func withNulls(n int) *array.Int32 {
	r := rand.New(rand.NewPCG(1, 2))
	b := array.NewInt32Builder(memory.DefaultAllocator)
	for i := range n {
		if r.IntN(4) == 0 {
			b.AppendNull()
		} else {
			b.Append(int32(i))
		}
	}
	return b.NewInt32Array()
}

func TestNullsAtEveryAlignment(t *testing.T) {
	numbers := withNulls(300)
	for lo := range 70 {
		hi := numbers.Len() - 2*lo
		var wantDef []byte
		var wantValues []int32
		for row := lo; row < hi; row++ {
			level := byte(0)
			if numbers.IsValid(row) {
				level = 1
				wantValues = append(wantValues, int32(row))
			}
			wantDef = append(wantDef, level)
		}
		def, _, values := shredded(t, numbers.Data(), lo, hi)
		if !slices.Equal(def, wantDef) || !slices.Equal(values, wantValues) {
			t.Fatalf("rows %d to %d give the levels %v and the values %v", lo, hi, def, values)
		}
	}
}

func TestNullInRequiredField(t *testing.T) {
	var s Shredder
	data := fromJSON(t, int32Type, "[1, null]")
	leaf := leafOf(t, int32Type, false)
	if err := s.Shred(leaf, data, 0, 1); err != nil {
		t.Errorf("the row before the null gives %v", err)
	}
	if err := s.Shred(leaf, data, 0, 2); errs.KindOf(err) != errs.Constraint {
		t.Errorf("the null gives %v", err)
	}
}

func TestSizeIgnoresLayoutAndCuts(t *testing.T) {
	const rows = `["ab", null, "more than twelve bytes", "ab", ""]`
	const want = 5*lengthSize + 2 + 22 + 2
	text := arrow.BinaryTypes.String
	for _, dt := range []arrow.DataType{
		text,
		arrow.BinaryTypes.LargeString,
		arrow.BinaryTypes.StringView,
		&arrow.DictionaryType{IndexType: int32Type, ValueType: text},
		arrow.RunEndEncodedOf(int32Type, text),
	} {
		data := fromJSON(t, dt, rows)
		for cut := range data.Len() {
			if got := Size(data, 0, cut) + Size(data, cut, data.Len()); got != want {
				t.Errorf("%s, cut at row %d, has %d bytes, want %d", dt, cut, got, want)
			}
		}
	}
}

func BenchmarkShred(b *testing.B) {
	const rows = 1 << 15
	lists := "[" + strings.Repeat("[1, 2, 3], null, [], [null, 4],", rows/4) + "[]]"
	for name, data := range map[string]arrow.ArrayData{
		"nulls": withNulls(rows).Data(),
		"lists": fromJSON(b, arrow.ListOf(int32Type), lists),
	} {
		b.Run(name, func(b *testing.B) {
			var s Shredder
			leaf := leafOf(b, data.DataType(), true)
			for b.Loop() {
				if err := s.Shred(leaf, data, 0, rows); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
