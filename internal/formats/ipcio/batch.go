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

// sizes are those of a batch's buffers, once decompressed.
type sizes struct{ total, largest int }

// batch takes a RecordBatch's nodes, buffers and variadic counts in the order in which arrow-go's loader does.
// That loader reads past the end of each of these vectors.
type batch struct {
	nodes, buffers, variadicCounts longs

	version    int
	body       []byte
	unclaimed  int // the bytes of the body that no buffer has taken yet
	compressed bool
	codec      int

	sizes   sizes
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

// checkBatch makes sure that a RecordBatch table has the arrays of these columns, and that its body bears out their
// lengths. A fault either fails b or is returned. What the buffers hold is left to seams.Validate.
func checkBatch(b *flatbuf.Reader, table, version int, body []byte, columns []arrow.DataType) (sizes, error) {
	compression := b.Child(table, flatbuf.RecordBatchCompression)
	c := batch{
		nodes:          longsOf(b, table, flatbuf.RecordBatchNodes, 2),
		buffers:        longsOf(b, table, flatbuf.RecordBatchBuffers, 2),
		variadicCounts: longsOf(b, table, flatbuf.RecordBatchVariadicCounts, 1),
		version:        version,
		body:           body,
		unclaimed:      len(body),
		compressed:     compression != 0,
		codec:          b.Int8(compression, flatbuf.BodyCompressionCodec),
	}
	if c.codec != flatbuf.CodecLZ4Frame && c.codec != flatbuf.CodecZstd {
		return sizes{}, damaged("a batch names the unknown codec %d", c.codec)
	}
	rows := b.Int64(table, flatbuf.RecordBatchLength)
	if table == 0 || rows < 0 {
		return sizes{}, errDamaged
	}
	for i, t := range columns {
		length, err := c.array(t)
		if err != nil {
			return sizes{}, err
		}
		if length != rows {
			return sizes{}, damaged("column %d has %d rows in a batch of %d", i, length, rows)
		}
	}
	if longest := max(rows, c.longest); longest > max(maxUnbacked, 8*c.sizes.largest) {
		return sizes{}, errs.New(errs.Data, "an Arrow batch of %d bytes claims %d values: it is damaged, or must be "+
			"written in batches of at most %d", c.sizes.total, longest, maxUnbacked)
	}
	return c.sizes, nil
}

// array checks one array and its children, and returns its length.
func (c *batch) array(t arrow.DataType) (int, error) {
	length := c.nodes.next()
	nulls := c.nodes.next()
	if nulls < 0 || nulls > length {
		return 0, damaged("an array has %d values, of which %d are null", length, nulls)
	}
	c.longest = max(c.longest, length)

	t = arrowbuf.Storage(t)
	if err := c.ownBuffers(t, length, nulls); err != nil {
		return 0, err
	}
	if nested, ok := t.(arrow.NestedType); ok {
		for _, child := range nested.Fields() {
			if _, err := c.array(child.Type); err != nil {
				return 0, err
			}
		}
	}
	return length, nil
}

func (c *batch) ownBuffers(t arrow.DataType, length, nulls int) error {
	switch t.ID() {
	case arrow.NULL:
		return nil
	case arrow.RUN_END_ENCODED:
		if c.version >= flatbuf.Version5 { // before that, every other type had a validity bitmap
			return nil
		}
	case arrow.SPARSE_UNION, arrow.DENSE_UNION:
		return errs.New(errs.Unsupported, "the Arrow type %s is not supported", t)
	}
	validityBits := min(nulls, 1) // the bitmap may be left out if nothing is null
	if err := c.buffer(length, validityBits); err != nil {
		return err
	}
	for _, bits := range bitsPerValue(t) {
		if err := c.buffer(length, bits); err != nil {
			return err
		}
	}
	if _, isView := t.(arrow.BinaryViewDataType); !isView {
		return nil
	}
	count := c.variadicCounts.next()
	if count < 0 || count > c.buffers.left/2 {
		return damaged("an array of views claims %d buffers", count)
	}
	for range count {
		if err := c.buffer(0, 0); err != nil {
			return err
		}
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

// buffer checks the next buffer, which must hold some values of bits each.
func (c *batch) buffer(values, bits int) error {
	offset := c.buffers.next()
	size := c.buffers.next()
	if size != 0 && (offset < 0 || size < 0 || size > len(c.body)-offset) {
		return damaged("a buffer of %d bytes at offset %d lies outside its batch", size, offset)
	}
	// Buffers that shared their bytes would let a small file stand for any amount of data.
	c.unclaimed -= size
	if c.unclaimed < 0 {
		return damaged("the buffers of a batch overlap")
	}
	if c.compressed && size > 0 {
		var err error
		size, err = decompressedSize(c.codec, c.body[offset:][:size])
		if err != nil {
			return err
		}
	}
	if bits < 0 || bits > 0 && 8*size/bits < values {
		return damaged("a buffer of %d bytes is too short for %d values of %d bits", size, values, bits)
	}
	c.sizes.total += size
	c.sizes.largest = max(c.sizes.largest, size)
	return nil
}
