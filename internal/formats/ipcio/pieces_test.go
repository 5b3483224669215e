package ipcio

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/endian"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/damage"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func written(t *testing.T, rec arrow.RecordBatch, opts ...ipc.Option) []byte {
	t.Helper()
	var out bytes.Buffer
	w := ipc.NewWriter(&out, append(opts, ipc.WithSchema(rec.Schema()))...)
	if err := w.Write(rec); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// texts returns each value of some columns of a reader's records, and the number of those records.
func texts(t *testing.T, next func() arrow.RecordBatch, columns []int) (values [][]string, records int) {
	t.Helper()
	values = make([][]string, len(columns))
	for rec := next(); rec != nil; rec = next() {
		records++
		b := testenv.Must(new(column.Importer).Batch(rec, testenv.Must(column.FromArrow(rec.Schema()))))
		for i, k := range columns {
			for row := range b.Len {
				values[i] = append(values[i], b.Cols[k].Format(row))
			}
		}
	}
	return values, records
}

// compareWithArrowGo reads every other column of a stream in small pieces, and returns how many there were.
func compareWithArrowGo(t *testing.T, stream []byte, seed uint64) int {
	t.Helper()
	theirs := testenv.Must(ipc.NewReader(bytes.NewReader(stream)))
	ours := testenv.Must(Open(t.Context(), bytes.NewReader(stream), int64(len(stream))))
	if seed%2 == 1 {
		ours = testenv.Must(OpenStream(t.Context(), bytes.NewReader(stream), 0))
	}
	var selected, positions []int
	for k := int(seed/2) % 2; k < theirs.Schema().NumFields(); k += 2 {
		positions = append(positions, len(selected))
		selected = append(selected, k)
	}
	ours.Select(selected)
	ours.targetBytes = 1 << (seed % 10)
	got, pieces := texts(t, func() arrow.RecordBatch { return testenv.Must(ours.Read()) }, positions)
	want, _ := texts(t, func() arrow.RecordBatch {
		theirs.Next()
		return theirs.RecordBatch()
	}, selected)
	for i := range want {
		if len(got[i]) != len(want[i]) {
			t.Fatalf("seed %d: %d rows in place of %d", seed, len(got[i]), len(want[i]))
		}
		for row := range want[i] {
			if got[i][row] != want[i][row] {
				t.Fatalf("seed %d, %s, row %d: got %s, want %s",
					seed, theirs.Schema().Field(selected[i]), row, got[i][row], want[i][row])
			}
		}
	}
	return pieces
}

func TestPiecesOfSomeColumnsHoldWhatArrowGoReads(t *testing.T) {
	const seeds = 120
	pieces := 0
	for seed := range uint64(seeds) {
		g := arrowtest.New(seed)
		schema := g.Schema()
		fields := testenv.Must(column.FromArrow(schema))
		b := testenv.Must(new(column.Importer).Batch(g.Record(schema, 150), fields))
		rec := testenv.Must(column.NewExporter(fields, column.StringMode(seed%3)).Records(b))[0]
		codecs := [][]ipc.Option{nil, {ipc.WithZstd()}, nil, {ipc.WithZstd()}, nil, nil, {ipc.WithLZ4()}}
		pieces += compareWithArrowGo(t, written(t, rec, codecs[seed%7]...), seed)
	}
	if pieces < 5*seeds {
		t.Errorf("only %d pieces were read", pieces)
	}
	for _, sample := range damage.Samples(t, "*.arrows") {
		for seed := uint64(0); seed < 4 && sample.Name != "union.arrows"; seed++ {
			compareWithArrowGo(t, sample.Data, seed)
		}
	}
}

func TestBigEndian(t *testing.T) {
	const rows = 3
	types := []arrow.DataType{
		arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Int64, arrow.FixedWidthTypes.Boolean,
		arrow.FixedWidthTypes.DayTimeInterval, arrow.FixedWidthTypes.MonthDayNanoInterval,
		&arrow.FixedSizeBinaryType{ByteWidth: 4}, arrow.PrimitiveTypes.Uint32,
	}
	var fields []arrow.Field
	var columns []arrow.Array
	for _, typ := range types {
		values := make([]byte, max(rows*typ.(arrow.FixedWidthDataType).BitWidth()/8, 1))
		for i := range values {
			values[i] = byte(i + 1)
		}
		data := array.NewData(typ, rows, []*memory.Buffer{nil, memory.NewBufferBytes(values)}, nil, 0, 0)
		fields = append(fields, arrow.Field{Name: typ.Name(), Type: typ})
		columns = append(columns, array.MakeFromData(data))
	}
	schema := arrow.NewSchemaWithEndian(fields, nil, endian.BigEndian)
	stream := written(t, array.NewRecordBatch(schema, columns, rows))
	for seed := range uint64(4) {
		compareWithArrowGo(t, stream, seed)
	}
}
