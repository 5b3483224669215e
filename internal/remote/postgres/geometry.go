package postgres

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// defaultGeographySRID is longitude and latitude on WGS 84.
	defaultGeographySRID = 4326
	sridBytes            = 4
)

// spatialType is PostGIS's geometry or geography. There each value has an SRID, the number of its reference system,
// and here the column has one system.
type spatialType struct {
	schema      string // of the extension, as SQL
	isGeography bool
}

// declaredSpatialCodec returns the codec for the SRID in a type's modifier.
func (s *Session) declaredSpatialCodec(ctx context.Context, t spatialType, modifier int32) (*codec, error) {
	const sridMask, sridShift = 0x0FFFFF00, 8
	if srid := max(modifier, 0) & sridMask >> sridShift; srid != 0 {
		return s.spatialCodec(ctx, t, srid)
	}
	c, err := s.spatialCodec(ctx, t, 0)
	if err != nil {
		return nil, err
	}
	c.withoutSRID = &t
	return c, nil
}

// findReferenceSystems gives each column that declares no SRID that of its first value.
func (s *Session) findReferenceSystems(ctx context.Context, q *query) error {
	for i, c := range q.columns {
		if c.withoutSRID == nil {
			continue
		}
		srid, err := s.fetchValue(ctx, fmt.Sprintf("SELECT %[1]s.st_srid(%[2]s) FROM %[3]s WHERE %[2]s IS NOT NULL LIMIT 1",
			c.withoutSRID.schema, alias(i), q.subquery(q.statement.text)))
		if err != nil {
			return err
		}
		q.columns[i].codec, err = s.spatialCodec(ctx, *c.withoutSRID, Integer[int32](srid))
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) spatialCodec(ctx context.Context, t spatialType, srid int32) (*codec, error) {
	var crs, edges string
	if t.isGeography {
		srid = cmp.Or(srid, defaultGeographySRID)
		edges = column.SphericalEdges
	}
	if srid != 0 {
		code, err := s.fetchValue(ctx,
			"SELECT auth_name || ':' || auth_srid FROM "+t.schema+".spatial_ref_sys WHERE srid = $1", fmt.Sprint(srid))
		if err != nil {
			return nil, err
		}
		crs = cmp.Or(code, fmt.Sprint("srid:", srid))
	}
	decode := func(b *column.Builder, value []byte) error { return decodeGeometry(b, value, srid) }
	return &codec{typ: column.GeometryOf(crs, edges), decode: decode, convert: t.convert}, nil
}

// convert has the server send the SRID and then standard WKB. The type's own binary form is a dialect of WKB.
func (t spatialType) convert(expression string) string {
	return fmt.Sprintf("pg_catalog.int4send(%[1]s.st_srid(%[2]s)) || %[1]s.st_asbinary(%[2]s)", t.schema, expression)
}

func decodeGeometry(b *column.Builder, value []byte, srid int32) error {
	if len(value) < sridBytes {
		return errMalformed
	}
	if own := int32At(value); own != srid {
		return refusal{
			value:  fmt.Sprintf("a geometry with the SRID %d", own),
			wayOut: "give all one SRID with ST_Transform or ST_SetSRID",
		}
	}
	if wkb.Check(value[sridBytes:]) != nil {
		return refusal{value: "a curve or a surface", wayOut: "convert it with ST_CurveToLine or ST_ForceSFS"}
	}
	b.AppendBytes(value[sridBytes:])
	return nil
}
