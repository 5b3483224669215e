package column

import (
	"bytes"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/variants"
)

// A writer may shred a variant: it moves the values, or the fields or elements, that have an expected type out of the
// encoded value and into ordinary columns. This file puts them back, as Parquet's VariantShredding.md specifies.

// The fields of a variant's storage, which may be in any order.
const (
	metadataField = "metadata"
	encodedField  = "value"
	typedField    = "typed_value"
)

// storesVariant reports whether t is a storage that the variant extension allows.
func storesVariant(t *Type) bool {
	var names []string
	for _, f := range t.Fields {
		if f.Name != typedField && !f.Type.Equal(Of(Blob)) {
			return false
		}
		names = append(names, f.Name)
	}
	slices.Sort(names)
	allowed := [][]string{
		{metadataField, encodedField}, {metadataField, typedField}, {metadataField, typedField, encodedField},
	}
	return slices.ContainsFunc(allowed, func(want []string) bool { return slices.Equal(names, want) })
}

// variants checks an array of variants, shredded or not, and writes each anew in the canonical form.
// A child array may have rows with no bytes at all, which stand under the null rows of its parent.
func (im *Importer) variants(d arrow.ArrayData, isChild bool) *Vector {
	dt := arrowbuf.Storage(d.DataType())
	storage := typeFromArrow(dt)
	if !storesVariant(storage) {
		variants.Fail("it is stored as %s", dt)
	}
	stored := new(Importer).vector(d, storage) // Nothing of it is kept, so nothing needs copying.
	metadata := stored.Kids[slices.IndexFunc(storage.Fields, func(f Field) bool { return f.Name == metadataField })]
	root := newShredded(stored, dt)
	out := NewBuilder(variantType, stored.Len)
	var keys variant.Metadata
	for row := range stored.Len {
		var keyBytes []byte
		if !metadata.IsNull(row) {
			keyBytes = metadata.Bytes(row)
		}
		if stored.IsNull(row) || isChild && len(keyBytes) == 0 && len(root.encodedAt(row)) == 0 {
			out.AppendNull()
			continue
		}
		if len(keyBytes) == 0 || !bytes.Equal(keyBytes, keys.Bytes()) {
			var err error
			keys, err = variant.NewMetadata(keyBytes)
			if err != nil {
				variants.Fail("%w", err)
			}
		}
		value, err := variants.Build(func(w *variants.Writer) { root.write(w, keys, row) })
		if err != nil {
			panic(err)
		}
		out.AppendVariant(value)
	}
	return out.Finish()
}

// shredded is a group that holds a value in each row, either encoded or typed.
type shredded struct {
	encoded, typed *Vector // nil if the group has no such field
	element        *shredded
	fields         []*shredded
	names          map[string]bool // of the fields
}

// newShredded takes a group apart. dt is its Arrow type.
func newShredded(group *Vector, dt arrow.DataType) *shredded {
	fields, ok := dt.(*arrow.StructType)
	if !ok {
		variants.Fail("a shredded field or element is a %s, and not a group", dt)
	}
	s := &shredded{}
	for i, f := range fields.Fields() {
		kid := group.Field(i)
		switch {
		case f.Name == typedField:
			s.setTyped(kid, arrowbuf.Storage(f.Type))
		case f.Name == encodedField && kid.Type.Kind == Blob:
			s.encoded = kid
		case f.Name != metadataField:
			variants.Fail("a shredded group has the field %q of type %s", f.Name, f.Type)
		}
	}
	return s
}

func (s *shredded) setTyped(typed *Vector, dt arrow.DataType) {
	s.typed = typed
	t := typed.Type
	if list, ok := dt.(arrow.ListLikeType); ok && t.Kind != Map {
		s.element = newShredded(typed.Kids[0], list.Elem())
		return
	}
	if object, ok := dt.(*arrow.StructType); ok {
		s.names = map[string]bool{}
		for i, f := range object.Fields() {
			s.fields = append(s.fields, newShredded(typed.Kids[i], f.Type))
			s.names[f.Name] = true
		}
		return
	}
	bareFixedBytes := dt.ID() == arrow.FIXED_SIZE_BINARY && !t.IsUUID()
	if !t.IsVariantScalar() || t.IsUnsigned() || bareFixedBytes {
		variants.Fail("values cannot be shredded as %s", dt)
	}
}

func (s *shredded) hasEncoded(row int) bool { return s.encoded != nil && !s.encoded.IsNull(row) }

func (s *shredded) hasTyped(row int) bool { return s.typed != nil && !s.typed.IsNull(row) }

func (s *shredded) encodedAt(row int) []byte {
	if !s.hasEncoded(row) {
		return nil
	}
	return s.encoded.Bytes(row)
}

func (s *shredded) write(w *variants.Writer, keys variant.Metadata, row int) {
	switch {
	case !s.hasTyped(row) && !s.hasEncoded(row):
		w.Null()
	case !s.hasTyped(row):
		variants.NewReader(keys, s.encoded.Bytes(row)).Copy(w)
	case s.names != nil:
		s.writeObject(w, keys, row)
	case s.hasEncoded(row):
		variants.Fail("a value that is no object is both encoded and shredded")
	case s.element != nil:
		_, lo, hi := s.typed.Span(row)
		w.Array(hi-lo, func(i int) { s.element.write(w, keys, lo+i) })
	default:
		s.typed.WriteVariantScalar(w, row)
	}
}

// writeObject joins the fields that are still encoded with the shredded ones that the row has.
func (s *shredded) writeObject(w *variants.Writer, keys variant.Metadata, row int) {
	var (
		names        []string
		writeEncoded func(i int)
		present      []*shredded
	)
	if s.hasEncoded(row) {
		names, writeEncoded = variants.NewReader(keys, s.encoded.Bytes(row)).Fields(w)
	}
	for _, name := range names {
		if s.names[name] {
			variants.Fail("the field %.40q is both encoded and shredded", name)
		}
	}
	encoded := len(names)
	for i, field := range s.fields {
		if field.hasTyped(row) || field.hasEncoded(row) {
			names = append(names, s.typed.Type.Fields[i].Name)
			present = append(present, field)
		}
	}
	w.Object(names, func(i int) {
		if i < encoded {
			writeEncoded(i)
		} else {
			present[i-encoded].write(w, keys, row)
		}
	})
}
