package structs

import (
	"math"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// decoder stores row i of a vector in a Go value, which is zero until then. It shares no memory with the vector.
type decoder func(v *column.Vector, i int, to address) error

// newDecoder matches a node to the type of a column, or refuses the pair.
func newDecoder(n *node, t *column.Type) (decoder, error) {
	if n.form == formEmbedded {
		return embeddedDecoder(n, t)
	}
	var decodeValue decoder
	if t.Kind != column.Null {
		var err error
		decodeValue, err = valueDecoder(n, t)
		if err != nil {
			return nil, err
		}
	}
	nullable := n.nullable()
	return func(v *column.Vector, i int, to address) error {
		switch {
		case decodeValue != nil && !v.IsNull(i):
			return decodeValue(v, i, to)
		case nullable:
			return nil
		}
		return n.fail(errs.Data, "%s cannot hold NULL; use a pointer or sql.Null", n.goType)
	}, nil
}

// valueDecoder is newDecoder for the rows that are not null.
func valueDecoder(n *node, t *column.Type) (decode decoder, err error) {
	switch n.form {
	case formPointer, formNull:
		return wrapperDecoder(n, t)
	case formString, formMarshaler:
		decode = textDecoder(n, t)
	case formBytes, formByteArray:
		decode = bytesDecoder(n, t)
	default:
		if !t.IsAnnotated() { // its storage would mean something else
			decode, err = plainDecoder(n, t)
		}
	}
	if decode == nil && err == nil {
		return nil, n.fail(errs.Invalid, "%s cannot hold a column of type %s", n.goType, t)
	}
	return decode, err
}

// plainDecoder, like the functions that it calls, returns nil if the node cannot hold the type.
func plainDecoder(n *node, t *column.Type) (decoder, error) {
	switch {
	case n.form == formBool && t.Kind == column.Bool:
		return func(v *column.Vector, i int, to address) error {
			*at[bool](to) = v.Bool(i)
			return nil
		}, nil
	case n.form == formFixed:
		return fixedDecoder(n, t), nil
	case n.form == formTime:
		return timeDecoder(n, t)
	case n.form == formDuration:
		return durationDecoder(n, t), nil
	case (n.form == formSlice || n.form == formArray) && (t.Kind == column.List || t.Kind == column.Array):
		return listDecoder(n, t)
	case n.form == formMap && t.Kind == column.Map:
		return mapDecoder(n, t)
	case n.form == formStruct && t.Kind == column.Struct:
		return structDecoder(n, t)
	}
	return nil, nil
}

// misfit is the error for a value that the node's type cannot hold exactly.
func (n *node) misfit(v *column.Vector, i int) error {
	return n.fail(errs.Data, "%s cannot hold %.80s exactly", n.goType, v.Format(i))
}

// textOf returns how to get the text of a type's values, which may be the vector's own bytes. It returns nil if the
// type has no text that is exact.
func textOf(t *column.Type) func(v *column.Vector, i int) string {
	switch {
	case t.IsUUID():
		return func(v *column.Vector, i int) string { return uuid.UUID(v.Bytes(i)).String() }
	case t.WideDecimal() != nil:
		scale := t.WideDecimal().Scale
		return func(v *column.Vector, i int) string { return scaled(v.WideDecimalAt(i), scale).FloatString(int(scale)) }
	case t.IsAnnotated() && !t.IsJSON():
		return nil
	case t.IsBytes():
		return (*column.Vector).Text
	case t.Kind == column.Enum:
		return (*column.Vector).Category
	case t.Physical() == column.Int128:
		return (*column.Vector).Format
	}
	return nil
}

func textDecoder(n *node, t *column.Type) decoder {
	text := textOf(t)
	if n.typ.IsNumeric() && t.IsInteger() && !t.IsAnnotated() {
		text = (*column.Vector).Format
	}
	if text == nil {
		return nil
	}
	if n.form == formString {
		return func(v *column.Vector, i int, to address) error {
			*at[string](to) = strings.Clone(text(v, i))
			return nil
		}
	}
	return func(v *column.Vector, i int, to address) error {
		if err := to.value(n.goType).Addr().Interface().(textual).UnmarshalText([]byte(text(v, i))); err != nil {
			return n.fail(errs.Data, "%w", err)
		}
		return nil
	}
}

func bytesDecoder(n *node, t *column.Type) decoder {
	switch {
	case !t.IsBytes() || t.IsCarried():
		return nil
	case n.form == formBytes:
		return func(v *column.Vector, i int, to address) error {
			*at[[]byte](to) = append([]byte{}, v.Bytes(i)...)
			return nil
		}
	case n.typ.IsUUID() && t.Kind != column.Blob:
		return func(v *column.Vector, i int, to address) error {
			id, err := uuid.Parse(v.Text(i))
			if err != nil {
				return n.fail(errs.Data, "%.80s is not a UUID", v.Format(i))
			}
			*at[uuid.UUID](to) = id
			return nil
		}
	}
	length := n.goType.Len()
	return func(v *column.Vector, i int, to address) error {
		value := v.Bytes(i)
		if len(value) != length {
			return n.fail(errs.Data, "%s cannot hold %d bytes", n.goType, len(value))
		}
		copy(to.bytes(length), value)
		return nil
	}
}

func timeDecoder(n *node, t *column.Type) (decoder, error) {
	if t.Kind == column.Date {
		return func(v *column.Vector, i int, to address) error {
			*at[time.Time](to) = chrono.Join(int64(column.At[int32](v, i)), 0, time.UTC)
			return nil
		}, nil
	}
	if t.Kind != column.Timestamp && t.Kind != column.Time {
		return nil, nil
	}
	zone, err := chrono.Zone(t.Zone)
	if err != nil {
		return nil, n.fail(errs.Invalid, "%w", err)
	}
	const maxSeconds = 1 << 62 // a time.Time wraps some way past this
	return func(v *column.Vector, i int, to address) error {
		ticks := column.At[int64](v, i)
		if t.Unit == arrow.Second && (ticks > maxSeconds || ticks < -maxSeconds) {
			return n.fail(errs.Data, "%s cannot hold %d seconds since 1970", n.goType, ticks)
		}
		*at[time.Time](to) = chrono.Time(ticks, t.Unit).In(zone)
		return nil
	}, nil
}

func durationDecoder(n *node, t *column.Type) decoder {
	const day = 24 * time.Hour
	switch t.Kind {
	case column.Duration, column.Time:
		tick := t.Unit.Multiplier()
		return func(v *column.Vector, i int, to address) error {
			span, fits := multiple(column.At[int64](v, i), tick)
			if !fits {
				return n.misfit(v, i)
			}
			*at[time.Duration](to) = span
			return nil
		}
	case column.Interval:
		return func(v *column.Vector, i int, to address) error {
			interval := column.At[arrow.MonthDayNanoInterval](v, i)
			days, fits := multiple(int64(interval.Days), day)
			span := days + time.Duration(interval.Nanoseconds)
			wrapped := (span < days) != (interval.Nanoseconds < 0)
			if interval.Months != 0 || !fits || wrapped { // a month has no fixed length
				return n.misfit(v, i)
			}
			*at[time.Duration](to) = span
			return nil
		}
	}
	return nil
}

// multiple returns count times a unit, and whether a Duration can hold that.
func multiple(count int64, unit time.Duration) (time.Duration, bool) {
	n := time.Duration(count)
	return n * unit, math.MinInt64/unit <= n && n <= math.MaxInt64/unit
}
