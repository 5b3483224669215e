package exec

import (
	"slices"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// join holds its right input in a table, and streams the left one past it. Without keys the table has one
// bucket, which makes it a nested loop, unless inequalities let it search the bucket.
type join struct {
	*task
	*plan.Join
	left, right joinSide
	nullsEqual  []bool // for each key
	hashedIn    bool   // In is the last key; else it is tested pair by pair
	output      []joinColumn
	condCols    []*expr.Col
	condInput   []joinColumn
	bounds      *bounds

	rightSeen, nullSeen atomic.Bool // of In.Right, across all partitions
}

// joinSide says where a join finds what it needs in the batches of one input.
type joinSide struct {
	computed
	keys     []int
	spillBy  []int
	asOf, in int
}

type joinColumn struct {
	from side
	at   int
}

type side uint8

const (
	leftSide side = iota
	rightSide
	markSide
)

func (t *task) join(n *plan.Join, d demand) operator {
	j := &join{task: t, Join: n, bounds: &bounds{}}
	keys := n.Keys
	if j.hashedIn = n.In != nil && n.Cond == nil; j.hashedIn {
		keys = append(slices.Clip(keys), plan.JoinKey{Left: n.In.Left, Right: n.In.Right})
	}
	for _, k := range keys {
		j.left.keys, j.right.keys = append(j.left.keys, j.left.add(k.Left)), append(j.right.keys, j.right.add(k.Right))
		j.nullsEqual = append(j.nullsEqual, k.NullsEqual)
	}
	// The rows that one three-valued mark depends on must spill together.
	by := min(max(len(n.Keys), 1), len(keys))
	j.left.spillBy, j.right.spillBy = j.left.keys[:by], j.right.keys[:by]
	switch {
	case n.AsOf != nil:
		j.left.asOf, j.right.asOf = j.left.add(n.AsOf.Left), j.right.add(n.AsOf.Right)
	case j.hashedIn:
		j.left.in, j.right.in = j.left.keys[len(n.Keys)], j.right.keys[len(n.Keys)]
	case n.In != nil:
		j.left.in, j.right.in = j.left.add(n.In.Left), j.right.add(n.In.Right)
	}
	leftCols, rightCols := n.Sides()
	place := func(c *expr.Col) joinColumn {
		switch {
		case n.Mark != nil && c.ID == n.Mark.ID:
			return joinColumn{from: markSide}
		case leftCols.Has(c):
			return joinColumn{leftSide, j.left.add(c)}
		}
		return joinColumn{rightSide, j.right.add(c)}
	}
	j.output = each(d.cols, place)
	if n.Cond != nil {
		j.condCols = expr.Columns(n.Cond)
		j.condInput = each(j.condCols, place)
		if n.AsOf == nil {
			j.bounds = boundsOf(n)
		}
	}
	// A sieve may go to an input whose rows are never padded with nulls, and never stand in for each other.
	var leftSieves, rightSieves []sieve
	sievesOf := func(input plan.Side) []sieve {
		return slices.DeleteFunc(slices.Clone(d.sieves), func(s sieve) bool { return !input.Has(s.col) })
	}
	if !j.is(plan.Right, plan.Full) {
		leftSieves = sievesOf(leftCols)
	}
	if j.is(plan.Inner, plan.Right, plan.RightSemi, plan.RightAnti) && n.AsOf == nil {
		rightSieves = sievesOf(rightCols)
	}
	left := func(t *task, more []sieve) operator {
		return t.compute(n.Left, j.left.exprs, demand{sieves: append(more, leftSieves...)})
	}
	return deferred(func() (operator, error) {
		return j.run(left, t.computing(n.Right, j.right.exprs, rightSieves), 0, true)
	})
}

func (j *join) is(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, j.Kind) }

// needsMatch reports whether a left row without a match has no effect.
func (j *join) needsMatch() bool {
	return j.is(plan.Inner, plan.Right, plan.Semi, plan.RightSemi, plan.RightAnti)
}

// marksRight reports whether the join ends by giving right rows, by whether they have matched.
func (j *join) marksRight() bool { return j.is(plan.Right, plan.Full, plan.RightSemi, plan.RightAnti) }

func (j *join) name() string {
	switch {
	case j.AsOf != nil:
		return "the as-of join"
	case len(j.right.keys) > 0:
		return "the hash join"
	case len(j.bounds.list) > 0:
		return "the range join"
	case j.Cond == nil && j.Kind == plan.Inner:
		return "the cross join"
	}
	return "the nested-loop join"
}

// leftInput opens the left input, which may leave out rows that fail the sieves.
type leftInput = func(t *task, sieves []sieve) operator

// run joins two inputs, or two partitions of them.
func (j *join) run(left leftInput, right input, level int, maySpill bool) (operator, error) {
	held := &joinBuffer{join: j, memory: j.account(j.name()), level: level, maySpill: maySpill}
	err := j.drain(right, func() sink { return held.add })
	if err != nil {
		return nil, err
	}
	if held.spilled != nil {
		return j.partitioned(left, held.spilled)
	}
	if held.rows == 0 && j.needsMatch() {
		return nothing(), nil
	}
	if held.rows == 0 && level == 0 { // a key that is compared with nothing must not fail
		for i, e := range j.left.exprs {
			if _, isCol := e.(*expr.Col); !isCol {
				j.left.exprs[i] = plan.Null(e.Type())
			}
		}
	}
	start := j.stats.now()
	table, err := j.build(held)
	if err != nil {
		return nil, err
	}
	sieves := table.sieves()
	j.stats.since(start)
	out := j.coalesced(wrapped(left(j.task, sieves), table.newProbe, (*probe).reading))
	if j.marksRight() {
		out = table.thenRightRows(out)
	}
	return closing(out, held.memory.close), nil
}

// partitioned spills the left input as the right one was, and joins the partitions in turn.
func (j *join) partitioned(left leftInput, rights *partitions) (operator, error) {
	lefts := &partitions{partitioner: rights.partitioner}
	err := j.drain(func(t *task) operator { return left(t, nil) }, func() sink {
		return func(b *column.Batch, _ int) error { return lefts.add(j.task, b, j.left.spillBy, onDisk) }
	})
	return chained(fanOut, func(i int) (operator, error) {
		right := &rights.spools[i]
		return j.spools(&lefts.spools[i], right, rights.level+1, right.rows < rights.rows())
	}), err
}

// spools joins two partitions. divisible is false if hashing has just failed to divide the right one.
func (j *join) spools(left, right *spool, level int, divisible bool) (operator, error) {
	if left.rows == 0 && !j.marksRight() {
		return nothing(), nil
	}
	// A small partition is not worth spilling again, whatever the share of memory.
	large := right.bytes() > min(256<<10, j.Memory.Limit()/32)
	divisible = divisible && level < maxLevel
	// Where left rows give nothing by themselves, the rows of one key may be joined a piece at a time.
	if large && !divisible && j.needsMatch() && j.Kind != plan.Semi && j.AsOf == nil &&
		len(right.blocks) > 1 && 4*right.bytes()+j.indexBytes(right.rows) > j.share(0) {
		half := len(right.blocks) / 2
		halves := [][]block{right.blocks[:half], right.blocks[half:]}
		return chained(2, func(i int) (operator, error) {
			return j.spools(left, spoolOf(halves[i]), level, false)
		}), nil
	}
	rights := right.read
	if large && !divisible && j.Cond == nil && j.is(plan.Semi, plan.Anti, plan.Mark) { // only which keys occur counts
		rights = func(t *task) operator {
			return deferred(func() (operator, error) { return t.distinctRows(j.right.exprs).run(right.read, nil, 0) })
		}
	}
	return j.run(func(t *task, _ []sieve) operator { return left.read(t) }, rights, level, large && divisible)
}
