package delta

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// columnsOf returns fields with their NOT NULL at every depth. head gives each field of a struct its name and metadata.
func columnsOf(fields []*lake.Field, head func(*lake.Field) column.Field) []column.Field {
	columns := make([]column.Field, len(fields))
	for i, f := range fields {
		columns[i] = head(f)
		columns[i].NotNull = f.Required
		columns[i].Type = typeOf(f, head)
	}
	return columns
}

func typeOf(f *lake.Field, head func(*lake.Field) column.Field) *column.Type {
	switch {
	case f.Type.Kind == column.List:
		return listOf(column.Field{Type: typeOf(f.Children[0], head), NotNull: f.Children[0].Required})
	case f.Type.Kind == column.Map:
		t := column.MapOf(typeOf(f.Children[0], head), typeOf(f.Children[1], head))
		t.Elem().Fields[1].NotNull = f.Children[1].Required
		return t
	case len(f.Children) > 0:
		return column.StructOf(columnsOf(f.Children, head)...)
	}
	return f.Type
}

func logicalField(f *lake.Field) column.Field { return column.Field{Name: f.Name} }

// tracedField carries the field's id, by which it is known again once the columns have been merged or replaced.
func tracedField(f *lake.Field) column.Field {
	return column.Field{Name: f.Name, Meta: lake.IDMetadata(f.ID)}
}

// storedField gives ids only under column mapping. Without that, Delta has none that would stay the same.
func (s *schema) storedField(f *lake.Field) column.Field {
	if !s.mapped {
		return logicalField(f)
	}
	return column.Field{Name: physicalName(f), Meta: lake.IDMetadata(f.ID)}
}

func (p *plan) typeRules() fit.Rules {
	rules := fit.Rules{Store: storedType}
	if p.protocol.supports(typeWidening) && p.metadata.isOn("delta.enableTypeWidening") {
		rules.Widens = widens
	}
	return rules
}

const uint64Digits = 20

// widerTypes has the Delta type for each kind that differs from it in name or in width alone.
var widerTypes = map[column.Kind]*column.Type{
	column.Uint8:       column.Of(column.Int16),
	column.Uint16:      column.Of(column.Int32),
	column.Uint32:      column.Of(column.Int64),
	column.Uint64:      column.DecimalOf(uint64Digits, 0),
	column.Int128:      column.DecimalOf(int128.MaxDigits, 0),
	column.Categorical: column.Of(column.String),
	column.Enum:        column.Of(column.String),
}

// storedType returns the Delta type that keeps the values of one of ours.
func storedType(t *column.Type) (*column.Type, error) {
	switch {
	case t.IsUUID() || t.IsJSON():
		return column.Of(column.String), nil
	case t.IsAnnotated() && !t.IsVariant():
		return nil, fmt.Errorf("a Delta table has no type for %s: cast it, as to %s", t, t.Storage())
	case t.Kind == column.Null:
		return nil, errors.New("it has only nulls, and no type: cast it to one")
	case t.Kind == column.Timestamp && t.Zone == "":
		return primitives["timestamp_ntz"], nil
	case t.Kind == column.Timestamp:
		return primitives["timestamp"], nil
	case widerTypes[t.Kind] != nil:
		return widerTypes[t.Kind], nil
	case nameOfPrimitive(t) == "":
		return nil, fmt.Errorf("a Delta table has no type for %s: cast it, as to VARCHAR", t)
	}
	return t, nil
}

// widens reports whether the protocol allows a change to a type that holds all of a column's values.
func widens(from, to *column.Type) bool {
	const int32Digits = 10
	switch {
	case from.IsSigned() && to.Kind == column.Decimal && from.Kind == column.Int64:
		return to.Precision-to.Scale >= uint64Digits
	case from.IsSigned() && to.Kind == column.Decimal:
		return to.Precision-to.Scale >= int32Digits
	case to.Kind == column.Float64:
		return from.Kind == column.Float32 || from.IsSigned() && from.Kind <= column.Int32
	case from.Kind == column.Date:
		return to.Equal(primitives["timestamp_ntz"])
	}
	return from.IsSigned() && to.IsSigned() && to.Kind <= column.Int64 ||
		from.Kind == column.Decimal && to.Kind == column.Decimal
}

// schemaWriter describes columns in JSON, and keeps all that the old schema says of those that it had.
type schemaWriter struct {
	plan    *plan
	old     map[string]*lake.Field // by their ids
	maxID   int64
	failure error
}

// describeColumns sets the schema of some metadata, and gives the plan's protocol the features of any new types.
func (p *plan) describeColumns(columns []column.Field, m *metadata) error {
	w := &schemaWriter{plan: p, old: map[string]*lake.Field{}, maxID: m.number(maxColumnIDProperty, 0)}
	for f := range p.schema.origins {
		w.old[strconv.Itoa(f.ID)] = f
		w.maxID = max(w.maxID, int64(f.ID))
	}
	maxIDBefore := w.maxID
	root := cloneOrEmpty(p.schema.root)
	root["fields"] = w.fields(columns, "")
	if w.maxID > maxIDBefore {
		m.Configuration[maxColumnIDProperty] = strconv.FormatInt(w.maxID, 10)
	}
	text, err := json.Marshal(root)
	m.Schema = string(text)
	return cmp.Or(w.failure, err)
}

func (w *schemaWriter) fields(columns []column.Field, prefix string) []any {
	described := make([]any, len(columns))
	for i, c := range columns {
		described[i] = w.field(c, prefix+c.Name)
	}
	return described
}

func (w *schemaWriter) field(c column.Field, path string) object {
	s := w.plan.schema
	id, _ := c.Meta.GetValue(lake.FieldIDKey)
	old := w.old[id]
	if old != nil && old.Type.Equal(c.Type) {
		return s.origins[old]
	}
	metadata := cloneOrEmpty(s.metadataOf(old))
	if old != nil {
		earlier, _ := metadata[typeChangesKey].([]any)
		if changes := typeChanges(old.Type, c.Type, ""); len(changes) > 0 {
			metadata[typeChangesKey] = slices.Concat(earlier, changes)
		}
	} else if s.mapped {
		w.maxID++
		metadata[columnIDKey] = w.maxID
		metadata[physicalNameKey] = "col-" + uuid.NewSHA1(uuid.Nil, fmt.Append(nil, w.plan.job, "/", w.maxID)).String()
	}
	return object{"name": c.Name, "type": w.describe(c.Type, path), "nullable": !c.NotNull, "metadata": metadata}
}

func (w *schemaWriter) describe(t *column.Type, path string) any {
	name := nameOfPrimitive(t)
	switch {
	case name == "variant":
		w.plan.protocol = w.plan.protocol.with(variantType)
		return name
	case name == "timestamp_ntz":
		w.plan.protocol = w.plan.protocol.with(timestampNtz)
		return name
	case name != "":
		return name
	case t.Kind == column.List:
		return object{"type": "array", "elementType": w.describe(t.Elem(), path), "containsNull": !t.Fields[0].NotNull}
	case t.Kind == column.Map:
		entry := t.Elem().Fields
		return object{
			"type":              "map",
			"keyType":           w.describe(entry[0].Type, path),
			"valueType":         w.describe(entry[1].Type, path),
			"valueContainsNull": !entry[1].NotNull,
		}
	case t.Kind != column.Struct || len(t.Fields) == 0:
		w.failure = cmp.Or(w.failure, errs.New(errs.Unsupported, "column %q: a Delta table has no type for %s", path, t))
	}
	return object{"type": "struct", "fields": w.fields(t.Fields, path+".")}
}

// typeChanges lists the widenings of one field. Those inside a struct belong to the fields of that struct.
func typeChanges(from, to *column.Type, within string) []any {
	inside := func(step string) string { return strings.TrimPrefix(within+"."+step, ".") }
	switch {
	case from.Equal(to) || from.Kind == column.Struct:
		return nil
	case from.Kind == column.List:
		return typeChanges(from.Elem(), to.Elem(), inside("element"))
	case from.Kind == column.Map:
		before, after := from.Elem().Fields, to.Elem().Fields
		return slices.Concat(
			typeChanges(before[0].Type, after[0].Type, inside("key")),
			typeChanges(before[1].Type, after[1].Type, inside("value")))
	}
	change := object{"fromType": nameOfPrimitive(from), "toType": nameOfPrimitive(to)}
	if within != "" {
		change["fieldPath"] = within
	}
	return []any{change}
}
