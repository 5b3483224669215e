package parquetio_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/parquetio"
)

func TestWriteJudgesAPageByMoreThanItsFirstValues(t *testing.T) {
	const rows = 6000
	const indexed, plain = "RLE_DICTIONARY", "PLAIN"
	texts := func(key func(i int) int) arrow.Array {
		return columnOf(textType, rows, func(i int) any {
			if i%13 == 0 {
				return nil
			}
			return fmt.Sprint("customer ", key(i))
		})
	}
	decimals := func(key func(i int) int) arrow.Array {
		b := array.NewDecimal128Builder(memory.DefaultAllocator, &arrow.Decimal128Type{Precision: 30})
		for i := range rows {
			b.Append(decimal128.FromI64(int64(key(i)*7919%100_003 - 50_000)))
		}
		return b.NewArray()
	}
	r := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		name      string
		key       func(i int) int
		encodings string
	}{
		{"unique", func(i int) int { return i }, plain},
		{"unique after one repeat", func(i int) int { return max(i, 2) }, plain},
		{"a cycle", func(i int) int { return i % 500 }, indexed},
		{"unique, then few", func(i int) int { return min(i, 200+i%7) }, indexed},
	} {
		for _, column := range []arrow.Array{texts(c.key), decimals(c.key)} {
			rec := recordOf(column)
			data := writeAll(t, defaults, rec.Schema(), rec)
			if got := pageEncodings(audit(t, data, rec), 0, 0); got != c.encodings {
				t.Errorf("%s, as %s: the pages are %s, want %s", c.name, column.DataType(), got, c.encodings)
			}
			tiny := rebatch([]arrow.RecordBatch{rec}, r, 40)
			if !bytes.Equal(data, writeAll(t, parquetio.WriterOptions{Threads: 3}, rec.Schema(), tiny...)) {
				t.Errorf("%s, as %s: small batches give other bytes", c.name, column.DataType())
			}
		}
	}
}
