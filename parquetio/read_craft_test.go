package parquetio

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// These helpers build files byte by byte, with the quirks of writers that no test can run.

// object is a Thrift struct by field number. Its values are int, bool, string, []byte, object, []any and raw.
type object map[int]any

// raw is a Thrift value as it is: its type, then its bytes.
type raw []byte

func encodeValue(v any) (wire byte, out []byte) {
	switch v := v.(type) {
	case raw:
		return v[0], v[1:]
	case bool:
		if v {
			return 1, nil
		}
		return 2, nil
	case int:
		return 5, binary.AppendVarint(nil, int64(v))
	case string:
		return encodeValue([]byte(v))
	case []byte:
		return 8, append(binary.AppendUvarint(nil, uint64(len(v))), v...)
	case []any:
		out = binary.AppendUvarint([]byte{0xfc}, uint64(len(v)))
		for _, element := range v {
			wire, b := encodeValue(element)
			if out[0] = 0xf0 | wire; wire <= 2 {
				b = []byte{wire}
			}
			out = append(out, b...)
		}
		return 9, out
	}
	for id := range 32 {
		if field, ok := v.(object)[id]; ok {
			wire, b := encodeValue(field)
			out = append(binary.AppendVarint(append(out, wire), int64(id)), b...)
		}
	}
	return 12, append(out, 0)
}

func (o object) bytes() []byte {
	_, b := encodeValue(o)
	return b
}

// with returns a copy that has one more field.
func (o object) with(id int, v any) object {
	out := object{id: v}
	for k, old := range o {
		if k != id {
			out[k] = old
		}
	}
	return out
}

const (
	required = int(format.Required)
	optional = int(format.Optional)
	repeated = int(format.Repeated)

	// Converted types, for field 6 of a schema element.
	utf8Type        = 0
	mapType         = 1
	mapKeyValueType = 2
	listType        = 3
	enumType        = 4
	decimalType     = 5
	timeMillisType  = 7
	uint32Type      = 13
)

func primitive(name string, repetition int, t format.Type) object {
	return object{1: int(t), 3: repetition, 4: name}
}

func group(name string, repetition, children int) object {
	return object{3: repetition, 4: name, 5: children}
}

func le[T any](values ...T) []byte { return mem.Bytes(values) }

func sized(b []byte) []byte { return append(le(uint32(len(b))), b...) }

func byteArrays(values ...string) (out []byte) {
	for _, v := range values {
		out = append(out, sized([]byte(v))...)
	}
	return out
}

// runs encodes each level as a run of one.
func runs(levels ...byte) (out []byte) {
	for _, l := range levels {
		out = append(out, 2, l)
	}
	return out
}

func levels(values ...byte) []byte { return sized(runs(values...)) }

// packed encodes values as one bit-packed run.
func packed(width int, values ...uint64) []byte {
	out := make([]byte, (len(values)+7)/8*width)
	for i, v := range values {
		for b := range bits.Len64(v) {
			out[(i*width+b)/8] |= byte(v>>b&1) << ((i*width + b) % 8)
		}
	}
	return append([]byte{byte((len(values)+7)/8<<1 | 1)}, out...)
}

type page struct {
	header object
	body   []byte
}

func dataPage(n int, e format.Encoding, parts ...[]byte) page {
	body := slices.Concat(parts...)
	return page{object{1: 0, 2: len(body), 5: object{1: n, 2: int(e), 3: 3, 4: 3}}, body}
}

func dictionaryPage(n int, body []byte) page {
	return page{object{1: 2, 2: len(body), 7: object{1: n, 2: 0}}, body}
}

// stored replaces a page's bytes by their compressed form.
func (p page) stored(body []byte) page { return page{p.header, body} }

func (p page) bytes() []byte { return append(p.header.with(3, len(p.body)).bytes(), p.body...) }

// rawChunk is a column chunk. The fields of meta and outer replace those of its ColumnMetaData and ColumnChunk.
type rawChunk struct {
	pages       []page
	meta, outer object
	columnIndex object
}

func pagesOf(pages ...page) rawChunk { return rawChunk{pages: pages} }

// crafted is a file of one row group. The fields of footer replace those of its FileMetaData.
type crafted struct {
	schema []object // without the root, which has one child
	rows   int
	chunks []rawChunk
	footer object
}

func (c crafted) bytes() []byte {
	file, schema := []byte("PAR1"), []any{object{4: "root", 5: 1}}
	for _, e := range c.schema {
		schema = append(schema, e)
	}
	var chunks, orders []any
	for _, ch := range c.chunks {
		var locations []any
		start, values := len(file), 0
		for _, p := range ch.pages {
			for _, id := range []int{5, 8} {
				if h, ok := p.header[id].(object); ok {
					locations = append(locations, object{1: len(file), 2: len(p.bytes()), 3: values})
					values += h[1].(int)
				}
			}
			file = append(file, p.bytes()...)
		}
		meta := object{4: 0, 5: values, 6: len(file) - start, 7: len(file) - start, 9: start}
		for id, v := range ch.meta {
			meta[id] = v
		}
		outer := ch.outer.with(3, meta)
		if ch.columnIndex != nil {
			for i, index := range [][]byte{object{1: locations}.bytes(), ch.columnIndex.bytes()} {
				outer[4+2*i], outer[5+2*i], file = len(file), len(index), append(file, index...)
			}
		}
		chunks, orders = append(chunks, outer), append(orders, object{1: object{}})
	}
	footer := object{1: 1, 2: schema, 3: c.rows, 4: []any{object{1: chunks, 3: c.rows}}, 7: orders}
	for id, v := range c.footer {
		footer[id] = v
	}
	b := footer.bytes()
	return slices.Concat(file, b, le(uint32(len(b))), []byte("PAR1"))
}

func oneColumn(e object, rows int, c rawChunk) crafted {
	return crafted{schema: []object{e}, rows: rows, chunks: []rawChunk{c}}
}
