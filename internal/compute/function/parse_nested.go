package function

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

func isQuote(c byte) bool { return c == '"' || c == '\'' }

// splitOutside cuts s at each separator that is outside quotes and brackets, into at most limit parts.
func splitOutside(m *Meter, s string, separator byte, limit int) (parts []string, ok bool) {
	var quote byte
	depth := 0
	start := 0
	atItemStart := true // Only there does a quote open a quoted text.
	for i := 0; i < len(s) && depth >= 0; i++ {
		m.step(1)
		c := s[i]
		switch {
		case c == '\\' && (quote != 0 || i+1 < len(s) && isQuote(s[i+1])):
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case isQuote(c) && atItemStart:
			quote = c
		case c == '[' || c == '{' || c == '(':
			depth++
		case c == ']' || c == '}' || c == ')':
			depth--
		case c == separator && depth == 0 && len(parts)+1 != limit:
			m.Keep(2 * itemBytes) // The part is a Go string, and later a view.
			parts = append(parts, s[start:i])
			start = i + 1
		}
		if i < len(s) && s[i] > ' ' {
			atItemStart = strings.IndexByte("[{(,:=", s[i]) >= 0
		}
	}
	return append(parts, s[start:]), depth == 0 && quote == 0
}

// splitItems returns the items between a pair of brackets.
func splitItems(m *Meter, s, brackets string) ([]string, bool) {
	s = trimSpaces(s)
	if len(s) < 2 || s[0] != brackets[0] || s[len(s)-1] != brackets[1] {
		return nil, false
	}
	s = trimSpaces(s[1 : len(s)-1])
	if s == "" {
		return nil, true
	}
	return splitOutside(m, s, ',', -1)
}

// unquote returns the text of an item, or false for NULL.
func unquote(s string) (string, bool) {
	s = trimSpaces(s)
	if len(s) < 2 || s[0] != s[len(s)-1] || !isQuote(s[0]) {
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

func appendItem(m *Meter, b *column.Builder, item string) {
	m.step(itemWork + len(item))
	if s, ok := unquote(item); ok {
		b.AppendString(s)
	} else {
		b.AppendNull()
	}
}

// parseNested splits one level of text into the same shape with text inside, and casts that.
func (c caster) parseNested(to *typ) converter {
	shape := tTexts
	split := splitList
	switch {
	case spell.IsJSONList(to):
		split = splitJSONList
	case to.Kind == column.Map:
		shape = column.MapOf(tText, tText)
		split = splitMap
	case to.Kind == column.Struct:
		shape = column.StructOf(mapped(fieldNames(to), textField)...)
		split = func(m *Meter, b *column.Builder, s string) bool { return splitStruct(m, b, s, to.Fields) }
	}
	convert := c.nested(shape, to)
	return func(m *Meter, v *vector) *vector {
		m.Keep(v.StoredSize() + times(v.Len, slotBytes(shape)))
		b := column.NewBuilder(shape, v.Len)
		for i := range v.Len {
			if !v.IsNull(i) && split(m, b, v.Text(i)) {
				b.EndRow()
			} else {
				b.AppendNull()
			}
		}
		return convert(m, b.Finish())
	}
}

func splitList(m *Meter, b *column.Builder, s string) bool {
	items, ok := splitItems(m, s, "[]")
	for i := 0; ok && i < len(items); i++ {
		appendItem(m, b.Kid(0), items[i])
	}
	return ok
}

// splitPairs returns the keys and values between a pair of braces.
func splitPairs(m *Meter, s string, separator byte) (pairs [][]string, ok bool) {
	items, ok := splitItems(m, s, "{}")
	for _, item := range items {
		pair, balanced := splitOutside(m, item, separator, 2)
		pairs = append(pairs, pair)
		ok = ok && balanced && len(pair) == 2
	}
	return pairs, ok
}

func splitMap(m *Meter, b *column.Builder, s string) bool {
	pairs, ok := splitPairs(m, s, '=')
	for i := 0; ok && i < len(pairs); i++ {
		appendItem(m, b.Kid(0).Kid(0), pairs[i][0])
		appendItem(m, b.Kid(0).Kid(1), pairs[i][1])
		b.Kid(0).EndRow()
	}
	return ok
}

// splitStruct reads a struct's fields, by position as in (1, x) or by name as in {a: 1, b: x}.
func splitStruct(m *Meter, b *column.Builder, s string, fields []column.Field) bool {
	items, ok := splitItems(m, s, "()")
	if !ok {
		var pairs [][]string
		pairs, ok = splitPairs(m, s, ':')
		if !ok {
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
		appendItem(m, b.Kid(i), item)
	}
	return true
}

func textField(name string) column.Field { return column.Field{Name: name, Type: tText} }

func splitJSONList(m *Meter, b *column.Builder, s string) bool {
	items, ok := splitItems(m, s, "[]")
	for i := 0; ok && i < len(items); i++ {
		item := trimSpaces(items[i])
		m.step(itemWork + len(item))
		switch {
		case strings.EqualFold(item, "NULL"):
			b.Kid(0).AppendNull()
		case jsondoc.Check(item) == nil:
			b.Kid(0).AppendBytes(spell.AppendCompactJSON(nil, item))
		default: // The cast of the item says what is wrong with it.
			b.Kid(0).AppendString(item)
		}
	}
	return ok
}
