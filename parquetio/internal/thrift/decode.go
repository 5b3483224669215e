// Package thrift reads and writes Thrift's compact protocol, as far as Parquet uses it.
package thrift

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrShort means that the input ends inside a value, so more input may help.
var ErrShort = errors.New("it ends early")

var errMalformed = errors.New("it is malformed")

type wire byte

const (
	wireStop wire = iota
	wireTrue
	wireFalse
	wireByte
	wireI16
	wireI32
	wireI64
	wireDouble
	wireBinary
	wireList
	wireSet
	wireMap
	wireStruct
	wireUUID
	wireBool // an element of a list, whose value is in a byte of its own
)

const maxNesting = 32

// A byte before a field or a list has the wire type in its low half. The high half is the step from the last field's
// id, or the list's length. Where that does not fit, it follows as a varint.
const (
	typeMask = 0x0f
	longList = 15
	maxStep  = 15
)

// Decoder walks one struct. The first fault sticks, and every later call returns a zero value.
// It allocates nothing, so no declared length can cost memory.
type Decoder struct {
	data  []byte
	pos   int
	next  wire // the type of the value at pos, or wireStop once that is consumed
	depth int
	err   error
}

// NewDecoder reads the struct at the start of data.
func NewDecoder(data []byte) Decoder { return Decoder{data: data, next: wireStruct} }

// Err returns the first fault.
func (d *Decoder) Err() error { return d.err }

// Consumed returns the number of bytes read.
func (d *Decoder) Consumed() int { return d.pos }

// Require records a fault unless ok.
func (d *Decoder) Require(ok bool) {
	if !ok {
		d.fail(errMalformed)
	}
}

func (d *Decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
	d.pos = len(d.data)
}

func (d *Decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)-d.pos) {
		d.fail(ErrShort)
		return nil
	}
	start := d.pos
	d.pos += int(n)
	return d.data[start:d.pos:d.pos]
}

func (d *Decoder) byte() byte {
	if d.pos == len(d.data) {
		d.fail(ErrShort)
		return 0
	}
	d.pos++
	return d.data[d.pos-1]
}

func (d *Decoder) uvarint() uint64 {
	v, n := binary.Uvarint(d.data[d.pos:])
	if n == 0 {
		d.fail(ErrShort)
		return 0
	}
	if n < 0 {
		d.fail(errMalformed)
		return 0
	}
	d.pos += n
	return v
}

func (d *Decoder) varint() int64 {
	v := d.uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// expect consumes the pending type if it is between lo and hi. A value of another type is left
// to be skipped, as Thrift prescribes: some writers have used a field's number for something else.
func (d *Decoder) expect(lo, hi wire) bool {
	if d.next < lo || d.next > hi {
		return false
	}
	d.next = wireStop
	return true
}

// Int reads an integer of any width.
func (d *Decoder) Int() int64 {
	switch {
	case d.expect(wireI16, wireI64):
		return d.varint()
	case d.expect(wireByte, wireByte):
		return int64(int8(d.byte()))
	}
	return 0
}

// IsInt reports whether the next value is an integer.
func (d *Decoder) IsInt() bool { return d.next >= wireByte && d.next <= wireI64 }

// Int32 reads an integer that must fit 32 bits.
func (d *Decoder) Int32() int32 {
	v := d.Int()
	d.Require(v >= math.MinInt32 && v <= math.MaxInt32)
	return int32(v)
}

// Double reads a float.
func (d *Decoder) Double() float64 {
	const width = 8
	if !d.expect(wireDouble, wireDouble) {
		return 0
	}
	if data := d.take(width); len(data) == width {
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	}
	return 0
}

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	if d.expect(wireBool, wireBool) {
		return d.byte() == 1
	}
	return d.expect(wireTrue, wireTrue)
}

// Bytes reads a string, which stays part of the input. An empty string is not nil.
func (d *Decoder) Bytes() []byte {
	if !d.expect(wireBinary, wireBinary) {
		return nil
	}
	return d.take(d.uvarint())
}

// Struct calls field with the number of each field. Fields that it does not read are skipped.
func (d *Decoder) Struct(field func(id int)) {
	if !d.expect(wireStruct, wireStruct) {
		return
	}
	d.enter()
	for id := 0; d.err == nil; {
		b := d.byte()
		if wire(b&typeMask) == wireStop {
			break
		}
		if b>>4 == 0 {
			id = int(d.varint())
		} else {
			id += int(b >> 4)
		}
		d.next = wire(b & typeMask)
		d.Require(d.next < wireBool)
		field(id)
		d.skip()
	}
	d.depth--
}

// List calls element once for each element, and skips those that it does not read.
func (d *Decoder) List(element func()) {
	if !d.expect(wireList, wireSet) {
		return
	}
	b := d.byte()
	n := uint64(b >> 4)
	if n == longList {
		n = d.uvarint()
	}
	d.enter()
	for ; n > 0 && d.err == nil; n-- {
		d.element(b & typeMask)
		element()
		d.skip()
	}
	d.depth--
}

func (d *Decoder) enter() {
	d.depth++
	d.Require(d.depth <= maxNesting)
}

func (d *Decoder) element(code byte) {
	d.next = wire(code)
	d.Require(d.next != wireStop && d.next < wireBool)
	if d.next == wireTrue || d.next == wireFalse {
		d.next = wireBool
	}
}

func (d *Decoder) skip() {
	switch d.next {
	case wireByte, wireI16, wireI32, wireI64:
		d.Int()
	case wireBool:
		d.byte()
	case wireDouble:
		d.take(8)
	case wireUUID:
		d.take(16)
	case wireBinary:
		d.Bytes()
	case wireList, wireSet:
		d.List(func() {})
	case wireStruct:
		d.Struct(func(int) {})
	case wireMap:
		d.skipMap()
	}
	d.next = wireStop
}

func (d *Decoder) skipMap() {
	n := d.uvarint()
	if n == 0 {
		return
	}
	types := d.byte()
	d.enter()
	for ; n > 0 && d.err == nil; n-- {
		d.element(types >> 4)
		d.skip()
		d.element(types & typeMask)
		d.skip()
	}
	d.depth--
}
