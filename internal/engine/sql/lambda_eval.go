package sql

import (
	"iter"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// lambdaEvaluator evaluates body for every element of the lists in args[0]. It returns lists of the results or, with
// filter, of the elements for which the result is true.
func lambdaEvaluator(body expr.Expr, input []*expr.Col, result *column.Type, filter bool) evaluator {
	return func(m *function.Meter, args []*column.Vector, rows int) (*column.Vector, error) {
		program := expr.Compile(input, body).Inside(m)
		offsets := make([]int32, rows+1) // At first, these are the lengths of the lists.
		var parts []*column.Vector
		var size int64
		for rest, owners := range elementChunks(args, rows) {
			for rest.Len > 0 {
				out, err := program.EvalPiece(rest)
				if err != nil {
					return nil, err
				}
				part := out.Cols[0]
				if filter {
					kept := part.TrueRows()
					part = rest.Cols[0].Take(kept)
					for _, k := range kept {
						offsets[owners[k]+1]++
					}
				} else {
					for _, owner := range owners[:out.Len] {
						offsets[owner+1]++
					}
				}
				size += part.StoredSize()
				m.Expect(size)
				parts = append(parts, part.Compact())
				rest, owners = rest.Slice(out.Len, rest.Len), owners[out.Len:]
			}
		}
		m.Keep(size)
		for row := range rows {
			offsets[row+1] += offsets[row]
		}
		return column.NewList(result, offsets, m.Concat(result.Elem(), parts).Expand(), args[0].Valid), nil
	}
}

// A chunk has about so many elements at the most, and copies about so many bytes to make rows of them.
const (
	chunkElements = 1 << 16
	chunkBytes    = expr.PieceBytes / 4
)

// elementChunks spreads the lists of args[0] into a row for each element: the element, its position, then the other
// arguments. With each batch of those comes the row of args that each element belongs to.
func elementChunks(args []*column.Vector, rows int) iter.Seq2[*column.Batch, []int32] {
	return func(yield func(*column.Batch, []int32) bool) {
		var c chunk
		for row := range rows {
			if args[0].IsNull(row) {
				continue
			}
			_, lo, hi := args[0].Span(row)
			size := spreadBytes(args, row, hi-lo)
			if len(c.picks) > 0 && (len(c.picks)+hi-lo > chunkElements || c.size+size > chunkBytes) {
				if !yield(c.batch(args), c.owners) {
					return
				}
				c = chunk{}
			}
			if hi-lo <= chunkElements && size <= chunkBytes {
				c.add(row, lo, hi, size)
				continue
			}
			for done := 0; done < hi-lo; done += chunkElements {
				if !yield(partOfRow(args, row, done, min(chunkElements, hi-lo-done))) {
					return
				}
			}
		}
		if len(c.picks) > 0 {
			yield(c.batch(args), c.owners)
		}
	}
}

// spreadBytes estimates the bytes of nested values that are copied to make rows of the n elements of one list.
func spreadBytes(args []*column.Vector, row, n int) (size int64) {
	if args[0].Type.Elem().IsNested() {
		size = function.RowBytes(args[0], row)
	}
	for _, v := range args[1:] {
		if v.Type.IsNested() && v.Layout != column.Const {
			size += int64(n) * function.RowBytes(v, row)
		}
	}
	return size
}

// chunk gathers the elements of whole lists.
type chunk struct {
	picks, owners []int32
	positions     []int64
	size          int64
}

func (c *chunk) add(row, lo, hi int, size int64) {
	for k := lo; k < hi; k++ {
		c.picks = append(c.picks, int32(k))
		c.owners = append(c.owners, int32(row))
		c.positions = append(c.positions, int64(k-lo+1))
	}
	c.size += size
}

func (c *chunk) batch(args []*column.Vector) *column.Batch {
	elems, _, _ := args[0].Span(0)
	cols := []*column.Vector{elems.Take(c.picks), column.New(bigintType, c.positions, nil)}
	for _, v := range args[1:] {
		cols = append(cols, v.Take(c.owners))
	}
	return &column.Batch{Cols: cols, Len: len(c.picks)}
}

// partOfRow makes rows of the n elements of one list that follow the first few. It copies nothing, since the other
// arguments are constants there.
func partOfRow(args []*column.Vector, row, skipped, n int) (*column.Batch, []int32) {
	owners := make([]int32, n)
	positions := make([]int64, n)
	for k := range n {
		owners[k] = int32(row)
		positions[k] = int64(skipped + k + 1)
	}
	elems, lo, _ := args[0].Span(row)
	cols := []*column.Vector{elems.Slice(lo+skipped, lo+skipped+n), column.New(bigintType, positions, nil)}
	for _, v := range args[1:] {
		cols = append(cols, v.Repeat(row, n))
	}
	return &column.Batch{Cols: cols, Len: n}, owners
}
