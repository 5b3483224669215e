package parquetio

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	sparkVersion   = "org.apache.spark.version"
	legacyDateTime = "org.apache.spark.legacyDateTime"
	legacyInt96    = "org.apache.spark.legacyINT96"
	sparkZone      = "org.apache.spark.timeZone"
)

func numbersOf(t arrow.DataType, values ...int64) arrow.Array {
	return fromJSON(t, string(bytes.ReplaceAll(fmt.Append(nil, values), []byte(" "), []byte(","))))
}

// withFooter writes one column in row groups of three, with bloom filters, and opens it.
func withFooter(t *testing.T, keys map[string]string, a arrow.Array) *File {
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: a.DataType()}}, nil)
	var out bytes.Buffer
	w := testenv.Must(NewWriter(&out, schema, WriterOptions{Metadata: keys, RowGroupRows: 3, BloomFilters: []string{"a"}}))
	require.NoError(t, w.Write(array.NewRecordBatch(schema, []arrow.Array{a}, int64(a.Len()))))
	require.NoError(t, w.Close())
	return testenv.Must(openBytes(out.Bytes()))
}

func TestTheFooterSaysWhatIsRebased(t *testing.T) {
	const yearOne, julianYearOne = -719162, -719164
	for _, c := range []struct {
		keys         map[string]string
		dates, int96 bool
	}{
		{map[string]string{sparkVersion: "2.4.8"}, true, true},
		{map[string]string{sparkVersion: "3.0.3"}, false, true},
		{map[string]string{sparkVersion: "3.1.0"}, false, false},
		{map[string]string{sparkVersion: "10.0.0"}, false, false},
		{map[string]string{legacyDateTime: ""}, true, false},
		{map[string]string{sparkVersion: "4.0.0", legacyInt96: "", sparkZone: "UTC"}, false, true},
	} {
		day := map[bool]int64{true: yearOne, false: julianYearOne}
		for kind, want := range map[arrow.DataType]int64{
			arrow.FixedWidthTypes.Date32:                  day[c.dates],
			arrow.FixedWidthTypes.Timestamp_ms:            day[c.dates] * 86_400_000,
			&arrow.TimestampType{Unit: arrow.Millisecond}: julianYearOne * 86_400_000,
		} {
			stored := int64(julianYearOne)
			if kind.ID() == arrow.TIMESTAMP {
				stored *= 86_400_000
			}
			f := withFooter(t, c.keys, numbersOf(kind, stored))
			require.Equal(t, []string{fmt.Sprint(want)}, readRows(t, f, ReadOptions{}), "%v, %v", c.keys, kind)
			require.Equal(t, c.dates || c.int96, len(f.Metadata()) == 0, "a copy must not be rebased again")
		}

		var footer []any
		for key, value := range c.keys {
			footer = append(footer, object{1: key, 2: value})
		}
		chunk := pagesOf(dataPage(1, format.Plain, int96(2440588+julianYearOne, 5000)))
		f := testenv.Must(openBytes(crafted{[]object{anInt96}, 1, []rawChunk{chunk}, object{5: footer}}.bytes()))
		require.Equal(t, []string{fmt.Sprint(day[c.int96]*86_400_000_000 + 5)}, readRows(t, f, ReadOptions{}), c.keys)
	}
}

// Rebasing changes the order of timestamps around a Julian leap day, and where a zone crossed the date line.
func TestPruningKeepsEveryRebasedRow(t *testing.T) {
	const julianLeapDay, reform, apiaCrosses, year1900, today = -354221, -141427, -28305, -25567, 20000
	r := rand.New(rand.NewPCG(1, 2))
	for kind, perDay := range map[arrow.DataType]int64{
		arrow.FixedWidthTypes.Date32: 1, arrow.FixedWidthTypes.Timestamp_us: 86_400_000_000,
	} {
		var stored []int64
		for _, day := range []int64{julianLeapDay, reform, apiaCrosses, year1900, today} {
			for range 18 {
				stored = append(stored, (day-1)*perDay+r.Int64N(3*perDay))
			}
		}
		slices.Sort(stored)
		f := withFooter(t, map[string]string{legacyDateTime: "", sparkZone: "Pacific/Apia"}, numbersOf(kind, stored...))
		all := readRows(t, f, ReadOptions{})
		for _, row := range all {
			bound := numbersOf(kind, testenv.Must(strconv.ParseInt(row, 10, 64)))
			count := func(rows []string) int {
				return len(slices.DeleteFunc(slices.Clone(rows), func(other string) bool { return other != row }))
			}
			for _, op := range []Op{Eq, Le, Ge} {
				got := readRows(t, f, ReadOptions{Where: []Predicate{{[]string{"a"}, op, bound}}})
				require.Equal(t, count(all), count(got), "%v, operator %d, %s", kind, op, row)
				if op == Eq {
					require.LessOrEqual(t, len(got), 18, "the other centuries must be skipped")
				}
			}
		}
	}
}
