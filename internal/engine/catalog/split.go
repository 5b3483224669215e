package catalog

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// RowRange is a table's rows from the first number up to the second. Descriptors of result partitions hold it as JSON.
type RowRange = [2]int64

// Split shares out the segments that may match a request, in order, as at most n lists of row ranges of
// similar size. There is always one, though it may hold no rows.
func (t Table) Split(req *source.Request, n int) ([][]RowRange, error) {
	matching, total, err := t.matching(req)
	if err != nil {
		return nil, err
	}
	if total == 0 {
		return [][]RowRange{{{0, 0}}}, nil
	}
	shares := make([][]RowRange, min(n, len(matching)))
	var done int64
	for _, r := range matching {
		rows := r[1] - r[0]
		middle := done + rows/2 // decides which share a segment goes to
		at := middle * int64(len(shares)) / total
		shares[at] = appendRange(shares[at], r)
		done += rows
	}
	return slices.DeleteFunc(shares, func(share []RowRange) bool { return share == nil }), nil
}

// matching returns the rows of each segment that may match a request, and how many they are.
func (t Table) matching(req *source.Request) (ranges []RowRange, total int64, err error) {
	var first int64
	for _, s := range t.Segments {
		may, err := s.MayMatch(req)
		if err != nil {
			return nil, 0, err
		}
		rows := int64(s.Rows())
		if may {
			ranges = append(ranges, RowRange{first, first + rows})
			total += rows
		}
		first += rows
	}
	return ranges, total, nil
}

// appendRange lengthens the last range, if r starts where that ends.
func appendRange(ranges []RowRange, r RowRange) []RowRange {
	if last := len(ranges) - 1; last >= 0 && ranges[last][1] == r[0] {
		ranges[last][1] = r[1]
		return ranges
	}
	return append(ranges, r)
}

// Only returns the table with just the rows in the ranges, which ascend.
func (t Table) Only(ranges []RowRange) Table {
	t.ranges = ranges
	return t
}

// within returns the parts of rows lo to hi that the table is limited to.
func (t Table) within(lo, hi int64) []RowRange {
	if t.ranges == nil {
		return []RowRange{{lo, hi}}
	}
	var out []RowRange
	for _, r := range t.ranges {
		common := RowRange{max(lo, r[0]), min(hi, r[1])}
		if common[0] < common[1] {
			out = append(out, common)
		}
	}
	return out
}
