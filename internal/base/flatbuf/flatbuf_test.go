package flatbuf

import (
	"encoding/binary"
	"testing"
)

// The positions in a buffer from oneString.
const (
	vtableAt = 4
	tableAt  = 12
	fieldAt  = 16
	stringAt = 20
)

// oneString returns a table whose field 0 is the string "ab".
func oneString() []byte {
	return []byte{
		tableAt, 0, 0, 0,
		6, 0, 8, 0, fieldAt - tableAt, 0, 0, 0,
		tableAt - vtableAt, 0, 0, 0,
		stringAt - fieldAt, 0, 0, 0,
		2, 0, 0, 0, 'a', 'b', 0, 0,
	}
}

func TestVtableEntriesAreUnsigned(t *testing.T) {
	const far = 0x8000
	data := append(oneString(), make([]byte, far)...)
	copy(data[tableAt+far:], data[fieldAt:stringAt+6])
	binary.LittleEndian.PutUint16(data[vtableAt:], far)
	binary.LittleEndian.PutUint16(data[vtableAt+4:], far)
	b := New(data)
	if got := b.Text(b.Root(), 0); got != "ab" || b.Failed() {
		t.Errorf("got %q, and failed is %v", got, b.Failed())
	}
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		at    int
		value int32
	}{
		"a root at position 0":              {0, 0},
		"an offset that wraps to the start": {fieldAt, -fieldAt},
		"an offset past the end":            {fieldAt, 100},
		"a vtable before the start":         {tableAt, tableAt + 1},
		"a length past the end":             {stringAt, 5},
		"a length of four gigabytes":        {stringAt, -1},
	} {
		data := oneString()
		binary.LittleEndian.PutUint32(data[c.at:], uint32(c.value))
		b := New(data)
		if got := b.Text(b.Root(), 0); got != "" || !b.Failed() {
			t.Errorf("%s: got %q, and failed is %v", name, got, b.Failed())
		}
	}
}

func TestReadingOneStringAgainAndAgainFails(t *testing.T) {
	data := oneString()
	b := New(data)
	for range budgetPerByte * len(data) {
		b.Text(b.Root(), 0)
	}
	if !b.Failed() {
		t.Error("the budget never ran out")
	}
}
