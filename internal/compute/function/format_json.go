package function

import (
	"bytes"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// AppendJSON appends one row as JSON. What JSON has no form for, NaN and the infinities included, is a string.
func AppendJSON(dst []byte, v *vector, row int) []byte {
	if v.Layout == column.Const {
		v, row = v.Base, 0
	}
	t := v.Type
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	if t.IsAnnotated() {
		own := known(t)
		if own.appendJSON != nil {
			return own.appendJSON(dst, v, row)
		}
		if own.format != nil {
			return appendJSONString(dst, own.format(v)(nil, row))
		}
	}
	switch {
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
			dst = appendJSONString(dst, []byte(t.Fields[f].Name))
			return AppendJSON(append(dst, ':'), v.Kids[f], row)
		})
	case t.Kind == column.Map:
		entries, lo, hi := v.Span(row)
		entries = entries.Expand()
		key := formatter(entries.Kids[0])
		return appendJoined(dst, "{", ",", "}", lo, hi, func(dst []byte, i int) []byte {
			dst = appendJSONString(dst, key(nil, i))
			return AppendJSON(append(dst, ':'), entries.Kids[1], i)
		})
	case t.IsNested():
		elems, lo, hi := v.Span(row)
		return appendJoined(dst, "[", ",", "]", lo, hi, func(dst []byte, i int) []byte { return AppendJSON(dst, elems, i) })
	}
	var scratch [64]byte
	return appendJSONString(dst, appendFlat(scratch[:0], v, row))
}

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
