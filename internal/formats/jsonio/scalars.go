package jsonio

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// scalars makes a vector of a type that was inferred, and that has no fields.
func (b *builder) scalars(typ *column.Type, rows []int32) (*column.Vector, error) {
	switch typ.Kind {
	case column.Bool:
		values, valid, err := parseRows(b, typ, rows, isBool, func(text []byte) (bool, bool) { return text[0] == 't', true })
		bits := column.NewBitmap(len(rows))
		for i, value := range values {
			bits.Put(i, value)
		}
		return column.NewBool(bits, len(rows), valid), err
	case column.Int64:
		return parseVector(b, typ, rows, isNumber, parseInt)
	case column.Float64:
		return parseVector(b, typ, rows, isNumber, parseDouble)
	case column.Date:
		return parseVector(b, typ, rows, isString, func(text []byte) (int32, bool) {
			return chrono.ParseISODate(mem.String(text))
		})
	case column.Time, column.Timestamp:
		tickNanos := int64(typ.Unit.Multiplier())
		ticksPerDay := chrono.DayNanos / tickNanos
		return parseVector(b, typ, rows, isString, func(text []byte) (int64, bool) {
			moment, ok := parseMoment(mem.String(text))
			return int64(moment.Days[chrono.YearFirst])*ticksPerDay + moment.Nanos/tickNanos, ok
		})
	}
	return b.cast(typ, rows)
}

func parseVector[T any](
	b *builder, typ *column.Type, rows []int32, want kind, parse func([]byte) (T, bool),
) (*column.Vector, error) {
	values, valid, err := parseRows(b, typ, rows, want, parse)
	return column.New(typ, values, valid), err
}

// parseRows gives parse the text of each value, which for a string is its characters.
func parseRows[T any](
	b *builder, typ *column.Type, rows []int32, want kind, parse func([]byte) (T, bool),
) (values []T, valid column.Bitmap, err error) {
	values = make([]T, len(rows))
	for row, index := range rows {
		if b.isNull(index) {
			valid = withNull(valid, row, len(rows))
			continue
		}
		t := &b.tape[index]
		if t.kind != want {
			return nil, nil, b.misfit(t, typ)
		}
		text := b.raw(t)
		if want == isString {
			text = b.content(t)
		}
		var ok bool
		values[row], ok = parse(text)
		if !ok {
			return nil, nil, b.misfit(t, typ)
		}
	}
	return values, valid, nil
}

// cast converts values of any kind by way of text, so that a number loses no digit in a DOUBLE.
func (b *builder) cast(typ *column.Type, rows []int32) (*column.Vector, error) {
	if typ.IsJSON() || typ.IsVariant() || typ.Kind == column.Array {
		return fileio.Cast(b.spell(column.JSONType(), rows), typ)
	}
	return fileio.Cast(b.spell(textType, rows), typ)
}

// spell writes values as JSON. In plain text, a string is only its characters.
func (b *builder) spell(typ *column.Type, rows []int32) *column.Vector {
	size := 0
	for _, index := range rows {
		if index != absent {
			size += int(b.tape[index].end - b.tape[index].start)
		}
	}
	asJSON := typ.IsJSON()
	chars := mem.Raw[byte](size + fileio.ShortCopy)[:0]
	offsets := make([]int32, len(rows)+1)
	var valid column.Bitmap
	for row, index := range rows {
		switch {
		case b.isNull(index):
			valid = withNull(valid, row, len(rows))
		case asJSON || b.tape[index].kind&(isArray|isObject) != 0:
			chars = appendCompact(chars, b.raw(&b.tape[index]))
		case b.tape[index].kind == isString:
			chars = fileio.AppendField(chars, b.content(&b.tape[index]))
		default:
			chars = append(chars, b.raw(&b.tape[index])...)
		}
		offsets[row+1] = int32(len(chars))
	}
	return column.NewStrings(typ, offsets, slices.Clip(chars), valid)
}

// appendCompact appends a value without the spaces between its tokens. A number that is not finite becomes a string,
// as it does in to_json, because a JSON column holds only what is valid.
func appendCompact(dst, value []byte) []byte {
	for i := 0; i < len(value); {
		c := value[i]
		end := i + 1
		switch {
		case c == '"':
			end, _ = jsondoc.SkipString(value, i)
			dst = append(dst, value[i:end]...)
		case c == 'N' || c == 'I' || c == '-' && value[end] == 'I':
			end = i + len(nonFiniteWordAt(value, i))
			dst = append(dst, '"')
			dst = append(dst, value[i:end]...)
			dst = append(dst, '"')
		case c > ' ':
			dst = append(dst, c)
		}
		i = end
	}
	return dst
}

// nonFiniteWords are not JSON, but Python writes them by default, and DuckDB and pyarrow read them.
var nonFiniteWords = []string{"NaN", "Infinity", "-Infinity"}

// nonFiniteWordAt returns the word that stands at i, or "".
func nonFiniteWordAt(text []byte, i int) string {
	for _, word := range nonFiniteWords {
		if strings.HasPrefix(mem.String(text[i:]), word) {
			return word
		}
	}
	return ""
}
