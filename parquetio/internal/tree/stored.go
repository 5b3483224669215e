package tree

import (
	"encoding/base64"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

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
	return root, merge(slices.Concat(f.Keys, root.keys), slices.Concat(f.Values, root.values), arrowKey, originalKey)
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
	// Flatbuffers may share strings and tables, so the work is bounded apart from the offsets.
	b := &flatbuffer{data: data[4:], budget: 16 * len(data), original: original}
	message := b.follow(0)
	schema := b.child(message, 2)
	root := hint{children: b.fields(schema, 1, 0)}
	root.keys, root.values = b.metadata(schema, 2)
	if b.budget < 0 || b.scalar(message, 1, 1, 0) != 1 {
		return hint{}
	}
	return root
}

// flatbuffer reads tables by position. Position 0 is an absent table, and any fault spends the budget.
type flatbuffer struct {
	data     []byte
	budget   int
	original bool
}

// number reads a signed little-endian integer.
func (b *flatbuffer) number(at, size int) int {
	if at < 0 || at+size > len(b.data) {
		b.budget = -1
		return 0
	}
	v := int(int8(b.data[at+size-1]))
	for i := size - 2; i >= 0; i-- {
		v = v<<8 | int(b.data[at+i])
	}
	return v
}

func (b *flatbuffer) follow(at int) int { return at + b.number(at, 4) }

// slot returns the position of a table's field, or 0.
func (b *flatbuffer) slot(table, field int) int {
	if table == 0 {
		return 0
	}
	vtable := table - b.number(table, 4)
	if 4+2*field >= b.number(vtable, 2) {
		return 0
	}
	if offset := b.number(vtable+4+2*field, 2); offset != 0 {
		return table + offset
	}
	return 0
}

func (b *flatbuffer) scalar(table, field, size, fallback int) int {
	if at := b.slot(table, field); at != 0 {
		return b.number(at, size)
	}
	return fallback
}

func (b *flatbuffer) child(table, field int) int {
	if at := b.slot(table, field); at != 0 {
		return b.follow(at)
	}
	return 0
}

// vector returns the start and length of a vector whose elements take size bytes, and charges cost for each.
func (b *flatbuffer) vector(table, field, size, cost int) (start, n int) {
	at := b.child(table, field)
	if at == 0 {
		return 0, 0
	}
	n = b.number(at, 4)
	if b.budget < 0 || n < 0 || at+4+n*size > len(b.data) {
		b.budget = -1
		return 0, 0
	}
	b.budget -= n * cost
	return at + 4, n
}

func (b *flatbuffer) text(table, field int) string {
	start, n := b.vector(table, field, 1, 1)
	return string(b.data[start : start+n])
}

func (b *flatbuffer) metadata(table, field int) (keys, values []string) {
	start, n := b.vector(table, field, 4, 32)
	for i := 0; i < n && b.budget >= 0; i++ {
		pair := b.follow(start + 4*i)
		keys, values = append(keys, b.text(pair, 0)), append(values, b.text(pair, 1))
	}
	return keys, values
}

func (b *flatbuffer) fields(table, field, depth int) (hints []hint) {
	if depth > 2*seams.MaxDepth {
		b.budget = -1
	}
	start, n := b.vector(table, field, 4, 128)
	for i := 0; i < n && b.budget >= 0; i++ {
		hints = append(hints, b.field(b.follow(start+4*i), depth))
	}
	return hints
}

func (b *flatbuffer) field(table, depth int) hint {
	params, dictionary := b.child(table, 3), b.child(table, 4)
	h := hint{
		kind: arrowType(b.scalar(table, 2, 1, 0)), children: b.fields(table, 5, depth+1), original: b.original,
		dictionary: dictionary != 0, ordered: b.scalar(dictionary, 2, 1, 0) != 0,
	}
	switch h.kind {
	case arrowDecimal:
		h.param = b.scalar(params, 2, 4, 128)
	case arrowDate, arrowTime, arrowDuration:
		h.param = b.scalar(params, 0, 2, 1)
	case arrowTimestamp:
		h.param, h.zone = b.scalar(params, 0, 2, 0), b.text(params, 1)
	case arrowInterval:
		h.param = b.scalar(params, 0, 2, 0)
	case arrowFixedList:
		h.param = b.scalar(params, 0, 4, 0)
	case arrowMap:
		h.param = b.scalar(params, 0, 1, 0)
	case arrowRunEnd:
		if len(h.children) == 2 {
			h = h.children[1]
		}
	}
	h.name = b.text(table, 0)
	h.keys, h.values = b.metadata(table, 6)
	return h
}
