package parquetio

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// largeRecord is big enough for its batches to bypass the cache, and its first column for other threads to help with
// its pages. Nulls come in stretches of every density, and some strings are longer than a filler's stage.
func largeRecord() arrow.RecordBatch {
	const rows = 30_000
	var fields []arrow.Field
	for i, t := range []arrow.DataType{
		arrow.BinaryTypes.String, arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Float32,
		arrow.PrimitiveTypes.Int16, &arrow.Decimal128Type{Precision: 12}, arrow.FixedWidthTypes.Boolean,
	} {
		fields = append(fields, arrow.Field{Name: fmt.Sprint("c", i), Type: t, Nullable: true})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	rng := rand.New(rand.NewPCG(1, 2))
	for row := range rows {
		if rng.Float64() < []float64{0, 0, 0.02, 0.5, 0.98, 1}[row/2500%6] {
			for _, field := range b.Fields() {
				field.AppendNull()
			}
			continue
		}
		n := rng.IntN(30_000)
		repeats := n % 40
		if n < 5 {
			repeats = 10_000
		}
		b.Field(0).(*array.StringBuilder).Append(strings.Repeat("größe", repeats) + fmt.Sprint(n))
		b.Field(1).(*array.StringBuilder).Append(strings.Repeat("x", n%5))
		b.Field(2).(*array.Int64Builder).Append(int64(n) << (row / 600))
		b.Field(3).(*array.Float32Builder).Append(rng.Float32())
		b.Field(4).(*array.Int16Builder).Append(int16(n))
		b.Field(5).(*array.Decimal128Builder).Append(decimal128.FromI64(int64(n - 100)))
		b.Field(6).(*array.BooleanBuilder).Append(n%3 == 0)
	}
	return b.NewRecordBatch()
}

func writtenByArrowGo(rec arrow.RecordBatch, properties ...parquet.WriterProperty) []byte {
	var file bytes.Buffer
	props := parquet.NewWriterProperties(append(properties, parquet.WithDataPageSize(100<<10))...)
	w := testenv.Must(pqarrow.NewFileWriter(rec.Schema(), &file, props, pqarrow.DefaultWriterProps()))
	testenv.Must(0, w.Write(rec))
	testenv.Must(0, w.Close())
	return file.Bytes()
}

func writtenByUs(rec arrow.RecordBatch, opts WriterOptions) []byte {
	var file bytes.Buffer
	w := testenv.Must(NewWriter(&file, rec.Schema(), opts))
	testenv.Must(0, w.Write(rec))
	testenv.Must(0, w.Close())
	return file.Bytes()
}

func TestReadLargeBatchesOnAnyThreads(t *testing.T) {
	want := largeRecord()
	var shared ReadOptions
	parquetprivate.ShareThreads(&shared, 3)
	for name, data := range map[string][]byte{
		"ours":         writtenByUs(want, WriterOptions{Compression: "zstd"}),
		"dictionaries": writtenByArrowGo(want, parquet.WithCompression(compress.Codecs.Snappy)),
		"deltas in version 2": writtenByArrowGo(want, parquet.WithCompression(compress.Codecs.Zstd),
			parquet.WithDataPageVersion(parquet.DataPageV2), parquet.WithDictionaryDefault(false),
			parquet.WithEncodingFor("c0", parquet.Encodings.DeltaByteArray),
			parquet.WithEncodingFor("c1", parquet.Encodings.DeltaLengthByteArray),
			parquet.WithEncodingFor("c2", parquet.Encodings.DeltaBinaryPacked),
			parquet.WithEncodingFor("c3", parquet.Encodings.ByteStreamSplit),
			parquet.WithEncodingFor("c4", parquet.Encodings.DeltaBinaryPacked)),
	} {
		f := testenv.Must(openBytes(data))
		for _, opts := range []ReadOptions{{Threads: 1}, {Threads: 4}, {Threads: 4, BatchRows: 9001}, shared} {
			var first int64
			for _, got := range readRecords(t, f, opts) {
				for i, column := range want.NewSlice(first, first+got.NumRows()).Columns() {
					if !array.Equal(got.Column(i), column) {
						t.Errorf("%s, %+v: column %d differs in the record at row %d", name, opts, i, first)
					}
				}
				first += got.NumRows()
			}
			if first != want.NumRows() {
				t.Errorf("%s, %+v: got %d rows", name, opts, first)
			}
		}
	}
}

func TestReadAheadReportsDamageAsOneThreadDoes(t *testing.T) {
	data := writtenByArrowGo(largeRecord(), parquet.WithCompression(compress.Codecs.Gzip),
		parquet.WithCompressionLevel(1), parquet.WithDictionaryDefault(false))
	pages := testenv.Must(openBytes(data)).footer.RowGroups[0].Chunks[0].Pages
	for tenth := range int64(10) {
		damaged := bytes.Clone(data)
		clear(damaged[pages.Offset+pages.Length*tenth/10:][:200])
		f := testenv.Must(openBytes(damaged))
		_, want := tryRead(t, f, ReadOptions{Threads: 1, Columns: [][]string{{"c0"}}})
		_, got := tryRead(t, f, ReadOptions{Threads: 4, Columns: [][]string{{"c0"}}})
		if errs.KindOf(got) != errs.Data || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v, and with one thread %v", got, want)
		}
	}
}

func TestOnlyFilesThatAgreeShareASchema(t *testing.T) {
	write := func(t arrow.DataType, note, values string) []byte {
		column, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(values))
		testenv.Must(0, err)
		schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: t}}, nil)
		rec := array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))
		return writtenByUs(rec, WriterOptions{Metadata: map[string]string{"note": note}})
	}
	paris := &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: "Europe/Paris"}
	first := testenv.Must(openBytes(write(paris, "", "[1]")))
	opts := ReadOptions{Columns: [][]string{{"a"}}}
	readRows(t, first, opts)
	for name, data := range map[string][]byte{
		"other rows":     write(paris, "", "[2, 3]"),
		"other zone":     write(arrow.FixedWidthTypes.Timestamp_ms, "", "[2]"),
		"other type":     write(arrow.PrimitiveTypes.Int64, "", "[2]"),
		"other metadata": write(paris, "x", "[2]"),
	} {
		var open OpenOptions
		parquetprivate.SetSibling(&open, first)
		f := testenv.Must(Open(bytes.NewReader(data), int64(len(data)), open))
		if shares := f.Schema() == first.Schema(); shares != (name == "other rows") {
			t.Errorf("%s: sharing is %v", name, shares)
		}
		got, want := readRows(t, f, opts), readRows(t, testenv.Must(openBytes(data)), opts)
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}
