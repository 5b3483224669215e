package files

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/export/hive"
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
	index int
	value *column.Vector
}

func (m *member) has(name string) bool {
	return slices.ContainsFunc(m.columns, func(c memberColumn) bool { return strings.EqualFold(c.Name, name) })
}

// addPathColumns adds the key=value directories, and the column of file names. A file that we partitioned
// states its keys, with their types and places. For other files, detect says whether to look.
func addPathColumns(members []*member, opts options, detect bool) error {
	foreign, byKey := make([][]hive.Value, len(members)), map[string][]hive.Value{}
	declared := map[string][]hive.Column{}
	for i, m := range members {
		var stated string
		if p, ok := m.src.(*parquetFile); ok {
			stated = p.file.Metadata()[hive.MetadataKey]
		}
		switch {
		case opts.hive != nil && !*opts.hive:
		case stated != "":
			if err := m.addStated(stated, declared); err != nil {
				return named(m.Path, err)
			}
		case detect || opts.hive != nil:
			foreign[i] = hive.Split(m.Path)
			for _, v := range foreign[i] {
				byKey[v.Key] = append(byKey[v.Key], v)
			}
		}
	}
	types := map[string]arrow.DataType{}
	for key, values := range byKey {
		types[key] = hive.Infer(values)
	}
	// Where we have added to another program's dataset, our files know the type.
	for _, stated := range slices.Sorted(maps.Keys(declared)) {
		for _, key := range declared[stated] {
			if _, err := hive.Parse(key.Field.Type, byKey[key.Field.Name]); err == nil {
				types[key.Field.Name] = key.Field.Type
			}
		}
	}
	for i, m := range members {
		for k, v := range foreign[i] {
			if slices.ContainsFunc(foreign[i][k+1:], func(inner hive.Value) bool { return inner.Key == v.Key }) {
				continue
			}
			if v.Doubtful() && types[v.Key].ID() == arrow.STRING && !m.spellsNullBare() {
				v.Null = false
			}
			if err := m.addKey(arrow.Field{Name: v.Key, Type: types[v.Key]}, v, len(m.columns)); err != nil {
				return named(m.Path, err)
			}
		}
		if err := m.addFilename(opts.filename, m.Path); err != nil {
			return err
		}
	}
	return nil
}

// spellsNullBare reports whether the file's writer names a null's directory key=NULL.
func (m *member) spellsNullBare() bool {
	p, ok := m.src.(*parquetFile)
	return ok && oldDuckDB.MatchString(p.file.CreatedBy())
}

var oldDuckDB = regexp.MustCompile(`^DuckDB($| version v?[01]\.)`)

func (m *member) addFilename(name, path string) error {
	if name == "" {
		return nil
	}
	if m.has(name) {
		return errs.New(errs.Invalid, "%s has a column %q: give the filename option another name", m.Path, name)
	}
	t := column.Of(column.String)
	m.columns = append(m.columns, memberColumn{Field: column.Field{Name: name, Type: t}, value: column.Strings(t, strings.ToValidUTF8(path, "\ufffd"))})
	return nil
}

func (m *member) addStated(stated string, decoded map[string][]hive.Column) error {
	if decoded[stated] == nil {
		keys, err := hive.Decode(stated)
		if err != nil {
			return err
		}
		slices.SortFunc(keys, func(a, b hive.Column) int { return a.Position - b.Position })
		decoded[stated] = keys
	}
	values := hive.Split(m.Path)
	slices.Reverse(values)
	for _, key := range decoded[stated] {
		// A file that was moved out of its directories has lost the column.
		if at := slices.IndexFunc(values, func(v hive.Value) bool { return v.Key == key.Field.Name }); at >= 0 {
			if err := m.addKey(key.Field, values[at], key.Position); err != nil {
				return err
			}
		}
	}
	return nil
}

// addKey inserts a partition column, unless the file stores that column too.
func (m *member) addKey(f arrow.Field, v hive.Value, position int) error {
	if m.has(f.Name) {
		return nil
	}
	fields, err := column.FromArrow(arrow.NewSchema([]arrow.Field{f}, nil))
	if err != nil {
		return err
	}
	parsed, err := hive.Parse(f.Type, []hive.Value{v})
	if err != nil {
		return err
	}
	value, err := new(column.Importer).Vector(parsed.Data(), fields[0].Type)
	m.columns = slices.Insert(m.columns, min(position, len(m.columns)), memberColumn{Field: fields[0], value: value})
	return err
}

// fieldIndex finds fields by name: in the same letter case if there is one, and else in any.
type fieldIndex map[string][]int

// find returns the field that a member's column belongs to, passing over those that it has filled, or -1.
func (x fieldIndex) find(fields []column.Field, name string, m *member) int {
	found := -1
	for _, i := range x[strings.ToLower(name)] {
		if m.holds[i] == nil && (found < 0 || fields[i].Name == name && fields[found].Name != name) {
			found = i
		}
	}
	return found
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
				i, fields = len(fields), append(fields, c.Field)
				index[strings.ToLower(c.Name)] = append(index[strings.ToLower(c.Name)], i)
			}
			m.holds[i] = c
			wider, ok := function.Widen(fields[i].Type, c.Type)
			if !ok {
				return nil, conflict(members, m, i)
			}
			fields[i] = agreed(fields[i], c.Field, wider)
		}
	}
	if len(fields) == 0 {
		return nil, errs.New(errs.Data, "%s has no columns: it is empty", members[0].Path)
	}
	return fields, nil
}

// agreed returns a with the type t, and with only the labels that b has too: extension types, metadata and zones.
// They say something of every value, so that one file's would be wrong for another's rows.
func agreed(a, b column.Field, t *column.Type) column.Field {
	switch {
	case b.Type.Kind == column.Null:
		return a
	case a.Type.Kind == column.Null:
		b.Name, b.NotNull = a.Name, a.NotNull
		return b
	}
	if !a.Meta.Equal(b.Meta) {
		shared, other := a.Meta.ToMap(), b.Meta.ToMap()
		maps.DeleteFunc(shared, func(key, value string) bool { v, ok := other[key]; return !ok || v != value })
		a.Meta = arrow.MetadataFrom(shared)
	}
	x, y := a.Type, b.Type
	if x.Zone != y.Zone {
		// Days and hours are reckoned in a column's zone, so keeping either would make them depend on the files' order.
		t = &column.Type{Kind: t.Kind, Unit: t.Unit, Zone: "UTC"}
	}
	same := x.Size == y.Size && (x.Extension == y.Extension || x.Extension != nil && y.Extension != nil && *x.Extension == *y.Extension)
	if a.Type = t; !t.IsNested() && (same && t == x || t.Extension == nil) {
		return a
	}
	a.Type = new(*t)
	if !same || !t.Equal(x) || !t.Equal(y) {
		if a.Type.Extension = nil; t.Kind != column.Array {
			a.Type.Size = 0
		}
	}
	a.Type.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		if p, q := childOf(x, i, f.Name), childOf(y, i, f.Name); p != nil && q != nil {
			a.Type.Fields[i] = agreed(*p, *q, f.Type)
		}
	}
	return a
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
