package column

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func paths(n int) *Vector {
	values := make([]string, n)
	for i := range values {
		values[i] = fmt.Sprintf("/usr/share/doc/package-%06d/changelog", i)
		if i%5 == 0 {
			values[i] = fmt.Sprint(i)
		}
	}
	return Strings(Of(String), values...)
}

func texts(v *Vector) []string {
	return collect(Sequence(0, v.Len), func(i int32) string { return v.Format(int(i)) })
}

func TestViewBytes(t *testing.T) {
	v := Strings(Of(String), "", "abcd", "abcdefghijkl", "abcdefghijklm", "z").ToViews()
	want := "00000000" + "000000000000000000000000" + "04000000" + "616263640000000000000000" +
		"0c000000" + "6162636465666768696a6b6c" + "0d000000" + "61626364" + "00000000" + "10000000" +
		"01000000" + "7a0000000000000000000000"
	if got := hex.EncodeToString(v.Data); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBlocksDoubleUpToTwoMegabytes(t *testing.T) {
	var sizes []int
	for _, block := range rebuilt(paths(250_000)).Blocks {
		sizes = append(sizes, cap(block)>>10)
	}
	if want := []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 2048, 2048}; !slices.Equal(sizes, want) {
		t.Errorf("blocks of %v KB, want %v", sizes, want)
	}
}

func TestMovingRowsCopiesNoCharacters(t *testing.T) {
	v := paths(1000)
	for name, moved := range map[string]*Vector{
		"take":      v.Take([]int32{7, 3, 3}),
		"substring": v.Substrings(func(_ int, s []byte) (int, int) { return min(1, len(s)), len(s) }),
		"concat":    Concat(v.Type, []*Vector{v.Slice(0, 10), v.Take([]int32{1}), v}),
	} {
		if len(moved.Blocks) != 1 || mem.Address(moved.Blocks[0]) != mem.Address(v.Chars) {
			t.Errorf("%s has %d blocks, and not just the source's characters", name, len(moved.Blocks))
		}
	}
}

func TestConcatenationDoesNotMultiplyBlocks(t *testing.T) {
	whole := Nulls(Of(String), 0)
	for range 500 {
		whole = Concat(whole.Type, []*Vector{whole, rebuilt(paths(3))})
	}
	if len(whole.Blocks) > 12 || whole.Text(1499) != paths(3).Text(2) {
		t.Errorf("%d blocks, ending in %s", len(whole.Blocks), whole.Format(1499))
	}
}

func TestAViewResultPinsAtMostTwiceItsLiveBytes(t *testing.T) {
	g := arrowtest.New(1)
	for _, source := range []*Vector{paths(5000), rebuilt(paths(5000)), paths(5000).ToDict()} {
		for _, share := range []float64{0.9, 0.5, 0.1, 0.01} {
			for _, repeats := range []int{1, 30} {
				var rows []int32
				distinct := 0
				for i := range int32(source.Len) {
					if g.Float64() < share {
						rows = append(rows, slices.Repeat([]int32{i}, repeats)...)
						if n := len(source.Bytes(int(i))); n > InlineBytes {
							distinct += n
						}
					}
				}
				taken := source.Take(rows)
				rec := exportOne(taken, ViewStrings)
				got := testenv.Must(new(Importer).Vector(rec.Column(0).Data(), source.Type))
				if live, pinned := got.StringBytes(); live != int64(distinct) || pinned > 2*live {
					t.Errorf("share %v, %d repeats: %d bytes pinned for %d live, want %d live",
						share, repeats, pinned, live, distinct)
				}
				arrowtest.SameRows(t, "compacted", texts(got), texts(taken))
			}
		}
	}
}

func TestDenseAndHeldCharactersAreNotCopied(t *testing.T) {
	v := paths(1000)
	held := Store(&Batch{Cols: []*Vector{v}, Len: v.Len})[0].Cols[0]
	for _, c := range []struct{ from, result *Vector }{{v, v.Take(Sequence(0, 900))}, {held, held.Take([]int32{1})}} {
		if got := c.result.Compact().Blocks[0]; mem.Address(got) != mem.Address(c.from.Chars) {
			t.Errorf("%d rows were copied", c.result.Len)
		}
		exported := exportOne(c.result, ViewStrings).Column(0).Data().Buffers()[2]
		if live, _ := c.result.StringBytes(); int64(exported.Len()) != live {
			t.Errorf("%d rows of %d bytes were exported with %d", c.result.Len, live, exported.Len())
		}
	}
	whole := exportOne(held, ViewStrings).Column(0).Data().Buffers()[2]
	if mem.Address(whole.Bytes()) != mem.Address(held.Chars) {
		t.Error("a table's column was copied")
	}
	if size := v.Take([]int32{1}).Size(); size < int64(len(v.Chars)) || held.Take([]int32{1}).Size() != 16 {
		t.Errorf("one view counts %d bytes, though it pins %d", size, len(v.Chars))
	}
}

func TestCompactionSharesRepeatedValues(t *testing.T) {
	values := make([]string, 4000)
	for i := range values {
		values[i] = strings.Repeat("x", 50+i%3)
	}
	v := Strings(Of(String), values...).Take(Sequence(0, 1000))
	got := v.Compact()
	if _, pinned := got.StringBytes(); pinned != 50+51+52 {
		t.Errorf("%d bytes pinned", pinned)
	}
	arrowtest.SameRows(t, "compacted", texts(got), texts(v))
}

// With the limit of 2 GiB lowered, every path past it runs on little data.
func TestTextPastTheOffsetLimit(t *testing.T) {
	v := paths(3000)
	large := exportOne(v, LargeUTF8).Column(0).Data()
	const limit = 5000
	views := &Vector{Type: v.Type, Len: v.Len}
	new(Importer).largeStrings(views, arrowbuf.Offsets[int64](large), arrowbuf.Bytes(large, 2), limit)
	arrowtest.SameRows(t, "imported", texts(views), texts(v))

	sparse := views.Take(slices.DeleteFunc(Sequence(0, v.Len), func(i int32) bool { return i%3 != 0 }))
	compacted := sparse.repacked(halfUsed, limit)
	arrowtest.SameRows(t, "compacted", texts(compacted), texts(sparse))
	if len(compacted.Blocks) < 2 {
		t.Errorf("compacted into %d blocks", len(compacted.Blocks))
	}

	fields := []Field{{Name: "x", Type: v.Type}}
	b := &Batch{Cols: []*Vector{views}, Len: v.Len}
	exporter := NewExporter(fields, UTF8)
	exporter.maxChars = limit
	want := arrowtest.Rows(exportOne(v, LargeUTF8))
	for _, recs := range [][]arrow.RecordBatch{exportBy(t, exporter, b), export(t, fields, UTF8, store(b, limit)...)} {
		arrowtest.SameRows(t, "split", arrowtest.Rows(recs...), want)
		if len(recs) < 2 {
			t.Errorf("%d records", len(recs))
		}
	}
}
