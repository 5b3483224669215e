// Package flatbuf reads the flatbuffers of Arrow's IPC format without trusting a length or an offset.
package flatbuf

// Reader reads tables by position. Position 0 is an absent table.
type Reader struct {
	data   []byte
	budget int // strings and tables may be shared, so work is bounded apart from the offsets; a fault spends it all
}

// New returns a reader of one flatbuffer.
func New(data []byte) *Reader { return &Reader{data, 16 * len(data)} }

// Fail marks the buffer as damaged.
func (b *Reader) Fail() { b.budget = -1 }

// Failed reports whether anything read so far was out of bounds, or too much.
func (b *Reader) Failed() bool { return b.budget < 0 }

// Number reads a signed little-endian integer.
func (b *Reader) Number(at, size int) int {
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

// Follow returns the position that the offset at a position points to.
func (b *Reader) Follow(at int) int { return at + b.Number(at, 4) }

// slot returns the position of a table's field, or 0.
func (b *Reader) slot(table, field int) int {
	if table == 0 {
		return 0
	}
	vtable := table - b.Number(table, 4)
	if 4+2*field >= b.Number(vtable, 2) {
		return 0
	}
	if offset := b.Number(vtable+4+2*field, 2); offset != 0 {
		return table + offset
	}
	return 0
}

// Scalar returns a table's integer field of size bytes, or fallback if it is absent.
func (b *Reader) Scalar(table, field, size, fallback int) int {
	if at := b.slot(table, field); at != 0 {
		return b.Number(at, size)
	}
	return fallback
}

// Child returns the position of a table's table, string or vector, or 0.
func (b *Reader) Child(table, field int) int {
	if at := b.slot(table, field); at != 0 {
		return b.Follow(at)
	}
	return 0
}

// Vector returns the start and length of a vector whose elements take size bytes, and charges cost for each.
func (b *Reader) Vector(table, field, size, cost int) (start, n int) {
	at := b.Child(table, field)
	if at == 0 {
		return 0, 0
	}
	n = b.Number(at, 4)
	if b.budget < 0 || n < 0 || at+4+n*size > len(b.data) {
		b.budget = -1
		return 0, 0
	}
	b.budget -= n * cost
	return at + 4, n
}

// Text returns a table's string field.
func (b *Reader) Text(table, field int) string {
	start, n := b.Vector(table, field, 1, 1)
	return string(b.data[start : start+n])
}

// Metadata returns a table's vector of Arrow's key-value pairs.
func (b *Reader) Metadata(table, field int) (keys, values []string) {
	start, n := b.Vector(table, field, 4, 32)
	for i := 0; i < n && b.budget >= 0; i++ {
		pair := b.Follow(start + 4*i)
		keys, values = append(keys, b.Text(pair, 0)), append(values, b.Text(pair, 1))
	}
	return keys, values
}
