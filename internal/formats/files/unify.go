package files

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/parquetfile"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// member is one file of a set.
type member struct {
	storage.Entry
	src     source.Source
	columns []memberColumn
	holds   map[int]*memberColumn // by the set's field
}

// memberColumn is a field of the file, or a value that its path gives to every row.
type memberColumn struct {
	column.Field
	index int            // among the file's fields
	value *column.Vector // of one row; nil for a field
}

// newMember lists a file's columns. A name that is repeated gets a number, as in a, a_1.
func newMember(entry storage.Entry, src source.Source) *member {
	m := &member{Entry: entry, src: src, columns: make([]memberColumn, 0, len(src.Fields()))}
	seen := make(map[string]int, len(src.Fields()))
	for i, f := range src.Fields() {
		earlier := seen[f.Name]
		seen[f.Name]++
		if earlier > 0 {
			f.Name = fmt.Sprint(f.Name, "_", earlier)
		}
		m.columns = append(m.columns, memberColumn{Field: f, index: i})
	}
	return m
}

// parquet returns the member as a Parquet file, or nil. Only that format has a footer with partition columns and
// statistics, and row groups at which it can be split.
func (m *member) parquet() *parquetfile.File {
	p, _ := m.src.(*parquetfile.File)
	return p
}

func (m *member) has(name string) bool {
	return slices.ContainsFunc(m.columns, func(c memberColumn) bool { return strings.EqualFold(c.Name, name) })
}

// fieldIndex finds fields by name: in the same letter case if there is one, and else in any.
type fieldIndex map[string][]int

// find returns the field that a member's column belongs to, passing over those that it has filled, or -1.
func (x fieldIndex) find(fields []column.Field, name string, m *member) int {
	found := -1
	for _, i := range x[strings.ToLower(name)] {
		if m.holds[i] != nil {
			continue
		}
		if fields[i].Name == name {
			return i
		}
		if found < 0 {
			found = i
		}
	}
	return found
}

func (x fieldIndex) add(name string, field int) {
	lower := strings.ToLower(name)
	x[lower] = append(x[lower], field)
}

// unify matches the members' columns by name, and widens each to a type that holds all its values.
func unify(members []*member) ([]column.Field, error) {
	var fields []column.Field
	index := fieldIndex{}
	for _, m := range members {
		m.holds = make(map[int]*memberColumn, len(m.columns))
		for k := range m.columns {
			c := &m.columns[k]
			i := index.find(fields, c.Name, m)
			if i < 0 {
				i = len(fields)
				fields = append(fields, c.Field)
				index.add(c.Name, i)
			}
			m.holds[i] = c
			wider, ok := function.Widen(fields[i].Type, c.Type)
			if !ok {
				return nil, conflict(members, m, i)
			}
			fields[i] = merge(fields[i], c.Field, wider)
		}
	}
	if len(fields) == 0 {
		return nil, errs.New(errs.Data, "%s has no columns: it is empty", members[0].Path)
	}
	return fields, nil
}

// merge returns a with the type t, and keeps its metadata and zone only where b has the same.
// These describe every value of a column, so one file's would be wrong for another file's rows.
func merge(a, b column.Field, t *column.Type) column.Field {
	switch {
	case b.Type.Kind == column.Null:
		return a
	case a.Type.Kind == column.Null:
		b.Name = a.Name
		b.NotNull = a.NotNull
		return b
	}
	a.Meta = sharedMetadata(a.Meta, b.Meta)
	x, y := a.Type, b.Type
	if x.Zone != y.Zone {
		// Days and hours are reckoned in a column's zone, so keeping either would make them depend on the files' order.
		t = &column.Type{Kind: t.Kind, Unit: t.Unit, Zone: "UTC"}
	}
	a.Type = t
	if !t.IsNested() {
		return a
	}
	a.Type = new(*t)
	a.Type.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		p, q := childOf(x, i, f.Name), childOf(y, i, f.Name)
		if p != nil && q != nil {
			a.Type.Fields[i] = merge(*p, *q, f.Type)
		}
	}
	return a
}

func sharedMetadata(a, b arrow.Metadata) arrow.Metadata {
	if a.Equal(b) {
		return a
	}
	shared, other := a.ToMap(), b.ToMap()
	maps.DeleteFunc(shared, func(key, value string) bool {
		there, ok := other[key]
		return !ok || there != value
	})
	return arrow.MetadataFrom(shared)
}

// childOf returns the child of a list, or a struct's field by name, which is likely to be at i.
func childOf(t *column.Type, i int, name string) *column.Field {
	if t.Kind == column.Struct && (i >= len(t.Fields) || t.Fields[i].Name != name) {
		i = slices.IndexFunc(t.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return &t.Fields[i]
}

// conflict names an earlier file whose column does not go with m's.
func conflict(members []*member, m *member, field int) error {
	var other, first *member
	for _, o := range members[:slices.Index(members, m)] {
		if c := o.holds[field]; c != nil {
			if _, ok := function.Widen(c.Type, m.holds[field].Type); !ok && other == nil {
				other = o
			}
			first = cmp.Or(first, o)
		}
	}
	other = cmp.Or(other, first)
	return errs.New(errs.Invalid, "column %q is %s in %s but %s in %s, and no type holds both without loss",
		m.holds[field].Name, other.holds[field].Type, other.Path, m.holds[field].Type, m.Path)
}
