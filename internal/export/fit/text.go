package fit

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/carried"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// Formatter spells a row that is not null.
type Formatter func(v *column.Vector, row int) string

// TextOf returns the spelling, which loses nothing, of a type that many readers lack: a UUID, a time of day or a
// decimal of more than 38 digits. For any other type it returns nil.
func TextOf(t *column.Type) Formatter {
	switch {
	case t.IsUUID():
		return uuidText
	case t.WideDecimal() != nil:
		return wideDecimalText
	case t.Kind == column.Time && !t.IsAnnotated():
		return timeText
	case t.Kind == column.Time && t.Extension.Name == carried.TimeUTC:
		return utcTimeText
	}
	return nil
}

// AsText converts a vector to VARCHAR.
func AsText(v *column.Vector, format Formatter) *column.Vector {
	texts := column.NewBuilder(column.Of(column.String), v.Len)
	for row := range v.Len {
		if v.IsNull(row) {
			texts.AppendNull()
		} else {
			texts.AppendString(format(v, row))
		}
	}
	return texts.Finish()
}

func uuidText(v *column.Vector, row int) string { return uuid.UUID(v.Bytes(row)).String() }

func timeText(v *column.Vector, row int) string {
	return column.At[arrow.Timestamp](v, row).ToTime(v.Type.Unit).Format("15:04:05.999999999")
}

func utcTimeText(v *column.Vector, row int) string { return timeText(v, row) + "+00" }

func wideDecimalText(v *column.Vector, row int) string {
	return string(spell.AppendWideDecimal(nil, v, row))
}
