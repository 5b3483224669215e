package parquetio

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/chunk"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/layout"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// This file has the parts of a footer that are known to be true only once every row is written.

// leafFacts is what is known of one leaf over all row groups.
type leafFacts struct {
	hasNaN, hasNullArray bool
	extent               *wkb.Extent // nil if it holds no geometry
}

func (f *leafFacts) add(c chunk.Summary) {
	f.hasNaN = f.hasNaN || c.HasNaN
	f.hasNullArray = f.hasNullArray || c.HasNullArray
	if c.Extent == nil {
		return
	}
	if f.extent == nil {
		f.extent = &wkb.Extent{}
	}
	f.extent.Merge(c.Extent)
}

// sortingColumn is the format's SortingColumn struct.
type sortingColumn struct {
	parquetprivate.SortKey
	leaf int
}

// sortingColumns returns the first keys, up to one that Parquet gives no order: a nested column, an interval, or
// floats with a NaN.
func (f *fileOutput) sortingColumns(keys []parquetprivate.SortKey) (order []sortingColumn) {
	for _, key := range keys {
		at := slices.IndexFunc(f.schema.Leaves, func(l *layout.Leaf) bool {
			return len(l.Path) == 1 && l.Name == key.Column
		})
		if at < 0 || f.schema.Leaves[at].Order == layout.Unordered {
			break
		}
		if f.facts[at].hasNaN {
			break
		}
		order = append(order, sortingColumn{SortKey: key, leaf: at})
	}
	return order
}

func encodeSortingColumns(e *thrift.Encoder, order []sortingColumn) {
	if len(order) == 0 {
		return
	}
	e.List(format.RowGroupSortingColumns, thrift.Struct, len(order))
	for _, c := range order {
		e.Begin(thrift.Item)
		e.I32(format.SortingLeaf, c.leaf)
		e.Bool(format.SortingDescending, c.Desc)
		e.Bool(format.SortingNullsFirst, c.NullsFirst)
		e.End()
	}
}

// withoutNullArrays says of each column whether its fixed-size lists are known never to be null. One file of a dataset
// cannot know that of the others.
func (f *fileOutput) withoutNullArrays(inDataset bool) []bool {
	known := slices.Repeat([]bool{!inDataset}, f.schema.Arrow.NumFields())
	for leaf, facts := range f.facts {
		if facts.hasNullArray {
			known[f.schema.Leaves[leaf].Column] = false
		}
	}
	return known
}
