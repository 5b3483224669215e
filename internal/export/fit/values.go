package fit

import (
	"math"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// planLeaf returns nil for two types that differ in more than range, precision or the spelling of a value.
func (o Options) planLeaf(from, to *column.Type) conversion {
	switch {
	case o.Plain && isText(to) && TextOf(from) != nil:
		return func(v *column.Vector) (*column.Vector, *misfit) { return AsText(v, TextOf(from)), nil }
	case isText(from) && to.IsUUID():
		return parseUUIDs
	case (isText(from) || from.IsJSON()) && (isText(to) || to.IsJSON()):
		return planText(from, to)
	case from.IsAnnotated() || to.IsAnnotated():
		return nil
	case from.IsNumeric() && to.IsNumeric():
		return planNumbers(from, to)
	case from.Kind == to.Kind && hasUnit(from) && (from.Zone == "") == (to.Zone == ""),
		from.Kind == column.Date && to.Kind == column.Timestamp && to.Zone == "":
		return planTicks(from, to)
	}
	return nil
}

// Exact converts a vector that is not constant. If a value would change, it returns nil and that value's row.
type Exact func(*column.Vector) (_ *column.Vector, row int)

// Numbers returns the conversion between two numeric types.
func Numbers(from, to *column.Type) Exact { return planNumbers(from, to).exact }

// Ticks returns the conversion from days or ticks to the unit of a time, a timestamp or a duration. It ignores zones.
func Ticks(from, to *column.Type) Exact { return planTicks(from, to).exact }

func (c conversion) exact(v *column.Vector) (*column.Vector, int) {
	out, bad := c(v)
	if bad != nil {
		return nil, bad.row
	}
	return out, 0
}

func planTicks(from, to *column.Type) conversion {
	if from.Kind == column.Date {
		return rescale(column.Values[int32], 24*time.Hour, to)
	}
	return rescale(column.Values[int64], from.Unit.Multiplier(), to)
}

// mapped converts value by value. convert reports whether the new type holds the value.
func mapped[From, To any](read func(*column.Vector) []From, to *column.Type, convert func(From) (To, bool)) conversion {
	return func(v *column.Vector) (*column.Vector, *misfit) {
		out := make([]To, v.Len)
		for row, x := range read(v) {
			y, ok := convert(x)
			if ok {
				out[row] = y
			} else if !v.IsNull(row) {
				return nil, lost(v, row, to)
			}
		}
		return column.New(to, out, v.Valid), nil
	}
}

// rescale converts counts of one tick to the unit of a time, a timestamp or a duration.
func rescale[T int32 | int64](read func(*column.Vector) []T, tick time.Duration, to *column.Type) conversion {
	if tick == to.Unit.Multiplier() {
		return func(v *column.Vector) (*column.Vector, *misfit) { return v.As(to), nil }
	}
	times := int64(max(tick/to.Unit.Multiplier(), 1))
	over := int64(max(to.Unit.Multiplier()/tick, 1))
	return mapped(read, to, func(x T) (int64, bool) {
		y := int64(x) * times / over
		return y, y*over/times == int64(x)
	})
}

func planNumbers(from, to *column.Type) conversion {
	scale := int(from.Scale)
	switch {
	case from.IsFloat() && to.Kind == column.Float64:
		return mapped(floats, to, func(x float64) (float64, bool) { return x, true })
	case from.IsFloat() && to.Kind == column.Float32:
		return mapped(floats, to, func(x float64) (float32, bool) {
			return float32(x), float64(float32(x)) == x || math.IsNaN(x)
		})
	case from.Kind == column.Float32:
		return toExact(column.Values[float32], to, func(x float32) (int128.Int, bool) { return unscaled(x, int(to.Scale)) })
	case from.Kind == column.Float64:
		return toExact(column.Values[float64], to, func(x float64) (int128.Int, bool) { return unscaled(x, int(to.Scale)) })
	case to.Kind == column.Float32:
		return toFloat[float32](to, scale)
	case to.Kind == column.Float64:
		return toFloat[float64](to, scale)
	case from.Kind == column.Decimal && to.Kind == column.Decimal && from.Scale == to.Scale &&
		from.Precision <= to.Precision:
		return func(v *column.Vector) (*column.Vector, *misfit) { return v.As(to), nil }
	}
	return toExact(wideIntegers, to, func(x int128.Int) (int128.Int, bool) { return shift(x, int(to.Scale)-scale) })
}

// shift multiplies by a power of ten, unless that overflows or drops a digit.
func shift(x int128.Int, digits int) (int128.Int, bool) {
	if digits == 0 {
		return x, true
	}
	y, ok := int128.Shift(x, digits)
	if ok && digits < 0 {
		back, _ := int128.Shift(y, -digits)
		ok = back == x
	}
	return y, ok
}

// unscaled returns the number of that scale which stands for a float, and which converts back to it.
func unscaled[T float32 | float64](x T, scale int) (int128.Int, bool) {
	wide := float64(x)
	if scale == 0 || wide == math.Trunc(wide) {
		whole, ok := int128.FromFloat(wide)
		scaled, fits := shift(whole, scale)
		return scaled, ok && fits && wide == math.Trunc(wide)
	}
	bits := 64
	if _, isShort := any(x).(float32); isShort {
		bits = 32
	}
	y, ok := int128.Parse(strconv.FormatFloat(wide, 'f', -1, bits), scale)
	return y, ok && int128.Nearest[T](y, scale) == x
}

func toFloat[T float32 | float64](to *column.Type, scale int) conversion {
	return mapped(wideIntegers, to, func(x int128.Int) (T, bool) {
		y := int128.Nearest[T](x, scale)
		back, ok := unscaled(y, scale)
		return y, ok && back == x
	})
}

// toExact converts to an integer or a decimal, given the way to its unscaled value.
func toExact[From any](
	read func(*column.Vector) []From, to *column.Type, widen func(From) (int128.Int, bool),
) conversion {
	switch to.Kind {
	case column.Int8:
		return toInteger[int8](read, to, widen)
	case column.Int16:
		return toInteger[int16](read, to, widen)
	case column.Int32:
		return toInteger[int32](read, to, widen)
	case column.Int64:
		return toInteger[int64](read, to, widen)
	case column.Uint8:
		return toInteger[uint8](read, to, widen)
	case column.Uint16:
		return toInteger[uint16](read, to, widen)
	case column.Uint32:
		return toInteger[uint32](read, to, widen)
	case column.Uint64:
		return toInteger[uint64](read, to, widen)
	}
	digits := wholeDigits(to) + to.Scale
	return mapped(read, to, func(x From) (int128.Int, bool) {
		y, ok := widen(x)
		return y, ok && int128.Fits(y, digits)
	})
}

func toInteger[T int128.Integer, From any](
	read func(*column.Vector) []From, to *column.Type, widen func(From) (int128.Int, bool),
) conversion {
	return mapped(read, to, func(x From) (T, bool) {
		wide, ok := widen(x)
		y, fits := int128.To[T](wide)
		return y, ok && fits
	})
}

func floats(v *column.Vector) []float64 {
	if v.Type.Kind == column.Float64 {
		return column.Values[float64](v)
	}
	return collect(v, func(x float32) float64 { return float64(x) })
}

// wideIntegers returns the slots of any integer, or the unscaled ones of a decimal.
func wideIntegers(v *column.Vector) []int128.Int {
	switch v.Type.Kind {
	case column.Int8:
		return collect(v, int128.Of[int8])
	case column.Int16:
		return collect(v, int128.Of[int16])
	case column.Int32:
		return collect(v, int128.Of[int32])
	case column.Int64:
		return collect(v, int128.Of[int64])
	case column.Uint8:
		return collect(v, int128.Of[uint8])
	case column.Uint16:
		return collect(v, int128.Of[uint16])
	case column.Uint32:
		return collect(v, int128.Of[uint32])
	case column.Uint64:
		return collect(v, int128.Of[uint64])
	}
	return column.Values[int128.Int](v)
}

func collect[From, To any](v *column.Vector, convert func(From) To) []To {
	out := make([]To, v.Len)
	for row, x := range column.Values[From](v) {
		out[row] = convert(x)
	}
	return out
}

func isText(t *column.Type) bool {
	return !t.IsAnnotated() && (t.Kind == column.String || t.Kind == column.Categorical || t.Kind == column.Enum)
}

// textOf returns the values of an ENUM as text, and any other vector as it is.
func textOf(v *column.Vector) *column.Vector {
	if v.Type.Kind == column.Enum {
		return v.EnumText(v.Type)
	}
	return v
}

// planText converts among VARCHAR, categories and JSON. It returns nil for ENUMs that order their values differently.
func planText(from, to *column.Type) conversion {
	if from.Kind == column.Enum && to.Kind == column.Enum && from.Categories.Contradicts(to.Categories) {
		return nil
	}
	return func(v *column.Vector) (*column.Vector, *misfit) {
		text := textOf(v)
		if to.IsJSON() {
			return asJSON(text.As(to))
		}
		if to.Kind != column.Enum {
			return text.As(to), nil
		}
		out := text.ToEnum(to)
		for row := range v.Len {
			if out.IsNull(row) && !v.IsNull(row) {
				return nil, lost(v, row, to)
			}
		}
		return out, nil
	}
}

func asJSON(v *column.Vector) (*column.Vector, *misfit) {
	isValid := func(rows *column.Vector) bool {
		b := &column.Batch{Cols: []*column.Vector{rows}, Len: rows.Len}
		return column.CheckJSON([]column.Field{{Type: v.Type}}, b, 0) == nil
	}
	if isValid(v) {
		return v, nil
	}
	row := 0
	for row < v.Len-1 && isValid(v.Slice(row, row+1)) {
		row++
	}
	return nil, &misfit{row: row, kind: errs.Data, why: "the text is not valid JSON"}
}

func parseUUIDs(v *column.Vector) (*column.Vector, *misfit) {
	text := textOf(v)
	out := column.NewBuilder(column.UUIDType(), v.Len)
	for row := range v.Len {
		if v.IsNull(row) {
			out.AppendNull()
			continue
		}
		id, err := uuid.ParseBytes(text.Bytes(row))
		if err != nil {
			return nil, lost(v, row, column.UUIDType())
		}
		out.AppendBytes(id[:])
	}
	return out.Finish(), nil
}
