package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// This file turns our columns into a schema.

// A new table has the version that every engine reads, unless one of its types came with version 3.
const (
	usualVersion = 2
	richVersion  = 3
)

const (
	uint64Digits = 20
	int128Digits = 38
)

// rulesFor returns the types that a table of a format version has, and the promotions that it allows.
func rulesFor(version int) fit.Rules {
	return fit.Rules{
		Store: func(t *column.Type) (*column.Type, error) { return storedType(t, version) },
		Widens: func(from, to *column.Type) bool {
			isDate := from.Kind == column.Date && to.Kind == column.Timestamp && to.Zone == ""
			return promotes(from, to) || version >= richVersion && (isDate || from.Kind == column.Null)
		},
	}
}

// promotes reports whether every version lets a column change its type so, even one that a partition comes from.
func promotes(from, to *column.Type) bool {
	if from.Kind == column.Decimal && to.Kind == column.Decimal {
		return from.Scale == to.Scale && from.Precision <= to.Precision
	}
	return from.Kind == column.Int32 && to.Kind == column.Int64 || from.Kind == column.Float32 && to.Kind == column.Float64
}

// storedType returns the type that holds the values of a leaf in a table. Where that has a coarser unit, the bridge
// refuses a value that would lose digits.
func storedType(t *column.Type, version int) (*column.Type, error) {
	stored := nearestType(t)
	if stored.Kind == column.Timestamp && version < richVersion {
		stored = column.TimestampOf(arrow.Microsecond, stored.Zone)
	}
	switch {
	case t.Kind == column.Null:
		return nil, errors.New("it has only NULLs, and so no type: cast it")
	case theirLeafType(stored) == nil:
		return nil, fmt.Errorf("the format Iceberg has no type for %s: cast it", t)
	case needsRichVersion(stored) && version < richVersion:
		return nil, fmt.Errorf("%s needs version %d of Iceberg, and the table has version %d", t, richVersion, version)
	}
	return stored, nil
}

func nearestType(t *column.Type) *column.Type {
	if t.IsAnnotated() && !t.IsJSON() {
		return t
	}
	switch t.Kind {
	case column.Int8, column.Int16, column.Uint8, column.Uint16:
		return column.Of(column.Int32)
	case column.Uint32:
		return column.Of(column.Int64)
	case column.Uint64:
		return column.DecimalOf(uint64Digits, 0)
	case column.Int128:
		return column.DecimalOf(int128Digits, 0)
	case column.String, column.Categorical, column.Enum:
		return column.Of(column.String)
	case column.Time:
		return column.TimeOf(arrow.Microsecond)
	case column.Timestamp:
		zone := ""
		if t.Zone != "" {
			zone = utc
		}
		return column.TimestampOf(max(t.Unit, arrow.Microsecond), zone)
	}
	return t
}

func needsRichVersion(t *column.Type) bool {
	needs := t.IsVariant() || t.IsGeometry() || t.Kind == column.Timestamp && t.Unit == arrow.Nanosecond
	for _, f := range t.Fields {
		needs = needs || needsRichVersion(f.Type)
	}
	return needs
}

// theirLeafType is the inverse of leafType. It returns nil for a type that Iceberg does not have.
func theirLeafType(t *column.Type) ice.Type {
	switch {
	case t.IsGeometry():
		return geometryType(t)
	case t.Kind == column.Decimal && !t.IsAnnotated() && 0 <= t.Scale && t.Scale <= t.Precision:
		return ice.DecimalTypeOf(int(t.Precision), int(t.Scale))
	}
	for _, pair := range sameTypes {
		if pair.ours.Equal(t) {
			return pair.theirs
		}
	}
	return nil
}

// geometryType returns nil for a CRS that is no short code, since it becomes part of the type's name.
func geometryType(t *column.Type) ice.Type {
	space := t.Space()
	crs, _, ok := space.Parquet()
	if !ok || space.Epoch != "" || strings.ContainsAny(crs, "(),\"\\ \n") {
		return nil
	}
	var theirs ice.Type
	var err error
	if space.Edges == "" {
		theirs, err = ice.GeometryTypeOf(crs)
	} else {
		theirs, err = ice.GeographyTypeOf(crs, space.Edges)
	}
	if err != nil {
		return nil
	}
	return theirs
}

// columnsOf returns fields as a writer needs them: with their IDs and their NOT NULL, at every depth.
func columnsOf(fields []*lake.Field) []column.Field {
	columns := make([]column.Field, len(fields))
	for i, f := range fields {
		t := f.Type
		children := columnsOf(f.Children)
		switch {
		case t.Kind == column.List:
			t = &column.Type{Kind: column.List, Fields: children}
		case t.Kind == column.Map:
			entries := t.Fields[0]
			entries.Type = column.StructOf(children...)
			t = &column.Type{Kind: column.Map, Fields: []column.Field{entries}}
		case len(children) > 0:
			t = column.StructOf(children...)
		}
		columns[i] = column.Field{Name: f.Name, Type: t, NotNull: f.Required, Meta: lake.IDMetadata(f.ID)}
	}
	return columns
}

// schemaWriter declares the columns that a job leaves a table with.
type schemaWriter struct {
	old    *metadata
	lastID int
}

// fields gives the new fields IDs, those of one struct before those inside it, as catalogs do.
func (w *schemaWriter) fields(columns []column.Field) (fields []ice.NestedField, err error) {
	fields = make([]ice.NestedField, len(columns))
	for i, c := range columns {
		fields[i] = ice.NestedField{ID: lake.IDOf(c), Name: c.Name, Required: c.NotNull}
		if fields[i].ID == 0 {
			w.lastID++
			fields[i].ID = w.lastID
		}
	}
	for i, c := range columns {
		if c.Name == "" {
			return nil, errs.New(errs.Invalid, "a column or a field of an Iceberg table needs a name")
		}
		fields[i].Type, err = w.typeOf(c.Type)
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "column %q: %w", c.Name, err)
		}
		w.keepDeclaration(&fields[i], c.Type)
	}
	return fields, nil
}

// keepDeclaration carries over what our types do not say of a field that the table has.
func (w *schemaWriter) keepDeclaration(field *ice.NestedField, t *column.Type) {
	if w.old == nil {
		return
	}
	old, found := w.old.schema.FindFieldByID(field.ID)
	if !found {
		return
	}
	field.Doc = old.Doc
	oldType := leafType(old.Type, w.old.properties)
	if oldType != nil && oldType.Equal(t) {
		field.Type = old.Type
	}
	suffix := ""
	if oldType != nil && oldType.Kind == column.Date && t.Kind == column.Timestamp {
		suffix = "T00:00:00"
	}
	defaultOf := func(which string) any {
		value := w.old.schema.declared[field.ID].Get(which)
		switch {
		case !value.Exists():
			return nil
		case suffix != "" && value.Str != "":
			return value.Str + suffix
		}
		return json.RawMessage(value.Raw)
	}
	field.InitialDefault = defaultOf(initialDefault)
	field.WriteDefault = defaultOf(writeDefault)
}

func (w *schemaWriter) typeOf(t *column.Type) (ice.Type, error) {
	if t.IsAnnotated() || !t.IsNested() {
		if theirs := theirLeafType(t); theirs != nil {
			return theirs, nil
		}
		// The type is one that the table has already, and keepDeclaration restores it.
		return ice.UnknownType{}, nil
	}
	inner := t.Fields
	if t.Kind == column.Map {
		inner = t.Elem().Fields
	}
	children, err := w.fields(inner)
	switch {
	case err != nil:
		return nil, err
	case len(children) == 0:
		return nil, errs.New(errs.Unsupported, "a struct without fields cannot be stored")
	case t.Kind == column.Struct:
		return &ice.StructType{FieldList: children}, nil
	case t.Kind == column.List:
		element := children[0]
		return &ice.ListType{ElementID: element.ID, Element: element.Type, ElementRequired: element.Required}, nil
	}
	key, value := children[0], children[1]
	return &ice.MapType{
		KeyID:         key.ID,
		KeyType:       key.Type,
		ValueID:       value.ID,
		ValueType:     value.Type,
		ValueRequired: value.Required,
	}, nil
}
