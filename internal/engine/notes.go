package engine

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
)

// withoutContradictedNotes returns a table as it is once rows with these fields are appended.
func withoutContradictedNotes(table *catalog.Entry, added []column.Field) *catalog.Entry {
	hasNotes := func(f column.Field) bool { return notes.Any(f.Meta) }
	if !slices.ContainsFunc(added, hasNotes) {
		return table
	}
	next := *table
	next.Fields = slices.Clone(table.Fields)
	for i, f := range table.Fields {
		if !hasNotes(f) {
			continue
		}
		if at := indexOfField(added, f.Name); at >= 0 {
			next.Fields[i].Meta = notes.Uncontradicted(f.Meta, added[at].Meta)
		}
	}
	return &next
}
