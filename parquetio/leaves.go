package parquetio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// leaves is the function behind [parquetprivate.Leaves].
func (f *File) leaves() (leaves []parquetprivate.Leaf, rowGroupOffsets []int64) {
	for k, node := range f.tree.Leaves {
		leaf := parquetprivate.Leaf{Path: node.Path(), FieldID: -1, Repeated: node.Rep > 0}
		if node.Element.HasFieldID {
			leaf.FieldID = int(node.Element.FieldID)
		}
		for _, g := range f.footer.RowGroups {
			c := &g.Chunks[k]
			leaf.Values += c.Values
			leaf.Nulls += c.Stats.Nulls
			leaf.NaNs += max(c.Stats.NaNs, 0)
			leaf.Bytes += c.Pages.Length
		}
		if !leaf.Repeated {
			leaf.Bounds = boundsOf(node, prune.Total(node, f.footer))
		}
		leaves = append(leaves, leaf)
	}
	for _, g := range f.footer.RowGroups {
		rowGroupOffsets = append(rowGroupOffsets, g.Chunks[0].Pages.Offset)
	}
	return leaves, rowGroupOffsets
}

// boundsOf returns a leaf's lower and upper bound as an array of its type, or nil.
func boundsOf(leaf *tree.Node, total prune.Totals) arrow.Array {
	if total.Min == nil {
		return nil
	}
	values := slices.Concat(total.Min, total.Max)
	buffers := []*memory.Buffer{nil}
	switch leaf.Storage.ID() {
	case arrow.DICTIONARY, arrow.NULL:
		return nil
	case arrow.BOOL:
		values = []byte{values[0] | values[1]<<1}
	case arrow.STRING, arrow.BINARY:
		offsets := []int32{0, int32(len(total.Min)), int32(len(values))}
		buffers = append(buffers, seams.Inert(arrow.Int32Traits.CastToBytes(offsets)))
	}
	buffers = append(buffers, seams.Inert(values))
	return array.MakeFromData(array.NewData(leaf.Type(), 2, buffers, nil, 0, 0))
}
