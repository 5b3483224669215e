package hive

import (
	"encoding/json"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// MetadataKey is the footer entry that describes the columns which a file's path holds.
const MetadataKey = "ursus:partitions"

// Column is a partition column.
type Column struct {
	Field    arrow.Field
	Position int // among all of the dataset's columns
}

// entry is a column as JSON. An Arrow schema would be shorter here, but arrow-go's reader trusts its lengths.
type entry struct {
	Name      string            `json:"name"`
	Position  int               `json:"position"`
	Type      string            `json:"type"`
	Precision int32             `json:"precision,omitempty"`
	Scale     int32             `json:"scale,omitempty"`
	Unit      string            `json:"unit,omitempty"`
	Zone      string            `json:"zone,omitempty"`
	Size      int32             `json:"size,omitempty"`
	Extension *column.Extension `json:"extension,omitempty"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

var units = []string{arrow.Second: "s", arrow.Millisecond: "ms", arrow.Microsecond: "us", arrow.Nanosecond: "ns"}

// Encode returns the value of MetadataKey for columns, which are in the order of their directories.
func Encode(columns []Column) (string, error) {
	entries := make([]entry, len(columns))
	for i, c := range columns {
		fields, err := column.FromArrow(arrow.NewSchema([]arrow.Field{c.Field}, nil))
		if err != nil {
			return "", err
		}
		t := fields[0].Type
		entries[i] = entry{
			Name:      c.Field.Name,
			Position:  c.Position,
			Type:      t.Kind.String(),
			Precision: t.Precision,
			Scale:     t.Scale,
			Zone:      t.Zone,
			Size:      t.Size,
			Extension: t.Extension,
			Metadata:  column.Listed(fields)[0].Meta.ToMap(),
		}
		if t.Kind == column.Time || t.Kind == column.Timestamp || t.Kind == column.Duration {
			entries[i].Unit = units[t.Unit]
		}
	}
	data, err := json.Marshal(entries)
	return string(data), err
}

// Decode undoes Encode. An empty value gives no columns. Positions are distinct and not negative,
// but the caller must check them against the number of columns.
func Decode(value string) ([]Column, error) {
	if value == "" {
		return nil, nil
	}
	damaged := errs.New(errs.Data, "the footer's %s entry is damaged", MetadataKey)
	var entries []entry
	if json.Unmarshal([]byte(value), &entries) != nil {
		return nil, damaged
	}
	columns := make([]Column, len(entries))
	seen := map[int]bool{}
	for i, e := range entries {
		field, ok := e.field()
		if !ok || e.Position < 0 || seen[e.Position] {
			return nil, damaged
		}
		columns[i] = Column{field, e.Position}
		seen[e.Position] = true
	}
	return columns, nil
}

// field returns the column that an entry describes, if it can be a partition column.
func (e entry) field() (arrow.Field, bool) {
	t := &column.Type{Precision: e.Precision, Scale: e.Scale, Zone: e.Zone, Size: e.Size, Extension: e.Extension}
	if e.Unit != "" {
		unit := slices.Index(units, e.Unit)
		if unit < 0 {
			return arrow.Field{}, false
		}
		t.Unit = arrow.TimeUnit(unit)
	}
	// The nested kinds come last, so a name that is not known ends at the first of them.
	for t.Kind.String() != e.Type && !t.IsNested() {
		t.Kind++
	}
	if t.IsNested() {
		return arrow.Field{}, false
	}
	field := column.ArrowField(column.Field{Name: e.Name, Type: t, Meta: arrow.MetadataFrom(e.Metadata)}, column.UTF8)
	return field, Supports(field.Type)
}
