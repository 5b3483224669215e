package tree

import (
	"encoding/base64"
	"encoding/binary"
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

// arrowType is a member of the Type union in Arrow's Schema.fbs.
type arrowType int

const (
	arrowDecimal   arrowType = 7
	arrowDate      arrowType = 8
	arrowTime      arrowType = 9
	arrowTimestamp arrowType = 10
	arrowInterval  arrowType = 11
	arrowFixedList arrowType = 16
	arrowMap       arrowType = 17
	arrowDuration  arrowType = 18
	arrowRunEnd    arrowType = 22
)

// hint is what a stored Arrow schema says about a field beyond the Parquet schema.
//
// It is read here because arrow-go's reader trusts every length and offset, and gives up on
// the whole schema for one type that it does not know.
type hint struct {
	name                string
	kind                arrowType
	param               int // the unit, the decimal's bits, the list's size, or whether keys are sorted
	zone                string
	dictionary, ordered bool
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
	return root, merge(slices.Concat(f.Keys, root.keys), slices.Concat(f.Values, root.values), arrowKey, originalKey)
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
		h := hint{name: c.Name, dictionary: c.Type == "categorical", ordered: c.Metadata.Ordered, zone: zoneName.FindString(c.Metadata.Timezone)}
		if h.kind = arrowTimestamp; strings.HasPrefix(c.Type, "timedelta") {
			h.kind, h.param = arrowDuration, -1 // in the unit that the Parquet schema gives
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
			seen[k], outKeys, outValues = true, append(outKeys, k), append(outValues, values[i])
		}
	}
	return arrow.NewMetadata(outKeys, outValues)
}

func parseSchema(encoded string, original bool) hint {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) < 12 {
		return hint{}
	}
	if binary.LittleEndian.Uint32(data) == 0xffffffff { // the continuation mark, absent before Arrow 0.15
		data = data[4:]
	}
	b := &flatbuffer{flatbuf.New(data[4:]), original}
	message := b.Follow(0)
	schema := b.Child(message, 2)
	root := hint{children: b.fields(schema, 1, 0)}
	root.keys, root.values = b.Metadata(schema, 2)
	if b.Failed() || b.Scalar(message, 1, 1, 0) != 1 {
		return hint{}
	}
	return root
}

type flatbuffer struct {
	*flatbuf.Reader
	original bool
}

func (b *flatbuffer) fields(table, field, depth int) (hints []hint) {
	if depth > 2*seams.MaxDepth {
		b.Fail()
	}
	start, n := b.Vector(table, field, 4, 128)
	for i := 0; i < n && !b.Failed(); i++ {
		hints = append(hints, b.field(b.Follow(start+4*i), depth))
	}
	return hints
}

func (b *flatbuffer) field(table, depth int) hint {
	params, dictionary := b.Child(table, 3), b.Child(table, 4)
	h := hint{
		kind: arrowType(b.Scalar(table, 2, 1, 0)), children: b.fields(table, 5, depth+1), original: b.original,
		dictionary: dictionary != 0, ordered: b.Scalar(dictionary, 2, 1, 0) != 0,
	}
	switch h.kind {
	case arrowDecimal:
		h.param = b.Scalar(params, 2, 4, 128)
	case arrowDate, arrowTime, arrowDuration:
		h.param = b.Scalar(params, 0, 2, 1)
	case arrowTimestamp:
		h.param, h.zone = b.Scalar(params, 0, 2, 0), b.Text(params, 1)
	case arrowInterval:
		h.param = b.Scalar(params, 0, 2, 0)
	case arrowFixedList:
		h.param = b.Scalar(params, 0, 4, 0)
	case arrowMap:
		h.param = b.Scalar(params, 0, 1, 0)
	case arrowRunEnd:
		if len(h.children) == 2 {
			h = h.children[1]
		}
	}
	h.name = b.Text(table, 0)
	h.keys, h.values = b.Metadata(table, 6)
	return h
}
