package parquetio_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

func TestCompactEncodingsSuitTheValues(t *testing.T) {
	const rows, page = 40_000, 32_768
	const indexed, deltas = "RLE_DICTIONARY", "DELTA_BINARY_PACKED"
	floats := arrow.PrimitiveTypes.Float64
	r := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct {
		name      string
		typ       arrow.DataType
		value     func(i int) any
		encodings string
	}{
		{"counter", int64Type, func(i int) any { return i }, deltas},
		{"counter that wraps", int32Type, func(i int) any { return math.MaxInt32 - 500 + 3*i }, deltas},
		{"ids that repeat and rise", int64Type, func(i int) any { return i/2 + r.IntN(2) }, deltas},
		{"forty bits", int64Type, func(int) any { return []any{nil, r.IntN(1 << 40)}[r.IntN(2)] }, deltas},
		{"noise", int64Type, func(int) any { return int(r.Uint64()) }, "PLAIN"},
		{"few numbers, far apart", int64Type, func(int) any { return r.IntN(9) << 40 }, indexed},
		{"readings", floats, func(int) any { return 1000 + r.Float64() }, "BYTE_STREAM_SPLIT"},
		{"few strings", textType, func(int) any { return fmt.Sprint("kind ", r.IntN(9)) }, indexed},
		{"sorted keys", textType, func(i int) any { return fmt.Sprintf("customer/%09d", i) }, "DELTA_BYTE_ARRAY"},
		{"random keys", textType, func(int) any { return fmt.Sprintf("%x", r.Uint64()) }, "DELTA_LENGTH_BYTE_ARRAY"},
		{"counter, then nulls", int64Type, func(i int) any { return []any{i, nil}[i/page] }, deltas + " PLAIN"},
		{"nulls, then counter", int64Type, func(i int) any { return []any{nil, i}[i/page] }, indexed + " " + deltas},
	} {
		t.Run(c.name, func(t *testing.T) {
			rec := recordOf(columnOf(c.typ, rows, c.value))
			opts := parquetio.WriterOptions{Encodings: "compact", BloomFilters: []string{"a"}, Threads: 3}
			data := writeAll(t, opts, rec.Schema(), rec)
			if got := pageEncodings(audit(t, data, rec), 0, 0); got != c.encodings {
				t.Errorf("the pages are %s, want %s", got, c.encodings)
			}
			opts.Threads = 1
			if !bytes.Equal(data, writeAll(t, opts, rec.Schema(), rebatch([]arrow.RecordBatch{rec}, r, 3000)...)) {
				t.Error("other batches and threads give other bytes")
			}
			opts.Encodings = "standard"
			if standard := writeAll(t, opts, rec.Schema(), rec); len(data) > len(standard) {
				t.Errorf("%d bytes, but the standard encodings take %d", len(data), len(standard))
			}
		})
	}
}

func TestUnknownEncodingsAreRefused(t *testing.T) {
	err := parquetio.WriterOptions{Encodings: "delta"}.Validate()
	if !strings.Contains(fmt.Sprint(err), `"delta": use standard or compact`) {
		t.Errorf("got %v", err)
	}
}
