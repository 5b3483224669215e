package expr

import (
	"encoding/binary"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Program evaluates expressions on batches. It keeps state between batches, so it is for one goroutine.
type Program struct {
	roots []*node
	nodes int
	grows bool // see MayGrow
	piece int  // the most rows that Select tests at once, when that is known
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
	grows     bool
}

// Compile prepares expressions over batches of the input's columns.
func Compile(input []*Col, exprs ...Expr) *Program {
	c := compiler{positions: make(map[ID]int, len(input)), seen: map[Expr]*node{}, known: map[string][]*node{}}
	for i, col := range input {
		c.positions[col.ID] = i
	}
	p := &Program{roots: make([]*node, len(exprs))}
	for i, e := range exprs {
		p.roots[i] = c.node(e)
	}
	p.nodes = c.nodes
	p.grows = c.grows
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
		key = append(append(key, 0, 'k'), constantKey(e.Value)...)
	case *Lazy:
		key = append(key, 0, 'l', byte(e.Form))
	case *Call:
		c.grows = c.grows || unbounded(e)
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

// Eval returns a vector for each expression.
func (p *Program) Eval(b *column.Batch) ([]*column.Vector, error) {
	f := p.frame(b)
	out := make([]*column.Vector, len(p.roots))
	for i, n := range p.roots {
		v, err := f.eval(n)
		if err != nil {
			return nil, err
		}
		out[i] = v
	}
	return out, nil
}

// Select lists the rows for which the program's one expression is true. The list is never nil.
func (p *Program) Select(b *column.Batch) ([]int32, error) {
	if p.grows && p.piece == 0 && b.Len > FewRows {
		rowBytes := max(p.Growth(b), 1)
		p.piece = int(max(PieceBytes/rowBytes, 1))
	}
	if p.piece == 0 || b.Len <= p.piece {
		return p.frame(b).selectRows(p.roots[0])
	}
	all := []int32{}
	for lo := 0; lo < b.Len; lo += p.piece {
		piece := b.Slice(lo, min(lo+p.piece, b.Len))
		rows, err := p.frame(piece).selectRows(p.roots[0])
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			all = append(all, int32(lo)+row)
		}
	}
	return all, nil
}

// Fold evaluates an expression that uses no column, to a vector of one row.
func Fold(e Expr) (v *column.Vector, err error) {
	if c, ok := e.(*Const); ok {
		return c.Value, nil
	}
	defer errs.Recover(&err)
	out, err := Compile(nil, e).Eval(&column.Batch{Len: 1})
	if err != nil {
		return nil, err
	}
	return out[0].Plain(), nil
}
