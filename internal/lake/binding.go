package lake

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Binding says how one file gives one field of the table: as a constant, or as a field of its own.
type Binding struct {
	// Constant is the one row that stands for all, or nil.
	Constant *column.Vector
	// Stored is the index of the file's column, and then those of the fields in its structs.
	Stored []int
	// Convert gives the stored values the table's type. It is nil if they have it.
	Convert Conversion
}

// Binder finds a table's fields in one file.
type Binder struct {
	file   *File
	stored []column.Field
	byID   bool
}

// NewBinder takes the columns that a file of the snapshot really has.
func NewBinder(s *Snapshot, file *File, stored []column.Field) (*Binder, error) {
	hasID := func(f column.Field) bool { return f.Meta.FindKey(FieldIDKey) >= 0 }
	b := &Binder{file: file, stored: stored, byID: s.MatchByID && slices.ContainsFunc(stored, hasID)}
	hasName := func(f *Field) bool { return len(f.Stored) > 0 }
	if !b.byID && !slices.ContainsFunc(s.Fields, hasName) {
		return nil, errs.New(errs.Data, "%s has no field ids, and the table does not map its columns by name", file.Path)
	}
	return b, nil
}

// Bind returns how the file gives the field at a path. It refuses a stored type that does not widen to the field's.
func (b *Binder) Bind(path Path) (Binding, error) {
	if value := b.file.Partition[path.Leaf().ID]; value != nil {
		return Binding{Constant: value}, nil
	}
	var binding Binding
	siblings := b.stored
	var have *column.Type
	for depth, f := range path {
		if depth > 0 && !isStruct(have) {
			return b.bindThroughParent(path, depth)
		}
		at := b.find(siblings, f)
		if at < 0 {
			return b.bindAbsent(path, depth)
		}
		binding.Stored = append(binding.Stored, at)
		have = siblings[at].Type
		siblings = have.Fields
	}
	var err error
	binding.Convert, err = b.conversion(have, path.Leaf())
	if err != nil {
		return Binding{}, errs.New(errs.Data, "%s: column %q: %w", b.file.Path, path.String(), err)
	}
	return binding, nil
}

// bindAbsent serves a path whose field at some depth the file lacks.
func (b *Binder) bindAbsent(path Path, depth int) (Binding, error) {
	value := path[depth:].Within(b.absent(path[depth]))
	if depth == 0 || value.IsNull(0) {
		return Binding{Constant: value}, nil
	}
	// A default shows only in the rows whose struct is not null.
	return b.bindThroughParent(path, depth)
}

// bindThroughParent reads the whole struct above the field at some depth, and takes the path's leaf out of it.
func (b *Binder) bindThroughParent(path Path, depth int) (Binding, error) {
	binding, err := b.Bind(path[:depth])
	parent := binding.Convert
	binding.Convert = func(v *column.Vector) (*column.Vector, error) {
		v, err := parent.Apply(v)
		if err != nil {
			return nil, err
		}
		return path[depth-1:].Within(v), nil
	}
	return binding, err
}

// absent returns the one row that stands for a field which the file lacks.
func (b *Binder) absent(f *Field) *column.Vector {
	if value := b.file.Partition[f.ID]; value != nil {
		return value
	}
	if f.Default != nil {
		return f.Default
	}
	return column.Nulls(f.Type, 1)
}

// find returns the position of a field among those of a stored struct, or -1.
func (b *Binder) find(stored []column.Field, f *Field) int {
	if b.byID {
		id := strconv.Itoa(f.ID)
		return slices.IndexFunc(stored, func(s column.Field) bool {
			value, _ := s.Meta.GetValue(FieldIDKey)
			return value == id
		})
	}
	at := slices.IndexFunc(stored, func(s column.Field) bool { return slices.Contains(f.Stored, s.Name) })
	if at >= 0 {
		return at
	}
	// Spark takes names in any letter case, so it may have written them in another.
	return slices.IndexFunc(stored, func(s column.Field) bool {
		return slices.ContainsFunc(f.Stored, func(name string) bool { return strings.EqualFold(name, s.Name) })
	})
}

func isStruct(t *column.Type) bool { return t.Kind == column.Struct && !t.IsVariant() }

// conversion returns what turns a stored type into a field's, matching the fields of structs at every depth.
func (b *Binder) conversion(have *column.Type, f *Field) (Conversion, error) {
	want := f.Type
	switch {
	case have.Kind == column.Null && want.Kind != column.Null:
		return func(v *column.Vector) (*column.Vector, error) { return column.Nulls(want, v.Len), nil }, nil
	case isStruct(want) && isStruct(have):
		return b.structConversion(have, f)
	case want.Kind == column.List && (have.Kind == column.List || have.Kind == column.Array):
		element, err := b.conversion(have.Elem(), f.Children[0])
		return listConversion(have, want, element), err
	case want.Kind == column.Map && have.Kind == column.Map:
		entries := make([]child, len(f.Children))
		for i, stored := range have.Elem().Fields {
			convert, err := b.conversion(stored.Type, f.Children[i])
			if err != nil {
				return nil, err
			}
			entries[i] = child{at: i, convert: convert}
		}
		return listConversion(have, want, assembling(have.Elem(), want.Elem(), entries)), nil
	}
	return widening(have, want)
}

func (b *Binder) structConversion(have *column.Type, f *Field) (Conversion, error) {
	children := make([]child, len(f.Children))
	for i, field := range f.Children {
		at := b.find(have.Fields, field)
		if at < 0 {
			children[i] = child{constant: b.absent(field)}
			continue
		}
		convert, err := b.conversion(have.Fields[at].Type, field)
		if err != nil {
			return nil, errs.New(errs.Data, "field %q: %w", field.Name, err)
		}
		children[i] = child{at: at, convert: convert}
	}
	return assembling(have, f.Type, children), nil
}
