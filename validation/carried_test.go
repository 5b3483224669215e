package validation

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// appendTo ingests a record into a table, which it creates if there is none.
func (s session) appendTo(table string, rec arrow.RecordBatch) error {
	stream := testenv.Must(array.NewRecordReader(rec.Schema(), []arrow.RecordBatch{rec}))
	_, err := adbc.IngestStream(context.Background(), s.conn, stream, table, adbc.OptionValueIngestModeCreateAppend,
		adbc.IngestStreamOptions{})
	return err
}

func unknownOver(storage arrow.DataType) arrow.Field {
	return arrowtest.Annotate(arrow.Field{Name: "x", Type: storage, Nullable: true}, "example.unknown", `{"a":1}`)
}

func TestAnExtensionKeepsItsStorage(t *testing.T) {
	fixed := &arrow.FixedWidthTypes
	text := &arrow.BinaryTypes
	storages := []arrow.DataType{
		fixed.Float16, fixed.Date64, text.String, text.LargeString, text.StringView, text.LargeBinary, text.BinaryView,
		&arrow.FixedSizeBinaryType{ByteWidth: 5},
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18},
		&arrow.Decimal256Type{Precision: 30}, &arrow.Decimal256Type{Precision: 76, Scale: 38},
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: text.String},
		&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: text.String, Ordered: true},
	}
	var fields []arrow.Field
	for _, dt := range storages {
		for _, storage := range []arrow.DataType{
			dt, arrow.ListOf(dt), arrow.LargeListOf(dt), arrow.ListViewOf(dt), arrow.LargeListViewOf(dt),
			arrow.FixedSizeListOf(2, dt), arrow.MapOf(text.LargeString, dt),
			arrow.StructOf(arrow.Field{Name: "a", Type: dt, Nullable: true}),
		} {
			f := unknownOver(storage)
			f.Name = fmt.Sprint("c", len(fields))
			fields = append(fields, f)
		}
	}
	rec := arrowtest.New(1).Record(arrow.NewSchema(fields, nil), 50)
	check := func(t *testing.T, s session) {
		schema, recs, err := s.fetch("FROM t")
		if err != nil {
			t.Fatal(err)
		}
		for i, want := range fields {
			if got := schema.Field(i); !got.Equal(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
		arrowtest.SameRows(t, "rows", arrowtest.Rows(recs...), arrowtest.Rows(rec))
	}
	directory := map[string]string{"uri": t.TempDir()}
	for name, opts := range map[string]map[string]string{"memory": nil, "directory": directory} {
		t.Run(name, func(t *testing.T) {
			s := connect(t, opts)
			if err := s.appendTo("t", rec); err != nil {
				t.Fatal(err)
			}
			check(t, s)
		})
	}
	check(t, connect(t, directory))
}

// Both are FLOAT in the engine, and a float32 in a column that goes out as float16 would lose digits.
func TestANarrowStorageTakesNoWiderValues(t *testing.T) {
	s := connect(t, nil)
	over := func(dt arrow.DataType) arrow.RecordBatch {
		return arrowtest.New(1).Record(arrow.NewSchema([]arrow.Field{unknownOver(arrow.ListOf(dt))}, nil), 9)
	}
	if err := s.appendTo("t", over(arrow.FixedWidthTypes.Float16)); err != nil {
		t.Fatal(err)
	}
	if err := s.appendTo("t", over(arrow.PrimitiveTypes.Float32)); err == nil {
		t.Error("float32 values were appended to a column of float16")
	}
	for _, dt := range []arrow.DataType{arrow.PrimitiveTypes.Float32, arrow.FixedWidthTypes.Float16} {
		if err := s.appendTo("wide", over(dt)); err != nil {
			t.Error(err)
		}
	}
}

func TestAnnotatedTablesComeBackFromADirectory(t *testing.T) {
	opts := map[string]string{"uri": filepath.Join(t.TempDir(), "db"), driver.OptionBatchRows: "7"}
	rows := map[string][]string{}
	types := map[string]string{}
	t.Run("write", func(t *testing.T) {
		s := connect(t, opts)
		for seed := range uint64(60) {
			g := arrowtest.New(seed)
			g.Annotated = true
			g.Exotic = seed%2 == 0
			table := fmt.Sprint("t", seed)
			schema := g.Schema()
			for range 2 {
				rec := g.Record(schema, g.IntN(40))
				if err := s.appendTo(table, rec); err != nil {
					t.Fatalf("%s: %v", table, err)
				}
				rows[table] = slices.Concat(rows[table], arrowtest.Rows(rec))
			}
			types[table] = typeNames(testenv.Must(s.conn.GetTableSchema(t.Context(), nil, nil, table)))
		}
	})
	s := connect(t, opts)
	for table, want := range rows {
		schema, recs, err := s.fetch("FROM " + table)
		if err != nil || typeNames(schema) != types[table] {
			t.Fatalf("%s reads as %v (%v), want %s", table, schema, err, types[table])
		}
		arrowtest.SameRows(t, table, arrowtest.Rows(recs...), want)
	}
}
