package expr

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// frame is a batch, or some rows of a wider frame, with the values computed on it so far.
type frame struct {
	batch  *column.Batch
	parent *frame
	rows   []int32 // of the parent
	len    int
	all    []*column.Vector       // the values of a whole batch, by node
	some   map[int]*column.Vector // the values of a narrower frame, which computes few of the nodes
	meter  *function.Meter
}

func (p *Program) frame(m *function.Meter, b *column.Batch) *frame {
	return &frame{meter: m, batch: b, len: b.Len, all: make([]*column.Vector, p.nodes+1)}
}

// narrow returns the frame of some rows, given in ascending order.
func (f *frame) narrow(rows []int32) *frame {
	if len(rows) == f.len {
		return f
	}
	return &frame{parent: f, rows: rows, len: len(rows), some: map[int]*column.Vector{}, meter: f.meter}
}

// known returns a column, or a value that this frame or a wider one has computed.
func (f *frame) known(n *node) *column.Vector {
	if f.parent == nil {
		if _, ok := n.expr.(*Col); ok {
			return f.batch.Cols[n.column]
		}
		return f.all[n.id]
	}
	if v := f.some[n.id]; v != nil {
		return v
	}
	v := f.parent.known(n)
	if v != nil {
		v = v.Take(f.rows)
		f.some[n.id] = v
	}
	return v
}

// eval returns the value of n on the frame's rows, and remembers it.
func (f *frame) eval(n *node) (v *column.Vector, err error) {
	if c, ok := n.expr.(*Const); ok {
		return c.Value.Repeat(0, f.len), nil
	}
	v = f.known(n)
	if v != nil {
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

func (f *frame) evalAll(nodes []*node) ([]*column.Vector, error) {
	out := make([]*column.Vector, len(nodes))
	for i, n := range nodes {
		v, err := f.eval(n)
		if err != nil {
			return nil, err
		}
		out[i] = v
	}
	return out, nil
}

func (f *frame) call(n *node, e *Call) (*column.Vector, error) {
	args := make([]*column.Vector, len(n.args))
	varying := 0 // the number of arguments that are not constant
	last := 0    // the last of them
	for i, arg := range n.args {
		v, err := f.eval(arg)
		if err != nil {
			return nil, err
		}
		args[i] = v
		if v.Layout != column.Const {
			varying++
			last = i
		}
	}
	switch {
	case e.Fn.Volatile: // Each row needs its own call.
	case varying == 0:
		v, err := e.Fn.Call(f.meter, resized(args, 1), 1)
		if err != nil {
			return nil, err
		}
		return v.Repeat(0, f.len), nil
	case varying == 1 && args[last].Layout == column.Dict && (e.Fn.Strict || args[last].Valid == nil):
		if v := n.dictionary.eval(f.meter, e, args, last); v != nil {
			return v, nil
		}
	}
	return e.Fn.Call(f.meter, args, f.len)
}

// resized returns the arguments with each constant repeated n times.
func resized(args []*column.Vector, n int) []*column.Vector {
	out := make([]*column.Vector, len(args))
	for i, v := range args {
		out[i] = v
		if v.Layout == column.Const {
			out[i] = v.Repeat(0, n)
		}
	}
	return out
}
