package spell

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// Appender appends some form of row i.
type Appender func(dst []byte, i int) []byte

// Formatter writes the rows of v that are not null as a cast to VARCHAR does.
func (sp Speller) Formatter(v *column.Vector) Appender {
	if v.Layout == column.Const {
		format := sp.Formatter(v.Base)
		return func(dst []byte, _ int) []byte { return format(dst, 0) }
	}
	if format := sp.annotatedFormatter(v); format != nil {
		return format
	}
	if v.Type.IsNested() {
		return sp.nestedFormatter(v)
	}
	if v.Type.Kind == column.Timestamp {
		return timestampFormatter(v)
	}
	if v.Type.IsBytes() && sp.Watch != nil {
		appendPart := appendBytes
		if v.Type.Kind == column.Blob {
			appendPart = appendBlob
		}
		return func(dst []byte, i int) []byte { return sp.inParts(dst, v.Bytes(i), appendPart) }
	}
	return func(dst []byte, i int) []byte { return AppendFlat(dst, v, i) }
}

func timestampFormatter(v *column.Vector) Appender {
	zone, err := chrono.Zone(v.Type.Zone)
	if err != nil {
		zone = time.UTC // with its offset written, the instant is still right
	}
	return func(dst []byte, i int) []byte {
		return chrono.AppendTimestamp(dst, chrono.Time(column.At[int64](v, i), v.Type.Unit).In(zone), v.Type.Zone != "")
	}
}

// AppendFlat writes row i of a vector that is not nested.
func AppendFlat(dst []byte, v *column.Vector, i int) []byte {
	t := v.Type
	switch t.Kind {
	case column.Null:
		return dst
	case column.Bool:
		return strconv.AppendBool(dst, v.Bool(i))
	case column.Float32, column.Float64:
		return AppendFloat(dst, FloatAt(v, i), 8*t.Width())
	case column.String, column.Categorical:
		return append(dst, v.Bytes(i)...)
	case column.Enum:
		return append(dst, v.Category(i)...)
	case column.Blob:
		return appendBlob(dst, v.Bytes(i))
	case column.Date:
		return chrono.AppendDate(dst, int64(column.At[int32](v, i)))
	case column.Time, column.Duration:
		return chrono.AppendClock(dst, column.At[int64](v, i), t.Unit)
	case column.Timestamp:
		return timestampFormatter(v)(dst, i)
	case column.Interval:
		return chrono.AppendInterval(dst, column.At[chrono.Interval](v, i))
	default:
		return int128.Append(dst, StoredInteger(v, i), int(t.Scale), t.Scale == t.Precision)
	}
}

// A float is written with an exponent unless its size is in this range.
const (
	leastPlainFloat = 1e-4
	plainFloatLimit = 1e16
)

// AppendFloat writes the shortest digits that read back as the same float of that many bits.
func AppendFloat(dst []byte, x float64, bits int) []byte {
	size := math.Abs(x)
	tiny := size != 0 && size < leastPlainFloat && (bits == 64 || float32(size) < leastPlainFloat)
	switch {
	case math.IsNaN(x):
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	case tiny || size >= plainFloatLimit:
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	dst = strconv.AppendFloat(dst, x, 'f', -1, bits)
	if x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendBytes(dst, value []byte) []byte { return append(dst, value...) }

const upperHex = "0123456789ABCDEF"

func appendBlob(dst, value []byte) []byte {
	for _, c := range value {
		if c < ' ' || c > '~' || c == '\\' || c == '\'' || c == '"' {
			dst = append(dst, '\\', 'x', upperHex[c>>4], upperHex[c&15])
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

func (sp Speller) appendQuoted(dst, s []byte) []byte {
	dst = sp.inParts(append(dst, '\''), s, appendEscapingQuotes)
	return append(dst, '\'')
}

func appendEscapingQuotes(dst, s []byte) []byte {
	for _, c := range s {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return dst
}

// needsQuotes reports whether a text inside a list, a struct or a map would read back as something else.
func (sp Speller) needsQuotes(s []byte) bool {
	special := false
	sp.inParts(nil, s, func(dst, part []byte) []byte {
		special = special || bytes.ContainsAny(part, `"'(),:=[]{}\`)
		return dst
	})
	if len(s) == 0 || special {
		return true
	}
	padded := len(bytes.Trim(s, spaces)) != len(s)
	return padded || bytes.EqualFold(s, []byte("null"))
}

// itemFormatter writes a value inside another, in quotes where it would not read back bare.
func (sp Speller) itemFormatter(v *column.Vector) Appender {
	if v.Type.IsVariant() {
		return sp.variantItemFormatter(v)
	}
	format := sp.Formatter(v)
	return func(dst []byte, i int) []byte {
		if v.IsNull(i) {
			return append(dst, "NULL"...)
		}
		if v.Type.Kind == column.String && !v.Type.IsAnnotated() { // A text is its own form, which spares a copy.
			if s := v.Bytes(i); sp.needsQuotes(s) {
				return sp.appendQuoted(dst, s)
			}
			return format(dst, i)
		}
		start := len(dst)
		dst = format(dst, i)
		if s := dst[start:]; !v.Type.IsNested() && sp.needsQuotes(s) {
			return sp.appendQuoted(dst[:start], slices.Clone(s))
		}
		return dst
	}
}

// AppendJoined writes the items from lo up to hi, with a separator, between a pair of brackets.
func (sp Speller) AppendJoined(dst []byte, open, separator, end string, lo, hi int, item Appender) []byte {
	dst = append(dst, open...)
	for i := lo; i < hi; i++ {
		if i > lo {
			dst = append(dst, separator...)
		}
		dst = item(sp.watch(dst), i)
	}
	return append(dst, end...)
}

func (sp Speller) nestedFormatter(v *column.Vector) Appender {
	switch v.Type.Kind {
	case column.Struct:
		return sp.structFormatter(v)
	case column.Map:
		key, value := sp.itemFormatter(v.Kids[0].Field(0)), sp.itemFormatter(v.Kids[0].Field(1))
		return sp.listFormatter(v, "{", "}", func(dst []byte, i int) []byte {
			dst = append(key(dst, i), '=')
			return value(dst, i)
		})
	}
	if IsJSONList(v.Type) {
		return sp.jsonListFormatter(v)
	}
	return sp.listFormatter(v, "[", "]", sp.itemFormatter(v.Kids[0]))
}

func (sp Speller) listFormatter(v *column.Vector, open, end string, item Appender) Appender {
	return func(dst []byte, i int) []byte {
		_, lo, hi := v.Span(i)
		return sp.AppendJoined(dst, open, ", ", end, lo, hi, item)
	}
}

func (sp Speller) structFormatter(v *column.Vector) Appender {
	fields := make([]Appender, len(v.Kids))
	for i, kid := range v.Kids {
		fields[i] = sp.itemFormatter(kid)
	}
	named := !IsTuple(v.Type)
	open, end := "(", ")"
	if named {
		open, end = "{", "}"
	} else if len(fields) == 1 {
		end = ",)"
	}
	return func(dst []byte, i int) []byte {
		return sp.AppendJoined(dst, open, ", ", end, 0, len(fields), func(dst []byte, f int) []byte {
			if named {
				dst = sp.appendQuoted(dst, []byte(v.Type.Fields[f].Name))
				dst = append(dst, ": "...)
			}
			return fields[f](dst, i)
		})
	}
}
