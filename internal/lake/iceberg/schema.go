package iceberg

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/seams"
)

// schema is one of a table's schemas.
type schema struct {
	*ice.Schema
	// declared has the JSON of each field of a struct, by ID. Defaults are read from there, since iceberg-go takes
	// every number for a float.
	declared map[int]gjson.Result
}

const (
	initialDefault = "initial-default"
	writeDefault   = "write-default"
	nameMapping    = "schema.name-mapping.default"
)

func parseSchema(text json.RawMessage) (*schema, error) {
	s := &schema{Schema: &ice.Schema{}, declared: map[int]gjson.Result{}}
	if !s.declare(gjson.ParseBytes(text), 0) {
		return nil, errors.New("a schema is nested too deeply")
	}
	return s, s.UnmarshalJSON(text)
}

// declare notes the fields inside a type. It reports false if they lie deeper than any column of ours may.
func (s *schema) declare(t gjson.Result, depth int) bool {
	if !t.IsObject() {
		return true
	}
	inner := []gjson.Result{t.Get("element"), t.Get("key"), t.Get("value")}
	for _, field := range t.Get("fields").Array() {
		s.declared[int(field.Get("id").Int())] = field
		inner = append(inner, field.Get("type"))
	}
	tooDeep := func(t gjson.Result) bool { return !s.declare(t, depth+1) }
	return depth <= seams.MaxDepth && !slices.ContainsFunc(inner, tooDeep)
}

// fieldsOf returns the columns of a schema.
func (m *metadata) fieldsOf(s *schema) ([]*lake.Field, error) {
	var mapping ice.NameMapping
	if err := json.Unmarshal([]byte(m.properties.Get(nameMapping, "[]")), &mapping); err != nil {
		return nil, damaged(m.path, errs.New(errs.Data, "%s: %w", nameMapping, err))
	}
	r := fieldReader{schema: s, properties: m.properties, names: map[int][]string{}}
	r.noteNames(mapping)
	fields, err := r.fields(s.Fields())
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "%s: %w", m.path, err)
	}
	return fields, nil
}

// fieldReader gives the fields of a schema our types.
type fieldReader struct {
	schema     *schema
	properties ice.Properties
	names      map[int][]string // those of the name mapping
}

func (r fieldReader) noteNames(mapping []ice.MappedField) {
	for _, mapped := range mapping {
		r.names[mapped.ID()] = mapped.Names
		r.noteNames(mapped.Fields)
	}
}

func (r fieldReader) fields(declared []ice.NestedField) ([]*lake.Field, error) {
	fields := make([]*lake.Field, len(declared))
	for i, d := range declared {
		f := &lake.Field{Name: d.Name, ID: d.ID, Required: d.Required, Stored: r.names[d.ID]}
		err := r.setType(f, d.Type)
		if err == nil {
			f.Default, err = r.schema.defaultOf(f, initialDefault)
		}
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "field %q: %w", d.Name, err)
		}
		fields[i] = f
	}
	return fields, nil
}

func (r fieldReader) setType(f *lake.Field, t ice.Type) (err error) {
	nested, ok := t.(ice.NestedType)
	if !ok {
		f.Type = leafType(t, r.properties)
		if f.Type == nil {
			return errs.New(errs.Unsupported, "Iceberg's type %s is not supported", t)
		}
		return nil
	}
	f.Children, err = r.fields(nested.Fields())
	if err != nil {
		return err
	}
	switch t.(type) {
	case *ice.ListType:
		f.Type = column.ListOf(f.Children[0].Type)
	case *ice.MapType:
		f.Type = column.MapOf(f.Children[0].Type, f.Children[1].Type)
	default:
		f.Type = column.StructOf(lake.Columns(f.Children)...)
	}
	return nil
}

const utc = "UTC"

// sameTypes pairs Iceberg's types that have no parameters with ours.
var sameTypes = []struct {
	theirs ice.Type
	ours   *column.Type
}{
	{ice.UnknownType{}, column.Of(column.Null)},
	{ice.BooleanType{}, column.Of(column.Bool)},
	{ice.Int32Type{}, column.Of(column.Int32)},
	{ice.Int64Type{}, column.Of(column.Int64)},
	{ice.Float32Type{}, column.Of(column.Float32)},
	{ice.Float64Type{}, column.Of(column.Float64)},
	{ice.DateType{}, column.Of(column.Date)},
	{ice.TimeType{}, column.TimeOf(arrow.Microsecond)},
	{ice.TimestampType{}, column.TimestampOf(arrow.Microsecond, "")},
	{ice.TimestampTzType{}, column.TimestampOf(arrow.Microsecond, utc)},
	{ice.TimestampNsType{}, column.TimestampOf(arrow.Nanosecond, "")},
	{ice.TimestampTzNsType{}, column.TimestampOf(arrow.Nanosecond, utc)},
	{ice.StringType{}, column.Of(column.String)},
	{ice.BinaryType{}, column.Of(column.Blob)},
	{ice.UUIDType{}, column.UUIDType()},
	{ice.VariantType{}, column.VariantType()},
}

// leafType returns our type for one that is not nested, or nil. The table's properties may hold a geometry's CRS.
func leafType(t ice.Type, properties ice.Properties) *column.Type {
	crsOf := func(crs string) string {
		space, _ := geo.FromParquet(crs, false, 0, func(key string) string { return properties[key] })
		return space.CRS
	}
	switch t := t.(type) {
	case ice.DecimalType:
		return column.DecimalOf(int32(t.Precision()), int32(t.Scale()))
	case ice.FixedType:
		return column.Of(column.Blob)
	case ice.GeometryType:
		return column.GeometryOf(crsOf(t.CRS()), "")
	case ice.GeographyType:
		return column.GeometryOf(crsOf(t.CRS()), t.Algorithm())
	}
	for _, pair := range sameTypes {
		if pair.theirs.Equals(t) {
			return pair.ours
		}
	}
	return nil
}

// pathTo returns the way through structs to the field with an ID, or nil.
func pathTo(fields []*lake.Field, id int) lake.Path {
	for _, f := range fields {
		if f.ID == id {
			return lake.Path{f}
		}
		if f.Type.Kind != column.Struct {
			continue
		}
		if rest := pathTo(f.Children, id); rest != nil {
			return append(lake.Path{f}, rest...)
		}
	}
	return nil
}
