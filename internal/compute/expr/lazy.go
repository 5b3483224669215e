package expr

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

func (f *frame) lazy(n *node, form Form) (*column.Vector, error) {
	switch form {
	case And, Or:
		return f.logic(n.args, form == Or)
	case Coalesce:
		return f.coalesce(n)
	}
	return f.caseWhen(n)
}

// Gathering rows has a cost too. It pays when fewer than one row in this many is still open.
const (
	cheapNarrowingRatio = 16 // for a cheap expression
	totalNarrowingRatio = 2  // for any other that cannot fail
)

// worthNarrowing reports whether to gather the open rows before computing n, rather than to compute it on all. A row
// is open while no earlier operand has settled it. An expression that can fail must see only those rows.
func (f *frame) worthNarrowing(n *node, open int) bool {
	switch {
	case open == f.len:
		return false
	case n.cheap:
		return open < f.len/cheapNarrowingRatio
	case n.total:
		return open < f.len/totalNarrowingRatio
	}
	return true
}

// truth returns where n is true and where it is false, among the open rows at least.
func (f *frame) truth(n *node, open column.Bitmap) (yes, no column.Bitmap, err error) {
	if !f.worthNarrowing(n, open.Count(f.len)) {
		v, err := f.eval(n)
		if err != nil {
			return nil, nil, err
		}
		if v.Type.Kind == column.Null {
			return v.Valid, v.Valid, nil
		}
		bits := v.Bits()
		return column.And(bits, v.Valid, f.len), column.And(bits.Not(f.len), v.Valid, f.len), nil
	}
	rows := open.Rows(f.len)
	someYes, someNo, err := f.narrow(rows).truth(n, nil)
	if err != nil {
		return nil, nil, err
	}
	yes, no = column.NewBitmap(f.len), column.NewBitmap(f.len)
	for k, row := range rows {
		yes.Put(int(row), someYes.Get(k))
		no.Put(int(row), someNo.Get(k))
	}
	return yes, no, nil
}

// logic is three-valued AND or OR. One operand of the deciding value settles a row; it takes the other
// value only if every operand has that.
func (f *frame) logic(args []*node, deciding bool) (*column.Vector, error) {
	var open column.Bitmap      // the rows that no operand has settled; nil is every row
	var unanimous column.Bitmap // the rows where every operand so far has had the other value
	for _, arg := range args {
		if open.Count(f.len) == 0 {
			break
		}
		other, settles, err := f.truth(arg, open)
		if err != nil {
			return nil, err
		}
		if deciding {
			other, settles = settles, other
		}
		open, unanimous = column.And(open, settles.Not(f.len), f.len), column.And(unanimous, other, f.len)
	}
	settled := open.Not(f.len)
	valid := column.Or(settled, unanimous, f.len)
	if valid.Count(f.len) == f.len {
		valid = nil
	}
	if deciding {
		return column.NewBool(settled, f.len, valid), nil
	}
	return column.NewBool(open, f.len, valid), nil
}

// selectRows lists the rows where n is true. Under AND, a null settles a row just as false does.
func (f *frame) selectRows(n *node) ([]int32, error) {
	terms := []*node{n}
	if lazy, ok := n.expr.(*Lazy); ok && lazy.Form == And {
		terms = n.args
	}
	var kept column.Bitmap
	at := f            // the frame in use
	var origin []int32 // its rows in f, or nil for all of them
	for _, term := range terms {
		open := kept.Count(at.len)
		if open == 0 {
			return []int32{}, nil
		}
		if at.worthNarrowing(term, open) {
			origin = renumber(origin, kept.Rows(at.len))
			at = f.narrow(origin)
			kept = nil
		}
		v, err := at.eval(term)
		if err != nil {
			return nil, err
		}
		kept = column.And(kept, v.Valid, at.len)
		if v.Type.Kind != column.Null {
			kept = column.And(kept, v.Bits(), at.len)
		}
	}
	return renumber(origin, kept.Rows(at.len)), nil
}

// renumber turns rows of a narrower frame, in place, into rows of the frame that origin picks from.
func renumber(origin, rows []int32) []int32 {
	if origin != nil {
		for i, r := range rows {
			rows[i] = origin[r]
		}
	}
	return rows
}

// branchResults collects the results of branches, each for its own rows.
type branchResults struct {
	parts []*column.Vector
	rows  [][]int32
}

func (p *branchResults) add(v *column.Vector, rows []int32) {
	if len(rows) > 0 {
		p.parts = append(p.parts, v)
		p.rows = append(p.rows, rows)
	}
}

func (p *branchResults) join(m *function.Meter, t *column.Type, n int) *column.Vector {
	if len(p.parts) == 1 && p.parts[0].Len == n && p.parts[0].Type.Kind == t.Kind {
		return p.parts[0]
	}
	m.KeepExpanded(p.parts...)
	return column.Scatter(t, n, p.parts, p.rows)
}

// caseWhen evaluates CASE.
func (f *frame) caseWhen(n *node) (*column.Vector, error) {
	var out branchResults
	var open column.Bitmap
	for args := n.args; len(args) > 0 && open.Count(f.len) > 0; args = args[1:] {
		taken := open
		if len(args) > 1 {
			yes, _, err := f.truth(args[0], open)
			if err != nil {
				return nil, err
			}
			taken = column.And(open, yes, f.len)
			open = column.And(open, yes.Not(f.len), f.len)
			args = args[1:]
		}
		rows := taken.Rows(f.len)
		v, err := f.narrow(rows).eval(args[0])
		if err != nil {
			return nil, err
		}
		out.add(v, rows)
	}
	return out.join(f.meter, n.expr.Type(), f.len), nil
}

func (f *frame) coalesce(n *node) (*column.Vector, error) {
	var out branchResults
	open := column.Sequence(0, f.len)
	for _, arg := range n.args {
		v, err := f.narrow(open).eval(arg)
		if err != nil {
			return nil, err
		}
		if v.NullCount() == 0 {
			out.add(v, open)
			break
		}
		present := v.Valid.Rows(v.Len)
		part := v.Take(present)
		out.add(part, renumber(open, present))
		open = renumber(open, v.Valid.Not(v.Len).Rows(v.Len))
	}
	return out.join(f.meter, n.expr.Type(), f.len), nil
}
