package tree

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// Serves reports whether a tree, which Build made of one footer, is also what it would make of another.
// The files of a dataset mostly agree, and for a small one its tree costs more than its rows.
func (t *Tree) Serves(own, other *format.Footer) bool {
	sameSchema := own.CreatedBy == other.CreatedBy && slices.Equal(own.Schema, other.Schema) &&
		slices.Equal(own.Keys, other.Keys) && slices.Equal(own.Values, other.Values)
	return sameSchema && t.ignores(own.RowGroups) && t.ignores(other.RowGroups)
}

// ignores reports whether row groups fit the tree, and are too small to have a say in its types.
func (t *Tree) ignores(groups []format.RowGroup) bool {
	large := func(c format.Chunk) bool { return c.Values > alwaysCredible }
	return !slices.ContainsFunc(groups, func(g format.RowGroup) bool {
		return len(g.Chunks) != len(t.Leaves) || slices.ContainsFunc(g.Chunks, large)
	})
}
