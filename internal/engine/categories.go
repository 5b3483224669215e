package engine

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
)

// withCategories returns a table as it is once rows with these fields are appended: an unordered column gains
// their categories, and so does an ordered one that has neither categories nor rows.
func withCategories(table *catalog.Entry, fields []column.Field) (*catalog.Entry, error) {
	if !column.AnyCategories(fields) {
		return table, nil
	}
	next := *table
	next.Fields = slices.Clone(table.Fields)
	for i, f := range table.Fields {
		if !f.Type.HasCategories() {
			continue
		}
		at := indexOfField(fields, f.Name)
		if at < 0 {
			continue
		}
		joined, ok := joinCategories(f.Type, fields[at].Type, len(table.Segments) == 0)
		if !ok {
			return nil, errs.New(errs.Exists, "column %q is %.1000s, and %.1000s puts its categories in another order",
				f.Name, f.Type, fields[at].Type)
		}
		next.Fields[i].Type = joined
		if !joined.Equal(f.Type) {
			next.Fields[i] = column.Opened(next.Fields[i])
		}
	}
	return &next, nil
}

// indexOfField finds a name without regard to case, or returns -1.
func indexOfField(fields []column.Field, name string) int {
	return slices.IndexFunc(fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
}

// joinCategories is withCategories for one type, of a table that may be empty. It fails if two orders contradict.
func joinCategories(old, added *column.Type, empty bool) (*column.Type, bool) {
	joined := *old
	switch {
	case old.Kind == column.Categorical:
		joined.Categories = old.Categories.Union(added.Categories)
		return &joined, true
	case old.Kind == column.Enum && added.Kind == column.Enum:
		if empty && old.Categories.Len() == 0 {
			return added, true
		}
		return old, !old.Categories.Contradicts(added.Categories)
	}
	joined.Fields = slices.Clone(old.Fields)
	for i, f := range old.Fields {
		at := 0 // the one child of a list, whatever its name
		if old.Kind == column.Struct {
			at = indexOfField(added.Fields, f.Name)
		}
		if at < 0 || at >= len(added.Fields) {
			continue
		}
		child, ok := joinCategories(f.Type, added.Fields[at].Type, empty)
		if !ok {
			return nil, false
		}
		joined.Fields[i].Type = child
	}
	return &joined, true
}
