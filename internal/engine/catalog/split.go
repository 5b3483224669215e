package catalog

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Split shares out the segments that may match a request, in order, as at most n lists of row ranges of
// similar size. There is always one, though it may hold no rows.
func (t Table) Split(req *source.Request, n int) ([][][2]int64, error) {
	var (
		kept      [][2]int64
		at, total int64
	)
	for _, s := range t.Segments {
		rows := int64(s.Rows())
		if may, err := s.MayMatch(req); err != nil {
			return nil, err
		} else if may {
			kept, total = append(kept, [2]int64{at, at + rows}), total+rows
		}
		at += rows
	}
	if total == 0 {
		return [][][2]int64{{{0, 0}}}, nil
	}
	shares, done := make([][][2]int64, min(n, len(kept))), int64(0)
	for _, r := range kept {
		share := &shares[(done+(r[1]-r[0])/2)*int64(len(shares))/total]
		if last := len(*share) - 1; last >= 0 && (*share)[last][1] == r[0] {
			(*share)[last][1] = r[1]
		} else {
			*share = append(*share, r)
		}
		done += r[1] - r[0]
	}
	return slices.DeleteFunc(shares, func(share [][2]int64) bool { return share == nil }), nil
}

// Only returns the table with just the rows in the ranges, which ascend.
func (t Table) Only(ranges [][2]int64) Table {
	t.ranges = ranges
	return t
}

// within returns the parts of rows lo to hi that the table is limited to.
func (t Table) within(lo, hi int64) (out [][2]int64) {
	if t.ranges == nil {
		return [][2]int64{{lo, hi}}
	}
	for _, r := range t.ranges {
		if from, to := max(lo, r[0]), min(hi, r[1]); from < to {
			out = append(out, [2]int64{from, to})
		}
	}
	return out
}
