package spell

import (
	"math"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// This file spells JSON values as DuckDB does, so that equal values from different writers are equal as text.

// appendEmbeddedJSON writes a JSON value inside another. Invalid text that a file called JSON becomes a string, which
// keeps both the text and the document around it.
func (sp Speller) appendEmbeddedJSON(dst []byte, v *column.Vector, row int) []byte {
	if jsondoc.CheckLong(v.Bytes(row), func(int) { dst = sp.watch(dst) }) != nil {
		return sp.AppendJSONString(dst, v.Bytes(row))
	}
	return sp.AppendCompactJSON(dst, v.Text(row))
}

// AppendJSONText writes a string's characters, and any other value as JSON.
func (sp Speller) AppendJSONText(dst []byte, value string) []byte {
	if jsondoc.IsString(value) {
		return append(dst, jsondoc.Unquote(value)...)
	}
	return sp.AppendCompactJSON(dst, value)
}

// AppendCompactJSON writes valid JSON without spaces, and with one spelling for each string and number.
func (sp Speller) AppendCompactJSON(dst []byte, text string) []byte {
	for watched := len(text); text != ""; {
		if watched-len(text) > partBytes {
			dst = sp.watch(dst)
			watched = len(text)
		}
		length := 1
		switch {
		case jsondoc.IsString(text):
			length = jsondoc.StringLength(text)
			if quoted := text[:length]; strings.Contains(quoted, `\`) {
				dst = sp.AppendJSONString(dst, []byte(jsondoc.Unquote(quoted)))
			} else {
				dst = append(dst, quoted...)
			}
		case jsondoc.IsNumber(text):
			for length < len(text) && !endsJSONNumber(text[length]) {
				length++
			}
			dst = appendJSONNumber(dst, text[:length])
		case text[0] > ' ':
			dst = append(dst, text[0])
		}
		text = text[length:]
	}
	return dst
}

func endsJSONNumber(c byte) bool { return c <= ' ' || c == ',' || c == ']' || c == '}' }

// appendJSONNumber writes a number in its shortest form if a DOUBLE holds it, and otherwise as it was written.
func appendJSONNumber(dst []byte, number string) []byte {
	// Outside this range, DuckDB writes an exponent.
	const leastPlain, leastWithExponent = 1e-6, 1e21
	if number == "-0" {
		return append(dst, '0')
	}
	x, ok := JSONDouble(number)
	if !ok {
		return append(dst, number...)
	}
	if size := math.Abs(x); size != 0 && (size < leastPlain || size >= leastWithExponent) {
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(x, 'e', -1, 64), "e")
		dst = append(append(dst, mantissa...), 'e')
		return strconv.AppendInt(dst, must(strconv.ParseInt(exponent, 10, 64)), 10)
	}
	dst = strconv.AppendFloat(dst, x, 'f', -1, 64)
	if x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst
}

// JSONDouble parses a number that has a fraction or an exponent, if no digit of it is lost in a DOUBLE.
func JSONDouble(number string) (float64, bool) {
	const safeDigits, leastNormal = 15, 0x1p-1022
	digits, significant := 0, 0
	isInteger := true
	for _, c := range []byte(number) {
		isInteger = isInteger && c != '.' && c != 'e' && c != 'E'
		if c == 'e' || c == 'E' {
			break
		}
		if '1' <= c && c <= '9' {
			digits++
			significant = digits
		} else if c == '0' && digits > 0 {
			digits++
		}
	}
	if isInteger || significant > safeDigits {
		return 0, false
	}
	x, err := strconv.ParseFloat(number, 64)
	return x, err == nil && (significant == 0 || math.Abs(x) >= leastNormal)
}

// IsJSONList reports whether t is JSON[], whose text form has no quotes around its items.
func IsJSONList(t *column.Type) bool { return t.Kind == column.List && t.Elem().IsJSON() }

func (sp Speller) jsonListFormatter(v *column.Vector) Appender {
	items := v.Kids[0]
	return sp.listFormatter(v, "[", "]", func(dst []byte, i int) []byte {
		if items.IsNull(i) {
			return append(dst, "NULL"...)
		}
		return append(dst, items.Bytes(i)...)
	})
}
