package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

func (t *task) rowsWithin(rowBytes int64) int {
	return int(min(max(expr.PieceBytes/max(rowBytes, 1), 1), int64(t.BatchRows)))
}

// paced cuts the batches of an input where expressions over its columns would make them large.
func (t *task) paced(in operator, cols []*expr.Col, exprs ...expr.Expr) operator {
	if !expr.MayGrow(exprs...) {
		return in
	}
	return piped(in, func(in puller) puller {
		rows := 0
		return inPieces(in, func(b *column.Batch) int {
			if rows == 0 && b.Len > expr.FewRows {
				rows = t.rowsWithin(expr.Compile(cols, exprs...).Growth(b))
			}
			if rows == 0 || rows == t.BatchRows {
				return b.Len
			}
			return rows
		})
	})
}

// inPieces passes each batch on in pieces of as many rows as size gives for it.
func inPieces(in puller, size func(*column.Batch) int) puller {
	var (
		b        *column.Batch
		at, step int
	)
	return func() (*column.Batch, error) {
		if b == nil {
			next, err := in()
			if !hasRows(next, err) {
				return next, err
			}
			if step = size(next); step >= next.Len {
				return next, nil
			}
			b, at = next, 0
		}
		piece := b.Slice(at, min(at+step, b.Len))
		if at += step; at >= b.Len {
			b = nil
		}
		return piece, nil
	}
}

// repeatable returns how many rows a batch may have, if each is a copy of any row of cols.
func (t *task) repeatable(cols []*column.Vector) int { return t.rowsWithin(heaviest(cols)) }

// heaviest estimates the most bytes of list elements that taking one row copies.
func heaviest(cols []*column.Vector) (size int64) {
	for _, v := range cols {
		switch {
		case v.Layout == column.Const || v.Len == 0 || !v.Type.IsNested():
		case v.Type.Physical() == column.Struct:
			size += heaviest(v.Kids)
		default:
			longest := 0
			for i := range v.Len {
				_, lo, hi := v.Span(i)
				longest = max(longest, hi-lo)
			}
			element := int64(16)
			if kid := v.Kids[0]; kid.Type.IsNested() {
				element += kid.CopySize() / int64(max(kid.Len, 1))
			}
			size += int64(longest) * element
		}
	}
	return size
}

// portioned cuts the batches that would be large with their repeats written out, for a consumer that may do so.
func (t *task) portioned(in operator) operator {
	most := min(max(t.Memory.Limit()/16, expr.PieceBytes/4), 4*expr.PieceBytes)
	return piped(in, func(in puller) puller {
		var later []*column.Batch
		return func() (b *column.Batch, err error) {
			if n := len(later); n > 0 {
				b, later = later[n-1], later[:n-1]
			} else if b, err = in(); !hasRows(b, err) {
				return b, err
			}
			for b.Len > 1 && repeats(b.Cols, true) > most {
				b, later = b.Slice(0, b.Len/2), append(later, b.Slice(b.Len/2, b.Len))
			}
			return b, nil
		}
	})
}

// repeats returns about the bytes that writing out constants would take and, with text, the strings that rows
// may share through views or a dictionary.
func repeats(cols []*column.Vector, text bool) (size int64) {
	for _, v := range cols {
		switch {
		case v.Len == 0 || !v.Type.IsNested() && (!text || !v.Type.IsBytes()):
		case v.Layout == column.Const:
			size += v.CopySize()
		case v.Type.Physical() == column.List:
			size += repeats([]*column.Vector{v.Kids[0].Slice(int(v.Offsets()[0]), int(v.Offsets()[v.Len]))}, text)
		case v.Layout == column.Flat:
			size += repeats(v.Kids, text)
		case v.Layout == column.Views && len(v.Blocks) == 0:
		case v.Layout == column.Dict && (v.Type.Kind == column.Categorical || allShort(v.Base, v.Len/4)):
		default:
			size += v.StoredSize()
		}
	}
	return size
}

// allShort reports whether a dictionary has at most so many entries, and none long enough to make a batch large.
func allShort(entries *column.Vector, most int) bool {
	const short = 128
	if entries.Layout != column.Flat || entries.Len > max(most, 256) {
		return false
	}
	offsets := entries.Offsets()
	for i, end := range offsets[1:] {
		if end-offsets[i] > short {
			return false
		}
	}
	return true
}
