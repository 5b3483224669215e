package thrift

import (
	"encoding/binary"
	"math"
)

// Type is the wire type of a list's elements.
type Type byte

// The wire types that Parquet uses.
const (
	Bool   = Type(wireTrue)
	I32    = Type(wireI32)
	I64    = Type(wireI64)
	Binary = Type(wireBinary)
	Struct = Type(wireStruct)

	falseType = Type(wireFalse)
	byteType  = Type(wireByte)
	listType  = Type(wireList)
)

// Item stands in for the field id of a list's element, or of the outermost struct.
const Item = 0

// Encoder appends values to Buf. The fields of a struct must come in rising order of id.
type Encoder struct {
	Buf   []byte
	depth int
	last  [8]int // the latest field id of each open struct
}

func (e *Encoder) field(id int, t Type) {
	if id == Item {
		return
	}
	if delta := id - e.last[e.depth]; delta <= maxStep {
		e.Buf = append(e.Buf, byte(delta<<4)|byte(t))
	} else {
		e.Buf = binary.AppendVarint(append(e.Buf, byte(t)), int64(id))
	}
	e.last[e.depth] = id
}

// Begin opens a struct.
func (e *Encoder) Begin(id int) {
	e.field(id, Struct)
	e.depth++
	e.last[e.depth] = 0
}

// End closes a struct.
func (e *Encoder) End() {
	e.Buf = append(e.Buf, byte(wireStop))
	e.depth--
}

// Encoded writes a struct that another Encoder has made.
func (e *Encoder) Encoded(id int, encoded []byte) {
	e.field(id, Struct)
	e.Buf = append(e.Buf, encoded...)
}

// Choice writes a union whose chosen member is an empty struct.
func (e *Encoder) Choice(id, member int) {
	e.Begin(id)
	e.Begin(member)
	e.End()
	e.End()
}

// List opens a list, whose n items must follow.
func (e *Encoder) List(id int, of Type, n int) {
	e.field(id, listType)
	e.Buf = append(e.Buf, byte(min(n, longList)<<4)|byte(of))
	if n >= longList {
		e.Buf = binary.AppendUvarint(e.Buf, uint64(n))
	}
}

// Bool writes a boolean.
func (e *Encoder) Bool(id int, v bool) {
	t := falseType
	if v {
		t = Bool
	}
	if id == Item {
		e.Buf = append(e.Buf, byte(t))
	}
	e.field(id, t)
}

// Byte writes an i8.
func (e *Encoder) Byte(id int, v byte) {
	e.field(id, byteType)
	e.Buf = append(e.Buf, v)
}

// I32 writes an i32 or an enum.
func (e *Encoder) I32(id, v int) {
	e.field(id, I32)
	e.Buf = binary.AppendVarint(e.Buf, int64(int32(v)))
}

// I64 writes an i64.
func (e *Encoder) I64(id int, v int64) {
	e.field(id, I64)
	e.Buf = binary.AppendVarint(e.Buf, v)
}

// Double writes a double.
func (e *Encoder) Double(id int, v float64) {
	e.field(id, Type(wireDouble))
	e.Buf = binary.LittleEndian.AppendUint64(e.Buf, math.Float64bits(v))
}

// Bytes writes a binary value.
func (e *Encoder) Bytes(id int, v []byte) {
	e.field(id, Binary)
	e.Buf = append(binary.AppendUvarint(e.Buf, uint64(len(v))), v...)
}

// String writes a string.
func (e *Encoder) String(id int, v string) { e.Bytes(id, []byte(v)) }
