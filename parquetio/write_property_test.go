package parquetio_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/seams"
)

// randomCase returns records in any layout, and options that spread them over row groups.
func randomCase(seed uint64) ([]arrow.RecordBatch, parquetio.WriterOptions) {
	g := arrowtest.New(seed)
	g.Exotic = seed%3 > 0
	fields := g.Schema().Fields()
	opts := parquetio.WriterOptions{
		Compression:   arrowtest.Pick(g, "", "", "none", "zstd", "gzip"),
		Encodings:     []string{"standard", "compact"}[seed%2],
		RowGroupRows:  arrowtest.Pick[int64](g, 0, 0, 7, 100),
		RowGroupBytes: arrowtest.Pick[int64](g, 0, 0, 2000),
	}
	for i, f := range fields {
		_, flat := f.Type.(arrow.FixedWidthDataType)
		if g.IntN(4) == 0 && f.Type.ID() != arrow.NULL && f.Type.ID() != arrow.DICTIONARY &&
			f.Type.ID() != arrow.RUN_END_ENCODED {
			fields[i].Nullable = false
		}
		if g.IntN(2) == 0 && f.Type.ID() != arrow.BOOL && f.Type.ID() != arrow.FLOAT16 &&
			(flat || arrow.IsBaseBinary(f.Type.ID())) {
			opts.BloomFilters = append(opts.BloomFilters, f.Name)
		}
	}
	schema := arrow.NewSchema(fields, nil)
	recs := make([]arrow.RecordBatch, 1+g.IntN(3))
	for i := range recs {
		recs[i] = g.Record(schema, arrowtest.Pick(g, 0, 1, 9, 70, 200))
	}
	return recs, opts
}

// rebatch slices records at random.
func rebatch(recs []arrow.RecordBatch, r *rand.Rand, most int64) (out []arrow.RecordBatch) {
	for _, rec := range recs {
		for lo := int64(0); lo < rec.NumRows(); {
			hi := min(lo+1+r.Int64N(most), rec.NumRows())
			out, lo = append(out, rec.NewSlice(lo, hi)), hi
		}
	}
	return out
}

func TestWriteRandomRecords(t *testing.T) {
	for seed := range uint64(250) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			recs, opts := randomCase(seed)
			schema := recs[0].Schema()
			opts.Threads = 1
			data := writeAll(t, opts, schema, recs...)
			audit(t, data, recs...)

			opts.Threads = 3
			if !bytes.Equal(data, writeAll(t, opts, schema, rebatch(recs, rand.New(rand.NewPCG(seed, 0)), 20)...)) {
				t.Fatalf("other batches and threads give other bytes for %s", schema)
			}
		})
	}
}

// columnOf builds a nullable column, in which nil is a null.
func columnOf(t arrow.DataType, n int, value func(i int) any) arrow.Array {
	b := array.NewBuilder(memory.DefaultAllocator, t)
	for i := range n {
		switch v := value(i).(type) {
		case nil:
			b.AppendNull()
		case int:
			switch b := b.(type) {
			case *array.Int32Builder:
				b.Append(int32(v))
			case *array.Uint64Builder:
				b.Append(uint64(v))
			case *array.Decimal128Builder:
				b.Append(decimal128.FromI64(int64(v)))
			default:
				b.(*array.Int64Builder).Append(int64(v))
			}
		case float64:
			b.(*array.Float64Builder).Append(v)
		case []byte:
			b.(*array.BinaryBuilder).Append(v)
		case string:
			if d, ok := b.(*array.BinaryDictionaryBuilder); ok {
				testenv.Must(0, d.AppendString(v))
			} else {
				b.(interface{ Append(string) }).Append(v)
			}
		}
	}
	return b.NewArray()
}

// recordOf names its columns a, b, c and so on.
func recordOf(columns ...arrow.Array) arrow.RecordBatch {
	var fields []arrow.Field
	for i, c := range columns {
		fields = append(fields, arrow.Field{Name: string(rune('a' + i)), Type: c.DataType(), Nullable: true})
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(columns[0].Len()))
}

// TestWriteLongColumns takes each way through the dictionaries, over several pages.
func TestWriteLongColumns(t *testing.T) {
	const rows, page = 70_000, 32_768
	const indexed, plain = "RLE_DICTIONARY", "PLAIN"
	i32, i64, text := arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Int64, arrow.BinaryTypes.String
	r := rand.New(rand.NewPCG(5, 6))
	after := func(n int, first, then func(int) any) func(int) any {
		return func(i int) any {
			if i < n {
				return first(i)
			}
			return then(i)
		}
	}
	null := func(int) any { return nil }
	few := func(int) any { return r.IntN(50) - 25 }
	noise := func(int) any { return int(r.Uint64()) }
	for _, c := range []struct {
		name      string
		typ       arrow.DataType
		value     func(i int) any
		encodings string
	}{
		{"constant", i64, func(int) any { return 7 }, indexed},
		{"unique and rising", i64, func(i int) any { return i }, plain},
		{"rising in runs", i64, func(i int) any { return i / 14 * 60_000_000 }, indexed},
		{"rising, then not", i32, after(page+5, func(i int) any { return i / 100 }, few), indexed},
		{"drifting down", i32, func(i int) any { return -i/20 + r.IntN(9) }, indexed},
		{"at the top of the range", i32, func(int) any { return math.MaxInt32 - r.IntN(99) }, indexed},
		{"at the bottom of the range", i64, func(int) any { return math.MinInt64 + r.IntN(99) }, indexed},
		{"narrow, then wide", i64, after(page, few, func(int) any { return r.IntN(3000) << 50 }), indexed},
		{"unsigned around the sign bit", arrow.PrimitiveTypes.Uint64, few, indexed},
		{"many, but repeating", i64, func(int) any { return r.IntN(150_000) }, indexed},
		{"noise", i64, noise, plain},
		{"nulls, then few", i64, after(page+1, null, few), indexed},
		{"nulls, then noise", i64, after(page, null, noise), indexed + " " + plain},
		{"only nulls", text, null, indexed},
		{
			"NaN in one page", arrow.PrimitiveTypes.Float64, func(i int) any { return math.Sqrt(float64(min(i%9, 69_000-i))) },
			indexed,
		},
		{"wide decimals", &arrow.Decimal128Type{Precision: 38}, few, indexed},
		{"wide decimals of noise", &arrow.Decimal128Type{Precision: 19}, noise, plain},
		{
			"strings of every short length", text,
			func(int) any { return strings.Repeat("\x00", r.IntN(30)) + "ab"[r.IntN(3):] }, indexed,
		},
		{"strings that change by page", text, func(i int) any { return fmt.Sprint(i / 1000) }, indexed},
		{"many strings, short and long", text, func(int) any {
			n := r.IntN(20_000)
			return fmt.Sprint(strings.Repeat("-", n%40), n)
		}, indexed},
		{"many views", arrow.BinaryTypes.StringView, func(int) any {
			n := r.IntN(20_000)
			return fmt.Sprint(n, strings.Repeat("-", n%40))
		}, indexed},
		{"strings that rise and fall", text, func(i int) any { return fmt.Sprintf("%08d", min(i, 80_000-i)/20) }, indexed},
		{
			"strings that part after 8 and 16 bytes", text,
			func(i int) any { return fmt.Sprint("0123456789abcdefgh"[:7+i/page*5], r.Uint64()) }, plain,
		},
		{
			"times with gaps", i64, func(i int) any { return []any{nil, 17e14 + i<<20 + r.IntN(1<<20)}[min(1, r.IntN(50))] },
			plain,
		},
		{"unique strings", text, func(i int) any { return fmt.Sprint("https://example/", r.Uint64()>>(i%64), i) }, plain},
		{"unique views", arrow.BinaryTypes.StringView, func(i int) any {
			return []any{nil, fmt.Sprint(i), fmt.Sprint(strings.Repeat("é", i%50), i)}[r.IntN(3)]
		}, plain},
		{"few strings, then too many", text, after(page, func(int) any { return "x" },
			func(i int) any { return fmt.Sprintf("%0200d", i) }),
			indexed + " " + plain},
	} {
		t.Run(c.name, func(t *testing.T) {
			rec := recordOf(columnOf(c.typ, rows, c.value))
			data := writeAll(t, parquetio.WriterOptions{Threads: 4, BloomFilters: []string{"a"}}, rec.Schema(), rec)
			if got := pageEncodings(audit(t, data, rec), 0, 0); got != c.encodings {
				t.Errorf("the pages are %s, want %s", got, c.encodings)
			}
			again := writeAll(t, parquetio.WriterOptions{Threads: 1, BloomFilters: []string{"a"}}, rec.Schema(),
				rebatch([]arrow.RecordBatch{rec}, r, 3000)...)
			if !bytes.Equal(data, again) {
				t.Error("other batches and threads give other bytes")
			}
		})
	}
}

func TestWriteStringsInAnyLayout(t *testing.T) {
	const batches, rows = 12, 700
	dictionary := func(index, values arrow.DataType) arrow.DataType {
		return &arrow.DictionaryType{IndexType: index, ValueType: values}
	}
	b, p := arrow.BinaryTypes, arrow.PrimitiveTypes
	layouts := []arrow.DataType{b.String, b.LargeString, b.StringView, dictionary(p.Int32, b.String),
		dictionary(p.Uint16, b.String)}
	for _, distinct := range []int{5, 1 << 30} {
		value := func(i int) any {
			if n := i * 7919 % distinct; i%11 > 0 {
				return strings.Repeat("é", n%37*(n%5)*(n%5)) + fmt.Sprint(n)[n%2:]
			}
			return nil
		}
		var want []byte
		for shift := range len(layouts) + 1 {
			var recs []arrow.RecordBatch
			for k := range batches {
				layout := layouts[(k*shift+shift)%len(layouts)]
				rec := recordOf(columnOf(layout, rows, func(i int) any { return value(k*rows + i) }))
				recs = append(recs, arrowbuf.Seal(rec.NewSlice(0, 100)), arrowbuf.Seal(rec.NewSlice(100, 400)),
					rec.NewSlice(400, rows))
			}
			schema := recordOf(columnOf(b.String, 0, nil)).Schema()
			data := writeAll(t, parquetio.WriterOptions{RowGroupBytes: 2 << 20}, schema, recs...)
			if want == nil {
				want = data
				audit(t, data, recs...)
			} else if !bytes.Equal(data, want) {
				t.Fatalf("%d values, shift %d: other layouts give other bytes", distinct, shift)
			}
		}
	}
}

func TestWriteNestedBehindDictionariesAndRuns(t *testing.T) {
	for seed := range uint64(20) {
		g := arrowtest.New(seed)
		nested := arrow.ListOf(arrow.StructOf(arrow.Field{Name: "s", Type: arrow.BinaryTypes.StringView, Nullable: true}))
		g.Exotic = true
		rec := g.Record(arrow.NewSchema([]arrow.Field{
			{Name: "d", Nullable: true, Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: nested}},
			{Name: "r", Nullable: true, Type: arrow.RunEndEncodedOf(arrow.PrimitiveTypes.Int32, nested)},
		}, nil), 100)
		writeAudited(t, parquetio.WriterOptions{RowGroupBytes: 1000}, rec)
	}
}

func TestWriteAtTheNestingLimit(t *testing.T) {
	typ, text := int32Type, "1, null"
	for range seams.MaxDepth - 1 {
		typ, text = arrow.ListOf(typ), "["+text+"], [], null"
	}
	writeAudited(t, parquetio.WriterOptions{}, recordOf(fromJSON(typ, "["+text+"]")))
}

// TestWriteThenRead wants the values back from any layout, and from the layouts of results the schema too.
func TestWriteThenRead(t *testing.T) {
	for seed := range uint64(150) {
		recs, opts := randomCase(seed)
		meta := arrow.MetadataFrom(map[string]string{"seed": fmt.Sprint(seed)})
		schema := arrow.NewSchema(recs[0].Schema().Fields(), &meta)
		data := writeAll(t, opts, schema, recs...)
		f := testenv.Must(parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{}))
		got := testenv.Must(arrowtest.Drain(testenv.Must(f.Read(t.Context(), parquetio.ReadOptions{}))))
		arrowtest.SameRows(t, fmt.Sprint("seed ", seed, ", ", schema), arrowtest.Rows(got...), arrowtest.Rows(recs...))
		if exotic := seed%3 > 0; !exotic && !f.Schema().Equal(schema) || !f.Schema().Metadata().Equal(meta) {
			t.Fatalf("seed %d: wrote %s, read %s", seed, schema, f.Schema())
		}
	}
}

func TestWriteTakesOtherLayoutsOfNestedTypes(t *testing.T) {
	typeOf := func(list func(arrow.DataType) arrow.DataType, text, decimal arrow.DataType, name string,
		size int32) arrow.DataType {
		return list(arrow.StructOf(
			arrow.Field{Name: name, Type: arrow.MapOf(text, decimal), Nullable: true},
			arrow.Field{Name: "f", Type: arrow.FixedSizeListOf(size, text), Nullable: true}))
	}
	list := func(t arrow.DataType) arrow.DataType { return arrow.ListOf(t) }
	large := func(t arrow.DataType) arrow.DataType { return arrow.LargeListOf(t) }
	wide, narrow := &arrow.Decimal128Type{Precision: 12, Scale: 1}, &arrow.Decimal64Type{Precision: 12, Scale: 1}
	const rows = `[[{"m": [{"key": "k", "value": "-1.5"}], "f": ["longer than twelve bytes"]}, null], null]`
	rec := recordOf(fromJSON(typeOf(list, textType, wide, "m", 1), rows))
	other := recordOf(fromJSON(typeOf(large, arrow.BinaryTypes.StringView, narrow, "m", 1), rows))
	if !bytes.Equal(writeAll(t, defaults, rec.Schema(), rec), writeAll(t, defaults, rec.Schema(), other)) {
		t.Error("another layout gives other bytes")
	}
	for _, wrong := range []arrow.DataType{
		typeOf(list, arrow.BinaryTypes.Binary, wide, "m", 1),
		typeOf(list, textType, &arrow.Decimal128Type{Precision: 12, Scale: 2}, "m", 1),
		typeOf(list, textType, wide, "n", 1),
		typeOf(list, textType, wide, "m", 2),
		int64Type,
	} {
		_, err := tryWrite(defaults, rec.Schema(), recordOf(fromJSON(wrong, "[null]")))
		if !strings.Contains(fmt.Sprint(err), "has type") {
			t.Errorf("%s: got %v", wrong, err)
		}
	}
}
