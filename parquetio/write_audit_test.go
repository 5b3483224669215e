package parquetio_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// The audit checks a written file with none of the product's code. A row-at-a-time shredder says what each
// leaf must hold; arrow-go's column reader says what it does hold, and what the footer and indexes claim.

func writeAll(t testing.TB, opts parquetio.WriterOptions, schema *arrow.Schema, recs ...arrow.RecordBatch) []byte {
	t.Helper()
	data, err := tryWrite(opts, schema, recs...)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func tryWrite(opts parquetio.WriterOptions, schema *arrow.Schema, recs ...arrow.RecordBatch) ([]byte, error) {
	var out bytes.Buffer
	w, err := parquetio.NewWriter(&out, schema, opts)
	if err != nil {
		return nil, err
	}
	for _, rec := range recs {
		if err := w.Write(rec); err != nil {
			return nil, err
		}
	}
	err = w.Close()
	return out.Bytes(), err
}

// writeAudited writes records, audits the file and returns it open.
func writeAudited(t testing.TB, opts parquetio.WriterOptions, recs ...arrow.RecordBatch) *file.Reader {
	t.Helper()
	return audit(t, writeAll(t, opts, recs[0].Schema(), recs...), recs...)
}

func audit(t testing.TB, data []byte, recs ...arrow.RecordBatch) *file.Reader {
	t.Helper()
	r := testenv.Must(file.NewParquetReader(bytes.NewReader(data)))
	want := make([][]triple, r.MetaData().Schema.NumColumns())
	for _, rec := range recs {
		leaves := want
		for c, f := range rec.Schema().Fields() {
			for row := range int(rec.NumRows()) {
				shredRow(leaves, f, rec.Column(c), row, triple{}, 0)
			}
			leaves = leaves[countLeaves(f.Type):]
		}
	}
	for leaf, rest := range want {
		name := r.MetaData().Schema.Column(leaf).Path()
		for group := range r.NumRowGroups() {
			for i, got := range auditChunk(t, r, group, leaf) {
				if len(rest) == 0 || got.def != rest[0].def || got.rep != rest[0].rep || !sameValue(got.value, rest[0].value) {
					t.Fatalf("%s, row group %d, entry %d: got %v, want %v", name, group, i, got, rest[:min(len(rest), 1)])
				}
				rest = rest[1:]
			}
		}
		if len(rest) > 0 {
			t.Fatalf("%s lacks %d entries", name, len(rest))
		}
	}
	return r
}

type batchReader[T any] interface {
	ReadBatch(int64, []T, []int16, []int16) (int64, int, error)
	HasNext() bool
}

// readEntries also checks that the bloom filter, if there is one, holds each value.
func readEntries[T parquet.ColumnTypes](
	t testing.TB, r batchReader[T], c *schema.Column, filter metadata.BloomFilter,
) (out []triple) {
	values, def, rep := make([]T, 1024), make([]int16, 1024), make([]int16, 1024)
	for r.HasNext() {
		n, _, err := r.ReadBatch(1024, values, def, rep)
		if err != nil {
			t.Fatal(err)
		}
		for i, next := 0, 0; i < int(n); i++ {
			entry := triple{def: def[i], rep: rep[i]}
			if entry.def == c.MaxDefinitionLevel() {
				var plain []byte
				switch v := any(values[next]).(type) {
				case parquet.ByteArray:
					plain = v
				case parquet.FixedLenByteArray:
					plain = v
				default:
					plain = testenv.Must(binary.Append(nil, binary.LittleEndian, v))
				}
				if filter != nil && !filter.CheckHash(filter.Hasher().Sum64(plain)) {
					t.Fatalf("the bloom filter of %s lacks %x", c.Path(), plain)
				}
				entry.value, next = plainValue(c, plain), next+1
			}
			out = append(out, entry)
		}
	}
	return out
}

func auditChunk(t testing.TB, r *file.Reader, group, leaf int) (entries []triple) {
	t.Helper()
	c := r.MetaData().Schema.Column(leaf)
	filter := testenv.Must(testenv.Must(r.GetBloomFilterReader().RowGroup(group)).GetColumnBloomFilter(leaf))
	switch reader := testenv.Must(r.RowGroup(group).Column(leaf)).(type) {
	case batchReader[bool]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[int32]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[int64]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[float32]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[float64]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[parquet.ByteArray]:
		entries = readEntries(t, reader, c, filter)
	case batchReader[parquet.FixedLenByteArray]:
		entries = readEntries(t, reader, c, filter)
	}
	meta := r.MetaData().RowGroups[group].Columns[leaf].MetaData
	stats, facts := meta.Statistics, factsOf(c, entries)
	if meta.NumValues != int64(len(entries)) || *stats.NullCount != facts.nulls ||
		facts.rows != r.RowGroup(group).NumRows() {
		t.Fatalf("%s: the footer says %v of %+v", c.Path(), meta, facts)
	}
	if stats.NanCount != nil && *stats.NanCount != facts.nans {
		t.Fatalf("%s: the footer counts %d NaNs of %d", c.Path(), *stats.NanCount, facts.nans)
	}
	if stats.IsSetMinValue() {
		facts.check(t, c, stats.MinValue, stats.MaxValue, 4096)
	} else if facts.bounded(4096) {
		t.Fatalf("%s has no bounds", c.Path())
	}
	auditPages(t, r, group, leaf, entries)
	return entries
}

func auditPages(t testing.TB, r *file.Reader, group, leaf int, entries []triple) {
	t.Helper()
	c, meta := r.MetaData().Schema.Column(leaf), r.MetaData().RowGroups[group].Columns[leaf].MetaData
	indexes := testenv.Must(r.GetPageIndexReader().RowGroup(group))
	index := testenv.Must(indexes.GetColumnIndex(leaf))
	locations := testenv.Must(indexes.GetOffsetIndex(leaf)).GetPageLocations()
	pages := testenv.Must(r.RowGroup(group).GetColumnPageReader(leaf))
	offset := meta.DataPageOffset
	row := int64(0)
	indexable := true
	var previous [2]any
	for i, at := range locations {
		for pages.Next() && pages.Page().Type() == file.PageTypeDictionaryPage {
		}
		n := pages.Page().NumValues()
		facts := factsOf(c, entries[:n])
		if at.Offset != offset || at.FirstRowIndex != row || entries[0].rep != 0 {
			t.Fatalf("%s: page %d is at %v, want offset %d and row %d", c.Path(), i, at, offset, row)
		}
		entries, offset, row = entries[n:], offset+int64(at.CompressedPageSize), row+facts.rows
		indexable = indexable && (facts.nulls == int64(n) || facts.bounded(128))
		if index == nil {
			continue
		}
		if index.GetNullCounts()[i] != facts.nulls || index.GetNullPages()[i] != (facts.nulls == int64(n)) {
			t.Fatalf("%s: the index miscounts the nulls of page %d", c.Path(), i)
		}
		if !index.GetNullPages()[i] {
			current := facts.check(t, c, index.GetMinValues()[i], index.GetMaxValues()[i], 128)
			for k, direction := 0, []int{0, 1, -1}[index.GetBoundaryOrder()]; k < 2 && previous[k] != nil; k++ {
				if orderValues(current[k], previous[k])*direction < 0 {
					t.Fatalf("%s: page %d breaks the order that the index claims", c.Path(), i)
				}
			}
			previous = current
		}
	}
	start := cmp.Or(meta.GetDictionaryPageOffset(), meta.DataPageOffset)
	if offset != start+meta.TotalCompressedSize || len(entries) > 0 {
		t.Fatalf("%s: the pages do not add up to the chunk", c.Path())
	}
	if index == nil && indexable && c.SortOrder() != schema.SortUNKNOWN {
		t.Fatalf("%s has no column index", c.Path())
	}
}

type entryFacts struct {
	rows, nulls, nans int64
	lo, hi            any
}

func factsOf(c *schema.Column, entries []triple) (f entryFacts) {
	for _, e := range entries {
		if e.rep == 0 {
			f.rows++
		}
		switch x, _ := e.value.(float64); {
		case e.value == nil:
			f.nulls++
		case math.IsNaN(x):
			f.nans++
		case c.SortOrder() == schema.SortUNKNOWN:
		case f.lo == nil:
			f.lo, f.hi = e.value, e.value
		case orderValues(e.value, f.lo) < 0:
			f.lo = e.value
		case orderValues(e.value, f.hi) > 0:
			f.hi = e.value
		}
	}
	return f
}

func (f entryFacts) bounded(limit int) bool {
	text, _ := f.hi.(string)
	return f.lo != nil && f.nans == 0 &&
		(len(text) <= limit || !bytes.Equal([]byte(text[:limit]), bytes.Repeat([]byte{0xff}, limit)))
}

// check wants exact bounds, or for values past the limit, short ones that enclose them.
func (f entryFacts) check(t testing.TB, c *schema.Column, lo, hi []byte, limit int) [2]any {
	t.Helper()
	if f.lo == nil || f.nans > 0 {
		t.Fatalf("%s has bounds, but must have none", c.Path())
	}
	got := [2]any{plainValue(c, lo), plainValue(c, hi)}
	for k, want := range []any{f.lo, f.hi} {
		order := orderValues(got[k], want) * (2*k - 1)
		ok := order == 0
		if text, _ := want.(string); len(text) > limit && c.PhysicalType() == parquet.Types.ByteArray {
			short := got[k].(string)
			ok = order > 0 && len(short) <= limit+1 &&
				(utf8.ValidString(short) || c.ConvertedType() != schema.ConvertedTypes.UTF8)
		}
		if x, isFloat := got[k].(float64); !ok || isFloat && x == 0 && math.Signbit(x) != (k == 0) {
			t.Fatalf("%s: bound %d is %v, for %v", c.Path(), k, got[k], want)
		}
	}
	return got
}

// pageEncodings names the encodings of a chunk's data pages, in order and without repeats.
func pageEncodings(r *file.Reader, group, leaf int) string {
	var names []string
	for pages := testenv.Must(r.RowGroup(group).GetColumnPageReader(leaf)); pages.Next(); {
		if pages.Page().Type() != file.PageTypeDictionaryPage {
			names = append(names, pages.Page().Encoding().String())
		}
	}
	return strings.Join(slices.Compact(names), " ")
}
