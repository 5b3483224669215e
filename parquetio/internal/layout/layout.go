// Package layout maps an Arrow schema to the Parquet schema that the writer stores it as.
//
// layout.go builds the tree of Parquet elements, with the levels of each leaf. types.go chooses a leaf's physical
// and logical type. metadata.go stores the Arrow schema in the footer, from which readers restore the rest.
// interval.go lays out an interval as a struct.
package layout

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/thrift"
)

// Schema is a Parquet schema, with the way from each Arrow column to its leaves.
type Schema struct {
	Arrow    *arrow.Schema
	Leaves   []*Leaf
	elements []format.Element // depth first, as the footer lists them

	parquetIntervals bool // intervals are stored as Parquet's INTERVAL
}

// Leaf is one Parquet column.
type Leaf struct {
	Storage
	Column         int      // the Arrow column that holds it
	Path           []string // as the footer has it
	Name           string   // dotted, without the levels that lists and maps add
	Steps          []Step   // one for each Arrow array from the column down to the leaf
	MaxDef, MaxRep uint8
	Categorical    bool // the schema asks for a dictionary
	Ordered        bool // and the order of its entries has a meaning

	Geometry     *Geometry // nil unless the values are WKB
	IntervalPart int       // of an interval that is stored as a struct, the field that this leaf is

	slotDef       uint8   // the definition level from which the innermost list of varying length has an item
	nullArrayDefs []uint8 // the levels at which a fixed-size list above the leaf is null, or lies in a null
}

// HasNullArray reports whether any of these definition levels stands for a null in a fixed-size list's place.
func (l *Leaf) HasNullArray(defs []byte) bool {
	return slices.ContainsFunc(l.nullArrayDefs, func(def uint8) bool { return bytes.IndexByte(defs, def) >= 0 })
}

// enterList notes the levels of a list or a map, before its repeated level is added.
func (l *Leaf) enterList(fixedSize bool) {
	if !fixedSize {
		l.slotDef = l.MaxDef + 1
		return
	}
	for def := l.slotDef; def < l.MaxDef; def++ {
		l.nullArrayDefs = append(slices.Clip(l.nullArrayDefs), def)
	}
}

// Step is one array on the way to a leaf.
type Step struct {
	Nullable bool
	Def      uint8 // the definition level of a null here
	Rep      uint8 // for a list, the repetition level of its later items
	Child    int   // for a struct, the field to follow
}

// EmptyDef is the definition level of an empty list at this step.
func (s Step) EmptyDef() uint8 {
	if s.Nullable {
		return s.Def + 1
	}
	return s.Def
}

// New lays out a schema that has passed seams.CheckSchema.
// With parquetIntervals, intervals are stored as Parquet's INTERVAL and not as structs.
func New(schema *arrow.Schema, parquetIntervals bool) (*Schema, error) {
	if schema.NumFields() == 0 {
		return nil, errs.New(errs.Invalid, "a Parquet file needs at least one column")
	}
	schema = geo.Annotate(schema)
	s := &Schema{Arrow: schema, parquetIntervals: parquetIntervals}
	root := format.Element{Name: "schema", Type: format.Group, Children: int32(schema.NumFields())}
	s.elements = append(s.elements, root)
	fields := schema.Fields()
	if err := checkNames(fields, ""); err != nil {
		return nil, err
	}
	for i, f := range fields {
		if err := s.add(f, Leaf{Column: i, Name: f.Name}); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// checkNames refuses a repeated name. A Parquet column is known by its path, so other readers fail on one.
func checkNames(fields []arrow.Field, prefix string) error {
	seen := make(map[string]bool, len(fields))
	for _, f := range fields {
		if seen[f.Name] {
			return errs.New(errs.Invalid, "two columns are named %q: Parquet needs distinct names", prefix+f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

// add lays out a field. at is the leaf so far: the path and levels of the field's parent.
func (s *Schema) add(f arrow.Field, at Leaf) error {
	typ := Unwrap(f.Type)
	step := Step{Nullable: f.Nullable || typ.ID() == arrow.NULL, Def: at.MaxDef, Rep: at.MaxRep + 1}
	el := format.Element{Name: f.Name, Type: format.Group}
	if text, ok := f.Metadata.GetValue("PARQUET:field_id"); ok {
		id, err := strconv.ParseInt(text, 10, 32)
		el.FieldID = int32(id)
		el.HasFieldID = err == nil && id >= 0
	}
	if step.Nullable {
		el.Repetition = format.Optional
		at.MaxDef++
	}
	at.Path = append(slices.Clip(at.Path), f.Name)
	at.Steps = append(slices.Clip(at.Steps), step)

	switch t := typ.(type) {
	case *arrow.StructType:
		if t.NumFields() == 0 {
			return errs.New(errs.Unsupported, "column %q: Parquet cannot store a struct with no fields", at.Name)
		}
		if isVariant(f, t) {
			el.Logical.Kind = format.Variant
		}
		el.Children = int32(t.NumFields())
		s.elements = append(s.elements, el)
		return s.addFields(t.Fields(), at)
	case *arrow.MapType:
		el.Logical.Kind = format.Map
		at.enterList(false)
		at = s.repeat(el, "key_value", 2, at)
		at.Steps = append(slices.Clip(at.Steps), Step{Def: at.MaxDef})
		key, value := t.KeyField(), t.ItemField()
		key.Name, value.Name = "key", "value"
		key.Nullable = false
		return s.addFields([]arrow.Field{key, value}, at)
	case arrow.ListLikeType:
		el.Logical.Kind = format.List
		at.enterList(t.ID() == arrow.FIXED_SIZE_LIST)
		item := t.ElemField()
		item.Name = "element"
		return s.add(item, s.repeat(el, "list", 1, at))
	}

	if intervalparts.IsInterval(typ) && !s.parquetIntervals {
		s.addInterval(el, at)
		return nil
	}
	storage, logical, ok := storageOf(typ, arrowbuf.ExtensionName(f))
	if !ok {
		return errs.New(errs.Unsupported, "column %q: Parquet cannot store type %s", at.Name, f.Type)
	}
	at.Storage = storage
	el.Logical = carriedLogical(f, storage, logical)
	if d, ok := f.Type.(*arrow.DictionaryType); ok && at.Physical == format.ByteArray {
		at.Categorical = true
		at.Ordered = d.Ordered
	}
	at.declareGeometry(f, &el)
	el.Type = at.Physical
	el.Length = int32(at.Width)
	s.elements = append(s.elements, el)
	s.Leaves = append(s.Leaves, &at)
	return nil
}

func (s *Schema) addFields(fields []arrow.Field, at Leaf) error {
	if err := checkNames(fields, at.Name+"."); err != nil {
		return err
	}
	for i, f := range fields {
		child := at
		child.Name += "." + f.Name
		child.Steps = slices.Clone(at.Steps)
		child.Steps[len(at.Steps)-1].Child = i
		if err := s.add(f, child); err != nil {
			return err
		}
	}
	return nil
}

// repeat adds the two outer levels of a list or a map.
func (s *Schema) repeat(outer format.Element, name string, children int32, at Leaf) Leaf {
	outer.Children = 1
	s.elements = append(s.elements, outer,
		format.Element{Name: name, Type: format.Group, Repetition: format.Repeated, Children: children})
	at.Path = append(slices.Clip(at.Path), name)
	at.MaxDef++
	at.MaxRep++
	return at
}

// Find returns the positions of the leaves at or below a dotted name. Failing an exact match, case is ignored.
func (s *Schema) Find(name string) []int {
	if exact := s.find(name, strings.Clone); exact != nil {
		return exact
	}
	return s.find(name, strings.ToLower)
}

func (s *Schema) find(name string, fold func(string) string) (found []int) {
	prefix := fold(name) + "."
	matches := func(path string) bool { return strings.HasPrefix(fold(path)+".", prefix) }
	for i, leaf := range s.Leaves {
		if matches(leaf.Name) || matches(strings.Join(leaf.Path, ".")) {
			found = append(found, i)
		}
	}
	return found
}

// Encode writes the footer's list of schema elements as field id.
func (s *Schema) Encode(e *thrift.Encoder, id int) {
	e.List(id, thrift.Struct, len(s.elements))
	for i := range s.elements {
		s.elements[i].Encode(e, i == 0)
	}
}
