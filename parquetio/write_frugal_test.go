package parquetio_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

func TestUnderASmallLimitARowGroupIsWrittenBeforeTheNextStarts(t *testing.T) {
	const rows, groups = 50_000, 3
	rec := noisyRecord(rows)
	opts := parquetio.WriterOptions{RowGroupRows: rows, Threads: 4}
	want := writeAll(t, opts, rec.Schema(), rec, rec, rec)

	ctx, ledger := mem.OpenLedger(t.Context(), mem.NewBudget(256_000_000))
	defer ledger.Close()
	parquetprivate.CancelWith(ctx, &opts)
	var out bytes.Buffer
	w := testenv.Must(parquetio.NewWriter(&out, rec.Schema(), opts))
	var afterWrite, afterFlush []int
	for range groups {
		testenv.Must(0, w.Write(rec))
		afterWrite = append(afterWrite, out.Len())
		testenv.Must(0, w.Flush())
		afterFlush = append(afterFlush, out.Len())
	}
	testenv.Must(0, w.Close())
	if !slices.Equal(afterWrite, afterFlush) {
		t.Errorf("the row groups end at %v, but only %v bytes were written", afterFlush, afterWrite)
	}
	if !bytes.Equal(out.Bytes(), want) {
		t.Error("the limit changes the file")
	}
}
