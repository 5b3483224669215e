package driver_test

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

// spoiler is an allocator that overwrites what is freed, and counts what is not.
type spoiler struct {
	memory.GoAllocator
	live atomic.Int64
}

func (s *spoiler) Allocate(size int) []byte {
	s.live.Add(1)
	return s.GoAllocator.Allocate(size)
}

func (s *spoiler) Free(b []byte) {
	s.live.Add(-1)
	for i := range b {
		b[i] = 0xff
	}
}

var numberedSchema = arrow.NewSchema([]arrow.Field{{Name: "n", Type: i64}, {Name: "s", Type: utf8}}, nil)

// buffersPerRecord is the most allocations that a record of numbered has.
const buffersPerRecord = 5

// numbered returns a stream of records with one row each. It releases each record when it makes the next.
func numbered(alloc *spoiler, records int) array.RecordReader {
	var last arrow.RecordBatch
	release := func() {
		if last != nil {
			last.Release()
			last = nil
		}
	}
	next := func(i int) (arrow.RecordBatch, error) {
		release()
		if i >= records {
			return nil, nil
		}
		b := array.NewRecordBuilder(alloc, numberedSchema)
		defer b.Release()
		b.Field(0).(*array.Int64Builder).Append(int64(i))
		b.Field(1).(*array.StringBuilder).Append(fmt.Sprintf("the record numbered %04d", i))
		last = b.NewRecordBatch()
		return last, nil
	}
	return &produced{schema: numberedSchema, next: next, done: release}
}

func TestAStreamsRecordsAreReleased(t *testing.T) {
	const records = 1000
	c := open(t, options{"ursus.threads": "2"})
	alloc := &spoiler{}
	var most atomic.Int64
	opener := func(context.Context, driver.Request) (array.RecordReader, error) {
		stream := numbered(alloc, records).(*produced)
		next := stream.next
		stream.next = func(i int) (arrow.RecordBatch, error) {
			most.Store(max(most.Load(), alloc.live.Load()))
			return next(i)
		}
		return stream, nil
	}
	ok(c.db.RegisterStream("t", numberedSchema, opener))

	stream := c.stream("FROM t")
	var kept arrow.RecordBatch
	for i := 0; stream.Next(); i++ {
		equal(t, "a row", text(stream.RecordBatch()), fmt.Sprintf("%d the record numbered %04d", i, i))
		if i == 500 {
			kept = stream.RecordBatch().NewSlice(0, 1)
		}
	}
	ok(stream.Err())
	stream.Release()
	equal(t, "a slice after its result", text(kept), "500 the record numbered 0500")
	equal(t, "its record is held", alloc.live.Load() > 0, true)
	kept.Release()
	equal(t, "buffers left", alloc.live.Load(), 0)

	for _, test := range [][2]string{
		{"SELECT min(s), max(s), sum(n) FROM t", "the record numbered 0000 the record numbered 0999 499500"},
		{"SELECT s FROM t ORDER BY n LIMIT 1", "the record numbered 0000"},
		{"SELECT s FROM t LIMIT 1 OFFSET 900", "the record numbered 0900"},
		{"SELECT count(*) FROM t", "1000"},
		{"CREATE TABLE kept AS SELECT [s] AS l FROM t; SELECT min(l[1]) FROM kept", "the record numbered 0000"},
	} {
		stream := c.stream(test[0])
		equal(t, test[0], stream.Next(), true)
		equal(t, test[0], text(stream.RecordBatch()), test[1])
		stream.Release()
		equal(t, "buffers left by "+test[0], alloc.live.Load(), 0)
	}
	if held := most.Load() / buffersPerRecord; held > records/4 {
		t.Errorf("%d of %d records were held at once", held, records)
	}
}

func TestALargeRecordIsValidatedInFull(t *testing.T) {
	const rows = 40_000
	c := open(t, nil)
	allValid := memory.NewBufferBytes(bytes.Repeat([]byte{0xff}, rows/8))
	offsets := make([]int32, rows+1)
	buffers := []*memory.Buffer{allValid, memory.NewBufferBytes(arrow.Int32Traits.CastToBytes(offsets)), nil}
	register := func(nulls int) error {
		rec := record("s", array.MakeFromData(array.NewData(utf8, rows, buffers, nil, nulls, 0)))
		return c.db.RegisterFrame("t", ursustest.NewFrame(rec.Schema(), rec))
	}
	ok(register(0))
	fails(t, register(7), adbc.StatusInvalidData, "null count")
	offsets[rows-9] = 1 << 20
	fails(t, register(0), adbc.StatusInvalidData, "offset 39992")
}

func TestAStatementRegistersAndWrites(t *testing.T) {
	c := open(t, nil)
	alloc := &spoiler{}
	st := c.statement("SELECT 1")
	run := func(option, value string) int64 {
		ok(st.SetOption(option, value))
		stream := numbered(alloc, 3)
		ok(st.BindStream(t.Context(), stream))
		stream.Release()
		rows, err := st.ExecuteUpdate(t.Context())
		ok(err)
		return rows
	}
	run(driver.OptionRegister, "t")
	c.want("SELECT max(s) FROM t", "the record numbered 0002")
	run(driver.OptionUnregister, "t")
	equal(t, "buffers left", alloc.live.Load(), 0)

	dest := t.TempDir() + "/set"
	ok(st.SetOption(driver.OptionWritePrefix+"partition_by", "n"))
	equal(t, "rows written", run(driver.OptionWrite, dest), 3)
	equal(t, "buffers left", alloc.live.Load(), 0)
	c.want("SELECT s FROM '"+dest+"/n=1/*.parquet'", "the record numbered 0001")

	fails(t, st.SetOption(driver.OptionWritePrefix+"compressions", "zstd"), adbc.StatusNotImplemented, "COMPRESSION")
	_, err := st.ExecuteUpdate(t.Context())
	fails(t, err, adbc.StatusInvalidState, "needs data")
}
