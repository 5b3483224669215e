package ipcio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/endian"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

// maxDepth only protects the stack. It is above the limit of seams, whose error names the column.
const maxDepth = 2 * seams.MaxDepth

// schema says what each batch must hold.
type schema struct {
	parsed       *arrow.Schema
	isBigEndian  bool
	columns      []*field       // of a record batch
	dictionaries map[int]*field // the one column of a dictionary batch, by its id
}

// field is the type of an array, with what arrow-go's schema leaves out.
type field struct {
	typ    arrow.DataType
	fields []*field // of its children in a batch

	isPolarsInteger bool

	// These are for a dictionary type, whose values come in batches of their own.
	dictionaryID int
	values       *field
}

// parseSchema has arrow-go parse a schema, after visiting every string and vector that it will.
func parseSchema(m *message) (*schema, error) {
	if m == nil {
		return nil, errTruncated
	}
	if m.kind != flatbuf.HeaderSchema {
		return nil, errDamaged
	}
	m.Metadata(m.header, flatbuf.SchemaMetadata)
	tables := m.Fields(m.header, flatbuf.SchemaFields)
	columns := checkFields(m.Reader, tables, 0)
	if m.Failed() {
		return nil, errDamaged
	}
	if i := slices.IndexFunc(columns, (*field).holdsPolarsInteger); i >= 0 {
		return nil, errs.New(errs.Unsupported,
			"column %q: the 128-bit integers of Polars are not an Arrow type: cast them to Decimal(38, 0), or write Parquet",
			m.Text(tables[i], flatbuf.FieldName))
	}
	parser, err := ipc.NewReaderFromMessageReader(onlyMessage(m.metadata), ipc.WithEnsureNativeEndian(false))
	if err != nil {
		return nil, err
	}
	if err := arrowbuf.CheckMaps(parser.Schema()); err != nil {
		return nil, err
	}
	s := &schema{
		parsed:       parser.Schema(),
		isBigEndian:  !parser.Schema().IsNativeEndian(),
		columns:      columns,
		dictionaries: map[int]*field{},
	}
	if s.isBigEndian {
		s.parsed = s.parsed.WithEndianness(endian.NativeEndian)
	}
	for i, f := range s.parsed.Fields() {
		if err := s.setType(columns[i], f.Type); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// onlyMessage is an ipc.MessageReader of a message without a body.
type onlyMessage []byte

func (onlyMessage) Retain()  {}
func (onlyMessage) Release() {}

func (metadata onlyMessage) Message() (*ipc.Message, error) {
	return ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(nil)), nil
}

func checkFields(b *flatbuf.Reader, tables []int, depth int) []*field {
	const typeIDSize = 4
	if depth > maxDepth {
		b.Fail()
		return nil
	}
	fields := make([]*field, len(tables))
	for i, table := range tables {
		b.Text(table, flatbuf.FieldName)
		b.Metadata(table, flatbuf.FieldMetadata)
		parameters := b.Child(table, flatbuf.FieldType)
		isPolarsInteger := false
		switch flatbuf.Type(b.Int8(table, flatbuf.FieldTypeTag)) {
		case flatbuf.TypeInt:
			isPolarsInteger = b.Int32(parameters, flatbuf.IntBitWidth, 0) == flatbuf.PolarsIntBits
		case flatbuf.TypeTimestamp:
			b.Text(parameters, flatbuf.TimestampZone)
		case flatbuf.TypeUnion:
			b.Vector(parameters, flatbuf.UnionTypeIDs, typeIDSize)
		}
		encoding := b.Child(table, flatbuf.FieldDictionary)
		fields[i] = &field{
			dictionaryID:    b.Int64(encoding, flatbuf.DictionaryEncodingID),
			fields:          checkFields(b, b.Fields(table, flatbuf.FieldChildren), depth+1),
			isPolarsInteger: isPolarsInteger,
		}
	}
	return fields
}

func (f *field) holdsPolarsInteger() bool {
	return f.isPolarsInteger || slices.ContainsFunc(f.fields, (*field).holdsPolarsInteger)
}

// setType gives a field and its children the types that arrow-go has parsed.
func (s *schema) setType(f *field, t arrow.DataType) error {
	f.typ = t
	children := f.fields
	f.fields = nil
	switch t := arrowbuf.Storage(t).(type) {
	case *arrow.DictionaryType:
		f.values = &field{fields: children}
		s.dictionaries[f.dictionaryID] = f.values
		return s.setType(f.values, t.ValueType)
	case arrow.BinaryViewDataType:
		if s.isBigEndian {
			return errs.New(errs.Unsupported, "the Arrow type %s is not supported in a big-endian file", t)
		}
	case arrow.NestedType:
		f.fields = children[:t.NumFields()]
		for i, child := range t.Fields() {
			if err := s.setType(f.fields[i], child.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// eachDictionary visits the fields of a dictionary type, at any depth.
func (f *field) eachDictionary(visit func(*field)) {
	if f.values != nil {
		visit(f)
		f.values.eachDictionary(visit)
	}
	for _, child := range f.fields {
		child.eachDictionary(visit)
	}
}
