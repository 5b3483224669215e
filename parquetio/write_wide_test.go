package parquetio_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// longBounds returns a record that gives a footer 8 KB for each of its rows, if each is a row group.
func longBounds(rows int) arrow.RecordBatch {
	return recordOf(columnOf(textType, rows, func(i int) any { return fmt.Sprint(i, strings.Repeat("x", 4000)) }))
}

func TestALargeFooterWaitsOutsideMemory(t *testing.T) {
	rec := longBounds(3000)
	before := liveHeap()
	w := testenv.Must(parquetio.NewWriter(io.Discard, rec.Schema(), parquetio.WriterOptions{RowGroupRows: 1, Threads: 1}))
	testenv.Must(0, w.Write(rec))
	testenv.Must(0, w.Flush())
	if held := liveHeap() - before; held > 8<<20 {
		t.Errorf("the writer holds %d bytes", held)
	}
	testenv.Must(0, w.Close())
}

func TestALargeFooterIsTheSameWithoutATemporaryDirectory(t *testing.T) {
	dir := t.TempDir()
	rec := longBounds(700)
	opts := parquetio.WriterOptions{RowGroupRows: 1}
	t.Setenv("TMPDIR", dir)
	data := writeAll(t, opts, rec.Schema(), rec)
	audit(t, data, rec)
	if left := testenv.Must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("%s was left behind", left[0].Name())
	}
	t.Setenv("TMPDIR", filepath.Join(dir, "missing"))
	if !bytes.Equal(data, writeAll(t, opts, rec.Schema(), rec)) {
		t.Error("the files differ")
	}
}

func TestWideTablesKeepTheDictionariesThatPay(t *testing.T) {
	const rows = 300
	kinds := []arrow.Array{
		columnOf(textType, rows, func(i int) any { return fmt.Sprint("customer ", i) }),
		columnOf(textType, rows, func(i int) any { return fmt.Sprint("customer ", i%7) }),
		columnOf(textType, rows, func(int) any { return nil }),
	}
	narrow := recordOf(kinds...)
	wide := recordOf(slices.Repeat(kinds, 180)...)
	want := audit(t, writeAll(t, defaults, narrow.Schema(), narrow), narrow)
	got := audit(t, writeAll(t, defaults, wide.Schema(), wide.NewSlice(0, 100), wide.NewSlice(100, rows)), wide)
	for leaf := range kinds {
		if pageEncodings(got, 0, leaf) != pageEncodings(want, 0, leaf) {
			t.Errorf("column %d is %s, and not %s", leaf, pageEncodings(got, 0, leaf), pageEncodings(want, 0, leaf))
		}
	}
}
