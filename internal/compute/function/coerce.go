package function

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

var (
	tNull      = column.Of(column.Null)
	tBool      = column.Of(column.Bool)
	tInt8      = column.Of(column.Int8)
	tInt16     = column.Of(column.Int16)
	tInt32     = column.Of(column.Int32)
	tInt64     = column.Of(column.Int64)
	tInt128    = column.Of(column.Int128)
	tUint8     = column.Of(column.Uint8)
	tUint16    = column.Of(column.Uint16)
	tUint32    = column.Of(column.Uint32)
	tUint64    = column.Of(column.Uint64)
	tFloat     = column.Of(column.Float32)
	tDouble    = column.Of(column.Float64)
	tText      = column.Of(column.String)
	tBlob      = column.Of(column.Blob)
	tDate      = column.Of(column.Date)
	tInterval  = column.Of(column.Interval)
	tTime      = column.TimeOf(arrow.Microsecond)
	tTimestamp = column.TimestampOf(arrow.Microsecond, "")
	tTexts     = column.ListOf(tText)
)

// Patterns stand for a family of types. They are told apart from types by their address, and each holds
// the type that a bare NULL takes.
var (
	anyType      = &typ{}
	anyDecimal   = column.DecimalOf(1, 0)
	anyTime      = column.TimeOf(arrow.Microsecond)
	anyTimestamp = column.TimestampOf(arrow.Microsecond, "") // in any unit, with or without a zone
	anyZoned     = column.TimestampOf(arrow.Microsecond, "UTC")
	anyDuration  = column.DurationOf(arrow.Microsecond)
	anyList      = column.ListOf(tNull)
	anyMap       = column.MapOf(tNull, tNull)
	anyStruct    = column.StructOf()

	patternNames = map[*typ]string{
		anyType: "any", anyDecimal: "DECIMAL", anyTime: "TIME", anyTimestamp: "TIMESTAMP", anyZoned: "TIMESTAMPTZ",
		anyDuration: "DURATION", anyList: "list", anyMap: "map", anyStruct: "struct",
	}
)

func paramName(t *typ) string {
	if name, ok := patternNames[t]; ok {
		return name
	}
	return t.String()
}

// The costs of fitting an argument to a parameter, besides those of targetCost. The cheapest overload is chosen.
const (
	costArrayAsList = 1
	costAnyType     = 5
	costTextLiteral = 20
	// costNullAsDuration is added so that NULL / 2 is a number, as in DuckDB, which has no DURATION.
	costNullAsDuration = 100
	// literalDiscount is taken off targetCost for an integer literal that fits the parameter.
	literalDiscount = 90
)

// targetCost ranks the targets of implicit casts as DuckDB does, which is what decides result types.
func targetCost(t *typ) int {
	switch t.Kind {
	case column.Int64:
		return 101
	case column.Int32:
		return 102
	case column.Int128:
		return 103
	case column.Float64:
		return 104
	case column.Decimal:
		return 105
	case column.Timestamp:
		return 120
	case column.String:
		return 149
	case column.List, column.Array, column.Struct, column.Map:
		return 160
	}
	return 110
}

func (a Arg) isTextLiteral() bool { return a.Literal && a.Type.Equal(tText) }

// fitsAsLiteral reports whether a is an integer literal within the range of the integer type t.
func (a Arg) fitsAsLiteral(t *typ) bool {
	bothIntegers := a.Type.IsInteger() && t.IsInteger() && !eitherAnnotated(a.Type, t)
	return a.Literal && a.Const != nil && bothIntegers && inRange(wideValues(a.Const)[0], t)
}

// coerce returns the type that an argument takes as a parameter, or nil, and the cost of getting there.
func coerce(env *Env, a Arg, param *typ) (*typ, int) {
	from := a.Type
	if param == anyType {
		return from, costAnyType
	}
	if from.Kind != column.Null && eitherAnnotated(from, param) {
		return coerceAnnotated(a, param)
	}
	_, isPattern := patternNames[param]
	if from.Kind == column.Null || a.isTextLiteral() && param.Kind != column.String {
		to := param
		if param == anyZoned {
			to = column.TimestampOf(arrow.Microsecond, env.zone())
		} else if isPattern {
			to = new(*param)
		}
		switch {
		case from.Kind == column.Null:
			return to, targetCost(param)
		case param == anyDecimal || isPattern && param.IsNested():
			return nil, 0
		}
		return to, costTextLiteral
	}
	switch {
	case param == anyZoned && from.Zone == "": // A timestamp gains no zone unasked.
	case isPattern && from.Kind == param.Kind, from.Equal(param), isText(from) && param.Kind == column.String:
		return from, 0
	case param == anyDecimal && from.IsInteger():
		return asDecimal(from), targetCost(param)
	case param == anyTimestamp && from.Kind == column.Date:
		return tTimestamp, targetCost(param)
	case param == anyList && from.Kind == column.Array:
		return column.ListOf(from.Elem()), costArrayAsList
	case isPattern: // No other type fits a pattern.
	case from.Kind == column.Array && param.Kind == column.List && from.Elem().Equal(param.Elem()):
		return param, costArrayAsList
	case a.fitsAsLiteral(param):
		return param, targetCost(param) - literalDiscount
	case implicit(from, param):
		return param, targetCost(param)
	}
	return nil, 0
}

// implicit reports whether a value may become another type without being asked to.
func implicit(from, to *typ) bool {
	switch {
	case from.Kind == column.Null || from.Equal(to) || isTextual(from) && isText(to):
		return true
	case eitherAnnotated(from, to):
		return allowedIn(castImplicitly, from, to)
	case from.IsInteger() && to.IsInteger():
		return Lossless(from, to)
	case to.IsFloat():
		return from.IsNumeric() && from.Kind != column.Float64
	case isList(from) && to.Kind == column.List:
		return implicit(from.Elem(), to.Elem())
	}
	return from.Kind == column.Duration && to.Kind == column.Interval
}
