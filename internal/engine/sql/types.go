package sql

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/seams"
)

const (
	floatMantissaBits  = 24
	doubleMantissaBits = 53
	maxDecimalDigits   = 38

	// These are DuckDB's.
	defaultDecimalPrecision = 18
	defaultDecimalScale     = 3
	maxArrayLength          = 100_000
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
		"_s": arrow.Second, "_ms": arrow.Millisecond, "_us": arrow.Microsecond, "_ns": arrow.Nanosecond,
		"": arrow.Microsecond,
	} {
		types["time"+suffix] = column.TimeOf(unit)
		types["duration"+suffix] = column.DurationOf(unit)
		types["timestamp"+suffix] = column.TimestampOf(unit, "")
		types["timestamptz"+suffix] = column.TimestampOf(unit, "UTC")
	}
	types["uuid"] = column.UUIDType()
	types["guid"] = column.UUIDType()
	types["json"] = column.JSONType()
	types["variant"] = column.VariantType()
	types["datetime"] = types["timestamp"]
	types["timestamp with time zone"] = types["timestamptz"]
	return types
}()

// missingTypes are DuckDB's types that have no column here.
var missingTypes = []string{
	"bignum", "bit", "bitstring", "time with time zone", "timetz", "tuple", "uhugeint", "uint128", "union", "varint",
}

// namedType finds a type that takes no arguments. A timestamp with a zone gets the session's.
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

// typeOf binds a type. depth is how many types it stands inside.
func (b *binder) typeOf(t *ast.TypeExpression, depth int) *column.Type {
	if depth > seams.MaxDepth {
		fail(t, errs.Invalid, "the type nests deeper than the limit of %d", seams.MaxDepth)
	}
	refuseIf(t.Schema != "", t, "a qualified type name")
	switch fold(t.TypeName) {
	case "decimal", "numeric", "dec":
		checkTypeArity(t, 0, 2)
		if len(t.Args) == 0 {
			return column.DecimalOf(defaultDecimalPrecision, defaultDecimalScale)
		}
		precision := typeNumber(t, 0, 1, maxDecimalDigits)
		return column.DecimalOf(precision, typeNumber(t, 1, 0, precision))
	case "float":
		if typeNumber(t, 0, 1, doubleMantissaBits) > floatMantissaBits {
			return doubleType
		}
		return column.Of(column.Float32)
	case "enum":
		return enumType(t)
	case "geometry":
		return column.GeometryOf(crsArgument(t), "")
	case "geography":
		return column.GeometryOf(crsArgument(t), column.SphericalEdges)
	case "list":
		checkTypeArity(t, 1, 1)
		return column.ListOf(b.childType(t, 0, depth))
	case "array":
		checkTypeArity(t, 2, 2)
		return column.ArrayOf(b.childType(t, 0, depth), typeNumber(t, 1, 1, maxArrayLength))
	case "map":
		checkTypeArity(t, 2, 2)
		return column.MapOf(b.childType(t, 0, depth), b.childType(t, 1, depth))
	case "struct":
		return b.structType(t, depth)
	}
	named := b.namedType(t, t.TypeName)
	if named.Equal(textType) {
		checkTypeArity(t, 0, 1)
		typeNumber(t, 0, 0, math.MaxInt32) // as in DuckDB, a length is no constraint
	} else {
		checkTypeArity(t, 0, 0)
	}
	return named
}

func checkTypeArity(t *ast.TypeExpression, least, most int) {
	if len(t.Args) < least || len(t.Args) > most {
		fail(t, errs.Invalid, "wrong number of arguments for the type %s", strings.ToUpper(t.TypeName))
	}
}

// childType binds argument i of a type as a type.
func (b *binder) childType(t *ast.TypeExpression, i, depth int) *column.Type {
	child, ok := t.Args[i].(*ast.TypeExpression)
	if !ok {
		fail(t, errs.Invalid, "%s takes types as its arguments", strings.ToUpper(t.TypeName))
	}
	return b.typeOf(child, depth+1)
}

// typeNumber returns argument i of a type, which must be an integer from least to most. Left out, it is least.
func typeNumber(t *ast.TypeExpression, i int, least, most int32) int32 {
	if i >= len(t.Args) {
		return least
	}
	refuseIf(t.Args[i].GetAlias() != "", t, strings.ToUpper(t.Args[i].GetAlias()))
	c, ok := t.Args[i].(*ast.ConstantExpression)
	isInteger := ok && c.Literal.Kind == ast.LiteralInteger
	if !isInteger || c.Value.Int64 < int64(least) || c.Value.Int64 > int64(most) {
		fail(t, errs.Invalid, "argument %d of %s must be an integer from %d to %d",
			i+1, strings.ToUpper(t.TypeName), least, most)
	}
	return int32(c.Value.Int64)
}

// crsArgument returns the coordinate reference system that a GEOMETRY or a GEOGRAPHY names, if any.
func crsArgument(t *ast.TypeExpression) string {
	checkTypeArity(t, 0, 1)
	if len(t.Args) == 0 {
		return ""
	}
	c, ok := t.Args[0].(*ast.ConstantExpression)
	if !ok || c.Literal.Kind != ast.LiteralString {
		fail(t, errs.Invalid, "%s takes a coordinate reference system as a string", strings.ToUpper(t.TypeName))
	}
	return c.Literal.Text
}

func enumType(t *ast.TypeExpression) *column.Type {
	checkTypeArity(t, 1, len(t.Args))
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
}

func (b *binder) structType(t *ast.TypeExpression, depth int) *column.Type {
	checkTypeArity(t, 1, len(t.Args))
	fields := make([]column.Field, len(t.Args))
	seen := map[string]bool{}
	for i, arg := range t.Args {
		name := arg.GetAlias()
		fields[i] = column.Field{Name: name, Type: b.childType(t, i, depth)}
		if seen[fold(name)] {
			fail(arg, errs.Invalid, "the struct has two fields named %q", name)
		}
		seen[fold(name)] = true
	}
	return column.StructOf(fields...)
}
