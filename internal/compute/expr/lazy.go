package expr

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
)

func (f *frame) lazy(n *node, form Form) (*column.Vector, error) {
	switch form {
	case And, Or:
		return f.logic(n.args, form == Or)
	case Coalesce:
		return f.coalesce(n)
	}
	return f.choose(n)
}

// worthNarrowing reports whether to gather the open rows before computing n, rather than to compute it on all.
func (f *frame) worthNarrowing(n *node, open int) bool {
	switch {
	case open == f.len:
		return false
	case n.cheap:
		return open < f.len/16
	case n.total:
		return open < f.len/2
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
	var open, unanimous column.Bitmap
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
	at, origin := f, []int32(nil) // the frame in use, and its rows in f
	for _, term := range terms {
		if open := kept.Count(at.len); open == 0 {
			return []int32{}, nil
		} else if at.worthNarrowing(term, open) {
			origin = through(origin, kept.Rows(at.len))
			at, kept = f.narrow(origin), nil
		}
		v, err := at.eval(term)
		if err != nil {
			return nil, err
		}
		if kept = column.And(kept, v.Valid, at.len); v.Type.Kind != column.Null {
			kept = column.And(kept, v.Bits(), at.len)
		}
	}
	return through(origin, kept.Rows(at.len)), nil
}

// through renumbers rows of a narrower frame, in place, as rows of the frame that origin picks from.
func through(origin, rows []int32) []int32 {
	if origin != nil {
		for i, r := range rows {
			rows[i] = origin[r]
		}
	}
	return rows
}

// pieces collects the results of branches, each for its own rows.
type pieces struct {
	parts []*column.Vector
	rows  [][]int32
}

func (p *pieces) add(v *column.Vector, rows []int32) {
	if len(rows) > 0 {
		p.parts, p.rows = append(p.parts, v), append(p.rows, rows)
	}
}

func (p *pieces) join(t *column.Type, n int) *column.Vector {
	if len(p.parts) == 1 && p.parts[0].Len == n && p.parts[0].Type.Kind == t.Kind {
		return p.parts[0]
	}
	return column.Scatter(t, n, p.parts, p.rows)
}

func (f *frame) choose(n *node) (*column.Vector, error) {
	var out pieces
	var open column.Bitmap
	for args := n.args; len(args) > 0 && open.Count(f.len) > 0; args = args[1:] {
		taken := open
		if len(args) > 1 {
			yes, _, err := f.truth(args[0], open)
			if err != nil {
				return nil, err
			}
			taken, open, args = column.And(open, yes, f.len), column.And(open, yes.Not(f.len), f.len), args[1:]
		}
		rows := taken.Rows(f.len)
		v, err := f.narrow(rows).eval(args[0])
		if err != nil {
			return nil, err
		}
		out.add(v, rows)
	}
	return out.join(n.expr.Type(), f.len), nil
}

func (f *frame) coalesce(n *node) (*column.Vector, error) {
	var out pieces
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
		out.add(part, through(open, present))
		open = through(open, v.Valid.Not(v.Len).Rows(v.Len))
	}
	return out.join(n.expr.Type(), f.len), nil
}
