package postgres

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// moneyOID is missing from pgtype.
const moneyOID = 790

// typeID is a PostgreSQL type with its modifier, such as the precision and scale of a numeric. That is -1 for none.
type typeID struct {
	oid      uint32
	modifier int32
}

// codec says how the values of a PostgreSQL type become ours.
type codec struct {
	typ    *column.Type
	width  int // of every value, or 0 if that varies
	decode func(b *column.Builder, value []byte) error
	// convert wraps an expression in the SQL that makes the server send what decode reads. It is nil if the type's own
	// binary form is that.
	convert func(expression string) string
	// withoutSRID is set for a PostGIS type whose modifier names no reference system.
	withoutSRID *spatialType
}

// sent returns the SQL to select in place of an expression of the codec's type.
func (c *codec) sent(expression string) string {
	if c.convert == nil {
		return expression
	}
	return c.convert(expression)
}

// unlessNull returns SQL for result, or for null if expression is null. IS NULL would also hold for a row of nulls.
func unlessNull(expression, result string) string {
	return "CASE pg_catalog.num_nulls(" + expression + ") WHEN 0 THEN " + result + " END"
}

// ownText serves every type without a codec of its own. concat calls the type's output function, as psql's display
// does. A cast to text may not: it adds /32 to an inet.
var ownText = &codec{
	typ:     column.Of(column.String),
	decode:  decodeText,
	convert: func(expression string) string { return unlessNull(expression, "pg_catalog.concat("+expression+")") },
}

// codecOf returns the codec of a type.
func (s *Session) codecOf(ctx context.Context, id typeID) (_ *codec, err error) {
	c := s.codecs[id]
	if c == nil {
		c = builtinCodec(id, s.options)
	}
	if c == nil {
		c, err = s.catalogCodec(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	s.codecs[id] = c
	return c, nil
}

// builtinCodec returns nil for a type about which the server must be asked.
func builtinCodec(id typeID, options Options) *codec {
	switch id.oid {
	case pgtype.BoolOID:
		return &codec{typ: column.Of(column.Bool), width: 1, decode: decodeBool}
	case pgtype.Int2OID:
		return &codec{typ: column.Of(column.Int16), width: 2, decode: decode16}
	case pgtype.Int4OID:
		return &codec{typ: column.Of(column.Int32), width: 4, decode: decode32}
	case pgtype.Int8OID:
		return &codec{typ: column.Of(column.Int64), width: 8, decode: decode64}
	case pgtype.Float4OID:
		return &codec{typ: column.Of(column.Float32), width: 4, decode: decode32}
	case pgtype.Float8OID:
		return &codec{typ: column.Of(column.Float64), width: 8, decode: decode64}
	case pgtype.NumericOID:
		return numericCodec(id.modifier)
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return &codec{typ: column.Of(column.String), decode: decodeText}
	case pgtype.ByteaOID:
		return &codec{typ: column.Of(column.Blob), decode: decodeBytes}
	case pgtype.UUIDOID:
		return &codec{typ: column.UUIDType(), width: column.UUIDBytes, decode: decodeBytes}
	case pgtype.JSONOID:
		return &codec{typ: column.JSONType(), decode: decodeText}
	case pgtype.JSONBOID:
		return &codec{typ: column.JSONType(), decode: decodeJSONB}
	case pgtype.DateOID:
		return &codec{typ: column.Of(column.Date), width: 4, decode: options.decodeDate}
	case pgtype.TimeOID:
		return &codec{typ: column.TimeOf(arrow.Microsecond), width: 8, decode: decodeTime}
	case pgtype.TimestampOID:
		return &codec{typ: column.TimestampOf(arrow.Microsecond, ""), width: 8, decode: options.decodeTimestamp}
	case pgtype.TimestamptzOID:
		return &codec{typ: column.TimestampOf(arrow.Microsecond, "UTC"), width: 8, decode: options.decodeTimestamp}
	case pgtype.IntervalOID:
		return &codec{typ: column.Of(column.Interval), width: 16, decode: decodeInterval}
	}
	return nil
}

// describeType gives a type's class, the type and modifier that it is made from, and its schema. A type with an
// element is an array only if that element says so: point and int2vector are not.
const describeType = `
	SELECT CASE
			WHEN t.typtype = 'd' THEN 'domain'
			WHEN t.typtype = 'e' THEN 'enum'
			WHEN t.typtype = 'c' THEN 'composite'
			WHEN element.typarray = t.oid THEN 'array'
			WHEN t.typname IN ('geometry', 'geography') AND postgis.oid IS NOT NULL THEN t.typname::text
		END,
		COALESCE(NULLIF(t.typbasetype, 0), t.typelem), t.typtypmod, t.typnamespace::pg_catalog.regnamespace
	FROM pg_catalog.pg_type t
		LEFT JOIN pg_catalog.pg_type element ON element.oid = t.typelem
		LEFT JOIN pg_catalog.pg_extension postgis ON extname = 'postgis' AND extnamespace = t.typnamespace
	WHERE t.oid = $1`

func (s *Session) catalogCodec(ctx context.Context, id typeID) (*codec, error) {
	if id.oid == moneyOID {
		return s.moneyCodec(ctx)
	}
	rows, err := s.Fetch(ctx, describeType, fmt.Sprint(id.oid))
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errs.New(errs.Conflict, "%w: the type of one of its columns is new", ErrStaleSnapshot)
	}
	class, schema := rows[0][0], rows[0][3]
	base := parseTypeID(rows[0][1], rows[0][2])
	switch class {
	case "domain":
		return s.codecOf(ctx, base)
	case "enum":
		return s.enumCodec(ctx, id.oid)
	case "composite":
		return s.compositeCodec(ctx, id.oid)
	case "array":
		element, err := s.codecOf(ctx, typeID{base.oid, id.modifier})
		if err != nil {
			return nil, err
		}
		return arrayCodec(element), nil
	case "geometry", "geography":
		return s.declaredSpatialCodec(ctx, spatialType{schema: schema, isGeography: class == "geography"}, id.modifier)
	}
	return ownText, nil
}

func parseTypeID(oid, modifier string) typeID {
	return typeID{oid: Integer[uint32](oid), modifier: Integer[int32](modifier)}
}

func (s *Session) enumCodec(ctx context.Context, oid uint32) (*codec, error) {
	rows, err := s.Fetch(ctx, "SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder",
		fmt.Sprint(oid))
	if err != nil || len(rows) == 0 {
		return ownText, err
	}
	labels := make([]string, len(rows))
	codes := map[string]int32{}
	for i, row := range rows {
		labels[i] = row[0]
		codes[row[0]] = int32(i)
	}
	decode := func(b *column.Builder, value []byte) error {
		code, ok := codes[string(value)]
		if !ok {
			return refusal{value: fmt.Sprintf("the new label %q", value), wayOut: "run the query again"}
		}
		column.Append(b, code)
		return nil
	}
	return &codec{typ: column.EnumOf(column.CategoriesOf(labels...)), decode: decode}, nil
}
