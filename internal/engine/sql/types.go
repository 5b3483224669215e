package sql

import (
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

var (
	nullType   = column.Of(column.Null)
	boolType   = column.Of(column.Bool)
	intType    = column.Of(column.Int32)
	bigintType = column.Of(column.Int64)
	doubleType = column.Of(column.Float64)
	textType   = column.Of(column.String)
)

// typeNames holds the types that take no arguments.
var typeNames = func() map[string]*column.Type {
	types := map[string]*column.Type{}
	for kind, names := range map[column.Kind]string{
		column.Null: "null", column.Bool: "boolean bool logical",
		column.Int8: "tinyint int1", column.Int16: "smallint int2 int16 short",
		column.Int32: "integer int int4 int32 signed", column.Int64: "bigint int8 int64 long oid",
		column.Int128: "hugeint int128", column.Uint8: "utinyint uint8", column.Uint16: "usmallint uint16",
		column.Uint32: "uinteger uint32", column.Uint64: "ubigint uint64",
		column.Float32: "float real float4", column.Float64: "double float8",
		column.String: "varchar text string char bpchar nvarchar", column.Blob: "blob bytea binary varbinary",
		column.Categorical: "categorical", column.Date: "date", column.Interval: "interval",
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = column.Of(kind)
		}
	}
	for suffix, unit := range map[string]arrow.TimeUnit{
		"_s": arrow.Second, "_ms": arrow.Millisecond, "": arrow.Microsecond, "_us": arrow.Microsecond, "_ns": arrow.Nanosecond,
	} {
		types["time"+suffix] = column.TimeOf(unit)
		types["duration"+suffix] = column.DurationOf(unit)
		types["timestamp"+suffix] = column.TimestampOf(unit, "")
		types["timestamptz"+suffix] = column.TimestampOf(unit, "UTC")
	}
	types["datetime"], types["timestamp with time zone"] = types["timestamp"], types["timestamptz"]
	return types
}()

// missingTypes are DuckDB's types that have no column here.
var missingTypes = []string{
	"bignum", "bit", "bitstring", "geometry", "guid", "json", "time with time zone", "timetz", "tuple",
	"uhugeint", "uint128", "union", "uuid", "variant", "varint",
}

func (b *binder) namedType(at ast.Node, name string) *column.Type {
	t := typeNames[fold(name)]
	if t == nil {
		refuseIf(slices.Contains(missingTypes, fold(name)), at, "the type "+strings.ToUpper(name))
		fail(at, errs.Invalid, "type %q does not exist%s", name, suggest(name, slices.Sorted(maps.Keys(typeNames))))
	}
	if t.Zone != "" && b.Func != nil && b.Func.Zone != "" {
		return column.TimestampOf(t.Unit, b.Func.Zone)
	}
	return t
}

func (b *binder) typeOf(t *ast.TypeExpression, depth int) *column.Type {
	if depth > seams.MaxDepth {
		fail(t, errs.Invalid, "the type nests deeper than the limit of %d", seams.MaxDepth)
	}
	refuseIf(t.Schema != "", t, "a qualified type name")
	arity := func(least, most int) {
		if len(t.Args) < least || len(t.Args) > most {
			fail(t, errs.Invalid, "wrong number of arguments for the type %s", strings.ToUpper(t.TypeName))
		}
	}
	child := func(i int) *column.Type {
		kid, ok := t.Args[i].(*ast.TypeExpression)
		if !ok {
			fail(t, errs.Invalid, "%s takes types as its arguments", strings.ToUpper(t.TypeName))
		}
		return b.typeOf(kid, depth+1)
	}
	number := func(i int, least, most, absent int32) int32 {
		if i >= len(t.Args) {
			return absent
		}
		c, ok := t.Args[i].(*ast.ConstantExpression)
		refuseIf(t.Args[i].GetAlias() != "", t, strings.ToUpper(t.Args[i].GetAlias()))
		if !ok || c.Literal.Kind != ast.LiteralInteger || c.Value.Int64 < int64(least) || c.Value.Int64 > int64(most) {
			fail(t, errs.Invalid, "argument %d of %s must be an integer from %d to %d", i+1, strings.ToUpper(t.TypeName), least, most)
		}
		return int32(c.Value.Int64)
	}
	switch fold(t.TypeName) {
	case "decimal", "numeric", "dec":
		if arity(0, 2); len(t.Args) == 0 {
			return column.DecimalOf(18, 3)
		}
		precision := number(0, 1, 38, 0)
		return column.DecimalOf(precision, number(1, 0, precision, 0))
	case "float":
		if number(0, 1, 53, 1) > 24 {
			return doubleType
		}
		return column.Of(column.Float32)
	case "enum":
		arity(1, len(t.Args))
		texts := make([]string, len(t.Args))
		for i, arg := range t.Args {
			c, ok := arg.(*ast.ConstantExpression)
			if !ok || c.Literal.Kind != ast.LiteralString {
				fail(t, errs.Invalid, "ENUM takes strings as its arguments")
			}
			texts[i] = c.Literal.Text
		}
		categories := column.CategoriesOf(texts...)
		if categories.Len() < len(texts) {
			fail(t, errs.Invalid, "the ENUM lists a value twice")
		}
		return column.EnumOf(categories)
	case "list":
		arity(1, 1)
		return column.ListOf(child(0))
	case "array":
		arity(2, 2)
		return column.ArrayOf(child(0), number(1, 1, 100_000, 0))
	case "map":
		arity(2, 2)
		return column.MapOf(child(0), child(1))
	case "struct":
		arity(1, len(t.Args))
		fields, seen := make([]column.Field, len(t.Args)), map[string]bool{}
		for i, arg := range t.Args {
			if fields[i] = (column.Field{Name: arg.GetAlias(), Type: child(i)}); seen[fold(arg.GetAlias())] {
				fail(arg, errs.Invalid, "the struct has two fields named %q", arg.GetAlias())
			}
			seen[fold(arg.GetAlias())] = true
		}
		return column.StructOf(fields...)
	}
	named := b.namedType(t, t.TypeName)
	if named.Kind == column.String {
		arity(0, 1)
		number(0, 0, 1<<31-1, 0) // as in DuckDB, a length is no constraint
	} else {
		arity(0, 0)
	}
	return named
}

// numberValue gives a numeric literal the narrowest of DuckDB's literal types that holds it.
func numberValue(at ast.Node, text string) *column.Vector {
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if -1<<31 < n && n < 1<<31 {
			return column.Scalar(intType, int32(n))
		}
		return column.Scalar(bigintType, n)
	}
	whole, fraction, point := strings.Cut(text, ".")
	digits := len(strings.TrimPrefix(whole, "-")) + len(fraction)
	if point && digits <= 38 || !point && digits <= 64 {
		if n, ok := new(big.Int).SetString(whole+fraction, 10); ok && n.BitLen() < 128 {
			t := column.Of(column.Int128)
			if point {
				t = column.DecimalOf(int32(digits), int32(len(fraction)))
			}
			low := new(big.Int).And(n, new(big.Int).SetUint64(1<<64-1)).Uint64()
			return column.Scalar(t, seams.Int128{Hi: n.Rsh(n, 64).Int64(), Lo: low})
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		fail(at, errs.Invalid, "%s is not a number that a DOUBLE holds", text)
	}
	return column.Scalar(doubleType, f)
}
