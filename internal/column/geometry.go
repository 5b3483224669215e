package column

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The values of GeoArrow's "edges" that SQL's two type names stand for.
const (
	planarEdges    = "planar"
	SphericalEdges = "spherical"
)

// geoParameters is the metadata of GeometryExtension.
type geoParameters struct {
	CRS   json.RawMessage `json:"crs,omitempty"` // a PROJJSON object, or a string
	Edges string          `json:"edges,omitempty"`
}

// GeometryOf returns GEOMETRY if edges is empty, and otherwise GEOGRAPHY. The coordinate reference system is a
// PROJJSON object, any other text such as EPSG:4326, or empty for none.
func GeometryOf(crs, edges string) *Type {
	var p geoParameters
	if edges != planarEdges {
		p.Edges = edges
	}
	if strings.HasPrefix(crs, "{") && json.Valid([]byte(crs)) {
		p.CRS = json.RawMessage(crs)
	} else if crs != "" {
		p.CRS, _ = json.Marshal(crs) // A string always marshals.
	}
	metadata, _ := json.Marshal(p) // Its raw part is valid.
	return &Type{Kind: Blob, Extension: &Extension{Name: GeometryExtension, Metadata: string(metadata)}}
}

// Geo returns the arguments of GeometryOf for a GEOMETRY or a GEOGRAPHY.
func (t *Type) Geo() (crs, edges string) {
	var p geoParameters
	if json.Unmarshal([]byte(t.Extension.Metadata), &p) != nil {
		return "", ""
	}
	if json.Unmarshal(p.CRS, &crs) != nil {
		crs = string(p.CRS)
	}
	if p.Edges == planarEdges {
		return crs, ""
	}
	return crs, p.Edges
}

func (t *Type) geometryName() string {
	crs, edges := t.Geo()
	name := "GEOGRAPHY"
	if edges == "" {
		name = "GEOMETRY"
	}
	switch {
	case edges != "" && edges != SphericalEdges:
		return fmt.Sprintf("%s(%s, %s)", name, quoteText(shortCRS(crs)), quoteText(edges))
	case crs != "":
		return fmt.Sprintf("%s(%s)", name, quoteText(shortCRS(crs)))
	}
	return name
}

// shortCRS returns the code of a PROJJSON object that has one, and any other text as it is.
func shortCRS(crs string) string {
	var object struct {
		ID struct {
			Authority string
			Code      json.RawMessage // a number or a string
		}
	}
	if json.Unmarshal([]byte(crs), &object) != nil {
		return crs
	}
	if object.ID.Authority != "" {
		return object.ID.Authority + ":" + strings.Trim(string(object.ID.Code), `"`)
	}
	return crs
}
