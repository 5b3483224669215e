package parquetio

import (
	"maps"

	"github.com/ursusbridge/ursusbridge/internal/base/geo"
)

// withGeoKey returns the metadata with GeoParquet's key, worked out from the rows written, if a column needs it.
func (f *fileOutput) withGeoKey(metadata map[string]string) map[string]string {
	var columns []geo.Column
	for i, leaf := range f.schema.Leaves {
		if leaf.Geometry == nil || !leaf.Geometry.InKey {
			continue
		}
		c := geo.Column{Name: leaf.Name, Space: leaf.Geometry.Space, Primary: leaf.Geometry.Primary}
		if extent := f.facts[i].extent; extent != nil {
			c.Extent.Merge(extent)
		}
		columns = append(columns, c)
	}
	if columns == nil {
		return metadata
	}
	out := map[string]string{}
	maps.Copy(out, metadata)
	out[geo.Key] = geo.FormatKey(columns)
	return out
}
