package tree

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/seams"
)

// The footer keys that hold an Arrow schema. The writer adds the second where Parquet lacks a type or a unit.
const (
	arrowKey    = "ARROW:schema"
	originalKey = "ursus:schema"
)

// maxHintDepth only protects the stack. It is above the depth of any schema that can be read.
const maxHintDepth = 2 * seams.MaxDepth

// unitAsStored is the unit of a duration whose hint leaves that to the Parquet schema.
const unitAsStored = -1

// hint is what a stored Arrow schema says about a field beyond the Parquet schema.
//
// It is read here because arrow-go's reader trusts every length and offset, and gives up on
// the whole schema for one type that it does not know.
type hint struct {
	name                string
	kind                flatbuf.Type
	param               int // the unit, the number's bits, the list's size, or whether keys are sorted
	zone                string
	dictionary, ordered bool
	signed              bool
	original            bool // it comes from originalKey
	keys, values        []string
	children            []hint
}

// storedSchema returns the stored schema, if there is a readable one, and the rest of the footer's metadata.
func storedSchema(f *format.Footer) (hint, arrow.Metadata) {
	var root hint
	for _, key := range []string{originalKey, arrowKey} {
		if i := slices.Index(f.Keys, key); i >= 0 && root.children == nil {
			root = parseSchema(f.Values[i], key == originalKey)
		}
	}
	if i := slices.Index(f.Keys, "pandas"); i >= 0 && root.children == nil {
		root.children = pandasHints(f.Values[i])
	}
	keys := slices.Concat(f.Keys, root.keys)
	values := slices.Concat(f.Values, root.values)
	return root, merge(keys, values, arrowKey, originalKey)
}

// zoneName leaves out what only Python can read, such as dateutil/Europe/Paris and tzutc().
var zoneName = regexp.MustCompile(`^([A-Z]\w*(/[\w+-]+)+|[+-]\d\d:\d\d)$`)

// pandasHints serves fastparquet, which stores no Arrow schema, and calls a timedelta a TIME.
func pandasHints(text string) (hints []hint) {
	var frame struct {
		Columns []struct {
			Name     string `json:"field_name"`
			Type     string `json:"pandas_type"`
			Metadata struct {
				Ordered  bool
				Timezone string
			}
		}
	}
	_ = json.Unmarshal([]byte(text), &frame) // it fills in what has the expected form
	for _, c := range frame.Columns {
		h := hint{
			name:       c.Name,
			kind:       flatbuf.TypeTimestamp,
			zone:       zoneName.FindString(c.Metadata.Timezone),
			dictionary: c.Type == "categorical",
			ordered:    c.Metadata.Ordered,
		}
		if strings.HasPrefix(c.Type, "timedelta") {
			h.kind = flatbuf.TypeDuration
			h.param = unitAsStored
		}
		hints = append(hints, h)
	}
	return hints
}

// merge keeps the first value of each key, and leaves out the hidden keys.
func merge(keys, values []string, hidden ...string) arrow.Metadata {
	var outKeys, outValues []string
	seen := make(map[string]bool, len(keys))
	for i, k := range keys {
		if !seen[k] && !slices.Contains(hidden, k) {
			seen[k] = true
			outKeys = append(outKeys, k)
			outValues = append(outValues, values[i])
		}
	}
	return arrow.NewMetadata(outKeys, outValues)
}

// parseSchema reads an IPC message in base64. One that is damaged gives no hints.
func parseSchema(encoded string, original bool) hint {
	const lengthSize = 4 // of the length before the message
	data, err := base64.StdEncoding.DecodeString(encoded)
	data = bytes.TrimPrefix(data, []byte(flatbuf.Continuation))
	if err != nil || len(data) < lengthSize {
		return hint{}
	}
	b := &flatbuffer{flatbuf.New(data[lengthSize:]), original}
	message := b.Root()
	if b.Int8(message, flatbuf.MessageHeaderType) != flatbuf.HeaderSchema {
		return hint{}
	}
	schema := b.Child(message, flatbuf.MessageHeader)
	root := hint{children: b.fields(schema, flatbuf.SchemaFields, 0)}
	root.keys, root.values = b.Metadata(schema, flatbuf.SchemaMetadata)
	if b.Failed() {
		return hint{}
	}
	return root
}

type flatbuffer struct {
	*flatbuf.Reader
	original bool
}

func (b *flatbuffer) fields(table int, vector flatbuf.Field, depth int) (hints []hint) {
	if depth > maxHintDepth {
		b.Fail()
	}
	for _, field := range b.Fields(table, vector) {
		hints = append(hints, b.field(field, depth))
	}
	return hints
}

func (b *flatbuffer) field(table, depth int) hint {
	const defaultDecimalBits = 128
	params := b.Child(table, flatbuf.FieldType)
	dictionary := b.Child(table, flatbuf.FieldDictionary)
	h := hint{
		kind:       flatbuf.Type(b.Int8(table, flatbuf.FieldTypeTag)),
		children:   b.fields(table, flatbuf.FieldChildren, depth+1),
		original:   b.original,
		dictionary: dictionary != 0,
		ordered:    b.Int8(dictionary, flatbuf.DictionaryEncodingOrdered) != 0,
	}
	switch h.kind {
	case flatbuf.TypeInt:
		h.param = b.Int32(params, flatbuf.IntBitWidth, 0)
		h.signed = b.Int8(params, flatbuf.IntIsSigned) != 0
	case flatbuf.TypeDecimal:
		h.param = b.Int32(params, flatbuf.DecimalBitWidth, defaultDecimalBits)
	case flatbuf.TypeDate:
		h.param = b.Int16(params, flatbuf.TemporalUnit, flatbuf.DateMilliseconds)
	case flatbuf.TypeTime, flatbuf.TypeDuration:
		h.param = b.Int16(params, flatbuf.TemporalUnit, int(arrow.Millisecond))
	case flatbuf.TypeTimestamp:
		h.param = b.Int16(params, flatbuf.TemporalUnit, int(arrow.Second))
		h.zone = b.Text(params, flatbuf.TimestampZone)
	case flatbuf.TypeInterval:
		h.param = b.Int16(params, flatbuf.TemporalUnit, flatbuf.IntervalYearMonth)
	case flatbuf.TypeFixedSizeList:
		h.param = b.Int32(params, flatbuf.FixedSizeListSize, 0)
	case flatbuf.TypeMap:
		h.param = b.Int8(params, flatbuf.MapKeysSorted)
	case flatbuf.TypeRunEndEncoded:
		if len(h.children) == 2 { // the run ends, then the values
			h = h.children[1]
		}
	}
	h.name = b.Text(table, flatbuf.FieldName)
	h.keys, h.values = b.Metadata(table, flatbuf.FieldMetadata)
	return h
}
