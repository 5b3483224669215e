package geo

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
)

// Key is where GeoParquet describes a file's geometry columns, in the footer.
const Key = "geo"

const (
	writtenVersion = "1.1.0"
	wkbEncoding    = "WKB"
)

// wgs84 is EPSG:4326 in PROJJSON. It is the one code that is common enough to be worth knowing without a registry.
const wgs84 = `{"type":"GeographicCRS","name":"WGS 84","datum":{"type":"GeodeticReferenceFrame",` +
	`"name":"World Geodetic System 1984",` +
	`"ellipsoid":{"name":"WGS 84","semi_major_axis":6378137,"inverse_flattening":298.257223563}},` +
	`"coordinate_system":{"subtype":"ellipsoidal","axis":[` +
	`{"name":"Geodetic latitude","abbreviation":"Lat","direction":"north","unit":"degree"},` +
	`{"name":"Geodetic longitude","abbreviation":"Lon","direction":"east","unit":"degree"}]},` +
	`"id":{"authority":"EPSG","code":4326}}`

// keyValue is the value of Key.
type keyValue[C any] struct {
	Version string       `json:"version"`
	Primary string       `json:"primary_column"`
	Columns map[string]C `json:"columns"`
}

// statedColumn is the part of a column's entry that stays true whichever rows are kept.
type statedColumn struct {
	Encoding string `json:"encoding"`
	parameters
}

type writtenColumn struct {
	statedColumn
	Types []string  `json:"geometry_types"` // empty if they are not known
	Box   []float64 `json:"bbox,omitempty"`
}

// ParseKey returns the spaces of the columns that the value of Key lists as WKB, and the name of the primary column.
// A malformed value lists none.
func ParseKey(text string) (spaces map[string]Space, primary string) {
	var value keyValue[statedColumn]
	if text == "" || json.Unmarshal([]byte(text), &value) != nil {
		return nil, ""
	}
	spaces = map[string]Space{}
	for name, c := range value.Columns {
		s := c.space()
		if c.CRS == nil {
			s.CRS = longitudeLatitude
		}
		if c.Encoding == wkbEncoding {
			spaces[name] = s
		}
	}
	return spaces, value.Primary
}

// Annotate gives Extension to the plain binary columns that a schema's own Key lists, as in a table that pyarrow read.
func Annotate(schema *arrow.Schema) *arrow.Schema {
	metadata := schema.Metadata()
	text, _ := metadata.GetValue(Key)
	spaces, primary := ParseKey(text)
	if len(spaces) == 0 {
		return schema
	}
	fields := schema.Fields()
	for i, f := range fields {
		s, listed := spaces[f.Name]
		if !listed {
			continue
		}
		keys, values := slices.Clone(f.Metadata.Keys()), slices.Clone(f.Metadata.Values())
		bytes, isBytes := f.Type.(arrow.BinaryDataType)
		if name, _ := extensionOf(f); name == "" && isBytes && !bytes.IsUtf8() {
			keys = append(keys, arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey)
			values = append(values, Extension, s.Arrow())
		}
		if len(spaces) > 1 && f.Name == primary && !slices.Contains(keys, PrimaryMark) {
			keys = append(keys, PrimaryMark)
			values = append(values, "true")
		}
		fields[i].Metadata = arrow.NewMetadata(keys, values)
	}
	return arrow.NewSchema(fields, &metadata)
}

// FitsKey reports whether Key can state the space. It takes a CRS only as PROJJSON, and DuckDB refuses a whole file
// for any other text.
func (s Space) FitsKey() bool {
	_, ok := s.keyCRS()
	return ok && (s.Edges == "" || s.Edges == Spherical)
}

func (s Space) keyCRS() (crs json.RawMessage, ok bool) {
	switch s.CRS {
	case "":
		return json.RawMessage("null"), true
	case longitudeLatitude:
		return nil, true
	case "EPSG:4326":
		return json.RawMessage(wgs84), true
	}
	return json.RawMessage(s.CRS), isObject(s.CRS)
}

// Column is a top-level geometry column of a file that was written.
type Column struct {
	Name    string
	Space   Space // for which FitsKey holds
	Primary bool
	Extent  wkb.Extent
}

// FormatKey returns the value of Key for one or more columns. If none is primary, the first is.
func FormatKey(columns []Column) string {
	primary := max(0, slices.IndexFunc(columns, func(c Column) bool { return c.Primary }))
	value := keyValue[writtenColumn]{
		Version: writtenVersion,
		Primary: columns[primary].Name,
		Columns: map[string]writtenColumn{},
	}
	for _, c := range columns {
		crs, _ := c.Space.keyCRS()
		stated := statedColumn{wkbEncoding, parameters{CRS: crs, Edges: c.Space.Edges, Epoch: c.Space.Epoch}}
		value.Columns[c.Name] = writtenColumn{statedColumn: stated, Types: c.typeNames(), Box: c.box()}
	}
	text, _ := json.Marshal(value) // Its raw parts are valid, and its numbers finite.
	return string(text)
}

// typeNames lists no type if one has measures, for which writtenVersion has no name.
func (c *Column) typeNames() []string {
	names := []string{}
	for _, t := range c.Extent.Types() {
		if t.HasM() {
			return []string{}
		}
		names = append(names, t.String())
	}
	return names
}

func (c *Column) box() []float64 {
	x, y := c.Extent.Axes[wkb.X], c.Extent.Axes[wkb.Y]
	box := []float64{x.Min, y.Min, x.Max, y.Max}
	infinite := slices.ContainsFunc(box, func(bound float64) bool { return math.IsInf(bound, 0) })
	if !c.Space.Bounds(&c.Extent) || infinite {
		return nil
	}
	return box
}

// Bounds reports whether the box around an extent's vertices holds its geometries. A curved edge can leave that box.
func (s Space) Bounds(e *wkb.Extent) bool { return s.Edges == "" && e.HasBox() }
