package function

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

const spaces = " \t\n\v\f\r"

func trimSpaces(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.Trim(s, spaces)
}

// parseRows is convertRows for text, without a slice of strings in between.
func parseRows[R any](to *typ, parse func(string) (R, bool)) converter {
	return func(v *vector) *vector {
		return eachRow(to, []*vector{v}, v.Valid, v.Len, func(i int) (R, bool) { return parse(v.Text(i)) })
	}
}

// parser returns the cast from text to a type that is not nested.
func parser(to *typ) converter {
	switch to.Kind {
	case column.Bool:
		return parseRows(to, parseBool)
	case column.Float32:
		return parseRows(to, parseFloat[float32](32))
	case column.Float64:
		return parseRows(to, parseFloat[float64](64))
	case column.Blob:
		return parseRows(to, parseBlob)
	case column.Date:
		return parseRows(to, func(s string) (date, bool) {
			r, ok := chrono.ParseTimestamp(s)
			return date(r.Days), ok
		})
	case column.Time:
		return parseRows(to, func(s string) (int64, bool) {
			nanos, ok := chrono.ParseTime(s)
			return nanos / int64(to.Unit.Multiplier()), ok
		})
	case column.Timestamp:
		zone := zoneOf(to)
		return parseRows(to, func(s string) (int64, bool) {
			r, ok := chrono.ParseTimestamp(s)
			if to.Zone == "" {
				r.Zone = nil
			}
			ticks, fits := chrono.Ticks(r.In(zone), to.Unit)
			return ticks, ok && fits
		})
	case column.Duration:
		return parseRows(to, func(s string) (int64, bool) {
			span, ok := chrono.ParseInterval(s)
			days, okDays := int128.To[int64](span.Days)
			ticks, fits := nanosToTicks(chrono.AddProduct(span.Nanos, days, chrono.DayNanos), to.Unit)
			return ticks, ok && okDays && fits && span.Months == hugeint{}
		})
	case column.Interval:
		return parseRows(to, func(s string) (interval, bool) {
			span, ok := chrono.ParseInterval(s)
			x, fits := span.Interval()
			return x, ok && fits
		})
	}
	return func(v *vector) *vector {
		return exactRows(to, v.Valid, v.Len, func(i int) (hugeint, bool) {
			s := trimSpaces(v.Text(i))
			if len(s) > 2 && s[0] == '0' && (s[1]|0x20 == 'x' || s[1]|0x20 == 'b') && s[2] != '_' && to.IsInteger() {
				x, err := strconv.ParseUint(s, 0, 64)
				return int128.Of(x), err == nil
			}
			return int128.Parse(s, int(to.Scale))
		})
	}
}

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		return true, true
	case "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}

func parseFloat[T float32 | float64](bits int) func(string) (T, bool) {
	return func(s string) (T, bool) {
		s = trimSpaces(s)
		if strings.IndexByte(s, '_') >= 0 {
			if _, ok := int128.Parse(s, -1<<30); !ok {
				return 0, false
			}
			s = strings.ReplaceAll(s, "_", "")
		}
		if len(s) == 4 && (s[0] == '-' || s[0] == '+') && strings.EqualFold(s[1:], "nan") {
			s = s[1:]
		}
		x, err := strconv.ParseFloat(s, bits)
		hex := strings.IndexByte(s, 'x') >= 0 || strings.IndexByte(s, 'X') >= 0
		return T(x), !hex && (err == nil || errors.Is(err, strconv.ErrRange))
	}
}

// parseBlob takes ASCII, with \xHH for any byte.
func parseBlob(s string) ([]byte, bool) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' {
			if i+4 > len(s) || s[i+1] != 'x' {
				return nil, false
			}
			x, err := strconv.ParseUint(s[i+2:i+4], 16, 8)
			if c, i = byte(x), i+3; err != nil {
				return nil, false
			}
		} else if c >= utf8.RuneSelf {
			return nil, false
		}
		out = append(out, c)
	}
	return out, true
}

// splitOutside cuts s at each separator that is outside quotes and brackets, into at most limit parts.
func splitOutside(s string, separator byte, limit int) (parts []string, ok bool) {
	var quote byte
	depth, start, fresh := 0, 0, true
	for i := 0; i < len(s) && depth >= 0; i++ {
		switch c := s[i]; {
		case c == '\\' && (quote != 0 || i+1 < len(s) && (s[i+1] == '"' || s[i+1] == '\'')):
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && fresh:
			quote = c
		case c == '[' || c == '{' || c == '(':
			depth++
		case c == ']' || c == '}' || c == ')':
			depth--
		case c == separator && depth == 0 && len(parts)+1 != limit:
			parts, start = append(parts, s[start:i]), i+1
		}
		if i < len(s) && s[i] > ' ' {
			fresh = strings.IndexByte("[{(,:=", s[i]) >= 0
		}
	}
	return append(parts, s[start:]), depth == 0 && quote == 0
}

// splitItems returns the items between a pair of brackets.
func splitItems(s, brackets string) ([]string, bool) {
	if s = trimSpaces(s); len(s) < 2 || s[0] != brackets[0] || s[len(s)-1] != brackets[1] {
		return nil, false
	}
	if s = trimSpaces(s[1 : len(s)-1]); s == "" {
		return nil, true
	}
	return splitOutside(s, ',', -1)
}

// unquote returns the text of an item, or false for NULL.
func unquote(s string) (string, bool) {
	if s = trimSpaces(s); len(s) < 2 || s[0] != s[len(s)-1] || s[0] != '"' && s[0] != '\'' {
		return s, !strings.EqualFold(s, "null")
	}
	out := make([]byte, 0, len(s))
	for i := 1; i < len(s)-1; i++ {
		if s[i] == '\\' {
			i++
		}
		out = append(out, s[i])
	}
	return string(out), true
}

func appendItem(b *column.Builder, item string) {
	if s, ok := unquote(item); ok {
		b.AppendString(s)
	} else {
		b.AppendNull()
	}
}

// parseNested splits one level of text into the same shape with text inside, and casts that.
func (c caster) parseNested(to *typ) converter {
	shape, split := tTexts, splitList
	switch to.Kind {
	case column.Map:
		shape, split = column.MapOf(tText, tText), splitMap
	case column.Struct:
		shape = column.StructOf(mapped(to.Fields,
			func(f column.Field) column.Field { return column.Field{Name: f.Name, Type: tText} })...)
		split = func(b *column.Builder, s string) bool { return splitStruct(b, s, to.Fields) }
	}
	convert := c.nested(shape, to)
	return func(v *vector) *vector {
		b := column.NewBuilder(shape, v.Len)
		for i := range v.Len {
			if !v.IsNull(i) && split(b, v.Text(i)) {
				b.EndRow()
			} else {
				b.AppendNull()
			}
		}
		return convert(b.Finish())
	}
}

func splitList(b *column.Builder, s string) bool {
	items, ok := splitItems(s, "[]")
	for i := 0; ok && i < len(items); i++ {
		appendItem(b.Kid(0), items[i])
	}
	return ok
}

func splitPairs(s string, separator byte) (pairs [][]string, ok bool) {
	items, ok := splitItems(s, "{}")
	for _, item := range items {
		pair, sound := splitOutside(item, separator, 2)
		pairs, ok = append(pairs, pair), ok && sound && len(pair) == 2
	}
	return pairs, ok
}

func splitMap(b *column.Builder, s string) bool {
	pairs, ok := splitPairs(s, '=')
	for i := 0; ok && i < len(pairs); i++ {
		appendItem(b.Kid(0).Kid(0), pairs[i][0])
		appendItem(b.Kid(0).Kid(1), pairs[i][1])
		b.Kid(0).EndRow()
	}
	return ok
}

func splitStruct(b *column.Builder, s string, fields []column.Field) bool {
	items, ok := splitItems(s, "()")
	if !ok {
		var pairs [][]string
		if pairs, ok = splitPairs(s, ':'); !ok {
			return false
		}
		items = tabulate(len(fields), func(int) string { return "NULL" })
		for _, pair := range pairs {
			name, _ := unquote(pair[0])
			i := fieldIndex(fields, name)
			if i < 0 {
				return false
			}
			items[i] = pair[1]
		}
	}
	if len(items) != len(fields) {
		return false
	}
	for i, item := range items {
		appendItem(b.Kid(i), item)
	}
	return true
}
