package expr

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// Program evaluates expressions on batches. It keeps state between batches, so it is for one goroutine.
type Program struct {
	roots     []*node
	nodes     int
	pieceRows int // the most rows to try at once

	env   *function.Env   // of the calls, or nil
	ctx   context.Context // see Under
	outer *function.Meter // see Inside
}

// node returns the one node that stands for e. Its key is the ids of its operands, a zero, a letter for the kind of
// expression, and what sets it apart within that kind.
type node struct {
	id     int
	expr   Expr
	args   []*node
	column int  // the position in the batch, for a Col
	total  bool // cannot fail
	cheap  bool // total, and works on fixed-width values alone

	dictionary dictionaryCache
}

type compiler struct {
	positions map[ID]int         // of each column in a batch
	seen      map[Expr]*node     // by the address of an expression
	known     map[string][]*node // by a key that is the same for equal expressions
	nodes     int
	env       *function.Env
}

// Compile prepares expressions over batches of the input's columns.
func Compile(input []*Col, exprs ...Expr) *Program {
	c := compiler{positions: make(map[ID]int, len(input)), seen: map[Expr]*node{}, known: map[string][]*node{}}
	for i, col := range input {
		c.positions[col.ID] = i
	}
	p := &Program{roots: make([]*node, len(exprs)), pieceRows: math.MaxInt}
	for i, e := range exprs {
		p.roots[i] = c.node(e)
	}
	p.nodes = c.nodes
	p.env = c.env
	return p
}

func (c *compiler) node(e Expr) *node {
	if n := c.seen[e]; n != nil {
		return n
	}
	n := &node{expr: e, total: true, cheap: true}
	var key []byte
	inputs := e.Inputs()
	if call, ok := e.(*Call); ok {
		inputs = inputs[:len(inputs)-call.Fn.Absorbed]
	}
	for _, in := range inputs {
		arg := c.node(in)
		n.args = append(n.args, arg)
		key = binary.AppendUvarint(key, uint64(arg.id))
		fixedWidth := !in.Type().IsBytes() && !in.Type().IsNested()
		n.total = n.total && arg.total
		n.cheap = n.cheap && arg.cheap && fixedWidth
	}
	switch e := e.(type) {
	case *Col:
		at, ok := c.positions[e.ID]
		if !ok {
			panic(errs.New(errs.Internal, "internal error: column %s (%d) is not in an operator's input", e.Name, e.ID))
		}
		n.column = at
		key = binary.AppendUvarint(append(key, 0, 'c'), uint64(at))
	case *Const:
		if IsLarge(e.Value) { // It equals no other.
			key = binary.AppendUvarint(append(key, 0, 'K'), uint64(c.nodes))
		} else {
			key = append(append(key, 0, 'k'), constantKey(e.Value)...)
		}
	case *Lazy:
		key = append(key, 0, 'l', byte(e.Form))
	case *Call:
		if env := e.Fn.Env; env != nil && env.Context != nil {
			c.env = env
		}
		n.total = n.total && e.Fn.Total
		n.cheap = n.cheap && e.Fn.Total
		key = append(append(key, 0, 'f'), e.Fn.Name...)
		// A volatile call equals no other. Nor does one with absorbed operands, since the key leaves those out.
		if e.Fn.Volatile || e.Fn.Absorbed > 0 {
			key = binary.AppendUvarint(key, uint64(c.nodes))
		}
	}
	c.seen[e] = c.intern(string(key), n)
	return c.seen[e]
}

// intern returns an earlier node with the same key and type, or else numbers n and returns it.
func (c *compiler) intern(key string, n *node) *node {
	for _, old := range c.known[key] {
		if old.expr.Type().Equal(n.expr.Type()) {
			return old
		}
	}
	c.nodes++
	n.id = c.nodes
	c.known[key] = append(c.known[key], n)
	return n
}

// Under makes the program stop with ctx, and draw on its mem.Ledger, in place of the context that its calls were bound
// in. It returns p.
func (p *Program) Under(ctx context.Context) *Program {
	p.ctx = ctx
	return p
}

// Inside makes the program a part of the call that m follows, as the body of a lambda is. It returns p.
func (p *Program) Inside(m *function.Meter) *Program {
	p.outer = m
	return p
}

// Eval returns a vector for each expression. It fails if memory does not allow all the rows at once.
func (p *Program) Eval(b *column.Batch) (out []*column.Vector, err error) {
	err = p.measure(false, func(m *function.Meter) (err error) {
		out, err = p.frame(m, b).evalAll(p.roots)
		return err
	})
	return out, err
}

// EvalPiece is Eval for as many of the first rows as memory allows, which is at least one.
func (p *Program) EvalPiece(b *column.Batch) (*column.Batch, error) {
	var cols []*column.Vector
	rows, err := p.onPiece(b, func(f *frame) (err error) {
		cols, err = f.evalAll(p.roots)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &column.Batch{Cols: cols, Len: rows}, nil
}

// Select lists the rows for which the program's one expression is true. The list is never nil.
func (p *Program) Select(b *column.Batch) ([]int32, error) {
	all := []int32{}
	for rest := b; ; {
		var rows []int32
		tested, err := p.onPiece(rest, func(f *frame) (err error) {
			rows, err = f.selectRows(p.roots[0])
			return err
		})
		if err != nil || tested == b.Len {
			return rows, err
		}
		for _, row := range rows {
			all = append(all, int32(b.Len-rest.Len)+row)
		}
		if tested == rest.Len {
			return all, nil
		}
		rest = rest.Slice(tested, rest.Len)
	}
}

// Fold evaluates an expression that uses no column, to a vector of one row.
func Fold(e Expr) (v *column.Vector, err error) {
	if c, ok := e.(*Const); ok {
		return c.Value, nil
	}
	defer errs.Recover(&err)
	p := Compile(nil, e)
	out, err := p.Eval(&column.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	v = out[0].Plain()
	if err := p.env.HoldConstant(v); err != nil {
		return nil, err
	}
	return v, nil
}
