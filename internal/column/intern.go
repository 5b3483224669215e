package column

import "github.com/ursusbridge/ursusbridge/internal/base/mem"

// interner numbers distinct byte strings in the order in which it meets them.
type interner struct {
	index  map[string]int32
	values *Builder
}

func newInterner(t *Type) *interner {
	return &interner{index: map[string]int32{}, values: NewBuilder(t, 0)}
}

// codes returns the number of each row of v, and 0 for nulls.
func (d *interner) codes(v *Vector) []int32 {
	codes := make([]int32, v.Len)
	if v.Layout != Dict || v.Base.Len >= v.Len {
		for i := range codes {
			if !v.IsNull(i) {
				codes[i] = d.code(v.Bytes(i))
			}
		}
		return codes
	}
	// Each entry of a small dictionary is looked up once. Its number is kept plus one, so that zero means unknown.
	known := make([]int32, v.Base.Len)
	for i, entry := range v.Codes() {
		if v.IsNull(i) {
			continue
		}
		if known[entry] == 0 {
			known[entry] = d.code(v.Bytes(i)) + 1
		}
		codes[i] = known[entry] - 1
	}
	return codes
}

// code returns the number of a value, whose bytes must not change while the interner is in use.
func (d *interner) code(value []byte) int32 {
	code, ok := d.index[mem.String(value)]
	if !ok {
		code = int32(len(d.index))
		d.index[mem.String(value)] = code
		d.values.AppendBytes(value)
	}
	return code
}
