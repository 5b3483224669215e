package postgres

import (
	"context"
	"fmt"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// An array starts with its number of dimensions, a flag and the OID of its elements. Each dimension then has its
	// length and its first index.
	arrayHeaderBytes = 12
	dimensionBytes   = 8

	// A composite starts with its number of fields, and each field with its OID.
	fieldCountBytes = 4
	oidBytes        = 4
)

// convertArray converts each element of %[1]s by %[2]s. unnest would hide a shape that no list has, so such an array is
// replaced by another of that kind, which the decoder refuses.
const convertArray = `CASE
	WHEN pg_catalog.array_ndims(%[1]s) > 1 THEN '{{NULL}}'
	WHEN pg_catalog.array_lower(%[1]s, 1) <> 1 THEN '[0:0]={NULL}'
	WHEN %[1]s IS NOT NULL THEN ARRAY(SELECT %[2]s FROM (SELECT pg_catalog.unnest(%[1]s)) AS elements(element))
END`

func arrayCodec(element *codec) *codec {
	if element.typ.Kind == column.List && element.convert != nil {
		// Only a domain makes an array of arrays. Once they are converted, ARRAY would merge them into one.
		element = ownText
	}
	c := &codec{typ: column.ListOf(element.typ)}
	c.decode = func(b *column.Builder, value []byte) error { return decodeArray(b, value, element) }
	if element.convert != nil {
		c.convert = func(array string) string { return fmt.Sprintf(convertArray, array, element.convert("element")) }
	}
	return c
}

func decodeArray(b *column.Builder, value []byte, element *codec) (err error) {
	if len(value) < arrayHeaderBytes {
		return errMalformed
	}
	dimensions, rest := int32At(value), value[arrayHeaderBytes:]
	switch {
	case dimensions == 0:
		b.EndRow()
		return nil
	case dimensions > 1:
		return refusal{value: "an array of more than one dimension", wayOut: "convert it with to_jsonb"}
	case len(rest) < dimensionBytes:
		return errMalformed
	case int32At(rest[4:]) != 1:
		return refusal{value: "an array whose first index is not 1", wayOut: "renumber it with the slice [:]"}
	}
	length := int32At(rest)
	rest = rest[dimensionBytes:]
	for range length {
		rest, err = element.readValue(b.Kid(0), rest)
		if err != nil {
			return err
		}
	}
	b.EndRow()
	return nil
}

const describeComposite = `
	SELECT attname, atttypid, atttypmod FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON attrelid = typrelid
	WHERE t.oid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

// composite is the fields of a composite type, and their codecs.
type composite struct {
	fields []column.Field
	codecs []*codec
}

func (s *Session) compositeCodec(ctx context.Context, oid uint32) (*codec, error) {
	rows, err := s.Fetch(ctx, describeComposite, fmt.Sprint(oid))
	if err != nil || len(rows) == 0 { // Parquet has no struct without fields.
		return ownText, err
	}
	var parts composite
	converts := false
	for _, row := range rows {
		field, err := s.codecOf(ctx, parseTypeID(row[1], row[2]))
		if err != nil {
			return nil, err
		}
		parts.fields = append(parts.fields, column.Field{Name: row[0], Type: field.typ})
		parts.codecs = append(parts.codecs, field)
		converts = converts || field.convert != nil
	}
	c := &codec{typ: column.StructOf(parts.fields...), decode: parts.decode}
	if converts {
		c.convert = parts.convert
	}
	return c, nil
}

func (c composite) convert(expression string) string {
	list := make([]string, len(c.fields))
	for i, field := range c.fields {
		list[i] = c.codecs[i].sent("(" + expression + ")." + sqltext.Name(field.Name))
	}
	return unlessNull(expression, "ROW("+strings.Join(list, ", ")+")")
}

func (c composite) decode(b *column.Builder, value []byte) (err error) {
	if len(value) < fieldCountBytes || int(int32At(value)) != len(c.codecs) {
		return refusal{value: "a value whose type has just been altered", wayOut: "run the query again"}
	}
	rest := value[fieldCountBytes:]
	for i, field := range c.codecs {
		if len(rest) < oidBytes {
			return errMalformed
		}
		rest, err = field.readValue(b.Kid(i), rest[oidBytes:])
		if err != nil {
			return err
		}
	}
	b.EndRow()
	return nil
}
