package column

import "github.com/ursusbridge/ursusbridge/internal/base/notes"

// RangeField returns the column that a pandas range becomes.
func RangeField(index *notes.Range) Field { return fieldFromArrow(index.Field) }

// RangeValues returns n rows of that column, from first on.
func RangeValues(index *notes.Range, first int64, n int) (*Vector, error) {
	return new(Importer).Vector(index.Values(first, n), Of(Int64))
}
