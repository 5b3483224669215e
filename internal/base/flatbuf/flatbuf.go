// Package flatbuf reads the flatbuffers of Arrow's IPC format without trusting a length or an offset.
//
// Its verdict also decides what arrow-go may read, so where it does not fail, it finds each field in the same
// place as the flatbuffers library does. That library has no verifier in Go.
package flatbuf

// The sizes of the format's own numbers, in bytes.
const (
	offsetSize = 4 // also of a vector's length
	slotSize   = 2 // of an entry in a vtable
)

// vtableHeader is the number of entries before those of the fields: the vtable's size and the table's.
const vtableHeader = 2

// Tables and strings can be shared, so a small buffer can describe an exponentially large tree. A reader therefore
// has a budget in proportion to its buffer, and pays for each element that it visits.
const (
	budgetPerByte = 16
	pairCost      = 32
	fieldCost     = 256 // a Field that shares nothing takes more than 16 bytes
)

// Reader reads tables by position. Position 0 is an absent table.
type Reader struct {
	data   []byte
	budget int // negative after any fault
}

// New returns a reader of one flatbuffer.
func New(data []byte) *Reader { return &Reader{data: data, budget: budgetPerByte * len(data)} }

// Fail marks the buffer as damaged.
func (b *Reader) Fail() { b.budget = -1 }

// Failed reports whether anything read so far was out of bounds, or too much.
func (b *Reader) Failed() bool { return b.budget < 0 }

// Number reads a signed little-endian integer of size bytes.
func (b *Reader) Number(at, size int) int {
	if at < 0 || at > len(b.data)-size {
		b.Fail()
		return 0
	}
	v := int(int8(b.data[at+size-1]))
	for i := size - 2; i >= 0; i-- {
		v = v<<8 | int(b.data[at+i])
	}
	return v
}

func (b *Reader) vtableEntry(vtable, index int) int {
	return int(uint16(b.Number(vtable+slotSize*index, slotSize)))
}

// Root returns the position of the root table.
func (b *Reader) Root() int { return b.follow(0) }

// follow returns the position that the offset at a position points to. Offsets only point forward, so there are
// no cycles. The flatbuffers library would let a large one wrap around.
func (b *Reader) follow(at int) int {
	offset := b.Number(at, offsetSize)
	if offset <= 0 || offset >= len(b.data)-at {
		b.Fail()
		return 0
	}
	return at + offset
}

// slot returns the position of a table's field, or 0.
func (b *Reader) slot(table int, field Field) int {
	if table == 0 {
		return 0
	}
	vtable := table - b.Number(table, offsetSize)
	vtableSize := b.vtableEntry(vtable, 0)
	index := vtableHeader + int(field)
	if slotSize*index >= vtableSize {
		return 0
	}
	offset := b.vtableEntry(vtable, index)
	if offset == 0 {
		return 0
	}
	return table + offset
}

func (b *Reader) scalar(table int, field Field, size, fallback int) int {
	if at := b.slot(table, field); at != 0 {
		return b.Number(at, size)
	}
	return fallback
}

// Int8 returns a table's byte, boolean or union tag, or 0 if it is absent.
func (b *Reader) Int8(table int, field Field) int { return b.scalar(table, field, 1, 0) }

// Int16 returns a table's short, or fallback if it is absent.
func (b *Reader) Int16(table int, field Field, fallback int) int {
	return b.scalar(table, field, 2, fallback)
}

// Int32 returns a table's int, or fallback if it is absent.
func (b *Reader) Int32(table int, field Field, fallback int) int {
	return b.scalar(table, field, 4, fallback)
}

// Int64 returns a table's long, or 0 if it is absent.
func (b *Reader) Int64(table int, field Field) int { return b.scalar(table, field, 8, 0) }

// Child returns the position of a table's table, string or vector, or 0.
func (b *Reader) Child(table int, field Field) int {
	if at := b.slot(table, field); at != 0 {
		return b.follow(at)
	}
	return 0
}

// Vector returns the start and the length of a table's vector, whose elements take size bytes each.
func (b *Reader) Vector(table int, field Field, size int) (start, n int) {
	return b.vector(table, field, size, size)
}

func (b *Reader) vector(table int, field Field, size, cost int) (start, n int) {
	at := b.Child(table, field)
	if at == 0 {
		return 0, 0
	}
	start = at + offsetSize
	n = b.Number(at, offsetSize)
	if b.Failed() || n < 0 || n > (len(b.data)-start)/size || n > b.budget/cost {
		b.Fail()
		return 0, 0
	}
	b.budget -= n * cost
	return start, n
}

// Text returns a table's string.
func (b *Reader) Text(table int, field Field) string {
	start, n := b.Vector(table, field, 1)
	return string(b.data[start : start+n])
}

// tables returns the positions of the tables in a table's vector.
func (b *Reader) tables(table int, field Field, cost int) []int {
	start, n := b.vector(table, field, offsetSize, cost)
	positions := make([]int, n)
	for i := range positions {
		positions[i] = b.follow(start + offsetSize*i)
	}
	return positions
}

// Fields returns the positions in a table's vector of Arrow's Field tables.
func (b *Reader) Fields(table int, field Field) []int { return b.tables(table, field, fieldCost) }

// Metadata returns a table's vector of Arrow's key-value pairs.
func (b *Reader) Metadata(table int, field Field) (keys, values []string) {
	for _, pair := range b.tables(table, field, pairCost) {
		keys = append(keys, b.Text(pair, pairKey))
		values = append(values, b.Text(pair, pairValue))
	}
	return keys, values
}
