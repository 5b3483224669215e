package function

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// listOperand is the lists of one argument. A constant is not expanded.
type listOperand struct {
	offsets []int32
	items   *vector
	mask    int // see rowMask
}

func readLists(v *vector) listOperand {
	offsets, items := elements(unrepeated(v))
	return listOperand{offsets: offsets, items: items, mask: rowMask(len(offsets) - 1)}
}

// span returns the items of row i. A null row has none.
func (l listOperand) span(i int) (lo, hi int32) { return l.offsets[i&l.mask], l.offsets[i&l.mask+1] }

// appendRows appends the numbers of the items of row i, each plus shift.
func (l listOperand) appendRows(m *Meter, rows []int32, i int, shift int32) []int32 {
	lo, hi := l.span(i)
	rows = expectRows(m, rows, int64(hi-lo))
	for ; lo < hi; lo++ {
		m.step(1)
		rows = append(rows, lo+shift)
	}
	return rows
}

// expectRows makes room for the numbers of n more items.
func expectRows(m *Meter, rows []int32, n int64) []int32 {
	m.Expect(times(len(rows), rowNumberBytes) + times(n, rowNumberBytes))
	return roomFor(m, rows, int(n))
}

// at returns the item of row i at a position, or -1.
func (l listOperand) at(i int, position int64) int32 {
	lo, hi := l.span(i)
	switch {
	case 0 < position && position <= int64(hi-lo):
		return lo + int32(position) - 1
	case int64(lo-hi) <= position && position < 0:
		return hi + int32(position)
	}
	return -1
}

// take picks one row of items, which are the operand's or a field of them, for each list. Only the items of a constant
// can come many times.
func (l listOperand) take(m *Meter, items *vector, rows []int32) *vector {
	if l.mask == everyRow {
		return items.TakeOrNull(rows)
	}
	return m.Take(items, rows)
}

// gatherLists makes lists of rows of items: f appends those of each row that valid marks, with -1 for null.
func gatherLists(
	m *Meter, t *typ, items *vector, valid column.Bitmap, n int, f func(rows []int32, i int) []int32,
) *vector {
	offsets := make([]int32, n+1)
	rows := []int32{}
	var size int64 // of the items that rows names
	for i := range n {
		if valid.Has(i) {
			rows = f(rows, i)
			size = expectItems(m, size, items, rows[offsets[i]:])
			m.borrow(times(len(rows), rowNumberBytes))
		}
		offsets[i+1] = int32(len(rows))
	}
	m.Keep(size)
	picked := inSteps(m, items.Type, len(rows), func(lo, hi int) *vector { return pick(items, rows[lo:hi]) })
	return column.NewList(t, offsets, picked, valid)
}

// expectItems returns size with the bytes of some rows of items added.
func expectItems(m *Meter, size int64, items *vector, rows []int32) int64 {
	if !items.Type.IsBytes() && !items.Type.IsNested() {
		size += times(len(rows), slotBytes(items.Type))
		m.Expect(size)
		return size
	}
	for _, r := range rows {
		m.step(itemWork)
		size += RowBytes(items, int(r))
		m.Expect(size)
	}
	return size
}
