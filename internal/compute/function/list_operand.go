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
func (l listOperand) appendRows(rows []int32, i int, shift int32) []int32 {
	for lo, hi := l.span(i); lo < hi; lo++ {
		rows = append(rows, lo+shift)
	}
	return rows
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

// gatherLists makes lists of rows of items: f appends those of each row that valid marks, with -1 for null.
func gatherLists(
	t *typ, items *vector, args []*vector, valid column.Bitmap, n int, f func(rows []int32, i int) []int32,
) *vector {
	offsets := make([]int32, n+1)
	rows := []int32{}
	m := growthMeter{args: args}
	for i := range n {
		if valid.Has(i) {
			rows = f(rows, i)
			for _, r := range rows[offsets[i]:] {
				m.add(rowBytes(items, int(r)))
			}
		}
		offsets[i+1] = int32(len(rows))
	}
	return column.NewList(t, offsets, pick(items, rows), valid)
}
