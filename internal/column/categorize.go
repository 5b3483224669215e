package column

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

// An Arrow schema does not list a dictionary's categories. They come from its data, or from field metadata in
// which each follows its length and a semicolon.
const (
	listKey       = "ursus:categories"
	enumKey       = "_PL_ENUM_VALUES2" // Polars's list; it reads a value that this does not name as null
	categoriesKey = "_PL_CATEGORICAL2" // Polars's mark of an unordered dictionary
)

// maxCategoryBytes bounds the list by which a Categorical remembers its order, and which each commit writes anew.
// A larger dictionary is taken for an encoding.
const maxCategoryBytes = 8 << 20

// Opened returns a field without Polars's claims about its categories.
func Opened(f Field) Field {
	if f.Meta.FindKey(enumKey) >= 0 || f.Meta.FindKey(categoriesKey) >= 0 {
		f.Meta = without(f.Meta, enumKey, categoriesKey)
	}
	return f
}

// listedType returns the type of a dictionary field whose metadata may list its categories.
func listedType(f arrow.Field) *Type {
	list, ours := f.Metadata.GetValue(listKey)
	listed := ours
	if !ours {
		list, listed = f.Metadata.GetValue(enumKey)
	}
	texts, ok := parseList(list)
	switch {
	case !listed || !ok:
		return Of(Categorical)
	case ours && !isOrdered(leafTypes(nil, f.Type)[0]):
		return &Type{Kind: Categorical, Categories: CategoriesOf(texts...)}
	}
	return EnumOf(CategoriesOf(texts...))
}

func parseList(list string) (texts []string, ok bool) {
	for list != "" {
		digits, rest, _ := strings.Cut(list, ";")
		n, err := strconv.Atoi(digits)
		if err != nil || n < 0 || n > len(rest) {
			return nil, false
		}
		texts = append(texts, rest[:n])
		list = rest[n:]
	}
	return texts, true
}

func formatList(texts []string) string {
	var list strings.Builder
	for _, text := range texts {
		list.WriteString(strconv.Itoa(len(text)))
		list.WriteByte(';')
		list.WriteString(text)
	}
	return list.String()
}

// Listed returns fields whose metadata lists their categories, so that FromArrow needs no data to restore them.
func Listed(fields []Field) []Field {
	return collect(fields, func(f Field) Field {
		t := f.Type
		switch {
		case t.IsNested() && t.HasCategories():
			f.Type = new(*t)
			f.Type.Fields = Listed(t.Fields)
		case t.Kind == Enum || t.Categories.Len() > 0:
			f.Meta = with(f.Meta, listKey, formatList(t.Categories.texts()))
		}
		return f
	})
}

// HasCategories reports whether t is a Categorical or an Enum, or holds one.
func (t *Type) HasCategories() bool {
	return t.Kind == Categorical || t.Kind == Enum || AnyCategories(t.Fields)
}

// AnyCategories is HasCategories for fields.
func AnyCategories(fields []Field) bool {
	return slices.ContainsFunc(fields, func(f Field) bool { return f.Type.HasCategories() })
}

// WithoutUnusedCategories returns fields whose Categoricals have no list, so that Listed names none of their
// values, and an Exporter only those that each record holds.
func WithoutUnusedCategories(fields []Field) []Field {
	return MapLeaves(fields, func(t *Type) *Type {
		if t.Kind == Categorical {
			t = new(*t)
			t.Categories = nil
		}
		return t
	})
}

// MapLeaves returns fields in which change has replaced each type that is not nested, depth first.
func MapLeaves(fields []Field, change func(*Type) *Type) []Field {
	sameType := func(a, b Field) bool { return a.Type == b.Type }
	return collect(fields, func(f Field) Field {
		t := f.Type
		if !t.IsNested() {
			f.Type = change(t)
			return f
		}
		if kids := MapLeaves(t.Fields, change); !slices.EqualFunc(kids, t.Fields, sameType) {
			f.Type = new(*t)
			f.Type.Fields = kids
		}
		return f
	})
}

// leafPositions appends the position among leafTypes of each type that MapLeaves visits, counting on from next.
// The two differ after a VARIANT, which has two leaves however many it is shredded into.
func leafPositions(positions []int, next int, t *Type, dt arrow.DataType) (_ []int, end int) {
	switch {
	case t.IsVariant():
		return append(positions, next, next), next + len(leafTypes(nil, dt))
	case !t.IsNested():
		return append(positions, next), next + len(leafTypes(nil, dt))
	}
	switch dt := arrowbuf.Storage(dt).(type) {
	case *arrow.RunEndEncodedType:
		return leafPositions(positions, next, t, dt.Encoded())
	case *arrow.DictionaryType:
		return leafPositions(positions, next, t, dt.ValueType)
	case arrow.NestedType:
		for i, f := range dt.Fields() {
			positions, next = leafPositions(positions, next, t.Fields[i].Type, f.Type)
		}
	}
	return positions, next
}

// leafTypes appends the type of each leaf of an Arrow type, depth first.
func leafTypes(leaves []arrow.DataType, dt arrow.DataType) []arrow.DataType {
	switch dt := arrowbuf.Storage(dt).(type) {
	case *arrow.RunEndEncodedType:
		return leafTypes(leaves, dt.Encoded())
	case *arrow.DictionaryType:
		if _, text := dt.ValueType.(arrow.BinaryDataType); !text {
			return leafTypes(leaves, dt.ValueType)
		}
	case arrow.NestedType:
		for _, f := range dt.Fields() {
			leaves = leafTypes(leaves, f.Type)
		}
		return leaves
	}
	return append(leaves, dt)
}

// dictionaries appends the dictionary of each of leafTypes, or nil.
func dictionaries(leaves []arrow.ArrayData, d arrow.ArrayData) []arrow.ArrayData {
	switch dt := arrowbuf.Storage(d.DataType()).(type) {
	case *arrow.RunEndEncodedType:
		return dictionaries(leaves, d.Children()[1])
	case *arrow.DictionaryType:
		values, _ := d.Dictionary().(*array.Data)
		if values == nil {
			break
		}
		if _, text := dt.ValueType.(arrow.BinaryDataType); text {
			return append(leaves, values)
		}
		return dictionaries(leaves, values)
	case arrow.NestedType:
		for _, child := range d.Children() {
			leaves = dictionaries(leaves, child)
		}
		return leaves
	}
	return append(leaves, nil)
}

func isOrdered(dt arrow.DataType) bool {
	d, ok := arrowbuf.Storage(dt).(*arrow.DictionaryType)
	return ok && d.Ordered
}

// Categorize gives the Categoricals among the fields of a schema their categories, and makes Enums of the ordered
// ones. dictionary returns those of a leaf, counted depth first, or nil if it has no one list. It is called at
// once for an ordered leaf, and for another when the list is needed.
func Categorize(fields []Field, schema *arrow.Schema, dictionary func(leaf int) arrow.ArrayData) []Field {
	if !AnyCategories(fields) {
		return fields
	}
	leaves := leafTypes(nil, arrow.StructOf(schema.Fields()...))
	load := func(leaf int) *Vector {
		d := dictionary(leaf)
		if d == nil {
			return nil
		}
		v, _ := (&Importer{Copy: true}).Vector(d, Of(String)) // whoever reads the column reports its fault
		return v
	}
	positions, _ := leafPositions(nil, 0, StructOf(fields...), arrow.StructOf(schema.Fields()...))
	next := 0
	return MapLeaves(fields, func(t *Type) *Type {
		leaf := positions[next]
		next++
		if t.Kind != Categorical || t.Categories != nil {
			return t
		}
		if isOrdered(leaves[leaf]) {
			if v := load(leaf); v != nil {
				return EnumOf(NewCategories(func() *Vector { return v })).annotatedLike(t)
			}
		}
		return &Type{Kind: Categorical, Extension: t.Extension, Categories: NewCategories(func() *Vector {
			if v := load(leaf); v != nil && v.Size() <= maxCategoryBytes {
				return v
			}
			return nil
		})}
	})
}

// CategorizeBy is Categorize with the dictionaries of a record, which may be nil. It keeps none of its memory.
func CategorizeBy(fields []Field, schema *arrow.Schema, rec arrow.RecordBatch) []Field {
	if !AnyCategories(fields) {
		return fields
	}
	var found []arrow.ArrayData
	for i, f := range schema.Fields() {
		leaves := make([]arrow.ArrayData, len(leafTypes(nil, f.Type)))
		if rec == nil {
			for k := range leaves {
				leaves[k] = array.NewData(arrow.Null, 0, nil, nil, 0, 0)
			}
		} else if i < int(rec.NumCols()) && fields[i].Type.HasCategories() {
			copy(leaves, soundDictionaries(rec.Column(i)))
		}
		found = append(found, leaves...)
	}
	fields = Categorize(fields, schema, func(leaf int) arrow.ArrayData { return found[leaf] })
	return MapLeaves(fields, func(t *Type) *Type {
		t.Categories.Values() // copies the list now, while the record is alive
		return t
	})
}

// soundDictionaries returns the dictionaries in an array that nobody has checked yet, with nil for a malformed one.
func soundDictionaries(col arrow.Array) []arrow.ArrayData {
	found := dictionaries(nil, col.Data())
	for i, d := range found {
		if d == nil {
			continue
		}
		values := array.MakeFromData(d)
		schema := arrow.NewSchema([]arrow.Field{{Type: d.DataType()}}, nil)
		rec := array.NewRecordBatch(schema, []arrow.Array{values}, int64(d.Len()))
		if seams.Validate(rec, 0) != nil {
			found[i] = nil
		}
		rec.Release()
		values.Release()
	}
	return found
}

// Peek is CategorizeBy for the first record of a stream, which the reader that it returns still gives.
// It reads nothing unless a field has categories.
func Peek(fields []Field, stream array.RecordReader) ([]Field, array.RecordReader) {
	if !AnyCategories(fields) {
		return fields, stream
	}
	categorized := CategorizeBy(fields, stream.Schema(), nil)
	more := stream.Next()
	for more && stream.RecordBatch() != nil {
		rec := stream.RecordBatch()
		categorized = CategorizeBy(fields, stream.Schema(), rec)
		if rec.NumRows() > 0 {
			break
		}
		more = stream.Next()
	}
	return categorized, &peekedReader{RecordReader: stream, more: more}
}

// peekedReader is a reader on which Next has been called once too often.
type peekedReader struct {
	array.RecordReader
	more     bool // what the last call of the reader's own Next gave
	caughtUp bool
}

func (p *peekedReader) Next() bool {
	if p.caughtUp && p.more {
		p.more = p.RecordReader.Next()
	}
	p.caughtUp = true
	return p.more
}
