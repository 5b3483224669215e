package parquetio_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/seams"
)

var (
	int32Type = arrow.PrimitiveTypes.Int32
	int64Type = arrow.PrimitiveTypes.Int64
	textType  = arrow.BinaryTypes.String
	defaults  = parquetio.WriterOptions{}
)

func fromJSON(t arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return testenv.Must(a, err)
}

// rawArray has n values and no nulls.
func rawArray(t arrow.DataType, n int, buffers ...[]byte) arrow.Array {
	all := []*memory.Buffer{nil}
	for _, b := range buffers {
		all = append(all, memory.NewBufferBytes(b))
	}
	return array.MakeFromData(array.NewData(t, n, all, nil, 0, 0))
}

func dictionaryOf(indices, values arrow.Array) arrow.Array {
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: indices.DataType(), ValueType: values.DataType()},
		indices, values)
}

// storedSchema decodes what the file tells other Arrow readers.
func storedSchema(r *file.Reader) *arrow.Schema {
	message := testenv.Must(base64.StdEncoding.DecodeString(*r.MetaData().KeyValueMetadata().FindValue("ARROW:schema")))
	return testenv.Must(ipc.NewReader(bytes.NewReader(message))).Schema()
}

// TestWritePitfalls has the inputs that a naive writer gets wrong, with literal values and bounds.
func TestWritePitfalls(t *testing.T) {
	structOf := func(child arrow.Array) arrow.Array {
		typ := arrow.StructOf(arrow.Field{Name: "x", Type: child.DataType(), Nullable: true})
		valid := []*memory.Buffer{memory.NewBufferBytes([]byte{0b110})}
		return array.MakeFromData(array.NewData(typ, 3, valid, []arrow.ArrayData{child.Data()}, 1, 0))
	}
	f, zeroOne := arrow.FixedWidthTypes, fromJSON(int32Type, "[0, 1]")
	for _, c := range []struct {
		name           string
		batches        []arrow.Array
		values, bounds string
		stored         string
	}{
		{"a null struct over a decimal without nulls",
			[]arrow.Array{structOf(fromJSON(&arrow.Decimal128Type{Precision: 20}, `["9", "1", "2"]`))},
			"[<nil> 1 2]", "1 2", ""},
		{
			"a null struct over a float16 without nulls", []arrow.Array{structOf(fromJSON(f.Float16, "[9, 1, 2]"))},
			"[<nil> 1 2]", "1 2", "",
		},
		{"a dictionary of timestamp[s]", []arrow.Array{dictionaryOf(zeroOne,
			rawArray(f.Timestamp_s, 2, mem.Bytes([]int64{1, -2})))},
			"[1000 -2000]", "-2000 1000", "timestamp[ms, tz=UTC]"},
		{"a dictionary of time32[s]", []arrow.Array{dictionaryOf(zeroOne, rawArray(f.Time32s, 2, mem.Bytes([]int32{1, 2})))},
			"[1000 2000]", "1000 2000", "time32[ms]"},
		{
			"a null among a dictionary's values", []arrow.Array{dictionaryOf(zeroOne, fromJSON(textType, `[null, "b"]`))},
			"[<nil> b]", "b b", "",
		},
		{"only empty strings, with no data buffer",
			[]arrow.Array{rawArray(textType, 1, make([]byte, 8), nil), fromJSON(textType, `["b"]`)},
			"[ b]", " b", ""},
		{"decimals on both sides of zero", []arrow.Array{fromJSON(&arrow.Decimal128Type{Precision: 30},
			`["-1", "1", "-300", "0"]`)},
			"[-1 1 -300 0]", "-300 1", ""},
		{"time32[s]", []arrow.Array{fromJSON(f.Time32s, `["23:59:59"]`)}, "[86399000]", "86399000 86399000", "time32[ms]"},
		{"a fixed-size list with a null row", []arrow.Array{fromJSON(arrow.FixedSizeListOf(2, int32Type),
			"[[1, 2], null, [3, 4]]")},
			"[1 2 <nil> 3 4]", "1 4", "list<item: int32, nullable>"},
		{"a sum of 30 digits", []arrow.Array{fromJSON(seams.MarkInt128(arrow.Field{}).Type,
			`["123456789012345678901234567891"]`)},
			"[123456789012345678901234567891]", "123456789012345678901234567891 123456789012345678901234567891",
			"decimal(38, 0)"},
		{"zeros of either sign", []arrow.Array{fromJSON(arrow.PrimitiveTypes.Float64, "[0]")}, "[0]", "-0 0", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var recs []arrow.RecordBatch
			for _, a := range c.batches {
				recs = append(recs, recordOf(a))
			}
			r := writeAudited(t, defaults, recs...)
			var values []any
			for _, e := range auditChunk(t, r, 0, 0) {
				values = append(values, e.value)
			}
			column, stats := r.MetaData().Schema.Column(0), r.MetaData().RowGroups[0].Columns[0].MetaData.Statistics
			bounds := fmt.Sprintf("%v %v", plainValue(column, stats.MinValue), plainValue(column, stats.MaxValue))
			if fmt.Sprint(values) != c.values || bounds != c.bounds {
				t.Errorf("got %v within %q, want %s within %q", values, bounds, c.values, c.bounds)
			}
			if got := fmt.Sprint(storedSchema(r).Field(0).Type); c.stored != "" && got != c.stored {
				t.Errorf("ARROW:schema says %s, want %s", got, c.stored)
			}
		})
	}
}

func TestWriteNarrowDictionariesThatOutgrowTheirIndex(t *testing.T) {
	typ := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: textType}
	batch := func(first int) arrow.RecordBatch {
		return recordOf(columnOf(typ, 200, func(i int) any { return fmt.Sprint(first + i) }))
	}
	r := writeAudited(t, defaults, batch(0), batch(200))
	if pages := testenv.Must(r.RowGroup(0).GetColumnPageReader(0)); !pages.Next() || pages.Page().NumValues() != 400 {
		t.Errorf("the dictionary has %d values, want 400", pages.Page().NumValues())
	}
	if index := storedSchema(r).Field(0).Type.(*arrow.DictionaryType).IndexType; index.ID() != arrow.INT32 {
		t.Errorf("ARROW:schema has indices of %s", index)
	}
}

func TestWriteLongBounds(t *testing.T) {
	for _, tail := range []string{"a", "é", "€", "\U0010ffff", "\ud7ff", "\x7f"} {
		for pad := range 3 {
			long := strings.Repeat("x", pad+1) + strings.Repeat(tail, 5000)
			r := writeAudited(t, defaults, recordOf(columnOf(textType, 2, func(i int) any { return fmt.Sprint(long, i) })))
			stats := r.MetaData().RowGroups[0].Columns[0].MetaData.Statistics
			if *stats.IsMinValueExact || *stats.IsMaxValueExact {
				t.Error("shortened bounds are called exact")
			}
		}
	}
	for _, first := range []byte{0, 0xff} {
		long := append([]byte{first}, bytes.Repeat([]byte{0xff}, 5000)...)
		writeAudited(t, defaults, recordOf(columnOf(arrow.BinaryTypes.Binary, 1, func(int) any { return long })))
	}
}

func TestWriteAnnotatesLocalTimesTwice(t *testing.T) {
	f, c := arrow.FixedWidthTypes, schema.ConvertedTypes
	for typ, want := range map[arrow.DataType]schema.ConvertedType{
		f.Time32s: c.TimeMillis, f.Time64us: c.TimeMicros, &arrow.TimestampType{Unit: arrow.Microsecond}: c.TimestampMicros,
	} {
		r := writeAudited(t, defaults, recordOf(fromJSON(typ, "[]")))
		if got := r.MetaData().FileMetaData.Schema[1].ConvertedType; got == nil || schema.ConvertedType(*got) != want {
			t.Errorf("%s has converted type %v, want %s", typ, got, want)
		}
	}
}

func TestWriteNothing(t *testing.T) {
	empty := recordOf(fromJSON(int64Type, "[]"), fromJSON(textType, "[]"))
	for _, recs := range [][]arrow.RecordBatch{nil, {empty, empty}} {
		r := audit(t, writeAll(t, defaults, empty.Schema(), recs...))
		if r.NumRowGroups() != 0 || r.MetaData().Schema.NumColumns() != 2 || !storedSchema(r).Equal(empty.Schema()) {
			t.Errorf("got %d row groups and schema %s", r.NumRowGroups(), storedSchema(r))
		}
	}
}

func TestWriteBoundsRowGroups(t *testing.T) {
	rec := recordOf(columnOf(int64Type, 100, func(i int) any { return i }),
		columnOf(textType, 100, func(int) any { return "12345678" }))
	for _, c := range []struct {
		opts parquetio.WriterOptions
		want string
	}{
		{defaults, "[300000]"},
		{parquetio.WriterOptions{RowGroupRows: 125_050}, "[125050 125050 49900]"},
		{parquetio.WriterOptions{RowGroupBytes: 20*100_000 + 1}, "[100001 100001 99998]"},
		{parquetio.WriterOptions{RowGroupRows: math.MaxInt64, RowGroupBytes: math.MaxInt64}, "[300000]"},
	} {
		data := writeAll(t, c.opts, rec.Schema(), slices.Repeat([]arrow.RecordBatch{rec}, 3000)...)
		var rows []int64
		for _, group := range testenv.Must(file.NewParquetReader(bytes.NewReader(data))).MetaData().RowGroups {
			rows = append(rows, group.NumRows)
		}
		if fmt.Sprint(rows) != c.want {
			t.Errorf("%+v: row groups of %v, want %s", c.opts, rows, c.want)
		}
	}
}

func TestWriteRefusesValues(t *testing.T) {
	f := arrow.FixedWidthTypes
	required := func(a arrow.Array) arrow.RecordBatch {
		return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: "a", Type: a.DataType()}}, nil), []arrow.Array{a},
			int64(a.Len()))
	}
	// A few bytes of input can describe a row of terabytes.
	const many = 1 << 38
	vast := array.MakeFromData(array.NewData(arrow.LargeListOf(arrow.Null), 1,
		[]*memory.Buffer{nil, memory.NewBufferBytes(mem.Bytes([]int64{0, many}))},
		[]arrow.ArrayData{array.NewData(arrow.Null, many, []*memory.Buffer{nil}, nil, many, 0)}, 0, 0))
	for _, c := range []struct {
		rec  arrow.RecordBatch
		kind errs.Kind
		want string
	}{
		{
			recordOf(rawArray(&arrow.Decimal128Type{Precision: 5}, 1, mem.Bytes([]int64{10_000_000, 0}))), errs.Data, "10000000",
		},
		{recordOf(rawArray(f.Time32s, 1, mem.Bytes([]int32{86_400}))), errs.Data, `"a"`},
		{recordOf(rawArray(textType, 1, mem.Bytes([]int32{0, 1}), []byte{0xff})), errs.Data, "UTF-8"},
		{
			recordOf(rawArray(f.Timestamp_s, 1, mem.Bytes([]int64{math.MaxInt64 / 999}))), errs.Data,
			`"a", row 0: timestamp of 9232604641496272 seconds`,
		},
		{recordOf(rawArray(f.Date64, 1, mem.Bytes([]int64{5}))), errs.Data, "whole day"},
		{required(fromJSON(int64Type, "[1, null, 3]")), errs.Constraint, `"a", row 1: a null`},
		{
			required(dictionaryOf(fromJSON(int32Type, "[0]"), fromJSON(textType, "[null]"))), errs.Constraint,
			`"a", row 0: a null`,
		},
		{recordOf(vast), errs.Invalid, "row 0 is too large"},
	} {
		_, err := tryWrite(defaults, c.rec.Schema(), c.rec)
		if errs.KindOf(err) != c.kind || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want kind %d and %q", c.rec.Column(0).DataType(), err, c.kind, c.want)
		}
	}
}

func TestNewWriterRefuses(t *testing.T) {
	type options = parquetio.WriterOptions
	a := arrow.Field{Name: "a", Type: arrow.FixedWidthTypes.Boolean}
	one := func(t arrow.DataType) []arrow.Field { return []arrow.Field{{Name: "a", Type: t}} }
	for _, c := range []struct {
		fields []arrow.Field
		opts   options
		want   string
	}{
		{nil, defaults, "at least one column"},
		{[]arrow.Field{a, a}, defaults, `two columns are named "a"`},
		{one(arrow.StructOf(a, a)), defaults, `two columns are named "a.a"`},
		{one(arrow.StructOf()), defaults, "no fields"},
		{one(arrow.SparseUnionOf([]arrow.Field{a}, []arrow.UnionTypeCode{0})), defaults, "sparse_union"},
		{one(&arrow.FixedSizeBinaryType{}), defaults, "fixed_size_binary[0]"},
		{one(int32Type), options{Compression: "lzo"}, `"lzo"`},
		{one(int32Type), options{CompressionLevel: 3}, "snappy takes no level"},
		{one(int32Type), options{Compression: "gzip", CompressionLevel: 10}, "1 to 9"},
		{one(int32Type), options{Compression: "zstd", CompressionLevel: -1}, "1 to 22"},
		{one(int32Type), options{RowGroupRows: -1}, "WriterOptions.RowGroupRows"},
		{one(int32Type), options{RowGroupBytes: -1}, "WriterOptions.RowGroupBytes"},
		{one(int32Type), options{Threads: -1}, "WriterOptions.Threads"},
		{one(int32Type), options{Metadata: map[string]string{"ARROW:schema": ""}}, "reserved"},
		{one(int32Type), options{BloomFilters: []string{"b"}}, `no column "b"`},
		{[]arrow.Field{a}, options{BloomFilters: []string{"a"}}, "boolean"},
		{one(arrow.FixedWidthTypes.Float16), options{BloomFilters: []string{"a"}}, "float16"},
	} {
		_, err := tryWrite(c.opts, arrow.NewSchema(c.fields, nil))
		kind := errs.KindOf(err)
		if kind != errs.Invalid && kind != errs.Unsupported || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
