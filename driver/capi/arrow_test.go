//go:build cgo

package capi

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/seams"
)

func record(t testing.TB, dt arrow.DataType, values string) arrow.RecordBatch {
	column, _, err := array.FromJSON(memory.DefaultAllocator, dt, strings.NewReader(values))
	require.NoError(t, err)
	return recordOf(column)
}

func recordOf(column arrow.Array) arrow.RecordBatch {
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: column.DataType(), Nullable: true}}, nil)
	return array.NewRecordBatch(schema, []arrow.Array{column}, -1)
}

// exported returns rec as C sees it. Releasing the array is up to the test.
func exported(t testing.TB, rec arrow.RecordBatch) (*cSchema, *cArray) {
	schema, values := move(&cSchema{}), move(&cArray{})
	require.NoError(t, exportSchema(rec.Schema(), schema))
	exportRecord(rec, values)
	return schema, values
}

func release(values *cArray) { cdata.ReleaseCArrowArray((*cdata.CArrowArray)(unsafe.Pointer(values))) }

func imported(schema *cSchema, values *cArray) (arrow.RecordBatch, error) {
	defer release(values)
	s, err := importSchema(schema)
	if err != nil {
		return nil, err
	}
	return importRecord(s, values)
}

func requireNoLeak(t testing.TB) {
	before := liveHandles.Load()
	t.Cleanup(func() { require.Equal(t, before, liveHandles.Load(), "handles") })
}

func column(values *cArray) *cArray { return *values.children }

func buffers(values *cArray) []unsafe.Pointer { return unsafe.Slice(values.buffers, values.n_buffers) }

const longText = `["longer than twelve bytes", null, "a", "another long string here"]`

// roundTrip checks the export against arrow-go's importer, and then against ours.
func roundTrip(t *testing.T, want arrow.RecordBatch) {
	schema, values := exported(t, want)
	got, err := cdata.ImportCRecordBatch((*cdata.CArrowArray)(unsafe.Pointer(values)),
		(*cdata.CArrowSchema)(unsafe.Pointer(schema)))
	require.NoError(t, err)
	arrowtest.SameRows(t, "rows", arrowtest.Rows(got), arrowtest.Rows(want))
	got.Release()

	got, err = imported(exported(t, want))
	require.NoError(t, err)
	require.NoError(t, seams.Validate(got, 0))
	require.Equal(t, want.Schema().String(), got.Schema().String())
	arrowtest.SameRows(t, "rows", arrowtest.Rows(got), arrowtest.Rows(want))
	got.Release()
}

func TestSlicedStructHasItsOffsetOnce(t *testing.T) {
	dt := arrow.StructOf(arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int8, Nullable: true})
	roundTrip(t, record(t, dt, `[{"a":0},{"a":1},null,{"a":3},{"a":4}]`).NewSlice(1, 4))
}

func TestEmptyViewSlice(t *testing.T) {
	requireNoLeak(t)
	_, values := exported(t, record(t, arrow.BinaryTypes.StringView, longText).NewSlice(4, 4))
	defer release(values)
	require.Zero(t, column(values).offset)
	require.Len(t, buffers(column(values)), 3)
	require.NotNil(t, buffers(column(values))[1])
}

func TestNilVariadicBuffer(t *testing.T) {
	requireNoLeak(t)
	data := record(t, arrow.BinaryTypes.StringView, longText).Column(0).Data()
	padded := array.NewData(data.DataType(), 4, append(data.Buffers()[:3:3], nil), nil, 1, 0)
	got, err := imported(exported(t, recordOf(array.MakeFromData(padded))))
	require.NoError(t, err)
	defer got.Release()
	require.Equal(t, "another long string here", got.Column(0).ValueStr(3))
}

func TestNullColumnWithOneBuffer(t *testing.T) {
	requireNoLeak(t)
	schema, values := exported(t, record(t, arrow.Null, `[null,null]`))
	column(values).n_buffers = 1
	got, err := imported(schema, values)
	require.NoError(t, err)
	defer got.Release()
	require.Equal(t, 2, got.Column(0).NullN())
}

func TestNeitherDirectionCopies(t *testing.T) {
	requireNoLeak(t)
	want := record(t, arrow.BinaryTypes.String, longText)
	got, err := imported(exported(t, want))
	require.NoError(t, err)
	defer got.Release()
	for i, buffer := range want.Column(0).Data().Buffers() {
		require.Equal(t, mem.Address(buffer.Bytes()), mem.Address(got.Column(0).Data().Buffers()[i].Bytes()))
	}
}

func TestBatchOffset(t *testing.T) {
	schema, values := exported(t, record(t, arrow.PrimitiveTypes.Int8, `[0,1,2,3]`))
	values.offset, values.length = 1, 2
	got, err := imported(schema, values)
	require.NoError(t, err)
	defer got.Release()
	require.Equal(t, "[1 2]", got.Column(0).String())
}

func TestMalformedArrays(t *testing.T) {
	text, view := arrow.BinaryTypes.String, arrow.BinaryTypes.StringView
	offsets := func(a *cArray) []int32 { return unsafe.Slice((*int32)(buffers(a)[1]), 5) }
	for _, c := range []struct {
		want   string
		dt     arrow.DataType
		damage func(*cArray)
	}{
		{"out of range", text, func(a *cArray) { a.length = -1 }},
		{"out of range", text, func(a *cArray) { a.offset = math.MaxInt64 }},
		{"but its batch has 4", text, func(a *cArray) { a.length = 3 }},
		{"needs 3 buffers", text, func(a *cArray) { a.n_buffers = 2 }},
		{"needs 3 buffers", view, func(a *cArray) { a.n_buffers = 2 }},
		{"list of buffers is NULL", text, func(a *cArray) { a.buffers = nil }},
		{"no validity buffer", text, func(a *cArray) { buffers(a)[0] = nil }},
		{"buffer 1 is NULL", text, func(a *cArray) { buffers(a)[1] = nil }},
		{"buffer 2 is NULL", text, func(a *cArray) { buffers(a)[2] = nil }},
		{"offsets", text, func(a *cArray) { offsets(a)[0] = -1 }},
		{"offset 3", text, func(a *cArray) { offsets(a)[2] = math.MaxInt32 }},
		{"offsets", text, func(a *cArray) { offsets(a)[4] = -5 }},
		{"buffer 3 is NULL", view, func(a *cArray) { buffers(a)[3] = nil }},
		{"would hold -1", view, func(a *cArray) { *(*int64)(buffers(a)[3]) = -1 }},
	} {
		t.Run(c.want, func(t *testing.T) {
			requireNoLeak(t)
			schema, values := exported(t, record(t, c.dt, longText))
			c.damage(column(values))
			rec, err := imported(schema, values)
			if err == nil { // as every user of a record does
				err = seams.Validate(rec, 0)
				rec.Release()
			}
			require.ErrorContains(t, err, c.want)
			require.ErrorContains(t, err, `column "v"`)
			require.Equal(t, errs.Data, errs.KindOf(err))
		})
	}
}

func TestSchemaThatContainsItself(t *testing.T) {
	schema := move(&cSchema{})
	require.NoError(t, exportSchema(record(t, arrow.ListOf(arrow.Null), `[]`).Schema(), schema))
	list := *schema.children
	*list.children = list
	_, err := new(schemaImporter).field(list, 1)
	require.ErrorContains(t, err, "nested more than 64 deep")
}

func TestErrorsKeepTheirStatusAndText(t *testing.T) {
	notFound := adbc.Error{Code: adbc.StatusNotFound, Msg: "100%s\x00", SqlState: [5]byte([]byte("42P01"))}
	for _, c := range []struct {
		call func() error
		code adbc.Status
		text string
	}{
		{func() error { return fmt.Errorf("wrapped: %w", notFound) }, adbc.StatusNotFound, `wrapped: 100%s\0`},
		{func() error { return context.Canceled }, adbc.StatusCancelled, "the operation was cancelled"},
		{func() error { return errors.New("odd") }, adbc.StatusInternal, "odd"},
		{func() error { panic("boom") }, adbc.StatusInternal, "internal error: boom"},
	} {
		e := move(&cError{})
		require.EqualValues(t, c.code, guard(e, c.call))
		require.True(t, strings.HasPrefix(*optional(e.message), c.text), *optional(e.message))
		require.Zero(t, guard(e, func() error { return nil }))
	}
}

type panickingReader struct{ array.RecordReader }

func (panickingReader) Next() bool { panic("boom") }

func TestPanicInNextFailsOnlyThatStream(t *testing.T) {
	requireNoLeak(t)
	rec := record(t, arrow.Null, `[]`)
	inner, err := array.NewRecordReader(rec.Schema(), nil)
	require.NoError(t, err)
	s, stream := scope{running: &running{ops: map[*operation]struct{}{}}}, move(&cStream{})
	require.NoError(t, s.stream(stream, func(context.Context) (array.RecordReader, error) {
		return panickingReader{inner}, nil
	}))
	reader, err := importStream(stream)
	require.NoError(t, err)
	require.False(t, reader.Next())
	require.ErrorContains(t, reader.Err(), "boom")
	reader.Release()
	require.Empty(t, s.running.ops)
}

func FuzzFormat(f *testing.F) {
	for _, seed := range []string{
		"vu", "d:38,0", "d:9,2,32", "d:0,0", "w:-1", "tsu:UTC", "ttn", "tDs", "+w:2", "+w:0", "+m", "+r", "+ud:1", "",
	} {
		for children := range uint8(3) {
			f.Add(seed, children)
		}
	}
	f.Fuzz(func(t *testing.T, format string, n uint8) {
		children := []arrow.Field{{Type: arrow.PrimitiveTypes.Int32}, {Type: arrow.BinaryTypes.String}}[:n%3]
		dt, err := parseFormat(format, children)
		if err != nil {
			return
		}
		again, err := formatOf(dt)
		require.NoError(t, err)
		same, err := parseFormat(again, children)
		require.NoError(t, err)
		require.True(t, arrow.TypeEqual(dt, same), "%s became %s", dt, same)
	})
}
