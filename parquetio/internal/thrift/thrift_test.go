package thrift

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"testing"
)

// record has a field of each type that the encoder writes.
type record struct {
	small  int32
	large  int64
	flag   bool
	octet  int64
	text   string
	flags  []bool
	chosen int
}

const farField = 300 // too far from the one before for the short form

var example = record{
	small: math.MinInt32, large: math.MaxInt64, flag: true, octet: -2, text: "é", chosen: 3,
	flags: append(make([]bool, longList), true),
}

func (r record) encode(e *Encoder) []byte {
	e.Begin(Item)
	e.I32(1, int(r.small))
	e.I64(2, r.large)
	e.Bool(3, r.flag)
	e.Byte(4, byte(r.octet))
	e.String(5, r.text)
	e.List(6, Bool, len(r.flags))
	for _, flag := range r.flags {
		e.Bool(Item, flag)
	}
	e.Choice(farField, r.chosen)
	e.End()
	return e.Buf
}

func decodeRecord(data []byte) (r record, consumed int, err error) {
	d := NewDecoder(data)
	d.Struct(func(id int) {
		switch id {
		case 1:
			r.small = d.Int32()
		case 2:
			r.large = d.Int()
		case 3:
			r.flag = d.Bool()
		case 4:
			r.octet = d.Int()
		case 5:
			r.text = string(d.Bytes())
		case 6:
			d.List(func() { r.flags = append(r.flags, d.Bool()) })
		case farField:
			d.Struct(func(member int) { r.chosen = member })
		}
	})
	return r, d.Consumed(), d.Err()
}

func TestRoundTrip(t *testing.T) {
	data := example.encode(&Encoder{})
	got, consumed, err := decodeRecord(append(data, "what follows"...))
	if !reflect.DeepEqual(got, example) || consumed != len(data) || err != nil {
		t.Errorf("got %+v from %d of %d bytes, and the error %v", got, consumed, len(data), err)
	}
	for n := range data {
		if _, _, err := decodeRecord(data[:n]); !errors.Is(err, ErrShort) {
			t.Errorf("the first %d bytes give %v", n, err)
		}
	}
}

func TestBytesOnTheWire(t *testing.T) {
	want := "\x15\x01\x16\xd8\x04\x12\x13\x07\x18\x01a\x19\x11\x01\x0c\xd8\x04\x2c\x00\x00\x00"
	r := record{small: -1, large: 300, octet: 7, text: "a", flags: []bool{true}, chosen: 2}
	if got := r.encode(&Encoder{}); string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFieldsOfOtherTypesAreSkipped(t *testing.T) {
	const (
		double = "\x17" + "12345678"
		uuid   = "\x1d" + "1234567812345678"
		pairs  = "\x1b\x01\x85\x01k\x02"
		set    = "\x1a\x25\x02\x04"
		text   = "\x18\x02ok"
	)
	got, _, err := decodeRecord([]byte(double + uuid + pairs + set + text + "\x00"))
	if !reflect.DeepEqual(got, record{text: "ok"}) || err != nil {
		t.Errorf("got %+v, and the error %v", got, err)
	}
}

func TestMalformed(t *testing.T) {
	for name, data := range map[string][]byte{
		"deep structs":        bytes.Repeat([]byte{0x1c}, 1<<20),
		"deep lists":          bytes.Repeat([]byte{0x19}, 1<<20),
		"an unknown type":     {0x1f, 0},
		"an i32 past 32 bits": {0x15, 0x80, 0x80, 0x80, 0x80, 0x10, 0},
		"an endless varint":   append([]byte{0x26}, bytes.Repeat([]byte{0xff}, 20)...),
	} {
		if _, _, err := decodeRecord(data); !errors.Is(err, errMalformed) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// FuzzDecoder wants a struct that can be read to end where skipping it does.
func FuzzDecoder(f *testing.F) {
	f.Add(example.encode(&Encoder{}))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, consumed, err := decodeRecord(data)
		skipper := NewDecoder(data)
		skipper.Struct(func(int) {})
		if err == nil && (skipper.Err() != nil || skipper.Consumed() != consumed) {
			t.Fatalf("reading took %d bytes, and skipping %d with the error %v", consumed, skipper.Consumed(), skipper.Err())
		}
	})
}

func BenchmarkEncode(b *testing.B) {
	var e Encoder
	for b.Loop() {
		e.Buf = example.encode(&e)[:0]
	}
}

func BenchmarkDecode(b *testing.B) {
	data := example.encode(&Encoder{})
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		if _, _, err := decodeRecord(data); err != nil {
			b.Fatal(err)
		}
	}
}
