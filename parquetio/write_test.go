package parquetio_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// noisyRecord has a column that will not compress, and one of text that will.
func noisyRecord(rows int) arrow.RecordBatch {
	r := rand.New(rand.NewPCG(7, 8))
	return recordOf(
		columnOf(int64Type, rows, func(int) any { return int(r.Uint64()) }),
		columnOf(textType, rows, func(int) any { return fmt.Sprint("order ", r.IntN(1e6), " of the day") }))
}

var errDiskFull = errors.New("disk full")

// failingSink fails once, at an offset, and then works again.
type failingSink struct {
	bytes.Buffer
	at     int
	silent bool
	failed bool
}

func (s *failingSink) Write(b []byte) (int, error) {
	if s.failed || s.Len()+len(b) <= s.at {
		return s.Buffer.Write(b)
	}
	s.failed = true
	n, _ := s.Buffer.Write(b[:s.at-s.Len()])
	if s.silent {
		return n, nil
	}
	return n, errDiskFull
}

func TestWriteReportsAFailedSink(t *testing.T) {
	rec := noisyRecord(30_000)
	opts := parquetio.WriterOptions{RowGroupRows: 8000, BloomFilters: []string{"a"}}
	size := len(writeAll(t, opts, rec.Schema(), rec))
	for i := range 21 {
		sink := &failingSink{at: (size - 1) * i / 20, silent: i%4 == 0}
		opts.Threads = 1 + i%3
		w := testenv.Must(parquetio.NewWriter(sink, rec.Schema(), opts))
		_ = w.Write(rec)
		err := w.Close()
		if !errors.Is(err, errDiskFull) && !errors.Is(err, io.ErrShortWrite) || errs.KindOf(err) != errs.IO {
			t.Fatalf("failing at %d: Close gave %v", sink.at, err)
		}
		if sink.Len() != sink.at || w.Close() != err || w.Write(rec) != err {
			t.Fatalf("failing at %d: the writer went on, to %d bytes", sink.at, sink.Len())
		}
	}
}

type panickingSink struct{}

func (panickingSink) Write([]byte) (int, error) { panic("broken sink") }

func TestWriteSurvivesAPanickingSink(t *testing.T) {
	rec := noisyRecord(30_000)
	w := testenv.Must(parquetio.NewWriter(panickingSink{}, rec.Schema(), parquetio.WriterOptions{Threads: 2}))
	if err := errors.Join(w.Write(rec), w.Close()); !strings.Contains(fmt.Sprint(err), "broken sink") {
		t.Fatalf("got %v", err)
	}
}

func TestWriteAfterARefusedRecord(t *testing.T) {
	good := recordOf(fromJSON(textType, `["a"]`))
	for want, bad := range map[string]arrow.RecordBatch{
		"nil":                     nil,
		"2 columns":               noisyRecord(1),
		`"a" has type binary`:     recordOf(fromJSON(arrow.BinaryTypes.Binary, `[""]`)),
		`"a" has type list<item:`: recordOf(fromJSON(arrow.ListOf(textType), `[[]]`)),
	} {
		var out bytes.Buffer
		w := testenv.Must(parquetio.NewWriter(&out, good.Schema(), defaults))
		testenv.Must(0, errors.Join(w.Write(good), w.Flush()))
		size := out.Len()
		if err := w.Write(bad); !strings.Contains(fmt.Sprint(err), want) || w.Close() != err || out.Len() != size {
			t.Errorf("got %v, want %q from Write and Close, and no footer", err, want)
		}
	}
}

// scribbler overwrites what it frees, as a producer that reuses its memory would.
type scribbler struct{ memory.Allocator }

func (s scribbler) Free(b []byte) {
	for i := range b {
		b[i] = 0xee
	}
	s.Allocator.Free(b)
}

func TestWriteRetainsAndReleases(t *testing.T) {
	whole := noisyRecord(80_000)
	want := writeAll(t, defaults, whole.Schema(), whole)
	for _, abort := range []bool{false, true} {
		var out bytes.Buffer
		allocator := memory.NewCheckedAllocator(scribbler{memory.NewGoAllocator()})
		w := testenv.Must(parquetio.NewWriter(&out, whole.Schema(), parquetio.WriterOptions{Threads: 3}))
		for _, part := range rebatch([]arrow.RecordBatch{whole}, rand.New(rand.NewPCG(1, 1)), 5000) {
			a := testenv.Must(array.Concatenate(part.Columns()[:1], allocator))
			b := testenv.Must(array.Concatenate(part.Columns()[1:], allocator))
			rec := recordOf(a, b)
			a.Release()
			b.Release()
			testenv.Must(0, w.Write(rec))
			rec.Release()
		}
		if abort {
			w.Abort()
		}
		err := w.Close()
		if abort && (errs.KindOf(err) != errs.State || out.Len() > 0) || !abort && !bytes.Equal(out.Bytes(), want) {
			t.Errorf("abort %v: got %v and %d bytes", abort, err, out.Len())
		}
		allocator.AssertSize(t, 0)
	}
}

func TestWriterSize(t *testing.T) {
	recs := rebatch(slices.Repeat([]arrow.RecordBatch{noisyRecord(100_000)}, 4), rand.New(rand.NewPCG(2, 2)), 20_000)
	var first []int64
	for _, threads := range []int{1, 2, 8} {
		var out bytes.Buffer
		var sizes []int64
		w := testenv.Must(parquetio.NewWriter(&out, recs[0].Schema(),
			parquetio.WriterOptions{Threads: threads, RowGroupRows: 150_000}))
		for _, rec := range recs {
			testenv.Must(0, w.Write(rec))
			sizes = append(sizes, w.Size())
		}
		estimate, buffered := w.Size(), w.Buffered()
		testenv.Must(0, errors.Join(w.Flush(), w.Flush()))
		if size := int64(out.Len()); w.Size() != size || estimate < size*95/100 || estimate > size*105/100 {
			t.Errorf("%d bytes were estimated at %d, and then counted as %d", size, estimate, w.Size())
		}
		if buffered == 0 || w.Buffered() != 0 {
			t.Errorf("%d bytes buffered before Flush, and %d after", buffered, w.Buffered())
		}
		testenv.Must(0, w.Close())
		if w.Abort(); w.Size() != int64(out.Len()) || w.Close() != nil || errs.KindOf(w.Write(recs[0])) != errs.State {
			t.Error("a closed writer misbehaves")
		}
		if first == nil {
			first = sizes
		} else if !slices.Equal(sizes, first) {
			t.Errorf("the estimates depend on the threads: %v and %v", first, sizes)
		}
	}
}

func TestWriteOptionsTakeEffect(t *testing.T) {
	rec := noisyRecord(5000)
	for codec, levels := range map[string][2]int{"zstd": {1, 19}, "GZIP": {1, 9}} {
		var sizes [2]int64
		for i, level := range levels {
			r := writeAudited(t, parquetio.WriterOptions{Compression: codec, CompressionLevel: level}, rec)
			chunk := testenv.Must(r.MetaData().RowGroup(0).ColumnChunk(1))
			if sizes[i] = chunk.TotalCompressedSize(); !strings.EqualFold(chunk.Compression().String(), codec) {
				t.Errorf("asked for %s, got %s", codec, chunk.Compression())
			}
		}
		if sizes[1] >= sizes[0] {
			t.Errorf("%s levels %v give %v bytes", codec, levels, sizes)
		}
	}

	own := arrow.MetadataFrom(map[string]string{"a": "schema", "b": "schema", "ursus:schema": "stale"})
	fields := []arrow.Field{{Name: "x", Type: int32Type,
		Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": "42"})}}
	r := audit(t, writeAll(t, parquetio.WriterOptions{Metadata: map[string]string{"b": "option", "c": ""}},
		arrow.NewSchema(fields, &own)))
	meta := r.MetaData().KeyValueMetadata()
	if got := fmt.Sprint(meta.Keys(), meta.Values()[:3]); got != "[a b c ARROW:schema] [schema option ]" {
		t.Errorf("the metadata is %s", got)
	}
	if id := r.MetaData().Schema.Root().Field(0).FieldID(); id != 42 {
		t.Errorf("the field id is %d", id)
	}
}

func TestBloomFiltersAreSizedByDistinctValues(t *testing.T) {
	const rows = 20_000
	pairs := testenv.Must(array.NewStructArray([]arrow.Array{
		columnOf(int64Type, rows, func(i int) any { return i }), columnOf(int64Type, rows, func(i int) any { return i % 3 }),
	}, []string{"many", "few"}))
	r := writeAudited(t, parquetio.WriterOptions{BloomFilters: []string{"A", "b.few"}}, recordOf(pairs, pairs))
	var filters []metadata.BloomFilter
	for leaf := range 4 {
		filters = append(filters, testenv.Must(testenv.Must(r.GetBloomFilterReader().RowGroup(0)).GetColumnBloomFilter(leaf)))
	}
	if filters[0].Size() != 32<<10 || filters[1].Size() != 32 || filters[2] != nil || filters[3] == nil {
		t.Fatalf("the filters are %v", filters)
	}
	wrong := 0
	for i := range int64(rows) {
		if filters[0].CheckHash(metadata.GetHash(filters[0].Hasher(), rows+i)) {
			wrong++
		}
	}
	if wrong > rows/100 {
		t.Errorf("%d false positives in %d", wrong, rows)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestWriterMemoryIsBounded(t *testing.T) {
	rec, before := noisyRecord(50_000), liveHeap()
	w := testenv.Must(parquetio.NewWriter(io.Discard, rec.Schema(),
		parquetio.WriterOptions{RowGroupBytes: 4 << 20, Threads: 2}))
	for range 40 {
		testenv.Must(0, w.Write(rec))
	}
	// The workers are still busy, and what they allocate during a collection counts as live even if it is garbage.
	held := min(liveHeap(), liveHeap(), liveHeap()) - before
	if held > 24<<20 {
		t.Errorf("a writer with row groups of 4 MiB holds %d bytes", held)
	}
	testenv.Must(0, w.Close())
}

func TestIdleWritersAreCheap(t *testing.T) {
	const files = 1000
	rec, before, goroutines := noisyRecord(10), liveHeap(), runtime.NumGoroutine()
	writers := make([]*parquetio.Writer, files)
	for i := range writers {
		writers[i] = testenv.Must(parquetio.NewWriter(io.Discard, rec.Schema(),
			parquetio.WriterOptions{Compression: "zstd", Threads: 8}))
		for range 10 {
			testenv.Must(0, writers[i].Write(rec))
		}
	}
	if each := (liveHeap() - before) / files; each > 24<<10 || runtime.NumGoroutine() > goroutines {
		t.Errorf("each holds %d bytes, and all %d goroutines", each, runtime.NumGoroutine()-goroutines)
	}
	for _, w := range writers {
		testenv.Must(0, w.Close())
	}
}

func TestWriteWideTable(t *testing.T) {
	const columns = 5000
	small := noisyRecord(3)
	fields, arrays := make([]arrow.Field, columns), make([]arrow.Array, columns)
	for i := range fields {
		arrays[i] = small.Column(i % 2)
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: arrays[i].DataType(), Nullable: true}
	}
	rec := array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, 3)
	recs := slices.Repeat([]arrow.RecordBatch{rec}, 10)
	data := writeAll(t, parquetio.WriterOptions{Threads: 4}, rec.Schema(), recs...)
	f := testenv.Must(parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{}))
	got := testenv.Must(arrowtest.Drain(testenv.Must(f.Read(t.Context(), parquetio.ReadOptions{}))))
	arrowtest.SameRows(t, "wide", arrowtest.Rows(got...), arrowtest.Rows(recs...))
	if f.NumRowGroups() != 1 {
		t.Errorf("%d row groups", f.NumRowGroups())
	}
}
