package lake

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Field is a column of a table, or a field at any depth inside one.
type Field struct {
	Name string
	// ID is unique in the table. Where the format has no field ids, it makes some up.
	ID int
	// Type is the whole type, which agrees with Children.
	Type     *column.Type
	Required bool
	// Stored are the names that the field may have in a file whose fields are not matched by id.
	Stored []string
	// Default is one row, for a file that lacks the field. Nil stands for null.
	Default *column.Vector
	// Children are the fields of a struct, the element of a list, or the key and the value of a map.
	// A VARIANT has none.
	Children []*Field
}

// Columns returns fields as the engine knows them. They are all nullable, as those of a plain file are.
func Columns(fields []*Field) []column.Field {
	columns := make([]column.Field, len(fields))
	for i, f := range fields {
		columns[i] = column.Field{Name: f.Name, Type: f.Type}
	}
	return columns
}

// FieldIDKey is the key of a field's metadata under which Arrow keeps its Parquet field id.
const FieldIDKey = "PARQUET:field_id"

// IDMetadata returns the metadata that gives a column a field id.
func IDMetadata(id int) arrow.Metadata {
	return arrow.NewMetadata([]string{FieldIDKey}, []string{strconv.Itoa(id)})
}

// IDOf returns the field id of a column, or 0 if it has none.
func IDOf(f column.Field) int {
	text, _ := f.Meta.GetValue(FieldIDKey)
	id, _ := strconv.Atoi(text)
	return id
}

// Path leads from a column through structs to a field.
type Path []*Field

// Leaf returns the field that the path leads to.
func (p Path) Leaf() *Field { return p[len(p)-1] }

// Within follows the rest of the path into v, the vector of its first field.
func (p Path) Within(v *column.Vector) *column.Vector {
	for depth, f := range p[1:] {
		v = v.Field(slices.IndexFunc(p[depth].Children, func(child *Field) bool { return child.ID == f.ID }))
	}
	return v
}

// String joins the names with dots.
func (p Path) String() string {
	names := make([]string, len(p))
	for i, f := range p {
		names[i] = f.Name
	}
	return strings.Join(names, ".")
}
