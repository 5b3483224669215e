package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// withCapacity returns the context of a query that can claim so many bytes, which may be less than its allowance.
func withCapacity(t *testing.T, capacity int64) context.Context {
	ctx, ledger := mem.OpenLedger(t.Context(), mem.NewBudget(capacity-mem.BufferAllowance))
	t.Cleanup(ledger.Close)
	return ctx
}

// readWithin reads a file in a query of that capacity, and checks that the reader gives all its memory back.
func readWithin(t *testing.T, capacity int64, f *File, opts ReadOptions) ([]arrow.RecordBatch, error) {
	ctx := withCapacity(t, capacity)
	recs, err := arrowtest.Drain(testenv.Must(f.Read(ctx, opts)))
	if err := mem.NewClaim(ctx, "everything").Grow(capacity); err != nil {
		t.Errorf("the reader still holds memory: %v", err)
	}
	return recs, err
}

// readCounter counts the bytes that are read.
type readCounter struct {
	*bytes.Reader
	n atomic.Int64
}

func (c *readCounter) ReadAt(p []byte, offset int64) (int, error) {
	c.n.Add(int64(len(p)))
	return c.Reader.ReadAt(p, offset)
}

// pagedRecord has row numbers, and then texts and lists that take several pages each.
func pagedRecord() arrow.RecordBatch {
	const rows, pairs = 4000, 4
	fields := []arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}
	for i := range pairs {
		fields = append(fields,
			arrow.Field{Name: fmt.Sprint("s", i), Type: arrow.BinaryTypes.String, Nullable: true},
			arrow.Field{Name: fmt.Sprint("l", i), Type: arrow.ListOf(arrow.PrimitiveTypes.Int64), Nullable: true})
	}
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	rng := rand.New(rand.NewPCG(3, 4))
	for row := range rows {
		b.Field(0).(*array.Int64Builder).Append(int64(row))
		for i := range pairs {
			text, list := b.Field(1+2*i).(*array.StringBuilder), b.Field(2+2*i).(*array.ListBuilder)
			if rng.IntN(10) == 0 {
				text.AppendNull()
				list.AppendNull()
				continue
			}
			text.Append(strings.Repeat(fmt.Sprint(rng.Int()), 4))
			list.Append(true)
			for range rng.IntN(20) {
				list.ValueBuilder().(*array.Int64Builder).Append(rng.Int64())
			}
		}
	}
	return b.NewRecordBatch()
}

func TestReadDecompressesAgainWhatDoesNotFit(t *testing.T) {
	const capacity = 2 << 20
	rec := pagedRecord()
	all := arrowtest.Rows(rec)
	var odd []string
	for row := 1; row < len(all); row += 2 {
		odd = append(odd, all[row])
	}
	isOdd := &RowFilter{Columns: []int{0}, Keep: func(rec arrow.RecordBatch) (rows []int32, _ error) {
		for i, id := range rec.Column(0).(*array.Int64).Int64Values() {
			if id%2 == 1 {
				rows = append(rows, int32(i))
			}
		}
		return rows, nil
	}}
	snappy := parquet.WithCompression(compress.Codecs.Snappy)
	for name, data := range map[string][]byte{
		"dictionaries": writtenByArrowGo(rec, snappy),
		"plain":        writtenByArrowGo(rec, snappy, parquet.WithDictionaryDefault(false)),
	} {
		for _, opts := range []ReadOptions{
			{Threads: 1}, {Threads: 4, Strings: Native, BatchRows: 100}, {Threads: 1, BatchRows: 77, Filter: isOdd},
		} {
			in := &readCounter{Reader: bytes.NewReader(data)}
			recs, err := readWithin(t, capacity, testenv.Must(Open(in, in.Size(), OpenOptions{})), opts)
			if err != nil {
				t.Fatalf("%s, %+v: %v", name, opts, err)
			}
			want := all
			if opts.Filter != nil {
				want = odd
			}
			arrowtest.SameRows(t, name, arrowtest.Rows(recs...), want)
			tooLong := func(rec arrow.RecordBatch) bool { return opts.BatchRows > 0 && rec.NumRows() > int64(opts.BatchRows) }
			if slices.ContainsFunc(recs, tooLong) || in.n.Load() < 2*in.Size() {
				t.Errorf("%s, %+v: read %d bytes of %d, in %d records", name, opts, in.n.Load(), in.Size(), len(recs))
			}
		}
	}
}

// longRun is a run of n equal levels in a version 1 page.
func longRun(level byte, n int) []byte {
	return append(binary.AppendUvarint(nil, uint64(n)<<1), level)
}

func TestReadRefusesWhatOneRowCannotFit(t *testing.T) {
	const capacity, elements = 4 << 20, 200_000_000
	const required, repeated = 0, 2
	hugeList := dataPage(elements, format.RLEDictionary,
		sized(slices.Concat(longRun(0, 1), longRun(1, elements-1))), sized(longRun(1, elements)),
		[]byte{1}, longRun(0, elements))
	hugePage := dataPage(1, format.Plain, []byte("never decompressed"))
	hugePage.header[2] = 1 << 30
	for name, file := range map[string]crafted{
		"a list": oneColumn(primitive("x", repeated, format.Int64), 1, pagesOf(dictionaryPage(1, le(int64(7))), hugeList)),
		"a page": oneColumn(primitive("x", required, format.Int64), 1, compressed(format.Zstd, hugePage)),
	} {
		_, err := readWithin(t, capacity, testenv.Must(openBytes(file.bytes())), ReadOptions{})
		if !errors.Is(err, errs.ErrMemory) || !strings.Contains(err.Error(), `test.parquet: column "x"`) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOpenChargesForWhatAFooterExpandsTo(t *testing.T) {
	file := oneColumn(primitive("x", 0, format.Int64), 1, rawChunk{})
	file.footer = object{4: slices.Repeat([]any{object{3: 0}}, 100_000)} // row groups of four bytes each
	data := file.bytes()
	var opts OpenOptions
	parquetprivate.ChargeFooter(&opts, mem.NewClaim(withCapacity(t, 4<<20), parquetprivate.ReadingFooter))
	if _, err := Open(bytes.NewReader(data), int64(len(data)), opts); !errors.Is(err, errs.ErrMemory) {
		t.Error(err)
	}
}
