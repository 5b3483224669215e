package mirror

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// region is a share of all possible keys, on which the source and the mirror agree.
type region struct {
	// condition is SQL for the source's rows in it, or empty for all.
	condition string
	// rowsOf marks the keys in it among some of the mirror's.
	rowsOf func(keys *column.Batch) column.Bitmap
	// gap has values of the key's first column that lie outside it, if any are known.
	gap *span
}

func everywhere(context.Context) (*region, error) {
	return &region{rowsOf: func(keys *column.Batch) column.Bitmap { return column.FullBitmap(keys.Len) }}, nil
}

// newestShare is the part of a table's rows that ends takes for the newest.
const newestShare = 200

// ends returns the keys below the source's lowest, and its highest few, if the key starts with an integer.
// Most tables lose their oldest or their newest rows, and the key's index finds these without a scan.
func (s *deleteSearch) ends(ctx context.Context) (*region, error) {
	if !s.startsWithInteger() || s.sourceRows == 0 {
		return nil, nil
	}
	first := s.keyExpressions()[0]
	keys := s.table.query(first, "")
	sql := fmt.Sprintf("SELECT (%[1]s ORDER BY 1 LIMIT 1), (%[1]s ORDER BY 1 DESC OFFSET %[2]d LIMIT 1)",
		keys, s.sourceRows/newestShare)
	row, err := fetchRow(ctx, s.session, sql)
	if err != nil {
		return nil, err
	}
	lowest, err := strconv.ParseInt(row[0], 10, 64)
	if err != nil {
		return nil, err
	}
	newest, err := strconv.ParseInt(row[1], 10, 64)
	if err != nil {
		return nil, err
	}
	// Many rows may share the first column of their keys, so the region starts after that value.
	rowsOf := func(keys *column.Batch) column.Bitmap {
		return marked(integersOf(keys.Cols[0]), func(key int64) bool { return key < lowest || key > newest })
	}
	return &region{condition: fmt.Sprintf("%s > %d", first, newest), rowsOf: rowsOf, gap: &span{lowest, newest}}, nil
}

// unequalBuckets returns the buckets in which the two sides differ, or nil if the key has no hash.
//
// It counts the mirror's rows, and those of the source that have not changed. A bucket with a deleted row has more of
// the first than of the second, whatever was inserted there.
func (s *deleteSearch) unequalBuckets(ctx context.Context) (*region, error) {
	buckets, err := s.newBuckets(ctx)
	if err != nil || buckets == nil {
		return nil, err
	}
	surplus := make([]int64, buckets.count)
	var mu sync.Mutex
	err = s.mirror.scan(ctx, nil, func(keys *column.Batch, _ int, _ int64) error {
		numbers := buckets.of(keys)
		mu.Lock()
		defer mu.Unlock()
		for _, bucket := range numbers {
			surplus[bucket]++
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	sql := s.table.query(buckets.sql+", pg_catalog.count(*)", "NOT ("+s.changed+")") + " GROUP BY 1"
	err = eachBatch(ctx, s.session, sql, func(b *column.Batch) error {
		counts := integersOf(b.Cols[1])
		for row, bucket := range integersOf(b.Cols[0]) {
			surplus[bucket] -= counts[row]
		}
		return nil
	})
	if err != nil || !slices.Contains(surplus, 0) {
		return nil, err
	}
	return buckets.region(func(bucket int64) bool { return surplus[bucket] != 0 }), nil
}

// marked returns the positions of the values that pass a test.
func marked(values []int64, test func(int64) bool) column.Bitmap {
	rows := column.NewBitmap(len(values))
	for row, value := range values {
		if test(value) {
			rows.Set(row)
		}
	}
	return rows
}

// integersOf returns the values of a smallint, an integer or a bigint without nulls. They must not be changed.
func integersOf(v *column.Vector) []int64 {
	v = v.Plain()
	switch v.Type.Kind {
	case column.Int16:
		return widened(column.Values[int16](v))
	case column.Int32:
		return widened(column.Values[int32](v))
	}
	return column.Values[int64](v)
}

func widened[T int16 | int32](values []T) []int64 {
	wide := make([]int64, len(values))
	for i, value := range values {
		wide[i] = int64(value)
	}
	return wide
}
