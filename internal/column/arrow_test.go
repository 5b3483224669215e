package column

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/seams"
)

// export converts batches, and has the records validated as if they came from outside.
func export(t *testing.T, fields []Field, mode StringMode, batches ...*Batch) []arrow.RecordBatch {
	t.Helper()
	var recs []arrow.RecordBatch
	for _, b := range batches {
		recs = append(recs, exportBy(t, NewExporter(fields, mode), b)...)
	}
	return recs
}

func exportBy(t *testing.T, e *Exporter, b *Batch) []arrow.RecordBatch {
	t.Helper()
	recs := testenv.Must(e.Records(b))
	for _, rec := range recs {
		if err := seams.Validate(array.NewRecordBatch(rec.Schema(), rec.Columns(), rec.NumRows()), 0); err != nil {
			t.Fatal(err)
		}
	}
	return recs
}

func exportOne(v *Vector, mode StringMode) arrow.RecordBatch {
	e := NewExporter([]Field{{Name: "x", Type: v.Type}}, mode)
	return testenv.Must(e.Records(&Batch{Cols: []*Vector{v}, Len: v.Len}))[0]
}

func scribble(d arrow.ArrayData) {
	for i := range d.Buffers() {
		clear(arrowbuf.Bytes(d, i))
	}
	for _, child := range d.Children() {
		scribble(child)
	}
	if values := arrowbuf.Dictionary(d); values != nil {
		scribble(values)
	}
}

func TestEveryLayoutKeepsItsValues(t *testing.T) {
	for seed := range uint64(1500) {
		g := arrowtest.New(seed)
		g.Exotic = true
		schema := g.Schema()
		rec := g.Record(schema, g.IntN(40))
		if err := seams.Validate(rec, 0); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		fields := testenv.Must(FromArrow(schema))
		want := arrowtest.Rows(rec)
		im := Importer{Copy: seed%2 == 0, KeepArrow: seed%3 == 0}
		b := testenv.Must(im.Batch(rec, fields))
		for _, col := range rec.Columns() {
			if im.Copy {
				scribble(col.Data())
			}
		}
		mode, what := StringMode(g.IntN(4)), fmt.Sprint("seed ", seed)
		arrowtest.SameRows(t, what, arrowtest.Rows(export(t, fields, mode, b)...), want)
		arrowtest.SameRows(t, what+" stored", arrowtest.Rows(export(t, fields, mode, Store(b)...)...), want)
		arrowtest.SameRows(t, what+" conformed", arrowtest.Rows(export(t, fields, mode, Conform(b, fields))...), want)
	}
}

func TestRowMoversAgreeWithPlainLists(t *testing.T) {
	for seed := range uint64(600) {
		g := arrowtest.New(seed)
		g.Exotic = true
		schema := g.Schema()
		fields := testenv.Must(FromArrow(schema))
		var parts []*Batch
		var want []string
		for range 1 + g.IntN(4) {
			rec := g.Record(schema, 1+g.IntN(30))
			im := Importer{KeepArrow: (int(seed)+len(parts))%3 == 0}
			b := testenv.Must(im.Batch(rec, fields))
			rows := arrowtest.Rows(rec)
			lo := g.IntN(b.Len)
			hi := lo + g.IntN(b.Len-lo+1)
			switch g.IntN(5) {
			case 0:
				b, want = b.Slice(lo, hi), append(want, rows[lo:hi]...)
			case 1:
				b = b.Map(2, func(v *Vector) *Vector { return v.Repeat(lo, 2) })
				want = append(want, rows[lo], rows[lo])
			case 2:
				b, want = b.Map(b.Len, rebuilt), append(want, rows...)
			default:
				picks := make([]int32, g.IntN(50))
				for i := range picks {
					picks[i] = g.Int32N(int32(b.Len))
					want = append(want, rows[picks[i]])
				}
				b = b.Take(picks)
			}
			if g.IntN(2) == 0 {
				b = b.Compact()
			}
			parts = append(parts, b)
		}
		mode := StringMode(g.IntN(4))
		what := fmt.Sprint("seed ", seed)
		whole := ConcatBatches(parts)
		arrowtest.SameRows(t, what, arrowtest.Rows(export(t, fields, mode, parts...)...), want)
		arrowtest.SameRows(t, what+" joined", arrowtest.Rows(export(t, fields, mode, whole)...), want)
		if whole.Len > 0 {
			picks := []int32{-1, int32(whole.Len - 1), -1}
			padded := whole.Map(3, func(v *Vector) *Vector { return v.TakeOrNull(picks) })
			nulls := strings.Repeat(" | null", len(fields))[3:]
			got := arrowtest.Rows(export(t, fields, mode, padded)...)
			arrowtest.SameRows(t, what+" padded", got, []string{nulls, want[whole.Len-1], nulls})
		}
	}
}

func rebuilt(v *Vector) *Vector {
	b := NewBuilder(v.Type, 0)
	for i := range v.Len {
		b.AppendFrom(v, i)
	}
	return b.Finish()
}

func TestSeamBytesAtEveryDepth(t *testing.T) {
	wide := []seams.Int128{{Hi: 9, Lo: 9}, {Hi: 1, Lo: 2}, {Hi: -1, Lo: 0xfffffffffffffffb}}
	const wideBytes = "0200000000000000" + "0100000000000000" + "fbffffffffffffff" + "ffffffffffffffff"
	for _, c := range []struct {
		v    *Vector
		want string
	}{
		{New(Of(Int128), wide, nil), wideBytes},
		{New(DecimalOf(30, 2), wide, nil), wideBytes},
		{New(DecimalOf(9, 2), []int64{9, 2, -5}, nil), "0200000000000000" + "0000000000000000" + wideBytes[32:]},
		{New(TimeOf(arrow.Second), []int64{9, 1, 86399}, nil), "01000000" + "7f510100"},
		{New(TimeOf(arrow.Millisecond), []int64{9, 1, 86399999}, nil), "01000000" + "ff5b2605"},
	} {
		v := c.v
		for depth := range 5 {
			rec := exportOne(v.Slice(1, 3), UTF8)
			data, field := rec.Column(0).Data(), rec.Schema().Field(0)
			for len(data.Children()) > 0 {
				last := len(data.Children()) - 1
				data, field = data.Children()[last], field.Type.(arrow.NestedType).Fields()[last]
			}
			got := hex.EncodeToString(arrowbuf.Bytes(data, 1))
			if got != c.want || seams.IsInt128(field) != (c.v.Type.Kind == Int128) {
				t.Errorf("%s: got %s under %v, want %s", v.Type, got, field, c.want)
			}
			back := testenv.Must(new(Importer).Batch(rec, testenv.Must(FromArrow(rec.Schema())))).Cols[0]
			if !back.Type.Equal(v.Type) || back.Format(0) != v.Format(1) {
				t.Errorf("%s came back as %s %s", v.Format(1), back.Type, back.Format(0))
			}
			offsets := []int32{0, 1, 2, 3}
			switch depth {
			case 0:
				v = NewList(ListOf(v.Type), offsets, v, nil)
			case 1:
				v = NewNested(StructOf(Field{Name: "a", Type: v.Type}), 3, []*Vector{v}, nil)
			case 2:
				v = NewNested(ArrayOf(v.Type, 1), 3, []*Vector{v}, nil)
			case 3:
				m := MapOf(Of(String), v.Type)
				keys := Strings(Of(String), "a", "b", "c")
				v = NewList(m, offsets, NewNested(m.Elem(), 3, []*Vector{keys, v}, nil), nil)
			}
		}
	}
}

func TestOnlySeamsCopy(t *testing.T) {
	var same func(v *Vector, d arrow.ArrayData)
	same = func(v *Vector, d arrow.ArrayData) {
		seam := v.Type.Physical() == Int128 || v.Type.Kind == Time && v.Type.Unit <= arrow.Millisecond
		for i, own := range [][]byte{v.Valid, v.Data, v.Chars} {
			got := arrowbuf.Bytes(d, i)
			if len(got) > 0 && (mem.Address(got) == mem.Address(own)) == (seam && i == 1) {
				t.Fatalf("%s: buffer %d is at %x, and the column's at %x",
					v.Type, i, mem.Address(got), mem.Address(own))
			}
		}
		for i, kid := range v.Kids {
			same(kid, d.Children()[i])
		}
		if v.Layout == Dict {
			same(v.Base, d.Dictionary())
		}
	}
	for seed := range uint64(400) {
		g := arrowtest.New(seed)
		schema := g.Schema()
		fields := testenv.Must(FromArrow(schema))
		b := Store(testenv.Must(new(Importer).Batch(g.Record(schema, 30), fields)))[0]
		for i, col := range export(t, fields, UTF8, b)[0].Columns() {
			same(b.Cols[i], col.Data())
		}
	}
}

func TestReleasingChangesNothing(t *testing.T) {
	rec := exportOne(Strings(Of(String), "ursus", "bridge"), UTF8)
	for _, buffer := range rec.Column(0).Data().Buffers()[1:] {
		before := bytes.Clone(buffer.Bytes())
		buffer.Release()
		buffer.Release()
		if !bytes.Equal(buffer.Bytes(), before) || len(before) == 0 {
			t.Errorf("a released buffer holds %q, not %q", buffer.Bytes(), before)
		}
	}
	rec.Release()
	rec.Release()
	arrowtest.SameRows(t, "released", arrowtest.Rows(rec), []string{`"ursus"`, `"bridge"`})
}

func TestExportLeavesBadValuesToCheck(t *testing.T) {
	for _, c := range []struct {
		v    *Vector
		want string
	}{
		{New(TimeOf(arrow.Second), []int64{0, 93600}, nil), "the time 93600 s is outside the day"},
		{New(TimeOf(arrow.Millisecond), []int64{0, 1 << 32}, nil), "ms is outside the day"},
		{New(TimeOf(arrow.Nanosecond), []int64{0, -1}, nil), "the time -1 ns is outside the day"},
		{New(DecimalOf(5, 2), []int64{0, -100000}, nil), "-1000.00 does not fit DECIMAL(5,2)"},
		{
			New(Of(Int128), []seams.Int128{{}, {Hi: 1<<63 - 1}}, nil),
			"170141183460469231713240559642174554112 does not fit DECIMAL(38,0)",
		},
	} {
		err := seams.Check(exportOne(c.v, UTF8), 10)
		fields := []Field{{Name: "x", Type: c.v.Type}}
		b := Conform(&Batch{Cols: []*Vector{c.v}, Len: c.v.Len}, fields)
		if streamed := b.Check(fields, 10); b.InRange() || fmt.Sprint(streamed) != fmt.Sprint(err) {
			t.Errorf("a fetch says %v, and a stream %v", err, streamed)
		}
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), `"x", row 11`) {
			t.Errorf("got %v, want %q", err, c.want)
		}
		if err := seams.Check(exportOne(c.v.Masked(Bitmap{1}), UTF8), 0); err != nil {
			t.Errorf("a null slot was checked: %v", err)
		}
	}
}

func TestEveryArrowTypeIsMappedOrRefusedByName(t *testing.T) {
	p, f, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	one := []arrow.Field{{Name: "a", Type: p.Int8}}
	want := map[arrow.DataType]string{
		arrow.Null:                               "NULL",
		f.Boolean:                                "BOOLEAN",
		p.Uint8:                                  "UTINYINT",
		p.Int8:                                   "TINYINT",
		p.Uint16:                                 "USMALLINT",
		p.Int16:                                  "SMALLINT",
		p.Uint32:                                 "UINTEGER",
		p.Int32:                                  "INTEGER",
		p.Uint64:                                 "UBIGINT",
		p.Int64:                                  "BIGINT",
		f.Float16:                                "FLOAT",
		p.Float32:                                "FLOAT",
		p.Float64:                                "DOUBLE",
		b.String:                                 "VARCHAR",
		b.LargeString:                            "VARCHAR",
		b.StringView:                             "VARCHAR",
		b.Binary:                                 "BLOB",
		b.LargeBinary:                            "BLOB",
		b.BinaryView:                             "BLOB",
		&arrow.FixedSizeBinaryType{ByteWidth: 3}: "BLOB",
		f.Date32:                                 "DATE",
		f.Date64:                                 "DATE",
		f.Timestamp_s:                            "TIMESTAMP_S WITH TIME ZONE",
		f.Time32ms:                               "TIME_MS",
		f.Time64us:                               "TIME",
		f.Duration_ns:                            "DURATION_NS",
		f.MonthInterval:                          "INTERVAL",
		f.DayTimeInterval:                        "INTERVAL",
		f.MonthDayNanoInterval:                   "INTERVAL",
		&arrow.Decimal32Type{Precision: 4, Scale: 1}:                       "DECIMAL(4,1)",
		&arrow.Decimal64Type{Precision: 12}:                                "DECIMAL(12,0)",
		&arrow.Decimal128Type{Precision: 38}:                               "DECIMAL(38,0)",
		&arrow.Decimal256Type{Precision: 20}:                               "DECIMAL(20,0)",
		&arrow.Decimal256Type{Precision: 39}:                               "DECIMAL(39,0)",
		&arrow.Decimal256Type{Precision: 77}:                               "",
		&arrow.Decimal128Type{Precision: 5, Scale: -1}:                     "",
		arrow.ListOf(p.Int8):                                               "TINYINT[]",
		arrow.LargeListOf(p.Int8):                                          "TINYINT[]",
		arrow.ListViewOf(p.Int8):                                           "TINYINT[]",
		arrow.LargeListViewOf(p.Int8):                                      "TINYINT[]",
		arrow.FixedSizeListOf(2, p.Int8):                                   "TINYINT[2]",
		arrow.StructOf(one...):                                             "STRUCT(a TINYINT)",
		arrow.MapOf(b.String, p.Int8):                                      "MAP(VARCHAR, TINYINT)",
		arrow.SparseUnionOf(one, []int8{0}):                                "",
		arrow.DenseUnionOf(one, []int8{0}):                                 "",
		&arrow.DictionaryType{IndexType: p.Uint8, ValueType: b.StringView}: "CATEGORICAL",
		arrow.RunEndEncodedOf(p.Int32, p.Int8):                             "TINYINT",
		extensions.NewUUIDType():                                           "UUID",
	}
	seen := map[arrow.Type]bool{}
	for dt, name := range want {
		seen[dt.ID()] = true
		got, err := TypeFromArrow(arrow.Field{Name: "x", Type: dt})
		if name == "" && (errs.KindOf(err) != errs.Unsupported || !strings.Contains(err.Error(), dt.String())) ||
			name != "" && (err != nil || got.String() != name) {
			t.Errorf("%s maps to %v (%v), want %q", dt, got, err, name)
		}
	}
	for id := arrow.Type(0); !strings.HasPrefix(id.String(), "Type("); id++ {
		if !seen[id] {
			t.Errorf("the Arrow type %s is not covered", id)
		}
	}
}

func TestExtensionsAndMetadataTravel(t *testing.T) {
	ids, _, err := array.FromJSON(memory.DefaultAllocator, extensions.NewUUIDType(),
		strings.NewReader(`["00112233-4455-6677-8899-aabbccddeeff", null, "ffffffff-4455-6677-8899-aabbccddeeff"]`))
	if err != nil {
		t.Fatal(err)
	}
	storage := ids.(array.ExtensionArray).Storage()
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "known", Type: ids.DataType(), Nullable: true, Metadata: arrow.NewMetadata([]string{"unit"}, []string{"km"})},
		{Name: "unknown", Type: storage.DataType(), Nullable: true,
			Metadata: arrow.NewMetadata(
				[]string{arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey}, []string{"acme.id", "{}"})},
	}, nil)
	rec, fields := array.NewRecordBatch(schema, []arrow.Array{ids, storage}, 3), testenv.Must(FromArrow(schema))
	got := export(t, fields, ViewStrings, testenv.Must(new(Importer).Batch(rec, fields)).Take([]int32{0, 1, 2}))[0]
	if !got.Schema().Equal(schema) || !array.RecordEqual(got, rec) {
		t.Errorf("got %v, want %v", got, rec)
	}
}

func TestABatchOfAnotherTypeIsRefused(t *testing.T) {
	rec := exportOne(New(TimestampOf(arrow.Second, ""), []int64{1}, nil), UTF8)
	_, err := new(Importer).Batch(rec, []Field{{Name: "at", Type: TimestampOf(arrow.Millisecond, "")}})
	if errs.KindOf(err) != errs.Data || !strings.Contains(err.Error(), `"at"`) {
		t.Errorf("got %v", err)
	}
}
