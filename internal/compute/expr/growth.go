package expr

import (
	"errors"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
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

// PieceBytes is about the most that a streaming step should add to a batch.
const PieceBytes = function.PieceBytes

// shrinkFactor is by how much a piece shrinks when it proves too large. It grows again by doubling, while it takes
// less than that share of PieceBytes.
const shrinkFactor = 4

// onPiece evaluates as many of b's first rows as memory allows, and returns their number. It finds that by trying: the
// meter stops an evaluation before it grows too large, so no estimate is needed, and a failed try costs little.
func (p *Program) onPiece(b *column.Batch, evaluate func(*frame) error) (int, error) {
	for {
		piece := b
		if b.Len > p.pieceRows {
			piece = b.Slice(0, p.pieceRows)
		}
		var peak int64
		err := p.measure(piece.Len > 1, func(m *function.Meter) error {
			defer func() { peak = m.Peak() }()
			return evaluate(p.frame(m, piece))
		})
		if errors.Is(err, function.ErrTooManyRows) {
			p.pieceRows = max(piece.Len/shrinkFactor, 1)
			continue
		}
		if piece.Len == p.pieceRows && peak < PieceBytes/shrinkFactor {
			p.pieceRows *= 2
		}
		return piece.Len, err
	}
}

func (p *Program) measure(divisible bool, evaluate func(*function.Meter) error) error {
	if p.outer != nil {
		return p.outer.Inner(divisible, evaluate)
	}
	return function.Measure(p.ctx, p.env, divisible, evaluate)
}
