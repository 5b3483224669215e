package column

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Categories are distinct texts in a fixed order: all that an Enum may hold, or the order in which a
// Categorical lists its values, which Usage narrows to those that rows hold. Nil is the empty list.
type Categories struct {
	values func() *Vector
	index  func() map[string]int32 // nil if grown is set
	grown  *growingList            // which this list is the start of, if Union made it
	data   func() *array.Data      // one for all exporters, so that a writer can tell that it has seen it
}

// NewCategories returns the texts that load gives, which may be nil. It is called once, when they are first needed.
func NewCategories(load func() *Vector) *Categories {
	c := &Categories{values: sync.OnceValue(func() *Vector { return distinctTexts(load()) })}
	c.index = sync.OnceValue(func() map[string]int32 {
		values := c.values()
		index := make(map[string]int32, values.Len)
		for i := range values.Len {
			index[values.Text(i)] = int32(i)
		}
		return index
	})
	c.data = sync.OnceValue(c.toArrow)
	return c
}

func (c *Categories) toArrow() *array.Data {
	values := c.values()
	return arrayOf(arrow.BinaryTypes.String, values, nil, values.Data, values.Chars)
}

// CategoriesOf returns these texts as categories.
func CategoriesOf(texts ...string) *Categories {
	return NewCategories(func() *Vector { return Strings(Of(String), texts...) })
}

var noTexts = Strings(Of(String))

func distinctTexts(v *Vector) *Vector {
	if v == nil {
		return noTexts
	}
	texts := make([]string, 0, v.Len)
	seen := make(map[string]bool, v.Len)
	for i := range v.Len {
		if text := v.Text(i); !v.IsNull(i) && !seen[text] && utf8.ValidString(text) {
			texts = append(texts, text)
			seen[text] = true
		}
	}
	out := Strings(Of(String), texts...)
	out.Held = true
	return out
}

// Values returns the categories as Flat text.
func (c *Categories) Values() *Vector {
	if c == nil {
		return noTexts
	}
	return c.values()
}

// Len counts the categories.
func (c *Categories) Len() int { return c.Values().Len }

// Code returns the position of a text, or -1.
func (c *Categories) Code(text string) int32 {
	switch {
	case c == nil:
	case c.grown != nil:
		return c.grown.code(text, c.Len())
	default:
		if code, ok := c.index()[text]; ok {
			return code
		}
	}
	return -1
}

func (c *Categories) texts() []string {
	values := c.Values()
	return collect(Sequence(0, values.Len), func(i int32) string { return values.Text(int(i)) })
}

func (c *Categories) equal(d *Categories) bool {
	return c == d || c.Len() == d.Len() && c.startsWith(d.Values())
}

// startsWith reports whether codes into base are also codes into c.
func (c *Categories) startsWith(base *Vector) bool {
	values := c.Values()
	if base == values || base.Len == 0 {
		return true
	}
	if base.Layout != Flat || base.Len > values.Len {
		return false
	}
	_, end := base.extent()
	sameOffsets := slices.Equal(base.Offsets(), values.Offsets()[:base.Len+1])
	return sameOffsets && bytes.Equal(base.Chars[:end], values.Chars[:end])
}

// Contradicts reports whether two lists put some pair of texts in opposite orders.
func (c *Categories) Contradicts(d *Categories) bool {
	return !slices.IsSorted(onlyListed(collect(d.texts(), c.Code)))
}

// onlyListed drops what Code returned for texts that are not categories.
func onlyListed(codes []int32) []int32 {
	return slices.DeleteFunc(codes, func(code int32) bool { return code < 0 })
}

// Union returns c, followed by the texts of d that it lacks. It is c itself if there are none, or too many.
// It is d if that has all of c in the same order, as when c is what was in use of an earlier part of the same data.
func (c *Categories) Union(d *Categories) *Categories {
	added := slices.DeleteFunc(d.texts(), func(text string) bool { return c.Code(text) >= 0 })
	switch {
	case len(added) == 0 || c.Bytes()+d.Bytes() > maxCategoryBytes:
		return c
	case c.Len()+len(added) == d.Len() && !c.Contradicts(d):
		return d
	}
	if longer := c.grown.extend(c.Len(), added); longer != nil {
		return longer
	}
	return newGrowingList().extend(0, append(c.texts(), added...))
}

// Bytes returns the size of the list.
func (c *Categories) Bytes() int { return len(c.Values().Data) + len(c.Values().Chars) }

// codes returns the code of each row of text, which is 0 for a null, and the rows that c does not list.
func (c *Categories) codes(v *Vector) (codes, unlisted []int32) {
	v = v.Expand()
	if v.Layout == Dict {
		worthComparing := v.Base.Len <= sparseDictionary*v.Len
		if v.Base == c.Values() || worthComparing && c.startsWith(v.Base) {
			return v.Codes(), nil
		}
	}
	code := func(i int) int32 { return c.Code(v.Text(i)) }
	if v.Layout == Dict && v.Base.Len < v.Len {
		table := collect(Sequence(0, v.Base.Len), func(i int32) int32 { return c.Code(v.Base.Text(int(i))) })
		old := v.Codes()
		code = func(i int) int32 { return table[old[i]] }
	}
	codes = make([]int32, v.Len)
	for i := range codes {
		if v.IsNull(i) {
			continue
		}
		if found := code(i); found >= 0 {
			codes[i] = found
		} else {
			unlisted = append(unlisted, int32(i))
		}
	}
	return codes, unlisted
}

// categorized returns text as a dictionary of c, followed by the other values that its rows use.
func (v *Vector) categorized(c *Categories) *Vector {
	if c.Len() == 0 {
		return v.usedValues()
	}
	codes, unlisted := c.codes(v)
	switch {
	case unlisted == nil:
		return NewDict(v.Type, codes, c.Values(), v.Valid)
	case c.Len() > sparseDictionary*v.Len: // a copy of the list would far outweigh the rows
		return v.usedValues()
	}
	others := v.Take(unlisted).usedValues()
	for i, code := range others.Codes() {
		codes[unlisted[i]] = int32(c.Len()) + code
	}
	values := Concat(Of(String), []*Vector{c.Values(), others.Base})
	return NewDict(v.Type, codes, values, v.Valid)
}
