package spell

import (
	"bytes"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// AppendJSON appends one row as JSON. What JSON has no form for, NaN and the infinities included, is a string.
func (sp Speller) AppendJSON(dst []byte, v *column.Vector, row int) []byte {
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
			return sp.appendEmbeddedJSON(dst, v, row)
		case t.IsVariant():
			return sp.AppendVariantJSON(dst, VariantAt(v, row))
		case t.WideDecimal() != nil:
			return AppendWideDecimal(dst, v, row)
		}
		if format := sp.annotatedFormatter(v); format != nil {
			return sp.AppendJSONString(dst, format(nil, row))
		}
	}
	switch {
	case t.Kind == column.String || t.Kind == column.Categorical:
		return sp.AppendJSONString(dst, v.Bytes(row))
	case t.IsInteger() || t.Kind == column.Decimal:
		return int128.Append(dst, StoredInteger(v, row), int(t.Scale), false)
	case t.Kind == column.Bool, t.IsFloat() && isFinite(FloatAt(v, row)):
		return AppendFlat(dst, v, row)
	case t.Kind == column.Struct && IsTuple(t):
		return sp.AppendJoined(dst, "[", ",", "]", 0, len(v.Kids),
			func(dst []byte, f int) []byte { return sp.AppendJSON(dst, v.Kids[f], row) })
	case t.Kind == column.Struct:
		return sp.AppendJoined(dst, "{", ",", "}", 0, len(v.Kids), func(dst []byte, f int) []byte {
			dst = sp.AppendJSONString(dst, []byte(t.Fields[f].Name))
			return sp.AppendJSON(append(dst, ':'), v.Kids[f], row)
		})
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Expand()
		key := sp.Formatter(entries.Kids[0])
		return sp.AppendJoined(dst, "{", ",", "}", lo, hi, func(dst []byte, i int) []byte {
			dst = sp.AppendJSONString(dst, key(nil, i))
			return sp.AppendJSON(append(dst, ':'), entries.Kids[1], i)
		})
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		return sp.AppendJoined(dst, "[", ",", "]", lo, hi, func(dst []byte, i int) []byte {
			return sp.AppendJSON(dst, elems, i)
		})
	}
	var scratch [64]byte
	return sp.AppendJSONString(dst, AppendFlat(scratch[:0], v, row))
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// AppendJSONString writes text in quotes, with the escapes that JSON needs.
func (sp Speller) AppendJSONString(dst, s []byte) []byte {
	dst = sp.inParts(append(dst, '"'), s, appendJSONEscaped)
	return append(dst, '"')
}

func appendJSONEscaped(dst, s []byte) []byte {
	const escaped, letters = "\"\\\b\f\n\r\t", `"\bfnrt`
	for _, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := bytes.IndexByte([]byte(escaped), c); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', upperHex[c>>4], upperHex[c&15])
		}
	}
	return dst
}
