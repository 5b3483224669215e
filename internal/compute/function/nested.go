package function

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// elements returns the offsets, from 0, and the elements of the rows of a list, array or map that are not
// null. Whatever else the child holds is left out, so that it raises no error.
func elements(v *vector) (offsets []int32, elems *vector) {
	v = v.Expand()
	offsets = make([]int32, v.Len+1)
	if v.Len == 0 {
		return offsets, v.Kids[0].Slice(0, 0)
	}
	for i := range v.Len {
		offsets[i+1] = offsets[i]
		if !v.IsNull(i) {
			_, lo, hi := v.Span(i)
			offsets[i+1] += int32(hi - lo)
		}
	}
	_, start, _ := v.Span(0)
	_, _, end := v.Span(v.Len - 1)
	contiguous := end-start == int(offsets[v.Len])
	if contiguous {
		return offsets, v.Kids[0].Slice(start, end)
	}
	rows := make([]int32, 0, offsets[v.Len])
	for i := range v.Len {
		if v.IsNull(i) {
			continue
		}
		for _, lo, hi := v.Span(i); lo < hi; lo++ {
			rows = append(rows, int32(lo))
		}
	}
	return offsets, v.Kids[0].Take(rows)
}

// asCollection makes lists, arrays or maps. An array of the wrong length, or a map with a null or repeated
// key, is null.
func asCollection(m *Meter, t *typ, offsets []int32, elems *vector, valid column.Bitmap) *vector {
	n := len(offsets) - 1
	switch t.Kind {
	case column.List:
		return column.NewList(t, offsets, elems, valid)
	case column.Map:
		return column.NewList(t, offsets, elems, column.And(valid, validKeys(m, offsets, elems.Field(0)), n))
	}
	m.Expect(times(int64(n)*int64(t.Size)-int64(elems.Len), itemBytes))
	m.Keep(times(n, slotBytes(t)))
	valid = writableBitmap(valid, n)
	rows := make([]int32, 0, n*int(t.Size))
	for i := range n {
		if offsets[i+1]-offsets[i] != t.Size {
			valid.Clear(i)
		}
		m.step(int(t.Size))
		for k := range t.Size {
			row := int32(-1)
			if valid.Get(i) {
				row = offsets[i] + k
			}
			rows = append(rows, row)
		}
	}
	return column.NewNested(t, n, []*vector{pick(elems, rows)}, valid)
}

// pick is TakeOrNull for a result that becomes a child, and so should not be Const.
func pick(v *vector, rows []int32) *vector {
	if len(rows) == 0 {
		return column.Nulls(v.Type, 0)
	}
	return v.TakeOrNull(rows).Expand()
}

// validKeys marks the rows whose keys are distinct and not null.
func validKeys(m *Meter, offsets []int32, keys *vector) column.Bitmap {
	valid := column.FullBitmap(len(offsets) - 1)
	lastRow := map[string]int{} // the last row that had each key, plus one
	var key []byte
	var keyBytes int64
	for i := range len(offsets) - 1 {
		for e := int(offsets[i]); e < int(offsets[i+1]); e++ {
			key = kernel.AppendKey(key[:0], keys, e)
			m.step(itemWork + len(key))
			last := lastRow[string(key)]
			if last == 0 {
				keyBytes += int64(mapEntryBytes + len(key))
				m.borrow(keyBytes)
			}
			if keys.IsNull(e) || last == i+1 {
				valid.Clear(i)
			}
			lastRow[string(key)] = i + 1
		}
	}
	return valid
}

// interleave returns row 0 of each vector, then row 1 of each, and so on.
func interleave(t *typ, parts []*vector, n int) *vector {
	width := len(parts)
	if width == 0 {
		return column.Nulls(t, 0)
	}
	order := tabulate(n*width, func(i int) int32 { return int32(i%width*n + i/width) })
	return column.Concat(t, parts).Take(order).Expand()
}

// strides returns the offsets of n lists of one length.
func strides(n, length int) []int32 {
	return tabulate(n+1, func(i int) int32 { return int32(i * length) })
}

// parentRows returns the row that each item belongs to.
func parentRows(offsets []int32) []int32 {
	rows := make([]int32, 0, offsets[len(offsets)-1])
	for i := range int32(len(offsets) - 1) {
		for range offsets[i+1] - offsets[i] {
			rows = append(rows, i)
		}
	}
	return rows
}
