package scan

import (
	"context"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// Categories returns the values of a categorical leaf, as parquetprivate.Categories describes.
// Ordered ones are charged to the source's claim while they are read. The others are small, and may be asked for
// long after the file was opened.
func Categories(n *tree.Node, src format.Source, groups []format.RowGroup) (arrow.ArrayData, error) {
	dt := n.Storage.(*arrow.DictionaryType)
	claim := src.Claim
	if !dt.Ordered {
		claim = mem.NewClaim(context.Background(), "")
	}
	memory := newMeter(claim, math.MaxInt64) // only dictionaries are read, so huge pages need no care
	defer memory.reset()
	first := newOffsetsArray(filler{}, 0, 0).finish(shape{}, dt.ValueType)
	for i := range groups {
		chunk := &groups[i].Chunks[n.Column]
		if chunk.Values == 0 {
			continue
		}
		values, err := dictionaryOf(n, src, &groups[i], memory)
		if err != nil {
			return nil, err
		}
		onlyNulls := values == nil && chunk.Stats.Nulls == chunk.Values
		emptyDictionary := values != nil && values.Len() == 0 && !chunk.Unindexed
		if onlyNulls || emptyDictionary {
			continue
		}
		switch {
		case values == nil, dt.Ordered && chunk.Unindexed: // some values lie outside a dictionary
			return nil, nil
		case !dt.Ordered:
			return values, nil
		case first.Len() == 0:
			first = values
		case !array.Equal(array.MakeFromData(first), array.MakeFromData(values)):
			return nil, nil
		default:
			memory.dropBatch() // it counts the copy that was only compared, and so makes room for the next
		}
	}
	return first, nil
}

// maxUnorderedBytes is the size past which an unordered dictionary is only an encoding, and lists no categories.
const maxUnorderedBytes = 16 << 20

// dictionaryOf returns nil for a chunk that has no dictionary page, or an unordered one that is too large.
func dictionaryOf(n *tree.Node, src format.Source, g *format.RowGroup, memory *meter) (*array.Data, error) {
	c, err := openLeaf(&field{Node: *n, layout: categorical}, src, g, 0, memory)
	if err != nil {
		return nil, err
	}
	defer c.closePages()
	defer c.ownCharge.release()
	h, err := c.header(c.pos)
	if err != nil || h.Type != format.DictionaryPage {
		return nil, err
	}
	if !n.Storage.(*arrow.DictionaryType).Ordered && max(h.Size, h.UncompressedSize) > maxUnorderedBytes {
		return nil, nil
	}
	if err := c.loadDictionary(); err != nil {
		return nil, err
	}
	return c.values.(*text).dictionary()
}
