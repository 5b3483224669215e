package parquetio_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
	"github.com/ursusbridge/ursusbridge/seams"
)

// The values of a large record are checked by the workers, in any order. The error must still be the first record's.
func TestWriteNamesTheFirstFaultOfLargeRecords(t *testing.T) {
	const rows = 70_000
	fresh := func() arrow.RecordBatch {
		return recordOf(
			columnOf(textType, rows, func(int) any { return "text" }),
			columnOf(arrow.BinaryTypes.StringView, rows, func(int) any { return "more than a view holds" }),
			columnOf(&arrow.Decimal128Type{Precision: 5}, rows, func(int) any { return 1 }))
	}
	words := func(rec arrow.RecordBatch, column int) []int32 {
		data := rec.Column(column).Data()
		return arrow.GetData[int32](arrowbuf.Bytes(data, 1))
	}
	spoilText := func(rec arrow.RecordBatch, row int) { arrowbuf.Bytes(rec.Column(0).Data(), 2)[4*row] = 0xff }
	good, later := fresh(), fresh()
	spoilText(later, 0)
	for name, spoil := range map[string]func(arrow.RecordBatch){
		"UTF-8":             func(rec arrow.RecordBatch) { spoilText(rec, rows-1) },
		"a huge offset":     func(rec arrow.RecordBatch) { words(rec, 0)[32_768] = math.MaxInt32 },
		"a negative offset": func(rec arrow.RecordBatch) { words(rec, 0)[64] = math.MinInt32 },
		"a view's length":   func(rec arrow.RecordBatch) { words(rec, 1)[4*50_000] = -1 },
		"a view's block":    func(rec arrow.RecordBatch) { words(rec, 1)[4*50_000+2] = 1 << 20 },
		"a decimal":         func(rec arrow.RecordBatch) { words(rec, 2)[4*40_000] = 100_000 },
		"a decimal, before text": func(rec arrow.RecordBatch) {
			words(rec, 2)[4*40_000] = 100_000
			spoilText(rec, 40_001)
		},
	} {
		bad := fresh()
		spoil(bad)
		want := seams.Validate(bad, rows)
		for _, threads := range []int{1, 4} {
			_, err := tryWrite(parquetio.WriterOptions{Threads: threads}, good.Schema(), good, bad, later)
			if want == nil || fmt.Sprint(err) != want.Error() {
				t.Errorf("%s, on %d threads: got %v, want %v", name, threads, err, want)
			}
		}
	}
}

func TestWriteNamesAFaultInALargeRecordOfOneColumn(t *testing.T) {
	const rows = 200_000
	fresh := func() arrow.RecordBatch { return recordOf(columnOf(textType, rows, func(int) any { return "text" })) }
	good, bad := fresh(), fresh()
	arrowbuf.Bytes(bad.Column(0).Data(), 2)[4*(rows-1)] = 0xff
	want := seams.Validate(bad, rows)
	_, err := tryWrite(parquetio.WriterOptions{Threads: 4}, good.Schema(), good, bad)
	if want == nil || fmt.Sprint(err) != want.Error() {
		t.Errorf("got %v, want %v", err, want)
	}
}

func TestWriteStopsInsideARowGroupOnceCancelled(t *testing.T) {
	rec := noisyRecord(40_000)
	ctx, cancel := context.WithCancel(t.Context())
	opts := parquetio.WriterOptions{Threads: 1}
	parquetprivate.CancelWith(ctx, &opts)
	w := testenv.Must(parquetio.NewWriter(io.Discard, rec.Schema(), opts))
	testenv.Must(0, w.Write(rec))
	cancel()
	if err := w.Write(rec); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Workers take the leaves of many pages in an order that depends on timing.
func TestWriteManyPagesOnManyThreads(t *testing.T) {
	recs := slices.Repeat([]arrow.RecordBatch{noisyRecord(50_000)}, 8)
	opts := parquetio.WriterOptions{RowGroupRows: 150_000, BloomFilters: []string{"a"}, Threads: 1}
	want := writeAll(t, opts, recs[0].Schema(), recs...)
	for _, opts.Threads = range []int{2, 3, 16} {
		if !slices.Equal(writeAll(t, opts, recs[0].Schema(), recs...), want) {
			t.Errorf("%d threads give other bytes", opts.Threads)
		}
	}
}
