package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// The bytes that a Meter counts for a part of a result.
const (
	offsetBytes    = 4  // the offset of a text or a list
	rowNumberBytes = 4  // an item of a list while the list is gathered
	itemBytes      = 16 // a view, a Go string, or an item whose size is not measured
	mapEntryBytes  = 96 // an entry of a Go map with a short key
)

// itemsPerStep is how many items of lists go through a kernel that cannot be interrupted.
const itemsPerStep = 1 << 14

// times returns the bytes of count things of a size. It stops far short of an overflow, and is 0 for a negative count.
func times[A, B int | int32 | int64](count A, size B) int64 {
	const beyondAnyMemory = 1 << 56
	if count <= 0 || size <= 0 {
		return 0
	}
	return min(int64(count), beyondAnyMemory/int64(size)) * int64(size)
}

// slotBytes is what any value of a type takes, without its characters or the items of its lists.
func slotBytes(t *typ) (size int64) {
	switch {
	case t.IsBytes():
		return itemBytes
	case t.Kind == column.Array:
		return times(t.Size, slotBytes(t.Elem()))
	case t.Kind == column.Struct:
		for _, f := range t.Fields {
			size += slotBytes(f.Type)
		}
		return size
	case t.IsNested():
		return offsetBytes
	}
	return int64(max(t.Width(), 1))
}

// RowBytes estimates the bytes that row i takes once it is written out. A negative row stands for null.
func RowBytes(v *vector, i int) (size int64) {
	switch {
	case i < 0 || v.IsNull(i):
	case v.Type.IsBytes():
		return itemBytes + int64(len(v.Bytes(i)))
	case v.Type.Kind == column.Struct:
		if v.Layout == column.Const {
			v, i = v.Base, 0
		}
		for _, kid := range v.Kids {
			size += RowBytes(kid, i)
		}
		return size
	case v.Type.IsNested():
		items, lo, hi := v.Span(i)
		if !items.Type.IsBytes() && !items.Type.IsNested() {
			return offsetBytes + times(hi-lo, slotBytes(items.Type))
		}
		for ; lo < hi; lo++ {
			size += RowBytes(items, lo)
		}
		return offsetBytes + size
	}
	return slotBytes(v.Type)
}

func allConstant(args []*vector) bool {
	return !slices.ContainsFunc(args, func(v *vector) bool { return v.Layout != column.Const })
}

// KeepExpanded counts the nested constants among the vectors, for a step that writes them out for every row.
func (m *Meter) KeepExpanded(vectors ...*vector) {
	for _, v := range vectors {
		if v.Layout == column.Const && v.Type.IsNested() && v.Len > 1 {
			m.add(times(v.Len, RowBytes(v, 0)))
		}
	}
}

// Take is TakeOrNull for rows that may repeat, which copies a nested value each time.
func (m *Meter) Take(v *vector, rows []int32) *vector {
	if v.Type.IsNested() {
		var size int64
		for _, r := range rows {
			size += RowBytes(v, int(r))
			m.Expect(size)
		}
		m.Keep(size)
	}
	return v.TakeOrNull(rows)
}

// inSteps joins what f makes of each run of n items.
func inSteps(m *Meter, t *typ, n int, f func(lo, hi int) *vector) *vector {
	if n <= itemsPerStep {
		return f(0, n)
	}
	var parts []*vector
	for lo := 0; lo < n; lo += itemsPerStep {
		m.poll()
		parts = append(parts, f(lo, min(lo+itemsPerStep, n)))
	}
	return m.Concat(t, parts)
}

// Concat is column.Concat that can be cancelled.
func (m *Meter) Concat(t *typ, parts []*vector) *vector {
	return column.ConcatPolling(t, parts, m.poll)
}

// roomFor returns numbers with the capacity for n more, if it is so long that append would take long to move it.
func roomFor[T int32 | int64](m *Meter, numbers []T, n int) []T {
	size := len(numbers) + n
	if size <= cap(numbers) || size <= longBuffer {
		return numbers
	}
	larger := mem.Raw[T](max(size, cap(numbers)+cap(numbers)/2))
	m.copyParts(mem.Bytes(larger)[:0], mem.Bytes(numbers))
	return larger[:len(numbers)]
}
