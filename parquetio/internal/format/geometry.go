package format

import (
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// The logical types of WKB values.
const (
	Geometry  Kind = 17
	Geography Kind = 18
)

// The field ids of GeometryType and GeographyType, of GeospatialStatistics, and of that struct in ColumnMetaData.
const (
	geoCRS       = 1
	geoAlgorithm = 2

	geoStatsBox   = 1
	geoStatsTypes = 2

	columnGeoStatistics = 17
)

// IsGeospatial reports whether k is Geometry or Geography.
func (k Kind) IsGeospatial() bool { return k == Geometry || k == Geography }

func (l *Logical) decodeGeospatial(d *thrift.Decoder, id int) {
	switch {
	case id == geoCRS:
		l.CRS = string(d.Bytes())
	case id == geoAlgorithm && l.Kind == Geography:
		l.Algorithm = d.Int32()
	}
}

func (l Logical) encodeGeospatial(out *thrift.Encoder) {
	out.String(geoCRS, l.CRS)
	if l.Kind == Geography {
		out.I32(geoAlgorithm, int(l.Algorithm))
	}
}

// EncodeGeoStatistics writes the last field of a chunk's metadata, with or without the bounding box.
func EncodeGeoStatistics(out *thrift.Encoder, extent *wkb.Extent, withBox bool) {
	out.Begin(columnGeoStatistics)
	if withBox {
		// BoundingBox numbers its fields from 1: the least and the greatest of X, then of Y, Z and M.
		out.Begin(geoStatsBox)
		for axis, r := range extent.Axes {
			if r.Known {
				out.Double(2*axis+1, r.Min)
				out.Double(2*axis+2, r.Max)
			}
		}
		out.End()
	}
	types := extent.Types()
	out.List(geoStatsTypes, thrift.I32, len(types))
	for _, t := range types {
		out.I32(thrift.Item, int(t))
	}
	out.End()
}
