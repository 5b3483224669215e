package encode

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

const quotedNull = `""`

// loneColumn chooses the text of a null in a result of one column.
//
// A bare null is a blank line there, which pandas, pyarrow and Python's csv pass over. They all count "" as a row, and
// so does Polars, while PostgreSQL refuses it aloud. But in a column that is read as text, "" is the empty string, so
// such a column keeps the blank line.
type loneColumn struct {
	hasValue bool
	hasText  bool // some value is read back as text, as a date before the year 1 is
}

// readsBackTyped reports whether our reader takes the values of a type for something other than text.
func readsBackTyped(t *column.Type) bool {
	if t.IsAnnotated() {
		return t.IsUUID()
	}
	return t.IsNumeric() || t.Kind == column.Bool || t.Kind == column.Time || hasYear(t)
}

func hasYear(t *column.Type) bool { return t.Kind == column.Date || t.Kind == column.Timestamp }

// survey looks at some of the first rows, and reports whether later ones cannot change the choice.
func (l *loneColumn) survey(v *column.Vector) (settled bool) {
	appendValue := spell.Formatter(v)
	var text []byte
	for row := range v.Len {
		if v.IsNull(row) {
			continue
		}
		l.hasValue = true
		if !hasYear(v.Type) {
			return true
		}
		text = appendValue(text[:0], row)
		if _, ok := chrono.ParseWritten(mem.String(text)); !ok {
			l.hasText = true
			return true
		}
	}
	return false
}

// nullText returns the choice. isWhole says that survey has seen all the rows. A column with no value is read as text.
func (l *loneColumn) nullText(isWhole bool) string {
	if l.hasText || isWhole && !l.hasValue {
		return ""
	}
	return quotedNull
}
