package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// strings converts a String, a Blob or a Categorical. It returns nil once the exporter is tooLarge.
func (e *Exporter) strings(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	storage := arrowbuf.Storage(dt).ID()
	switch {
	case t.Kind == Categorical:
		return e.categories(v.categorized(t.Categories), t.Categories, dt)
	case e.choosesLayout(t) && v.Layout == Dict:
		return e.dictionary(v, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dt}, dt)
	case e.choosesLayout(t) && v.Layout == Views: // not compacted, since the writer keeps no record for long
		return viewArray(bytesTypes[t.Kind][ViewStrings], v)
	case storage == arrow.STRING_VIEW || storage == arrow.BINARY_VIEW:
		return viewArray(dt, e.views(v))
	}
	v = e.offsets(v)
	if e.tooLarge {
		return nil
	}
	if storage == arrow.LARGE_STRING || storage == arrow.LARGE_BINARY {
		large := collect(v.Offsets(), func(offset int32) int64 { return int64(offset) })
		return arrayOf(dt, v, nil, mem.Bytes(large), v.Chars)
	}
	return arrayOf(dt, v, nil, mem.Bytes(v.Offsets()), v.Chars)
}

func viewArray(dt arrow.DataType, v *Vector) *array.Data {
	return arrayOf(dt, v, nil, append([][]byte{v.Data}, v.Blocks...)...)
}

func (e *Exporter) views(v *Vector) *Vector {
	if e.ShareBlocks || v.isVouched() {
		return v.denseViews()
	}
	return v.tightViews()
}

func (e *Exporter) offsets(v *Vector) *Vector {
	if v.Layout == Flat {
		return v.Compact()
	}
	flat, ok := v.toOffsets(e.maxChars)
	e.tooLarge = e.tooLarge || !ok
	return flat
}

// categories converts a Dict vector. If its dictionary is the list c, all exporters give it the same Arrow array.
func (e *Exporter) categories(v *Vector, c *Categories, dt arrow.DataType) *array.Data {
	if c == nil || v.Base != c.Values() {
		return e.dictionary(v, dt, arrow.BinaryTypes.String)
	}
	data := arrayOf(dt, v, nil, v.Data)
	data.SetDictionary(c.data())
	return data
}

func (e *Exporter) dictionary(v *Vector, dt, valueType arrow.DataType) *array.Data {
	values := e.oldDicts[v.Base]
	if values == nil || values.DataType() != valueType {
		base := e.offsets(v.Base)
		if e.tooLarge {
			return nil
		}
		values = arrayOf(valueType, base, nil, mem.Bytes(base.Offsets()), base.Chars)
	}
	if e.dicts == nil {
		e.dicts = map[*Vector]*array.Data{}
	}
	e.dicts[v.Base] = values
	data := arrayOf(dt, v, nil, v.Data)
	data.SetDictionary(values)
	return data
}

// fixedBytes lays out values of one width, as an extension type such as UUID needs them.
func (v *Vector) fixedBytes(width int) []byte {
	if v.Layout == Flat && evenlySpaced(v.Offsets(), int32(width)) {
		lo, hi := v.extent()
		return v.Chars[lo:hi]
	}
	out := make([]byte, v.Len*width)
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		value := v.Bytes(i)
		if len(value) != width {
			panic(errs.New(errs.Data, "a value of %d bytes is in a column whose extension type holds %d", len(value), width))
		}
		copy(out[i*width:], value)
	}
	return out
}

func evenlySpaced(offsets []int32, step int32) bool {
	for i := 1; i < len(offsets); i++ {
		if offsets[i]-offsets[i-1] != step {
			return false
		}
	}
	return true
}
