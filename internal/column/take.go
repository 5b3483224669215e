package column

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Slice returns rows lo to hi, sharing v's buffers. Only bitmaps that start inside a byte are copied.
func (v *Vector) Slice(lo, hi int) *Vector {
	if lo == 0 && hi == v.Len {
		return v
	}
	out := *v
	out.Len = hi - lo
	out.Valid = v.Valid.Slice(lo, hi)
	kind := v.Type.Physical()
	switch {
	case v.Layout == Const:
	case kind == Bool:
		out.Data = Bitmap(v.Data).Slice(lo, hi)
	case v.hasOffsets():
		out.Data = v.Data[lo*offsetBytes : (hi+1)*offsetBytes]
	case kind == Array:
		size := int(v.Type.Size)
		out.Kids = []*Vector{v.Kids[0].Slice(lo*size, hi*size)}
	case kind == Struct:
		out.Kids = collect(v.Kids, func(kid *Vector) *Vector { return kid.Slice(lo, hi) })
	default:
		stride := v.stride()
		out.Data = v.Data[lo*stride : hi*stride]
	}
	return &out
}

// Slice returns rows lo to hi.
func (b *Batch) Slice(lo, hi int) *Batch {
	return b.Map(hi-lo, func(v *Vector) *Vector { return v.Slice(lo, hi) })
}

// shortString is the mean length up to which offsets beat views: four bytes and a one-word copy, against sixteen.
const shortString = 4

// Take gathers rows, in any order and with repeats. Strings come back as views or codes, over the
// characters of v, unless they are very short.
func (v *Vector) Take(rows []int32) *Vector {
	if v.Layout == Const {
		return v.Base.Repeat(0, len(rows))
	}
	out := *v
	kind := v.Type.Physical()
	switch {
	case kind == Null:
	case kind == Bool:
		out.Data = Bitmap(v.Data).take(rows)
	case kind == String && v.Layout == Flat:
		out = *v.takeStrings(rows)
	case kind == List:
		offsets, elems := takeSpans(v.Offsets(), rows)
		out.Data = mem.Bytes(offsets)
		out.Kids = []*Vector{v.Kids[0].Take(elems)}
	case kind == Array:
		size := int(v.Type.Size)
		elems := mem.Raw[int32](checkedLen(len(rows) * size))
		for i := range elems {
			elems[i] = rows[i/size]*int32(size) + int32(i%size)
		}
		out.Kids = []*Vector{v.Kids[0].Take(elems)}
	case kind == Struct:
		out.Kids = collect(v.Kids, func(kid *Vector) *Vector { return kid.Take(rows) })
	default:
		out.Data = gatherBytes(v.Data, v.stride(), rows)
	}
	out.Len = len(rows)
	out.Valid = v.Valid.take(rows)
	return &out
}

// Take gathers rows.
func (b *Batch) Take(rows []int32) *Batch {
	return b.Map(len(rows), func(v *Vector) *Vector { return v.Take(rows) })
}

// Filter is Take for ascending rows without repeats. It returns b itself when all rows are kept.
func (b *Batch) Filter(rows []int32) *Batch {
	if len(rows) == b.Len {
		return b
	}
	return b.Take(rows)
}

// TakeOrNull is Take where a negative row stands for null.
func (v *Vector) TakeOrNull(rows []int32) *Vector {
	if !slices.ContainsFunc(rows, func(r int32) bool { return r >= 0 }) {
		return Nulls(v.Type, 1).Repeat(0, len(rows))
	}
	if slices.Min(rows) >= 0 {
		return v.Take(rows)
	}
	valid := NewBitmap(len(rows))
	for i, r := range rows {
		valid.Put(i, r >= 0)
	}
	if v.Type.IsNested() {
		// Taking row 0 in place of each null, as below, could copy a long list many times.
		places := valid.Rows(len(rows))
		present := v.Take(gather(rows, places))
		return Scatter(v.Type, len(rows), []*Vector{present}, [][]int32{places})
	}
	safe := mem.Raw[int32](len(rows))
	for i, r := range rows {
		safe[i] = max(r, 0)
	}
	return v.Take(safe).Masked(valid)
}

// Scatter builds n rows from parts: row k of parts[p] goes to rows[p][k]. Rows that none fills are null.
func Scatter(t *Type, n int, parts []*Vector, rows [][]int32) *Vector {
	order := mem.Raw[int32](n)
	total := 0
	for _, r := range rows {
		total += len(r)
	}
	if total < n { // every row starts out as a null that follows the parts
		parts = append(slices.Clip(parts), Nulls(t, 1))
		for i := range order {
			order[i] = int32(total)
		}
	}
	next := int32(0)
	for _, r := range rows {
		for _, at := range r {
			order[at] = next
			next++
		}
	}
	return Concat(t, parts).Take(order)
}

func (v *Vector) takeStrings(rows []int32) *Vector {
	if lo, hi := v.extent(); hi-lo <= shortString*v.Len {
		limit := 2 * shortString * len(rows) // the rows that are taken may be the long ones
		if out, ok := v.copyStrings(rows, limit); ok {
			return out
		}
	}
	return v.takeViews(rows)
}

// copyStrings gathers rows of Flat bytes into new offsets and characters, unless they pass limit bytes.
func (v *Vector) copyStrings(rows []int32, limit int) (*Vector, bool) {
	src := v.Offsets()
	offsets := mem.Raw[int32](len(rows) + 1)
	total := 0
	offsets[0] = 0
	for i, r := range rows {
		total += int(src[r+1] - src[r])
		offsets[i+1] = int32(total)
	}
	if total > min(limit, maxLen) {
		return nil, false
	}
	chars := mem.Raw[byte](total + copySlack)
	for i, r := range rows {
		copyShort(chars[offsets[i]:], v.Chars[src[r]:], int(src[r+1]-src[r]))
	}
	return NewStrings(v.Type, offsets, chars[:total], nil), true
}

// copySlack is the room after characters that lets a short value be copied by one move of a fixed size.
const copySlack = 16

// copyShort copies n bytes, as one 16-byte move where it can. dst has copySlack bytes to spare.
func copyShort(dst, src []byte, n int) {
	if n <= copySlack && len(src) >= copySlack {
		*(*[copySlack]byte)(dst) = [copySlack]byte(src)
	} else {
		copy(dst, src[:n])
	}
}

// takeSpans returns the offsets of the lists at rows, and the child rows that they hold.
func takeSpans(src, rows []int32) (offsets, elems []int32) {
	offsets = make([]int32, len(rows)+1)
	total := 0
	for i, r := range rows {
		total += int(src[r+1] - src[r])
		offsets[i+1] = int32(total)
	}
	elems = mem.Raw[int32](checkedLen(total))[:0]
	for _, r := range rows {
		for e := src[r]; e < src[r+1]; e++ {
			elems = append(elems, e)
		}
	}
	return offsets, elems
}

func gatherBytes(data []byte, stride int, rows []int32) []byte {
	switch stride {
	case 1:
		return gather(data, rows)
	case 2:
		return mem.Bytes(gather(mem.Cast[uint16](data), rows))
	case 4:
		return mem.Bytes(gather(mem.Cast[uint32](data), rows))
	case 8:
		return mem.Bytes(gather(mem.Cast[uint64](data), rows))
	}
	return mem.Bytes(gather(mem.Cast[seams.Int128](data), rows))
}

func gather[T any](src []T, rows []int32) []T {
	out := mem.Raw[T](len(rows))[:len(rows)]
	for i, r := range rows {
		out[i] = src[r]
	}
	return out
}
