package ipcio

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

// maxDepth only protects the stack. It is above the limit of seams, whose error names the column.
const maxDepth = 2 * seams.MaxDepth

// schema says what each batch must hold.
type schema struct {
	fields       []field
	columns      []arrow.DataType         // of a record batch
	dictionaries map[int][]arrow.DataType // the one column of a dictionary batch, by its id
}

// field holds what arrow-go's schema leaves out.
type field struct {
	dictionaryID int
	children     []field
}

// checkSchema visits every string and vector that arrow-go will, so that b fails if one is damaged.
func checkSchema(b *flatbuf.Reader, table int) *schema {
	b.Metadata(table, flatbuf.SchemaMetadata)
	return &schema{
		fields:       checkFields(b, b.Fields(table, flatbuf.SchemaFields), 0),
		dictionaries: map[int][]arrow.DataType{},
	}
}

func checkFields(b *flatbuf.Reader, tables []int, depth int) []field {
	const typeIDSize = 4
	if depth > maxDepth {
		b.Fail()
		return nil
	}
	fields := make([]field, len(tables))
	for i, table := range tables {
		b.Text(table, flatbuf.FieldName)
		b.Metadata(table, flatbuf.FieldMetadata)
		parameters := b.Child(table, flatbuf.FieldType)
		switch flatbuf.Type(b.Int8(table, flatbuf.FieldTypeTag)) {
		case flatbuf.TypeTimestamp:
			b.Text(parameters, flatbuf.TimestampZone)
		case flatbuf.TypeUnion:
			b.Vector(parameters, flatbuf.UnionTypeIDs, typeIDSize)
		}
		encoding := b.Child(table, flatbuf.FieldDictionary)
		fields[i].dictionaryID = b.Int64(encoding, flatbuf.DictionaryEncodingID)
		fields[i].children = checkFields(b, b.Fields(table, flatbuf.FieldChildren), depth+1)
	}
	return fields
}

// setTypes takes the types as arrow-go has read them, since it will load each batch by those.
func (s *schema) setTypes(parsed *arrow.Schema) {
	for i, f := range parsed.Fields() {
		s.columns = append(s.columns, f.Type)
		s.findDictionaries(f.Type, s.fields[i])
	}
}

func (s *schema) findDictionaries(t arrow.DataType, f field) {
	t = arrowbuf.Storage(t)
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = dictionary.ValueType
		s.dictionaries[f.dictionaryID] = []arrow.DataType{t}
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for i, child := range nested.Fields() {
			s.findDictionaries(child.Type, f.children[i])
		}
	}
}
