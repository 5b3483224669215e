package layout

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// Geometry says how a leaf of WKB values is declared.
type Geometry struct {
	Space       geo.Space
	InKey       bool // GeoParquet's key lists it
	Primary     bool // as the primary column
	LogicalType bool // it has Parquet's own type, and so geospatial statistics
}

// declareGeometry completes a leaf and its element if the field is a GEOMETRY or a GEOGRAPHY.
//
// Polars cannot open a file with Parquet's own types. So a column gets one only if it came with one, or if
// GeoParquet's key cannot describe it.
func (l *Leaf) declareGeometry(f arrow.Field, el *format.Element) {
	space, ok := geo.FromField(f)
	if !ok || l.Physical != format.ByteArray || l.Text {
		return
	}
	g := &Geometry{Space: space, Primary: f.Metadata.FindKey(geo.PrimaryMark) >= 0}
	g.InKey = len(l.Path) == 1 && space.FitsKey()
	crs, algorithm, fitsType := space.Parquet()
	g.LogicalType = fitsType && (!g.InKey || f.Metadata.FindKey(geo.LogicalTypeMark) >= 0)
	if g.LogicalType {
		el.Logical = format.Logical{Kind: format.Geometry, CRS: crs, Algorithm: int32(algorithm)}
		if space.Edges != "" {
			el.Logical.Kind = format.Geography
		}
	}
	l.Geometry = g
	l.Order = Unordered
}
