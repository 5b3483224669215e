package chunk

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// addGeometries checks values of a geometry leaf, takes them into the chunk's extent, and adds them to the page.
func (c *Column) addGeometries(v shred.Values, s *Scratch) error {
	data, slots := v.Data, v.Slots
	if v.Type.ID() == arrow.DICTIONARY {
		// Only the entries that rows use count, since a filter may have removed the others.
		used := mem.Cast[int](pool.Resize(&s.offsets, v.N))
		shred.Indices(used, v.Data, v.Slots)
		data = v.Data.Dictionary()
		slots = shred.Slots{Base: data.Offset(), N: v.N, Pos: used}
	}
	if c.chunk.extent == nil {
		c.chunk.extent = &wkb.Extent{}
	}
	anyExtended := false
	for i := range slots.N {
		extended, err := c.chunk.extent.Add(shred.Bytes(data, slots.At(i)))
		if err != nil && !c.AllowBrokenGeometry {
			return err
		}
		anyExtended = anyExtended || extended
	}
	if !anyExtended || c.AllowBrokenGeometry {
		return c.enc.add(c, v, s)
	}
	standard, err := toISO(data, slots, c.leaf.Geometry.Space)
	if err != nil {
		return err
	}
	return c.enc.add(c, standard, s)
}

// toISO returns geometries as ISO WKB, the only form that Parquet and GeoParquet allow. That has no place for an SRID,
// so each must be the one that the column states.
func toISO(data arrow.ArrayData, slots shred.Slots, space geo.Space) (shred.Values, error) {
	columnSRID, _ := space.SRID()
	offsets := make([]int64, slots.N+1)
	var converted []byte
	for i := range slots.N {
		var srid int
		var err error
		converted, srid, err = wkb.AppendISO(converted, shred.Bytes(data, slots.At(i)))
		if err != nil {
			return shred.Values{}, err
		}
		if srid != 0 && srid != columnSRID {
			return shred.Values{}, fmt.Errorf("a geometry has the SRID %d, which is not its column's, and would be lost: "+
				"cast the column, as in g::BLOB::GEOMETRY('EPSG:%[1]d'), or export g::BLOB", srid)
		}
		offsets[i+1] = int64(len(converted))
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(mem.Cast[byte](offsets)), memory.NewBufferBytes(converted)}
	standard := array.NewData(arrow.BinaryTypes.LargeBinary, slots.N, buffers, nil, 0, 0)
	return shred.Values{Data: standard, Type: standard.DataType(), Slots: shred.Slots{N: slots.N}}, nil
}

func (c *Chunk) encodeGeoStatistics(e *thrift.Encoder) {
	if c.extent != nil && c.leaf.Geometry.LogicalType {
		format.EncodeGeoStatistics(e, c.extent, c.leaf.Geometry.Space.Bounds(c.extent))
	}
}
