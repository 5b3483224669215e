package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// addGeometries checks values of a geometry leaf, and takes them into the chunk's extent.
func (c *Chunk) addGeometries(v shred.Values, s *Scratch, allowBroken bool) error {
	data, slots := v.Data, v.Slots
	if v.Type.ID() == arrow.DICTIONARY {
		// Only the entries that rows use count, since a filter may have removed the others.
		used := mem.Cast[int](pool.Resize(&s.offsets, v.N))
		shred.Indices(used, v.Data, v.Slots)
		data = v.Data.Dictionary()
		slots = shred.Slots{Base: data.Offset(), N: v.N, Pos: used}
	}
	if c.extent == nil {
		c.extent = &wkb.Extent{}
	}
	for i := range slots.N {
		if err := c.extent.Add(shred.Bytes(data, slots.At(i))); err != nil && !allowBroken {
			return err
		}
	}
	return nil
}

func (c *Chunk) encodeGeoStatistics(e *thrift.Encoder) {
	if c.extent != nil && c.leaf.Geometry.LogicalType {
		format.EncodeGeoStatistics(e, c.extent, c.leaf.Geometry.Space.Bounds(c.extent))
	}
}
