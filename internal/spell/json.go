package spell

import (
	"bytes"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// AppendJSON appends one row as JSON. What JSON has no form for, NaN and the infinities included, is a string.
func AppendJSON(dst []byte, v *column.Vector, row int) []byte {
	if v.Layout == column.Const {
		v, row = v.Base, 0
	}
	t := v.Type
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	if t.IsAnnotated() {
		switch {
		case t.IsJSON():
			return appendEmbeddedJSON(dst, v, row)
		case t.IsVariant():
			return AppendVariantJSON(dst, VariantAt(v, row))
		case t.WideDecimal() != nil:
			return appendWideDecimal(dst, v, row)
		}
		if format := annotatedFormatter(v); format != nil {
			return AppendJSONString(dst, format(nil, row))
		}
	}
	switch {
	case t.Kind == column.String || t.Kind == column.Categorical:
		return AppendJSONString(dst, v.Bytes(row))
	case t.IsInteger() || t.Kind == column.Decimal:
		return int128.Append(dst, StoredInteger(v, row), int(t.Scale), false)
	case t.Kind == column.Bool, t.IsFloat() && isFinite(FloatAt(v, row)):
		return AppendFlat(dst, v, row)
	case t.Kind == column.Struct && IsTuple(t):
		return AppendJoined(dst, "[", ",", "]", 0, len(v.Kids),
			func(dst []byte, f int) []byte { return AppendJSON(dst, v.Kids[f], row) })
	case t.Kind == column.Struct:
		return AppendJoined(dst, "{", ",", "}", 0, len(v.Kids), func(dst []byte, f int) []byte {
			dst = AppendJSONString(dst, []byte(t.Fields[f].Name))
			return AppendJSON(append(dst, ':'), v.Kids[f], row)
		})
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Expand()
		key := Formatter(entries.Kids[0])
		return AppendJoined(dst, "{", ",", "}", lo, hi, func(dst []byte, i int) []byte {
			dst = AppendJSONString(dst, key(nil, i))
			return AppendJSON(append(dst, ':'), entries.Kids[1], i)
		})
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		return AppendJoined(dst, "[", ",", "]", lo, hi, func(dst []byte, i int) []byte { return AppendJSON(dst, elems, i) })
	}
	var scratch [64]byte
	return AppendJSONString(dst, AppendFlat(scratch[:0], v, row))
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// AppendJSONString writes text in quotes, with the escapes that JSON needs.
func AppendJSONString(dst, s []byte) []byte {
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
