package chunk

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
)

const pageRows = 1 << 12

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func leafOf(t testing.TB, dt arrow.DataType) *layout.Leaf {
	s, err := layout.New(arrow.NewSchema([]arrow.Field{{Name: "a", Type: dt}}, nil), false)
	must(t, err)
	return s.Leaves[0]
}

// encode makes one uncompressed chunk of an array with no nulls. It also returns the size that Encode reported.
func encode(t testing.TB, s *Scratch, a arrow.Array) (chunk *Chunk, reported int64) {
	uncompressed, err := codec.New("none", 0)
	must(t, err)
	c := NewColumn(leafOf(t, a.DataType()), uncompressed)
	for lo := 0; lo < a.Len(); lo += pageRows {
		hi := min(lo+pageRows, a.Len())
		must(t, c.Append(s, a.Data(), lo, hi, 0, false))
		work := c.EndPage(s, float64(a.Len())/pageRows, hi == a.Len())
		size, err := work.Encode(s)
		must(t, err)
		reported += size
		chunk = work.Chunk
	}
	return chunk, reported
}

// decode has arrow-go read the n values of a chunk, and prints each.
func decode(t *testing.T, pages []byte, physical parquet.Type, n int) (values []string) {
	node, err := schema.NewPrimitiveNode("a", parquet.Repetitions.Required, physical, -1, -1)
	must(t, err)
	stream, err := parquet.NewReaderProperties(nil).GetStream(bytes.NewReader(pages), 0, int64(len(pages)))
	must(t, err)
	//nolint:staticcheck // Its replacement needs a whole file, and this is one chunk.
	pageReader, err := file.NewPageReader(stream, int64(n), compress.Codecs.Uncompressed, nil, nil)
	must(t, err)
	buffers := &sync.Pool{New: func() any { return memory.NewResizableBuffer(memory.DefaultAllocator) }}
	//nolint:staticcheck // Its replacement needs a whole file, and this is one chunk.
	reader := file.NewColumnReader(schema.NewColumn(node, 0, 0), pageReader, memory.DefaultAllocator, buffers)
	switch r := reader.(type) {
	case *file.Int64ColumnChunkReader:
		return readEach(t, r.ReadBatch, n)
	case *file.ByteArrayColumnChunkReader:
		return readEach(t, r.ReadBatch, n)
	}
	return nil
}

func readEach[T any](t *testing.T, read func(int64, []T, []int16, []int16) (int64, int, error), n int) []string {
	values := make([]string, n)
	var one [1]T
	for i := range values {
		_, _, err := read(1, one[:], nil, nil)
		must(t, err)
		values[i] = fmt.Sprint(one[0])
	}
	return values
}

// column is sample input, and whether a dictionary makes it smaller.
type column struct {
	name       string
	values     arrow.Array
	dictionary bool
}

func columns() (all []column) {
	const rows = 3*pageRows + 100
	for _, distinct := range []int{50, rows} {
		numbers := array.NewInt64Builder(memory.DefaultAllocator)
		text := array.NewStringBuilder(memory.DefaultAllocator)
		for i := range rows {
			numbers.Append(int64(i%distinct) * -1_000_003)
			text.Append(fmt.Sprint("value ", i%distinct))
		}
		all = append(all,
			column{fmt.Sprint(distinct, " numbers"), numbers.NewArray(), distinct < rows},
			column{fmt.Sprint(distinct, " strings"), text.NewArray(), distinct < rows},
		)
	}
	return all
}

func TestArrowGoReadsThePages(t *testing.T) {
	for _, c := range columns() {
		t.Run(c.name, func(t *testing.T) {
			chunk, reported := encode(t, new(Scratch), c.values)
			if got := chunk.dictionary != nil; got != c.dictionary {
				t.Errorf("has a dictionary: %v, want %v", got, c.dictionary)
			}
			size := chunk.Size()
			var pages bytes.Buffer
			must(t, chunk.WritePages(&pages))
			if written := int64(pages.Len()); size != written || reported != written {
				t.Errorf("wrote %d bytes, but Size says %d and Encode %d", written, size, reported)
			}
			want := make([]string, c.values.Len())
			for i := range want {
				want[i] = c.values.ValueStr(i)
			}
			if got := decode(t, pages.Bytes(), parquet.Type(chunk.leaf.Physical), len(want)); !slices.Equal(got, want) {
				t.Error("the values read back differ")
			}
		})
	}
}

func TestFloatBounds(t *testing.T) {
	for _, c := range []struct {
		values []float64
		want   string // the bounds, and the count of NaNs
	}{
		{[]float64{1, -2, -3, 4}, "[-3] [4] 0"},
		{[]float64{-1, -3, -2}, "[-3] [-1] 0"},
		{[]float64{0}, "[-0] [0] 0"},
		{[]float64{math.Inf(-1), math.Copysign(0, -1)}, "[-Inf] [0] 0"},
		{[]float64{1, math.NaN(), 2}, "[] [] 1"},
	} {
		var p page
		boundPlain(&p, leafOf(t, arrow.PrimitiveTypes.Float64), mem.Bytes(c.values))
		if got := fmt.Sprint(mem.Cast[float64](p.min), mem.Cast[float64](p.max), p.nans); got != c.want {
			t.Errorf("%v gives %s, want %s", c.values, got, c.want)
		}
	}
}

func TestShortBoundsEncloseTheValue(t *testing.T) {
	const limit = 3
	text, binary := arrow.BinaryTypes.String, arrow.BinaryTypes.Binary
	for _, c := range []struct {
		dt              arrow.DataType
		value, min, max string // max is empty if no short bound exists
	}{
		{text, "abc", "abc", "abc"},
		{text, "abcd", "abc", "abd"},
		{text, "abéd", "ab", "ac"},
		{binary, "a\xff\xffz", "a\xff\xff", "b"},
		{binary, "\xff\xff\xffz", "\xff\xff\xff", ""},
	} {
		var b bounds
		b.setBounds([]byte(c.value), []byte(c.value))
		b = b.shorten(leafOf(t, c.dt), limit)
		if string(b.min) != c.min || string(b.max) != c.max || b.bounded != (c.max != "") {
			t.Errorf("%q gives %q to %q, bounded %v", c.value, b.min, b.max, b.bounded)
		}
	}
}

func BenchmarkEncode(b *testing.B) {
	for _, c := range columns() {
		b.Run(c.name, func(b *testing.B) {
			var s Scratch
			for b.Loop() {
				chunk, _ := encode(b, &s, c.values)
				must(b, chunk.WritePages(io.Discard))
			}
		})
	}
}
