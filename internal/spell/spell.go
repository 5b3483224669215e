// Package spell writes values as text and as JSON, in DuckDB's spelling. SQL's casts use it, and so do the writers of
// CSV and JSON lines, which link no engine.
//
// text.go has the form of a cast to VARCHAR, and json.go that of to_json. annotated.go, document.go and the two variant
// files add the annotated types. A value that has no such form raises an *errs.Error as a panic, for errs.Recover.
package spell

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// spaces are those that a cast from text trims.
const spaces = " \t\n\v\f\r"

// fail raises a fault in a value.
func fail(format string, args ...any) { panic(errs.New(errs.Data, format, args...)) }

// must returns value, unless there is an error to raise.
func must[T any](value T, err error) T {
	if err != nil {
		panic(errs.Default(errs.Invalid, err))
	}
	return value
}

// IsTuple reports whether a struct has no field names, as one made by ROW.
func IsTuple(t *column.Type) bool { return len(t.Fields) > 0 && t.Fields[0].Name == "" }

// StoredInteger returns row i of an integer, decimal or temporal vector.
func StoredInteger(v *column.Vector, i int) int128.Int {
	switch v.Type.Physical() {
	case column.Int8:
		return int128.Of(column.At[int8](v, i))
	case column.Int16:
		return int128.Of(column.At[int16](v, i))
	case column.Int32:
		return int128.Of(column.At[int32](v, i))
	case column.Int64:
		return int128.Of(column.At[int64](v, i))
	case column.Uint8:
		return int128.Of(column.At[uint8](v, i))
	case column.Uint16:
		return int128.Of(column.At[uint16](v, i))
	case column.Uint32:
		return int128.Of(column.At[uint32](v, i))
	case column.Uint64:
		return int128.Of(column.At[uint64](v, i))
	}
	if v.Layout == column.Narrow {
		return int128.From(v.Int64s()[i])
	}
	return column.At[int128.Int](v, i)
}

// FloatAt returns row i of a FLOAT or a DOUBLE.
func FloatAt(v *column.Vector, i int) float64 {
	if v.Type.Kind == column.Float32 {
		return float64(column.At[float32](v, i))
	}
	return column.At[float64](v, i)
}
