package expr

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// frame is a batch, or some rows of a wider frame, with the values computed on it so far.
type frame struct {
	batch  *column.Batch
	parent *frame
	rows   []int32 // of the parent
	len    int
	all    []*column.Vector       // a batch's values, by node
	some   map[int]*column.Vector // a narrower frame's, which computes few of the nodes
	grown  *int64                 // if set, the bytes that calls have added
}

func (p *Program) frame(b *column.Batch) *frame {
	return &frame{batch: b, len: b.Len, all: make([]*column.Vector, p.nodes+1)}
}

// narrow returns the frame of some rows, given in ascending order.
func (f *frame) narrow(rows []int32) *frame {
	if len(rows) == f.len {
		return f
	}
	return &frame{parent: f, rows: rows, len: len(rows), some: map[int]*column.Vector{}, grown: f.grown}
}

// known returns a column, or a value that this frame or a wider one has computed.
func (f *frame) known(n *node) *column.Vector {
	if f.parent == nil {
		if _, ok := n.expr.(*Col); ok {
			return f.batch.Cols[n.column]
		}
		return f.all[n.id]
	}
	v := f.some[n.id]
	if v == nil {
		if v = f.parent.known(n); v != nil {
			v = v.Take(f.rows)
			f.some[n.id] = v
		}
	}
	return v
}

func (f *frame) eval(n *node) (v *column.Vector, err error) {
	if c, ok := n.expr.(*Const); ok {
		return c.Value.Repeat(0, f.len), nil
	}
	if v = f.known(n); v != nil {
		return v, nil
	}
	if f.len == 0 {
		return column.Nulls(n.expr.Type(), 0), nil
	}
	switch e := n.expr.(type) {
	case *Call:
		v, err = f.call(n, e)
	case *Lazy:
		v, err = f.lazy(n, e.Form)
	}
	if f.parent == nil {
		f.all[n.id] = v
	} else {
		f.some[n.id] = v
	}
	return v, err
}

func (f *frame) call(n *node, e *Call) (*column.Vector, error) {
	args, varying, last := make([]*column.Vector, len(n.args)), 0, 0
	for i, arg := range n.args {
		v, err := f.eval(arg)
		if err != nil {
			return nil, err
		}
		if args[i] = v; v.Layout != column.Const {
			varying, last = varying+1, i
		}
	}
	switch {
	case e.Fn.Volatile:
	case varying == 0:
		v, err := e.Fn.Eval(resized(args, 1), 1)
		if err != nil {
			return nil, err
		}
		return v.Repeat(0, f.len), nil
	case varying == 1 && args[last].Layout == column.Dict && (e.Fn.Strict || args[last].Valid == nil):
		if v := n.perValue.eval(e, args, last); v != nil {
			return v, nil
		}
	}
	v, err := e.Fn.Eval(args, f.len)
	if err == nil && f.grown != nil {
		f.measure(v, args)
	}
	return v, err
}

// resized returns the arguments with each constant repeated n times.
func resized(args []*column.Vector, n int) []*column.Vector {
	out := make([]*column.Vector, len(args))
	for i, v := range args {
		if out[i] = v; v.Layout == column.Const {
			out[i] = v.Repeat(0, n)
		}
	}
	return out
}

// dictionaryCache holds a call's result for each value of a dictionary, across the batches that share it.
type dictionaryCache struct {
	key    []*column.Vector // the dictionary, and the constants beside it
	rows   int              // seen with this dictionary
	failed bool
	result *column.Vector
}

// eval returns nil while the rows seen are too few to pay for the whole dictionary, and if one of its
// values raises an error: no row may use that value.
func (c *dictionaryCache) eval(e *Call, args []*column.Vector, at int) *column.Vector {
	v := args[at]
	if !c.holds(args) {
		*c = dictionaryCache{}
		for _, arg := range args {
			c.key = append(c.key, arg.Base)
		}
	}
	if c.rows += v.Len; c.failed || v.Base.Len == 0 || v.Base.Len > 2*c.rows {
		return nil
	}
	if c.result == nil {
		args = resized(args, v.Base.Len)
		args[at] = v.Base.As(v.Type)
		result, err := e.Fn.Eval(args, v.Base.Len)
		if c.failed = err != nil; c.failed {
			return nil
		}
		if c.result = result; result.Type.IsBytes() {
			c.result = result.Plain()
		}
	}
	if c.result.Type.IsBytes() && c.result.Valid == nil {
		return column.NewDict(c.result.Type, v.Codes(), c.result, v.Valid)
	}
	return c.result.Take(v.Codes()).Masked(v.Valid)
}

func (c *dictionaryCache) holds(args []*column.Vector) bool {
	if c.key == nil {
		return false
	}
	for i, arg := range args {
		if arg.Base != c.key[i] && (arg.Layout != column.Const || constantKey(arg.Base) != constantKey(c.key[i])) {
			return false
		}
	}
	return true
}
