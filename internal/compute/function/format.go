package function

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

// appender appends some form of row i.
type appender func(dst []byte, i int) []byte

// Text casts any vector to VARCHAR.
func Text(v *vector) *vector { return castTo(nil, v, tText, false) }

func formatAll(v *vector) *vector {
	return appendRows(tText, []*vector{v}, v.Valid, v.Len, formatter(v))
}

// formatter writes the rows of v that are not null as a cast to VARCHAR does.
func formatter(v *vector) appender {
	if v.Layout == column.Const {
		format := formatter(v.Base)
		return func(dst []byte, _ int) []byte { return format(dst, 0) }
	}
	if v.Type.IsNested() {
		return nestedFormatter(v)
	}
	if v.Type.Kind == column.Timestamp {
		return timestampFormatter(v)
	}
	return func(dst []byte, i int) []byte { return appendFlat(dst, v, i) }
}

func timestampFormatter(v *vector) appender {
	zone, err := chrono.Zone(v.Type.Zone)
	if err != nil {
		zone = time.UTC // with its offset written, the instant is still right
	}
	return func(dst []byte, i int) []byte {
		return chrono.AppendTimestamp(dst, chrono.Time(column.At[int64](v, i), v.Type.Unit).In(zone), v.Type.Zone != "")
	}
}

// storedInteger returns row i of an integer, decimal or temporal vector.
func storedInteger(v *vector, i int) hugeint {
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
	return column.At[hugeint](v, i)
}

func floatAt(v *vector, i int) float64 {
	if v.Type.Kind == column.Float32 {
		return float64(column.At[float32](v, i))
	}
	return column.At[float64](v, i)
}

func appendFlat(dst []byte, v *vector, i int) []byte {
	switch t := v.Type; t.Kind {
	case column.Null:
		return dst
	case column.Bool:
		return strconv.AppendBool(dst, v.Bool(i))
	case column.Float32, column.Float64:
		return appendFloat(dst, floatAt(v, i), 8*t.Width())
	case column.String, column.Categorical:
		return append(dst, v.Bytes(i)...)
	case column.Enum:
		return append(dst, v.Category(i)...)
	case column.Blob:
		return appendBlob(dst, v.Bytes(i))
	case column.Date:
		return chrono.AppendDate(dst, int64(column.At[date](v, i)))
	case column.Time, column.Duration:
		return chrono.AppendClock(dst, column.At[int64](v, i), t.Unit)
	case column.Timestamp:
		return timestampFormatter(v)(dst, i)
	case column.Interval:
		return chrono.AppendInterval(dst, column.At[interval](v, i))
	default:
		return int128.Append(dst, storedInteger(v, i), int(t.Scale), t.Scale == t.Precision)
	}
}

func appendFloat(dst []byte, x float64, bits int) []byte {
	switch size := math.Abs(x); {
	case x != x:
		return append(dst, "nan"...)
	case math.IsInf(x, 1):
		return append(dst, "inf"...)
	case math.IsInf(x, -1):
		return append(dst, "-inf"...)
	case size >= 1e16 || size != 0 && size < 1e-4 && (bits == 64 || float32(size) < 1e-4):
		return strconv.AppendFloat(dst, x, 'e', -1, bits)
	}
	if dst = strconv.AppendFloat(dst, x, 'f', -1, bits); x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst
}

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

func appendQuoted(dst, s []byte) []byte {
	dst = append(dst, '\'')
	for _, c := range s {
		if c == '\'' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '\'')
}

// itemFormatter writes a value inside another, in quotes where it would not read back bare.
func itemFormatter(v *vector) appender {
	format := formatter(v)
	return func(dst []byte, i int) []byte {
		if v.IsNull(i) {
			return append(dst, "NULL"...)
		}
		start := len(dst)
		dst = format(dst, i)
		if s := dst[start:]; !v.Type.IsNested() && (len(s) == 0 || bytes.ContainsAny(s, `"'(),:=[]{}\`) ||
			len(bytes.Trim(s, spaces)) != len(s) || bytes.EqualFold(s, []byte("null"))) {
			return appendQuoted(dst[:start], slices.Clone(s))
		}
		return dst
	}
}

func appendJoined(dst []byte, open, separator, end string, lo, hi int, item appender) []byte {
	dst = append(dst, open...)
	for i := lo; i < hi; i++ {
		if i > lo {
			dst = append(dst, separator...)
		}
		dst = item(dst, i)
	}
	return append(dst, end...)
}

func nestedFormatter(v *vector) appender {
	if t := v.Type; t.Kind == column.Struct {
		fields, open, end := mapped(v.Kids, itemFormatter), "{", "}"
		if isTuple(t) {
			if open, end = "(", ")"; len(fields) == 1 {
				end = ",)"
			}
		}
		return func(dst []byte, i int) []byte {
			return appendJoined(dst, open, ", ", end, 0, len(fields), func(dst []byte, f int) []byte {
				if !isTuple(t) {
					dst = append(appendQuoted(dst, []byte(t.Fields[f].Name)), ": "...)
				}
				return fields[f](dst, i)
			})
		}
	}
	item, open, end := itemFormatter(v.Kids[0]), "[", "]"
	if v.Type.Kind == column.Map {
		key, value := itemFormatter(v.Kids[0].Field(0)), itemFormatter(v.Kids[0].Field(1))
		item, open, end = func(dst []byte, i int) []byte { return value(append(key(dst, i), '='), i) }, "{", "}"
	}
	return func(dst []byte, i int) []byte {
		_, lo, hi := v.Span(i)
		return appendJoined(dst, open, ", ", end, lo, hi, item)
	}
}

// AppendJSON appends one row as JSON. What JSON has no form for, NaN and the infinities included, is a string.
func AppendJSON(dst []byte, v *vector, row int) []byte {
	if v.Layout == column.Const {
		v, row = v.Base, 0
	}
	switch t := v.Type; {
	case v.IsNull(row):
		return append(dst, "null"...)
	case isText(t):
		return appendJSONString(dst, v.Bytes(row))
	case isExact(t):
		return int128.Append(dst, storedInteger(v, row), int(t.Scale), false)
	case t.Kind == column.Bool, t.IsFloat() && isFinite(floatAt(v, row)):
		return appendFlat(dst, v, row)
	case t.Kind == column.Struct && isTuple(t):
		return appendJoined(dst, "[", ",", "]", 0, len(v.Kids),
			func(dst []byte, f int) []byte { return AppendJSON(dst, v.Kids[f], row) })
	case t.Kind == column.Struct:
		return appendJoined(dst, "{", ",", "}", 0, len(v.Kids), func(dst []byte, f int) []byte {
			return AppendJSON(append(appendJSONString(dst, []byte(t.Fields[f].Name)), ':'), v.Kids[f], row)
		})
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Expand()
		key := formatter(entries.Kids[0])
		return appendJoined(dst, "{", ",", "}", lo, hi, func(dst []byte, i int) []byte {
			return AppendJSON(append(appendJSONString(dst, key(nil, i)), ':'), entries.Kids[1], i)
		})
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		return appendJoined(dst, "[", ",", "]", lo, hi, func(dst []byte, i int) []byte { return AppendJSON(dst, elems, i) })
	}
	var room [64]byte
	return appendJSONString(dst, appendFlat(room[:0], v, row))
}

func isFinite(x float64) bool { return x-x == 0 }

func appendJSONString(dst, s []byte) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	dst = append(dst, '"')
	for _, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := bytes.IndexByte([]byte(escaped), c); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', upperHex[c>>4], upperHex[c&15])
		}
	}
	return append(dst, '"')
}
