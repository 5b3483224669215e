package column

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

// SphericalEdges are those of the type that SQL calls GEOGRAPHY.
const SphericalEdges = geo.Spherical

// GeometryOf returns GEOMETRY if edges is empty, and otherwise GEOGRAPHY. The coordinate reference system is a
// PROJJSON object, any other text such as EPSG:4326, or empty if it is unknown.
func GeometryOf(crs, edges string) *Type {
	metadata := geo.Space{CRS: crs, Edges: edges}.Arrow()
	return &Type{Kind: Blob, Extension: &Extension{Name: GeometryExtension, Metadata: metadata}}
}

// Space returns what the coordinates of a GEOMETRY or a GEOGRAPHY mean, in one spelling.
func (t *Type) Space() geo.Space {
	space, _ := geo.FromArrow(t.Extension.Metadata)
	return space.Canonical()
}

// geometryParameters is parameters for GeometryExtension. A CRS is known by its code, however it is spelled.
func (e *Extension) geometryParameters() (_ string, ok bool) {
	if e.Name != GeometryExtension {
		return "", false
	}
	space, ok := geo.FromArrow(e.Metadata)
	return space.Canonical().Arrow(), ok
}

func (t *Type) geometryName() string {
	space := t.Space()
	name := "GEOGRAPHY"
	if space.Edges == "" {
		name = "GEOMETRY"
	}
	arguments := []string{sqltext.Literal(space.CRS)}
	if space.Edges != "" && space.Edges != SphericalEdges {
		arguments = append(arguments, sqltext.Literal(space.Edges))
	}
	if space.Epoch != "" {
		arguments = append(arguments, string(space.Epoch))
	}
	if len(arguments) == 1 && space.CRS == "" {
		return name
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}
