// Package geo translates between the three ways to say that a column of WKB holds geometries. They differ on what
// a coordinate reference system (CRS) that is left out means:
//
//	                       left out     unknown is
//	Arrow's geoarrow.wkb   unknown      left out
//	Parquet's types        OGC:CRS84    srid:0
//	GeoParquet's geo key   OGC:CRS84    null
//
// space.go has what all three describe, and the first two spellings. key.go has the third.
package geo

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

// Extension is the name of the Arrow extension type.
const Extension = "geoarrow.wkb"

// The keys of a field's metadata that remember how its file held it, so that a copy can do the same.
const (
	// LogicalTypeMark is on a column that had Parquet's own type.
	LogicalTypeMark = "ursus:geo_logical_type"
	// PrimaryMark is on the primary one of several geometry columns.
	PrimaryMark = "ursus:geo_primary"
)

const (
	longitudeLatitude = "OGC:CRS84"
	unknownSRID       = "srid:0"
	planar            = "planar"
)

// Spherical is the usual Edges of a GEOGRAPHY.
const Spherical = "spherical"

// algorithms are the curved edges, in the order of Parquet's EdgeInterpolationAlgorithm.
var algorithms = []string{Spherical, "vincenty", "thomas", "andoyer", "karney"}

// Space says what a column's coordinates mean.
type Space struct {
	CRS   string      // a PROJJSON object, any other text such as EPSG:4326, or empty if it is unknown
	Edges string      // empty for straight lines
	Epoch json.Number // the year at which the coordinates hold, in a CRS that moves
}

// parameters is the metadata of Extension. GeoParquet's columns have the same members, but for crs_type.
type parameters struct {
	CRS     json.RawMessage `json:"crs,omitempty"`
	CRSType string          `json:"crs_type,omitempty"`
	Edges   string          `json:"edges,omitempty"`
	Epoch   json.Number     `json:"epoch,omitempty"`
}

func (p parameters) space() Space {
	s := Space{Edges: p.Edges, Epoch: p.Epoch}
	if json.Unmarshal(p.CRS, &s.CRS) != nil {
		s.CRS = string(p.CRS)
	}
	if p.CRSType == "srid" && s.CRS != "" {
		s.CRS = "srid:" + s.CRS
	}
	if strings.EqualFold(s.CRS, unknownSRID) {
		s.CRS = ""
	}
	if s.Edges == planar {
		s.Edges = ""
	}
	return s
}

// FromArrow reads the metadata of Extension. ok is false if that is malformed.
func FromArrow(metadata string) (s Space, ok bool) {
	var p parameters
	if metadata != "" && json.Unmarshal([]byte(metadata), &p) != nil {
		return Space{}, false
	}
	return p.space(), true
}

// Arrow returns the metadata of Extension.
func (s Space) Arrow() string {
	p := parameters{Edges: s.Edges, Epoch: s.Epoch}
	if isObject(s.CRS) {
		p.CRS = json.RawMessage(s.CRS)
	} else if s.CRS != "" {
		p.CRS, _ = json.Marshal(s.CRS) // A string always marshals.
	}
	metadata, _ := json.Marshal(p) // Its raw parts are valid.
	return string(metadata)
}

func isObject(text string) bool { return strings.HasPrefix(text, "{") && json.Valid([]byte(text)) }

// extensionOf returns the name and the metadata of a field's extension type, if it has one.
func extensionOf(f arrow.Field) (name, metadata string) {
	if t, ok := f.Type.(arrow.ExtensionType); ok {
		return t.ExtensionName(), t.Serialize()
	}
	name, _ = f.Metadata.GetValue(arrowbuf.ExtensionNameKey)
	metadata, _ = f.Metadata.GetValue(arrowbuf.ExtensionMetadataKey)
	return name, metadata
}

// FromField returns the space of a field. ok is false unless it has Extension, with well-formed metadata.
func FromField(f arrow.Field) (s Space, ok bool) {
	name, metadata := extensionOf(f)
	if name != Extension {
		return Space{}, false
	}
	return FromArrow(metadata)
}

// FromParquet reads the parameters of Parquet's types. footer gives the value of a key, where a CRS may be kept.
// ok is false for an algorithm that is not known.
func FromParquet(crs string, geography bool, algorithm int, footer func(key string) string) (s Space, ok bool) {
	key, inFooter := strings.CutPrefix(crs, "projjson:")
	switch {
	case crs == "":
		s.CRS = longitudeLatitude
	case inFooter && footer(key) != "":
		s.CRS = strings.TrimSpace(footer(key))
	case !strings.EqualFold(crs, unknownSRID):
		s.CRS = crs
	}
	if algorithm < 0 || algorithm >= len(algorithms) {
		return s, false
	}
	if geography {
		s.Edges = algorithms[algorithm]
	}
	return s, true
}

// Parquet returns the parameters of Parquet's types. ok is false for edges that Parquet has no name for.
// OGC:CRS84 is spelled out, since DuckDB takes a CRS that is left out for an unknown one.
func (s Space) Parquet() (crs string, algorithm int, ok bool) {
	crs = s.CRS
	if crs == "" {
		crs = unknownSRID
	}
	if s.Edges == "" {
		return crs, 0, true
	}
	algorithm = slices.Index(algorithms, s.Edges)
	return crs, algorithm, algorithm >= 0
}

// Name returns the CRS in one spelling: the code of a PROJJSON object that has one.
func (s Space) Name() string {
	var object struct {
		ID struct {
			Authority string
			Code      json.RawMessage // a number or a string
		}
	}
	if !isObject(s.CRS) {
		return s.CRS
	}
	if json.Unmarshal([]byte(s.CRS), &object) == nil && object.ID.Authority != "" {
		return object.ID.Authority + ":" + strings.Trim(string(object.ID.Code), `"`)
	}
	var members map[string]any
	if json.Unmarshal([]byte(s.CRS), &members) != nil {
		return s.CRS
	}
	delete(members, "$schema")         // It only tells the writer's version.
	sorted, _ := json.Marshal(members) // What was decoded can be encoded.
	return string(sorted)
}

// SRID returns the number by which PostGIS knows the CRS, which is 0 for an unknown one. ok is false if it has none.
func (s Space) SRID() (srid int, ok bool) {
	const longitudeLatitudeSRID = 4326
	name := s.Name()
	authority, code, _ := strings.Cut(name, ":")
	switch {
	case name == "":
		return 0, true
	case name == longitudeLatitude:
		return longitudeLatitudeSRID, true
	case slices.Contains([]string{"EPSG", "ESRI", "SRID"}, strings.ToUpper(authority)):
		srid, err := strconv.Atoi(code)
		return srid, err == nil
	}
	return 0, false
}

// Canonical returns a space that is equal for all spellings of s.
func (s Space) Canonical() Space {
	s.CRS = s.Name()
	if year, err := s.Epoch.Float64(); err == nil {
		text, _ := json.Marshal(year) // It is finite.
		s.Epoch = json.Number(text)
	}
	return s
}
