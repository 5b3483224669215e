package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

// The keys of a field's metadata, and the table's properties, that describe its place in the files.
const (
	columnIDKey     = "delta.columnMapping.id"
	physicalNameKey = "delta.columnMapping.physicalName"
	typeChangesKey  = "delta.typeChanges"

	mappingModeProperty = "delta.columnMapping.mode"
	maxColumnIDProperty = "delta.columnMapping.maxColumnId"
)

// object is a part of a schema in JSON. It keeps what we do not understand, for when we write the schema back.
type object = map[string]any

// schema is a table's fields, and the JSON that they came from.
type schema struct {
	fields    []*lake.Field
	partition []*lake.Field // some of fields
	mapped    bool          // fields have physical names and ids
	byID      bool

	root    object
	origins map[*lake.Field]object // for each field of a struct
	// madeUp is the last id that was made up. These are negative, so that they differ from the table's own.
	madeUp int
}

var primitives = map[string]*column.Type{
	"boolean":       column.Of(column.Bool),
	"byte":          column.Of(column.Int8),
	"short":         column.Of(column.Int16),
	"integer":       column.Of(column.Int32),
	"long":          column.Of(column.Int64),
	"float":         column.Of(column.Float32),
	"double":        column.Of(column.Float64),
	"string":        column.Of(column.String),
	"binary":        column.Of(column.Blob),
	"date":          column.Of(column.Date),
	"timestamp":     column.TimestampOf(arrow.Microsecond, "UTC"),
	"timestamp_ntz": column.TimestampOf(arrow.Microsecond, ""),
	"variant":       column.VariantType(),
	"void":          column.Of(column.Null),
}

// primitiveNamed returns nil for a name that is no type.
func primitiveNamed(name string) *column.Type {
	var precision, scale int32
	if _, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &precision, &scale); err != nil {
		return primitives[name]
	}
	if precision < 1 || precision > int128.MaxDigits || scale < 0 || scale > precision {
		return nil
	}
	return column.DecimalOf(precision, scale)
}

// nameOfPrimitive returns "" for a type that is no primitive of Delta's.
func nameOfPrimitive(t *column.Type) string {
	if t.Kind == column.Decimal && !t.IsAnnotated() {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	for name, primitive := range primitives {
		if primitive.Equal(t) {
			return name
		}
	}
	return ""
}

func badSchema(format string, args ...any) error {
	return errs.New(errs.Data, "the table's schema is damaged: "+format, args...)
}

func parseSchema(m *metadata, p *protocol) (*schema, error) {
	s := &schema{origins: map[*lake.Field]object{}}
	mode := strings.ToLower(m.Configuration[mappingModeProperty])
	switch {
	case mode == "" || mode == "none" || !p.mapsColumns():
	case mode == "name" || mode == "id":
		s.mapped = true
		s.byID = mode == "id"
	default:
		return nil, errs.New(errs.Unsupported, "the column mapping mode %q is not supported", mode)
	}
	decoder := json.NewDecoder(strings.NewReader(m.Schema))
	decoder.UseNumber()
	if err := decoder.Decode(&s.root); err != nil {
		return nil, badSchema("%w", err)
	}
	var err error
	s.fields, err = s.parseFields(s.root, "", 0)
	if err != nil {
		return nil, err
	}
	for _, name := range m.PartitionColumns {
		f := fieldNamed(s.fields, name)
		if f == nil || f.Type.IsNested() {
			return nil, badSchema("it has no plain column %q to be partitioned by", name)
		}
		s.partition = append(s.partition, f)
	}
	return s, nil
}

// fieldNamed returns nil if there is no such field. Names differ by more than their letter case.
func fieldNamed(fields []*lake.Field, name string) *lake.Field {
	if at := slices.IndexFunc(fields, func(f *lake.Field) bool { return strings.EqualFold(f.Name, name) }); at >= 0 {
		return fields[at]
	}
	return nil
}

// parseFields reads the fields of a struct. prefix is the path that leads to them.
func (s *schema) parseFields(structType object, prefix string, depth int) ([]*lake.Field, error) {
	listed, _ := structType["fields"].([]any)
	if len(listed) == 0 && depth == 0 {
		return nil, badSchema("it has no columns")
	}
	fields := make([]*lake.Field, len(listed))
	for i, item := range listed {
		origin, _ := item.(object)
		name, isNamed := origin["name"].(string)
		if !isNamed {
			return nil, badSchema("a field has no name")
		}
		f, err := s.parseType(origin["type"], prefix+name, depth+1)
		if err != nil {
			return nil, err
		}
		f.Name = name
		f.Required = origin["nullable"] == false
		f.Stored = []string{name}
		s.origins[f] = origin
		if err := s.readMapping(f, prefix+name); err != nil {
			return nil, err
		}
		fields[i] = f
	}
	return fields, nil
}

// metadataOf returns the metadata of a field of a struct, which may be nil.
func (s *schema) metadataOf(f *lake.Field) object {
	metadata, _ := s.origins[f]["metadata"].(object)
	return metadata
}

func (s *schema) readMapping(f *lake.Field, path string) error {
	if !s.mapped {
		return nil
	}
	physical, _ := s.metadataOf(f)[physicalNameKey].(string)
	number, _ := s.metadataOf(f)[columnIDKey].(json.Number)
	id, err := number.Int64()
	if physical == "" || err != nil || id < 0 {
		return badSchema("column %q has no physical name, or no id", path)
	}
	f.Stored = []string{physical}
	f.ID = int(id)
	return nil
}

// physicalName is the name that a field of a struct has in files, in statistics and among partition values.
func physicalName(f *lake.Field) string { return f.Stored[0] }

// parseType returns a field that has only its type, its children and an id that is made up.
func (s *schema) parseType(described any, path string, depth int) (f *lake.Field, err error) {
	if depth > seams.MaxDepth {
		return nil, errs.New(errs.Unsupported, "column %q is nested more than %d deep", path, seams.MaxDepth)
	}
	s.madeUp--
	f = &lake.Field{ID: s.madeUp}
	nested, isObject := described.(object)
	if isObject {
		described = nested["type"]
	}
	name, _ := described.(string)
	switch name {
	case "struct":
		f.Children, err = s.parseFields(nested, path+".", depth)
		f.Type = column.StructOf(lake.Columns(f.Children)...)
	case "array":
		err = s.addChild(f, "element", nested["elementType"], nested["containsNull"], path, depth)
		if err == nil {
			f.Type = column.ListOf(f.Children[0].Type)
		}
	case "map":
		err = cmp.Or(
			s.addChild(f, "key", nested["keyType"], false, path, depth),
			s.addChild(f, "value", nested["valueType"], nested["valueContainsNull"], path, depth))
		if err == nil {
			f.Type = column.MapOf(f.Children[0].Type, f.Children[1].Type)
		}
	case "udt": // This is a class of Spark's, such as a vector, which files hold as a plain type.
		return s.parseType(nested["sqlType"], path, depth+1)
	default:
		f.Type = primitiveNamed(name)
		if f.Type == nil {
			err = errs.New(errs.Unsupported, "column %q has the Delta type %q, which is not supported", path, name)
		}
	}
	return f, err
}

// addChild adds the element of a list, or the key or the value of a map.
func (s *schema) addChild(parent *lake.Field, name string, described, nullable any, path string, depth int) error {
	child, err := s.parseType(described, path+"."+name, depth+1)
	if err != nil {
		return err
	}
	child.Name = name
	child.Required = nullable == false
	parent.Children = append(parent.Children, child)
	return nil
}

// eachField visits the fields that can be reached through structs alone, each before those in it.
func eachField(fields []*lake.Field, above lake.Path, visit func(lake.Path)) {
	for _, f := range fields {
		path := append(slices.Clip(above), f)
		visit(path)
		if f.Type.Kind == column.Struct {
			eachField(f.Children, path, visit)
		}
	}
}

// listOf returns a list whose element has the name that Parquet's specification gives it.
func listOf(element column.Field) *column.Type {
	element.Name = "element"
	return &column.Type{Kind: column.List, Fields: []column.Field{element}}
}
