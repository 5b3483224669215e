package sql

import (
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// keepSharedNotes gives each column of a set operation the notes that all the inputs with that column agree on.
func (r *relation) keepSharedNotes(inputs []*relation, byName bool) {
	positions := map[string]int{}
	if byName {
		for i, e := range r.entries {
			positions[fold(e.Name)] = i
		}
	}
	seen := make([]bool, len(r.entries))
	for _, in := range inputs {
		for i, e := range in.entries {
			if byName {
				i = positions[fold(e.Name)]
			}
			out := &r.entries[i]
			if !seen[i] {
				out.Meta = e.Meta
				seen[i] = true
			}
			out.Meta = notes.Shared(out.Meta, e.Meta)
			if !e.Type.Equal(out.Type) {
				out.Meta = notes.Without(out.Meta)
			}
		}
	}
}

// notedColumns returns the columns of an INSERT's query that have notes, named as the fields at their positions.
func notedColumns(fields []column.Field, positions []int, query *relation) (noted []column.Field) {
	for i, at := range positions {
		if field := query.entries[i].Field; notes.Any(field.Meta) {
			field.Name = fields[at].Name
			noted = append(noted, field)
		}
	}
	return noted
}
