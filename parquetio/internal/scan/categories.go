package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// Categories returns the values of a categorical leaf, as parquetprivate.Categories describes.
func Categories(n *tree.Node, src format.Source, groups []format.RowGroup) (arrow.ArrayData, error) {
	dt := n.Storage.(*arrow.DictionaryType)
	first := newOffsetsArray(filler{}, 0, 0).finish(shape{}, dt.ValueType)
	for i := range groups {
		chunk := &groups[i].Chunks[n.Column]
		if chunk.Values == 0 {
			continue
		}
		values, err := dictionaryOf(n, src, &groups[i])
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
		}
	}
	return first, nil
}

// dictionaryOf returns nil for a chunk that has no dictionary page.
func dictionaryOf(n *tree.Node, src format.Source, g *format.RowGroup) (*array.Data, error) {
	c, err := openLeaf(&field{Node: *n, layout: categorical}, src, g, 0)
	if err != nil {
		return nil, err
	}
	defer c.closePages()
	if h, err := c.header(c.pos); err != nil || h.Type != format.DictionaryPage {
		return nil, err
	}
	if err := c.loadDictionary(); err != nil {
		return nil, err
	}
	return c.values.(*text).dictionary(), nil
}
