package ipcio

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// maxUnbacked is the longest array that needs no bytes to show for its length. Nulls, runs and empty structs take
// no room in a file, but they do in memory.
const maxUnbacked = 1 << 28

// longSize is the size of each number in a batch's vectors. A FieldNode and a Buffer are two such numbers.
const longSize = 8

// batch is the arrays of a RecordBatch table, none of whose bytes is read yet.
type batch struct {
	rows    int
	columns []*node
}

// batchParser takes a RecordBatch's nodes, buffers and variadic counts, which follow the schema's fields depth first.
type batchParser struct {
	*message
	nodes, buffers, variadicCounts longs

	codec     int
	unclaimed int // the bytes of the body that no buffer has taken yet

	largest int // the most that any buffer can hold
	longest int // of the arrays
}

// longs is what is left of a vector of 64-bit numbers. Taking too many fails the reader.
type longs struct {
	reader   *flatbuf.Reader
	at, left int
}

func longsOf(b *flatbuf.Reader, table int, field flatbuf.Field, perElement int) longs {
	start, n := b.Vector(table, field, perElement*longSize)
	return longs{reader: b, at: start, left: n * perElement}
}

func (v *longs) next() int {
	if v.left == 0 {
		v.reader.Fail()
		return 0
	}
	value := v.reader.Number(v.at, longSize)
	v.at += longSize
	v.left--
	return value
}

// parseBatch makes sure that a RecordBatch table has the arrays of these columns, and that its body can bear out their
// lengths.
func parseBatch(m *message, table int, columns []*field) (*batch, error) {
	p := batchParser{
		message:        m,
		nodes:          longsOf(m.Reader, table, flatbuf.RecordBatchNodes, 2),
		buffers:        longsOf(m.Reader, table, flatbuf.RecordBatchBuffers, 2),
		variadicCounts: longsOf(m.Reader, table, flatbuf.RecordBatchVariadicCounts, 1),
		codec:          noCodec,
		unclaimed:      m.bodyLength,
	}
	parsed, err := p.batch(table, columns)
	if m.Failed() {
		return nil, errDamaged
	}
	return parsed, err
}

func (p *batchParser) batch(table int, columns []*field) (*batch, error) {
	if compression := p.Child(table, flatbuf.RecordBatchCompression); compression != 0 {
		p.codec = p.Int8(compression, flatbuf.BodyCompressionCodec)
		if p.codec != flatbuf.CodecLZ4Frame && p.codec != flatbuf.CodecZstd {
			return nil, damaged("a batch names the unknown codec %d", p.codec)
		}
	}
	parsed := &batch{rows: p.Int64(table, flatbuf.RecordBatchLength), columns: make([]*node, len(columns))}
	if table == 0 || parsed.rows < 0 {
		return nil, errDamaged
	}
	for i, f := range columns {
		a, err := p.array(f)
		if err != nil {
			return nil, err
		}
		if a.length != parsed.rows {
			return nil, damaged("column %d has %d rows in a batch of %d", i, a.length, parsed.rows)
		}
		parsed.columns[i] = a
	}
	if longest := max(parsed.rows, p.longest); longest > max(maxUnbacked, 8*p.largest) {
		return nil, errs.New(errs.Data, "an Arrow batch of %d bytes claims %d values: it is damaged, or must be "+
			"written in batches of at most %d", p.bodyLength, longest, maxUnbacked)
	}
	return parsed, nil
}

// array parses one array and its children.
func (p *batchParser) array(f *field) (*node, error) {
	a := &node{field: f}
	a.length = p.nodes.next()
	a.nulls = p.nodes.next()
	if a.nulls < 0 || a.nulls > a.length {
		return nil, damaged("an array has %d values, of which %d are null", a.length, a.nulls)
	}
	p.longest = max(p.longest, a.length)
	if err := p.ownBuffers(a); err != nil {
		return nil, err
	}
	for _, childField := range f.fields {
		child, err := p.array(childField)
		if err != nil {
			return nil, err
		}
		a.children = append(a.children, child)
	}
	return a, nil
}

func (p *batchParser) ownBuffers(a *node) error {
	t := arrowbuf.Storage(a.typ)
	switch t.ID() {
	case arrow.NULL:
		return nil
	case arrow.RUN_END_ENCODED:
		if p.version >= flatbuf.Version5 { // before that, every other type had a validity bitmap
			return nil
		}
	case arrow.SPARSE_UNION, arrow.DENSE_UNION:
		return errs.New(errs.Unsupported, "the Arrow type %s is not supported", t)
	}
	validityBits := min(a.nulls, 1) // the bitmap may be left out if nothing is null
	validity, err := p.buffer(a.length, validityBits)
	if err != nil {
		return err
	}
	if a.nulls > 0 {
		a.validity = validity
	}
	widths := bitsPerValue(t)
	if _, isView := t.(arrow.BinaryViewDataType); isView {
		blocks := p.variadicCounts.next()
		if blocks < 0 || blocks > p.buffers.left/2 {
			return damaged("an array of views claims %d buffers", blocks)
		}
		widths = append(widths, make([]int, blocks)...)
	}
	for _, bits := range widths {
		b, err := p.buffer(a.length, bits)
		if err != nil {
			return err
		}
		b.numbers = numberSizes(t, bits)
		a.buffers = append(a.buffers, b)
	}
	return nil
}

// bitsPerValue returns what a value takes, at least, in each buffer after the validity bitmap.
func bitsPerValue(t arrow.DataType) []int {
	switch t.ID() {
	case arrow.STRING, arrow.BINARY:
		return []int{32, 0}
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		return []int{64, 0}
	case arrow.STRING_VIEW, arrow.BINARY_VIEW:
		return []int{8 * arrow.ViewHeaderSizeBytes}
	case arrow.LIST, arrow.MAP:
		return []int{32}
	case arrow.LARGE_LIST:
		return []int{64}
	case arrow.LIST_VIEW:
		return []int{32, 32}
	case arrow.LARGE_LIST_VIEW:
		return []int{64, 64}
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok { // a dictionary is one, with the width of its indices
		return []int{fixed.BitWidth()}
	}
	return nil
}

// numberSizes returns the sizes of the numbers that make up a value of so many bits.
func numberSizes(t arrow.DataType, bits int) []int {
	switch {
	case bits <= 8 || t.ID() == arrow.FIXED_SIZE_BINARY:
		return nil
	case t.ID() == arrow.INTERVAL_DAY_TIME:
		return []int{4, 4}
	case t.ID() == arrow.INTERVAL_MONTH_DAY_NANO:
		return []int{4, 4, 8}
	}
	return []int{bits / 8}
}

// buffer parses the next buffer, which must hold some values of bits each.
func (p *batchParser) buffer(values, bits int) (*buffer, error) {
	offset := p.buffers.next()
	size := p.buffers.next()
	if size == 0 {
		offset = 0
	}
	if offset < 0 || size < 0 || size > p.bodyLength-offset {
		return nil, damaged("a buffer of %d bytes at offset %d lies outside its batch", size, offset)
	}
	// Buffers that shared their bytes would let a small file stand for any amount of data.
	p.unclaimed -= size
	if p.unclaimed < 0 {
		return nil, damaged("the buffers of a batch overlap")
	}
	b := &buffer{offset: offset, storedSize: size, codec: p.codec, values: values, bits: bits}
	if p.codec != noCodec {
		size = mostContent(size)
	}
	p.largest = max(p.largest, size)
	return b, b.checkSize(size)
}
