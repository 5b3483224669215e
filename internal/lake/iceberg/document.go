package iceberg

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
)

// document is the members of a JSON object, in order and as they were written. A commit thus keeps what we do not
// know of a table, and copies its long lists without decoding them.
type document []member

type member struct {
	jsondoc.Member
	// appended are further elements of a value that is an array.
	appended []string
}

func parseDocument(text []byte) (d document, err error) {
	members, err := jsondoc.Members(text)
	for _, m := range members {
		d = append(d, member{Member: m})
	}
	return d, err
}

func (d document) index(key string) int {
	return slices.IndexFunc(d, func(m member) bool { return m.Key == key })
}

// get returns the text of a member, which is null if it is missing.
func (d document) get(key string) string {
	if at := d.index(key); at >= 0 {
		return d[at].Value
	}
	return jsondoc.Null
}

// last returns the last element of an array as it was parsed, or "".
func (d document) last(key string) string {
	if at := d.index(key); at >= 0 {
		return d[at].Last
	}
	return ""
}

// decode leaves the value as it is if the member is missing.
func (d document) decode(key string, value any) error {
	return json.Unmarshal([]byte(d.get(key)), value)
}

func (d *document) set(key string, value any) {
	d.remove(key)
	*d = append(*d, member{Member: jsondoc.Member{Key: key, Value: toJSON(value)}})
}

func (d *document) remove(key string) {
	*d = slices.DeleteFunc(*d, func(m member) bool { return m.Key == key })
}

// push adds an element to an array, which may be missing.
func (d *document) push(key string, element any) {
	if !jsondoc.IsArray(d.get(key)) {
		d.set(key, []any{})
	}
	array := &(*d)[d.index(key)]
	array.appended = append(slices.Clip(array.appended), toJSON(element))
}

// keep leaves in an array only the elements that pass a test.
func (d *document) keep(key string, passes func(element string) bool) {
	if !jsondoc.IsArray(d.get(key)) {
		return
	}
	kept := []json.RawMessage{}
	jsondoc.Each(d.get(key), func(_, element string) bool {
		if passes(element) {
			kept = append(kept, json.RawMessage(element))
		}
		return true
	})
	d.set(key, kept)
}

func (d document) encode() []byte {
	const spare = 64 << 10 // for the keys, and what is appended
	size := spare
	for _, m := range d {
		size += len(m.Value)
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range d {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, toJSON(m.Key)+":"...)
		out = m.appendValue(out)
	}
	return append(out, '}')
}

func (m member) appendValue(out []byte) []byte {
	if m.appended == nil {
		return append(out, m.Value...)
	}
	unclosed := strings.TrimSpace(strings.TrimSuffix(m.Value, "]"))
	out = append(out, unclosed...)
	if unclosed != "[" {
		out = append(out, ',')
	}
	return append(out, strings.Join(m.appended, ",")+"]"...)
}

// toJSON encodes a value of our own making, which cannot fail.
func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(errs.New(errs.Internal, "cannot encode Iceberg metadata: %w", err))
	}
	return string(text)
}
