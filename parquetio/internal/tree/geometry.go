package tree

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// geometry is what a file says of a leaf of WKB values, apart from its stored Arrow schema.
type geometry struct {
	space   geo.Space
	assumed bool     // the CRS is only the default of Parquet's type
	marks   []string // the keys that its field's metadata gets
}

// findGeometries notes the leaves that have one of Parquet's geospatial types, or that GeoParquet's key lists.
func (t *Tree) findGeometries(f *format.Footer) {
	footer := func(key string) string {
		if i := slices.Index(f.Keys, key); i >= 0 {
			return f.Values[i]
		}
		return ""
	}
	for _, leaf := range t.Leaves {
		l := leaf.Element.Logical
		if !l.Kind.IsGeospatial() || leaf.Storage.ID() != arrow.BINARY {
			continue
		}
		if space, ok := geo.FromParquet(l.CRS, l.Kind == format.Geography, int(l.Algorithm), footer); ok {
			leaf.geometry = &geometry{space: space, assumed: l.CRS == "", marks: []string{geo.LogicalTypeMark}}
		}
	}
	listed, primary := geo.ParseKey(footer(geo.Key))
	for _, c := range t.Columns {
		space, ok := listed[c.Name]
		if !ok || c.Kind != Leaf || c.Storage.ID() != arrow.BINARY {
			continue
		}
		if c.geometry == nil {
			c.geometry = &geometry{space: space, assumed: true}
		}
		c.geometry.refine(space)
		if c.Name == primary && len(listed) > 1 {
			c.geometry.marks = append(c.geometry.marks, geo.PrimaryMark)
		}
	}
}

// refine adds what GeoParquet's key says. A CRS that Parquet's type states stands, but the key may spell it out.
func (g *geometry) refine(listed geo.Space) {
	spelledOut := listed.Name() != listed.CRS
	if g.assumed || spelledOut {
		g.space.CRS = listed.CRS
	}
	g.space.Epoch = listed.Epoch
	g.assumed = false
}

// annotate returns the leaf's hint, changed to state the extension type and the marks.
func (g *geometry) annotate(h hint) hint {
	keys := []string{arrowbuf.ExtensionNameKey}
	values := []string{geo.Extension}
	if !g.agrees(arrow.NewMetadata(h.keys, h.values)) {
		keys = append(keys, arrowbuf.ExtensionMetadataKey)
		values = append(values, g.space.Arrow())
	}
	for _, mark := range g.marks {
		keys = append(keys, mark)
		values = append(values, "true")
	}
	rest := merge(h.keys, h.values, geo.LogicalTypeMark, geo.PrimaryMark)
	h.keys = append(keys, rest.Keys()...)
	h.values = append(values, rest.Values()...)
	return h
}

// agrees reports whether the stored Arrow schema's own spelling can be kept, because it says as much.
func (g *geometry) agrees(stored arrow.Metadata) bool {
	space, ok := geo.FromField(arrow.Field{Metadata: stored})
	if !ok {
		return false
	}
	if g.assumed {
		return space.Edges == g.space.Edges
	}
	saysLess := g.space.FitsKey() && !space.FitsKey()
	return space.Canonical() == g.space.Canonical() && !saysLess
}
