package catalog

import (
	"bytes"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// CategoryLists returns the list of each Categorical among some fields, depth first.
func CategoryLists(fields []column.Field) (lists []*column.Categories) {
	column.MapLeaves(fields, func(t *column.Type) *column.Type {
		if t.Kind == column.Categorical {
			lists = append(lists, t.Categories)
		}
		return t
	})
	return lists
}

// GainedCategories returns a table's next fields, listing only the categories that follow those of its old fields.
// It fails if some list does not start with the old one.
func GainedCategories(old, next []column.Field) (gained []column.Field, ok bool) {
	oldLists := CategoryLists(old)
	if len(oldLists) != len(CategoryLists(next)) {
		return nil, false
	}
	ok = true
	gained = column.MapLeaves(next, func(t *column.Type) *column.Type {
		if t.Kind != column.Categorical {
			return t
		}
		start, all := oldLists[0].Values(), t.Categories.Values()
		oldLists = oldLists[1:]
		ok = ok && startsWith(all, start)
		rest := *t
		rest.Categories = column.NewCategories(func() *column.Vector { return all.Slice(start.Len, all.Len) })
		return &rest
	})
	return gained, ok
}

// startsWith compares two lists of categories. That takes no time where one has grown from the other in place.
func startsWith(all, start *column.Vector) bool {
	if start.Len == 0 || start.Len > all.Len {
		return start.Len == 0
	}
	chars := start.Chars[:start.Offsets()[start.Len]]
	return bytes.HasPrefix(mem.Bytes(all.Offsets()), mem.Bytes(start.Offsets())) && bytes.HasPrefix(all.Chars, chars)
}
