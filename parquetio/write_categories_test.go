package parquetio_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// categoriesOf returns the dictionary page of a row group's first column.
func categoriesOf(r *file.Reader, group int) (values []string) {
	pages := testenv.Must(r.RowGroup(group).GetColumnPageReader(0))
	pages.Next()
	for rest := pages.Page().Data(); len(rest) > 0; rest = rest[4+rest[0]:] {
		values = append(values, string(rest[4:4+rest[0]]))
	}
	return values
}

func dictionaryRecord(ordered bool, codes, values string) arrow.RecordBatch {
	typ := &arrow.DictionaryType{IndexType: int32Type, ValueType: textType, Ordered: ordered}
	return recordOf(array.NewDictionaryArray(typ, fromJSON(int32Type, codes), fromJSON(textType, values)))
}

func TestWriteListsUnusedCategoriesOnlyIfOrdered(t *testing.T) {
	for ordered, want := range map[bool][]string{false: {"lo", "hi"}, true: {"lo", "mid", "hi"}} {
		r := writeAudited(t, defaults, dictionaryRecord(ordered, "[2, 0]", `["lo", "mid", "hi"]`))
		require.Equal(t, want, categoriesOf(r, 0))
	}
}

func TestWriteListsOtherDictionariesInTurn(t *testing.T) {
	first := dictionaryRecord(false, "[2, 1, 0]", `["x", "y", "z"]`)
	second := dictionaryRecord(false, "[3, 1, 0]", `["z", "w", "unused", "v"]`)
	require.Equal(t, []string{"x", "y", "z", "w", "v"}, categoriesOf(writeAudited(t, defaults, first, second), 0))
}

// Rows meet the categories from last to first, so that each page brings values that belong before the earlier ones.
func TestWriteCategoriesInUseInTheirOrder(t *testing.T) {
	const rows, groupRows = 100_000, 70_000
	random := rand.New(rand.NewPCG(1, 2))
	for _, count := range []int{6, 600, 60_000} {
		names := make([]string, count)
		for i, n := range random.Perm(count) {
			names[i] = fmt.Sprint([]string{"kept", "SECRET"}[i%2], n)
		}
		codeOf := func(row int) int { return (rows - 1 - row) * (count / 2) / rows * 2 }
		codes := columnOf(int32Type, rows, func(row int) any {
			if row%7 == 0 {
				return nil
			}
			return codeOf(row)
		})
		typ := &arrow.DictionaryType{IndexType: int32Type, ValueType: textType}
		values := columnOf(textType, count, func(i int) any { return names[i] })
		whole := recordOf(array.NewDictionaryArray(typ, codes, values))
		var pieces []arrow.RecordBatch
		for lo := int64(0); lo < rows; {
			hi := min(rows, lo+1+random.Int64N(4000))
			pieces = append(pieces, whole.NewSlice(lo, hi))
			lo = hi
		}
		opts := parquetio.WriterOptions{Compression: "none", RowGroupRows: groupRows, BloomFilters: []string{"a"}}
		data := writeAll(t, opts, whole.Schema(), whole)
		require.NotContains(t, string(data), "SECRET")
		rebatched := writeAll(t, opts, whole.Schema(), pieces...)
		require.True(t, bytes.Equal(data, rebatched), "the bytes depend on where batches end")

		r := audit(t, data, whole)
		for group := range r.NumRowGroups() {
			var want []string
			for row := group * groupRows; row < min(rows, (group+1)*groupRows); row++ {
				if codes.IsValid(row) {
					want = append(want, names[codeOf(row)])
				}
			}
			slices.Reverse(want)
			require.Equal(t, slices.Compact(want), categoriesOf(r, group))
		}
	}
}
