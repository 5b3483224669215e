package expr

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// PieceBytes is about the most that a streaming step should add to a batch. No account holds that memory, so
	// large values are made a few rows at a time.
	PieceBytes = 16 << 20
	// FewRows is a batch too small to be worth a call of Growth.
	FewRows = 64
)

// unbounded reports whether the type of a call's result sets no bound on its size.
func unbounded(c *Call) bool { return c.Type().IsBytes() || c.Type().IsNested() }

// MayGrow reports whether an expression makes text or nested values, whose size its types do not bound.
func MayGrow(exprs ...Expr) bool {
	seen := map[Expr]bool{}
	var grows func(Expr) bool
	grows = func(e Expr) bool {
		if seen[e] {
			return false
		}
		seen[e] = true
		call, isCall := e.(*Call)
		return isCall && unbounded(call) || slices.ContainsFunc(e.Inputs(), grows)
	}
	return slices.ContainsFunc(exprs, grows)
}

// Growth estimates the bytes that the program's calls add for each row of b, by running it on a few of them.
// It ignores an error, which the whole batch will meet again if it counts.
func (p *Program) Growth(b *column.Batch) int64 {
	const sampleRows = 8
	rows := column.Sequence(0, min(b.Len, sampleRows))
	for i := range rows {
		// Each sampled row is the middle one of an equal share of the batch.
		rows[i] = int32((2*i + 1) * b.Len / (2 * len(rows)))
	}
	var grown int64
	f := p.frame(b.Take(rows).Compact())
	f.grown = &grown
	for _, n := range p.roots {
		if _, err := f.eval(n); err != nil {
			break
		}
	}
	return grown / int64(max(len(rows), 1))
}

// measure adds what a call's result holds beyond the largest of its arguments, with which it may share.
func (f *frame) measure(result *column.Vector, args []*column.Vector) {
	var shared int64
	for _, arg := range args {
		shared = max(shared, arg.Size())
	}
	*f.grown += max(result.Size()-shared, 0)
}
