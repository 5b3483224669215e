package function

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/spell"
)

// converter casts a vector that is not Const.
type converter func(*Meter, *vector) *vector

// BindCast binds CAST or, with try, TRY_CAST, which gives null where CAST fails.
func BindCast(env *Env, from, to *typ, try bool) (_ *Scalar, err error) {
	defer errs.Recover(&err)
	convert := caster{env, try}.between(from, to)
	c := &call{env: env, name: "cast", types: []*typ{from}, result: to}
	if try {
		c.name = "try_cast"
	}
	if try || neverFails(from, to) {
		c.traits = total
	}
	return c.scalar(func(m *Meter, args []*vector, _ int) *vector { return convert(m, args[0]) }), nil
}

// neverFails reports whether every value of one type can be cast to another.
func neverFails(from, to *typ) bool {
	rescales := hasUnit(from) && from.Kind != column.Time && from.Unit != to.Unit
	switch {
	case from.Kind == column.Null || from.Equal(to):
		return true
	case eitherAnnotated(from, to):
		return from.Storage().Equal(to)
	case isText(to):
		return true
	case from.IsNumeric() && to.Kind == column.Float64:
		return true
	case from.Kind == column.Date || from.IsNested() || rescales:
		return false
	}
	return Lossless(from, to)
}

// castTo casts a vector in any layout, outside any evaluation.
func castTo(env *Env, v *vector, to *typ, try bool) *vector {
	m := env.meter("cast")
	defer m.release()
	m.call.args = []*vector{v}
	return caster{env, try}.cast(m, v, to)
}

// cast converts a vector in any layout.
func (c caster) cast(m *Meter, v *vector, to *typ) *vector {
	if v.Type.Equal(to) {
		return v
	}
	return anyLayout(m, c.between(v.Type, to), v)
}

// anyLayout runs a converter on a vector that may be Const, whose one value it converts once.
func anyLayout(m *Meter, convert converter, v *vector) *vector {
	if v.Layout == column.Const && v.Len > 0 {
		return convert(m, v.Base).Repeat(0, v.Len)
	}
	return convert(m, v.Expand())
}

// caster makes the converters of CAST or, if try is set, of TRY_CAST.
type caster struct {
	env *Env
	try bool
}

// between returns the converter from one type to another, and refuses a pair that has none.
func (c caster) between(from, to *typ) converter {
	if to.Kind == column.Timestamp {
		zoneOf(to) // This refuses an unknown zone.
	}
	var convert converter
	switch {
	case from.Kind == column.Null:
		return func(_ *Meter, v *vector) *vector { return column.Nulls(to, v.Len) }
	case from.Equal(to), isText(from) && isText(to):
		return func(_ *Meter, v *vector) *vector { return v.As(to) }
	case from.IsVariant() && to.Kind != column.Null && !from.Storage().Equal(to):
		return c.fromVariant(to)
	case decodesJSON(from, to):
		return c.fromJSON(to)
	case eitherAnnotated(from, to) && to.Kind != column.Null:
		convert = c.annotated(from, to)
	case isEnum(from) && to.Kind != column.Null:
		rest := c.between(tText, to)
		return func(m *Meter, v *vector) *vector { return rest(m, v.EnumText(from)) }
	case isText(from) && isEnum(to):
		convert = func(_ *Meter, v *vector) *vector { return v.ToEnum(to) }
	case isEnum(to): // Only text can become an ENUM.
	case isText(to):
		return func(m *Meter, v *vector) *vector { return formatAll(m, v).As(to) }
	case to.Kind == column.Null:
		convert = func(_ *Meter, v *vector) *vector { return column.Nulls(to, v.Len) }
	case isText(from) && to.IsNested():
		convert = c.parseNested(to)
	case isText(from):
		convert = parser(to)
	case from.IsNested() && to.IsNested():
		convert = c.nested(from, to)
	case (from.IsNumeric() || from.Kind == column.Bool) && (to.IsNumeric() || to.Kind == column.Bool):
		convert = numberCast(from, to)
	default:
		convert = temporalCast(from, to)
	}
	if convert == nil {
		refuse("cannot cast %s to %s%s", from, to, storageHint(from, to))
	}
	if c.try {
		return convert
	}
	return failOnNewNull(convert, from, to)
}

// failOnNewNull makes CAST out of TRY_CAST. Every converter marks what it cannot convert as null.
func failOnNewNull(convert converter, from, to *typ) converter {
	return func(m *Meter, v *vector) *vector {
		out := convert(m, v)
		if out.Valid != nil && out.NullCount() != v.NullCount() {
			newNulls := column.And(out.Valid.Not(v.Len), v.Valid, v.Len)
			row := newNulls.Rows(v.Len)[0]
			fail("cannot cast %s %s to %.1000s", from, show(v, int(row)), to)
		}
		return out
	}
}

// show writes a value for an error message.
func show(v *vector, i int) string {
	const longest = 100
	s := string(spell.Start(v, i, utf8.UTFMax*(longest+1)))
	if utf8.RuneCountInString(s) > longest {
		s = string([]rune(s)[:longest]) + "..."
	}
	if isText(v.Type) {
		quoted := fmt.Sprintf("%q", s)
		return "'" + strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`) + "'"
	}
	return s
}

// convertRows makes a converter of a function on Go values.
func convertRows[A, R any](to *typ, f func(A) (R, bool)) converter {
	return func(m *Meter, v *vector) *vector {
		a := read[A](v)
		return eachRow(m, to, v.Valid, v.Len, func(i int) (R, bool) { return f(a.at(i)) })
	}
}

// Text casts any vector to VARCHAR.
func Text(v *vector) *vector { return castTo(nil, v, tText, false) }

func formatAll(m *Meter, v *vector) *vector {
	return appendRows(m, tText, v.Valid, v.Len, m.speller().Formatter(v))
}
