package parquetio

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// longTexts has row numbers, and texts of about 4 KB, some of which are null or empty. With inLists, each is in a list.
func longTexts(rows int, inLists bool) arrow.RecordBatch {
	var dt arrow.DataType = arrow.BinaryTypes.String
	if inLists {
		dt = arrow.ListOf(dt)
	}
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "s", Type: dt, Nullable: true}}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	for row := range rows {
		b.Field(0).(*array.Int64Builder).Append(int64(row))
		texts := b.Field(1)
		if list, ok := texts.(*array.ListBuilder); ok {
			list.Append(true)
			texts = list.ValueBuilder()
		}
		switch row % 50 {
		case 0:
			texts.AppendNull()
		case 1:
			texts.AppendEmptyValue()
		default:
			texts.(*array.StringBuilder).Append(strings.Repeat(fmt.Sprintf("%07d,", row), 512))
		}
	}
	return b.NewRecordBatch()
}

func TestReadDecompressesHugePagesOnce(t *testing.T) {
	const rows, pageRows = 2500, 1000
	const capacity = 7 << 20 // holds one page, but not two
	everyThird := &RowFilter{Columns: []int{0}, Keep: func(rec arrow.RecordBatch) (rows []int32, _ error) {
		for i, id := range rec.Column(0).(*array.Int64).Int64Values() {
			if id%3 == 0 {
				rows = append(rows, int32(i))
			}
		}
		return rows, nil
	}}
	for _, layout := range []struct{ inLists, startsWithDictionary bool }{{false, false}, {true, false}, {false, true}} {
		rec := longTexts(rows, layout.inLists)
		all := arrowtest.Rows(rec)
		var thirds []string
		for three := range slices.Chunk(all, 3) {
			thirds = append(thirds, three[0])
		}
		data := writtenByArrowGo(rec, parquet.WithCompression(compress.Codecs.Zstd), parquet.WithStats(false),
			parquet.WithDictionaryDefault(layout.startsWithDictionary), parquet.WithBatchSize(pageRows))
		for _, opts := range []ReadOptions{{Threads: 1}, {Threads: 4, Strings: Native}, {Threads: 1, Filter: everyThird}} {
			name := fmt.Sprintf("%+v, %+v", layout, opts)
			in := &readCounter{Reader: bytes.NewReader(data)}
			f := testenv.Must(Open(in, in.Size(), OpenOptions{}))
			in.n.Store(0)
			recs, err := readWithin(t, capacity, f, opts)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			want := all
			if opts.Filter != nil {
				want = thirds
			}
			arrowtest.SameRows(t, name, arrowtest.Rows(recs...), want)
			if in.n.Load() > 2*in.Size() {
				t.Errorf("%s: read %d bytes of %d", name, in.n.Load(), in.Size())
			}
		}
	}
}

// A value that is most of its page stays there, so the page must outlast the batch, whatever follows the value.
func TestReadKeepsAHugePageThatTheBatchUses(t *testing.T) {
	const rows, pageRows = 30_000, 3000
	const capacity = 7 << 20
	b := array.NewRecordBuilder(memory.DefaultAllocator,
		arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}}, nil))
	for row := range rows {
		text := fmt.Sprintf("%07d,", row)
		if row == 0 || row == pageRows {
			text = strings.Repeat(text, capacity/7/len(text))
		}
		b.Field(0).(*array.StringBuilder).Append(text)
	}
	rec := b.NewRecordBatch()
	data := writtenByArrowGo(rec, parquet.WithCompression(compress.Codecs.Zstd), parquet.WithStats(false),
		parquet.WithDictionaryDefault(false), parquet.WithBatchSize(pageRows))
	f := testenv.Must(Open(bytes.NewReader(data), int64(len(data)), OpenOptions{}))
	for _, opts := range []ReadOptions{{Threads: 1}, {Threads: 1, Strings: Native}} {
		recs := testenv.Must(readWithin(t, capacity, f, opts))
		arrowtest.SameRows(t, fmt.Sprintf("%+v", opts), arrowtest.Rows(recs...), arrowtest.Rows(rec))
	}
}

// A batch of nulls has an empty dictionary while the huge one is dropped. Later batches must not get that one.
func TestReadReturnsToAHugeDictionary(t *testing.T) {
	const capacity = 7 << 20
	dictionary := dictionaryPage(2, byteArrays(strings.Repeat("x", capacity/7), "y"))
	indexed := dataPage(1, format.RLEDictionary, levels(1), []byte{1}, runs(1))
	null := dataPage(1, format.Plain, levels(0))
	file := oneColumn(aString.with(3, optional), 3, pagesOf(dictionary, indexed, null, indexed))
	categorical := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}
	file.footer = storing(categorical)
	data := file.bytes()
	f := testenv.Must(Open(bytes.NewReader(data), int64(len(data)), OpenOptions{}))
	recs := testenv.Must(readWithin(t, capacity, f, ReadOptions{Threads: 1, BatchRows: 1}))
	arrowtest.SameRows(t, "the categorical", arrowtest.Rows(recs...), []string{`"y"`, "null", `"y"`})
}

// noisyBlobs has one column of random values, every tenth of which is null.
func noisyBlobs(rows, length int) arrow.RecordBatch {
	fields := []arrow.Field{{Name: "b", Type: arrow.BinaryTypes.Binary, Nullable: true}}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	blobs := b.Field(0).(*array.BinaryBuilder)
	blobs.ReserveData(rows * length)
	noise := rand.NewChaCha8([32]byte{})
	value := make([]byte, length)
	for row := range rows {
		if row%10 == 0 {
			blobs.AppendNull()
			continue
		}
		_, _ = noise.Read(value)
		blobs.Append(value)
	}
	return b.NewRecordBatch()
}

func TestReadHoldsOneCopyOfAHugePage(t *testing.T) {
	const pageRows, length = 1000, 20_000 // which makes pages of 18 MB
	const mostHeld = 32 << 20
	rec := noisyBlobs(2*pageRows, length)
	for _, c := range []struct {
		version  parquet.DataPageVersion
		codec    compress.Compression
		capacity int64
	}{
		{parquet.DataPageV1, compress.Codecs.Uncompressed, mostHeld},
		{parquet.DataPageV2, compress.Codecs.Uncompressed, mostHeld},
		{parquet.DataPageV2, compress.Codecs.Snappy, mem.BufferAllowance - mostHeld},
	} {
		data := writtenByArrowGo(rec, parquet.WithDataPageVersion(c.version), parquet.WithCompression(c.codec),
			parquet.WithStats(false), parquet.WithDictionaryDefault(false), parquet.WithBatchSize(pageRows))
		f := testenv.Must(Open(bytes.NewReader(data), int64(len(data)), OpenOptions{}))
		ctx := withCapacity(t, c.capacity)
		r := testenv.Must(f.Read(ctx, ReadOptions{Threads: 1}))
		var row int64
		for r.Next() {
			got := r.RecordBatch()
			if !array.Equal(got.Column(0), rec.NewSlice(row, row+got.NumRows()).Column(0)) {
				t.Fatalf("%+v: the rows from %d on differ", c, row)
			}
			row += got.NumRows()
			rest := mem.NewClaim(ctx, "the rest")
			if err := rest.Grow(c.capacity); err != nil {
				t.Fatalf("%+v: the reader holds too much at row %d: %v", c, row, err)
			}
			rest.Release()
		}
		if r.Err() != nil || row != rec.NumRows() {
			t.Errorf("%+v: %d rows, and the error %v", c, row, r.Err())
		}
		r.Release()
	}
}
