package variants

import (
	"encoding/binary"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Foreign values are walked here, and not by arrow-go's validator. That takes quadratic time on fields that overlap,
// and checks neither text nor the scale of a decimal. It also refuses keys that are not in the order of their bytes,
// as when a writer has sorted them as UTF-16.

// A value starts with a byte that has its basic type in the low bits, and a header in the rest.
const (
	basicTypeBits = 2
	basicTypeMask = 1<<basicTypeBits - 1

	// The header of an object or an array has the width of its offsets, then for an object the width of its key ids.
	// The next bit says that its count takes four bytes rather than one.
	widthBits = 2
	widthMask = 1<<widthBits - 1

	lengthBytes = 4 // of a large count, and of the length of a string or of bytes
	wordBytes   = 8
)

// fixedBytes has the size, after its first byte, of each primitive that has one size.
var fixedBytes = map[variant.PrimitiveType]int{
	variant.PrimitiveNull: 0, variant.PrimitiveBoolTrue: 0, variant.PrimitiveBoolFalse: 0,
	variant.PrimitiveInt8: 1, variant.PrimitiveInt16: 2, variant.PrimitiveInt32: 4, variant.PrimitiveInt64: 8,
	variant.PrimitiveFloat: 4, variant.PrimitiveDouble: 8,
	variant.PrimitiveDecimal4: 5, variant.PrimitiveDecimal8: 9, variant.PrimitiveDecimal16: 17,
	variant.PrimitiveDate: 4, variant.PrimitiveTimeMicrosNTZ: 8,
	variant.PrimitiveTimestampMicros: 8, variant.PrimitiveTimestampMicrosNTZ: 8,
	variant.PrimitiveTimestampNanos: 8, variant.PrimitiveTimestampNanosNTZ: 8,
	variant.PrimitiveUUID: 16,
}

// Reader copies one encoded value, which may be damaged.
type Reader struct {
	metadata variant.Metadata
	value    []byte
	unread   int // Counting the bytes down stops parts that overlap, which could multiply at each level.
}

// NewReader returns a reader of a value whose keys are in metadata.
func NewReader(metadata variant.Metadata, value []byte) *Reader {
	return &Reader{metadata: metadata, value: value, unread: len(value)}
}

// Copy writes the value.
func (r *Reader) Copy(w *Writer) { r.copy(w, r.value) }

// Fields is for a value that must be an object. It returns the keys, and a function that writes the value of key i.
func (r *Reader) Fields(w *Writer) (keys []string, value func(i int)) {
	first, rest := r.take(r.value, 1)
	if first[0]&basicTypeMask != byte(variant.BasicObject) {
		Fail("a value that is no object has shredded fields")
	}
	return r.object(w, first[0]>>basicTypeBits, rest)
}

// take splits n bytes off the front.
func (r *Reader) take(data []byte, n int) (front, rest []byte) {
	if n > len(data) {
		Fail("it ends too soon")
	}
	r.unread -= n
	if r.unread < 0 {
		Fail("its parts overlap")
	}
	return data[:n], data[n:]
}

func (r *Reader) copy(w *Writer, data []byte) {
	first, rest := r.take(data, 1)
	header := first[0] >> basicTypeBits
	switch variant.BasicType(first[0] & basicTypeMask) {
	case variant.BasicShortString:
		text, _ := r.take(rest, int(header))
		w.Text(mem.String(text))
	case variant.BasicObject:
		w.Object(r.object(w, header, rest))
	case variant.BasicArray:
		count, rest := r.count(rest, header>>widthBits)
		w.Array(count, r.parts(w, count, header, rest))
	default:
		r.primitive(w, first, rest)
	}
}

// count reads the number of parts. The low bit of large gives its width.
func (r *Reader) count(data []byte, large byte) (count int, rest []byte) {
	width := 1
	if large&1 != 0 {
		width = lengthBytes
	}
	front, rest := r.take(data, width)
	return int(unsigned(front)), rest
}

func (r *Reader) object(w *Writer, header byte, data []byte) (keys []string, value func(i int)) {
	count, data := r.count(data, header>>(2*widthBits))
	width := int(header>>widthBits&widthMask) + 1
	ids, data := r.take(data, count*width)
	keys = make([]string, count)
	for i := range keys {
		key, err := r.metadata.KeyAt(uint32(unsigned(ids[i*width:][:width])))
		check(err)
		keys[i] = key
	}
	return keys, r.parts(w, count, header, data)
}

// parts reads the offsets of an object or an array, and returns a function that writes part i.
func (r *Reader) parts(w *Writer, count int, header byte, data []byte) func(i int) {
	width := int(header&widthMask) + 1
	offsets, data := r.take(data, (count+1)*width)
	offset := func(i int) int { return int(unsigned(offsets[i*width:][:width])) }
	end := offset(count)
	if end > len(data) {
		Fail("it ends too soon")
	}
	return func(i int) { r.copy(w, data[min(offset(i), end):end]) }
}

func (r *Reader) primitive(w *Writer, first, data []byte) {
	kind := variant.PrimitiveType(first[0] >> basicTypeBits)
	size, isFixed := fixedBytes[kind]
	if kind == variant.PrimitiveString || kind == variant.PrimitiveBinary {
		size, data = r.count(data, 1)
	} else if !isFixed {
		Fail("it has the unknown type %d", int(kind))
	}
	body, _ := r.take(data, size)
	switch kind {
	case variant.PrimitiveString:
		w.Text(mem.String(body))
	case variant.PrimitiveBinary:
		w.Binary(body)
	case variant.PrimitiveInt8, variant.PrimitiveInt16, variant.PrimitiveInt32, variant.PrimitiveInt64:
		w.Int(signed(body))
	case variant.PrimitiveTimeMicrosNTZ:
		w.Time(signed(body))
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		w.Decimal(decimal128.FromI64(signed(body[1:])), int32(body[0]))
	case variant.PrimitiveDecimal16:
		low, high := body[1:][:wordBytes], body[1+wordBytes:]
		w.Decimal(decimal128.New(signed(high), unsigned(low)), int32(body[0]))
	default: // Any bytes are valid, and have one form.
		check(w.builder.UnsafeAppendEncoded(first))
		check(w.builder.UnsafeAppendEncoded(body))
	}
}

// unsigned reads a little-endian number of up to eight bytes.
func unsigned(data []byte) uint64 {
	var word [wordBytes]byte
	copy(word[:], data)
	return binary.LittleEndian.Uint64(word[:])
}

func signed(data []byte) int64 {
	unusedBits := 8 * (wordBytes - len(data))
	return int64(unsigned(data)) << unusedBits >> unusedBits
}
