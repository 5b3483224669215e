package jsonio

import (
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// noKey is the key of a value that lies in no object. It has the first entry of a keyTable.
const noKey = 0

// key is a name that a chunk's objects use.
type key struct {
	name    string
	spelled string // as it first stood in the text, from its opening quote to the colon
	next    int32  // the key that followed it last time, at any depth
	object  int32  // the last object that was found to have it, as the parser counts them
}

// keyTable numbers the keys of a chunk, so that each is decoded and hashed once. Records tend to repeat their keys in
// one order, so most keys are recognised by a single comparison.
type keyTable struct {
	keys    []key
	numbers map[string]int32
	last    int32
}

func newKeyTable() keyTable { return keyTable{keys: make([]key, 1), numbers: map[string]int32{}} }

// expected returns the likely next key and where its colon ends, if the text at i is that key. Otherwise it is noKey.
func (t *keyTable) expected(text []byte, i int) (number int32, end int) {
	number = t.keys[t.last].next
	spelled := t.keys[number].spelled
	if number == noKey || !strings.HasPrefix(mem.String(text[i:]), spelled) {
		return noKey, i
	}
	t.last = number
	return number, i + len(spelled)
}

// add returns the number of a key. spelled ends with the colon, and its first quoted bytes are the string.
func (t *keyTable) add(spelled []byte, quoted int, hasEscape bool) int32 {
	name := mem.String(spelled[1 : quoted-1])
	if hasEscape {
		name = jsondoc.Unquote(mem.String(spelled[:quoted]))
	}
	number, known := t.numbers[name]
	if !known {
		number = int32(len(t.keys))
		t.keys = append(t.keys, key{name: name, spelled: mem.String(spelled)})
		t.numbers[name] = number
	}
	t.keys[t.last].next = number
	t.last = number
	return number
}

// name returns a key's text, which lies in its chunk.
func (t *keyTable) name(number int32) string { return t.keys[number].name }
