package exec

import (
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
	"github.com/ursusbridge/ursusbridge/seams"
)

// tally follows the rows of a frame that moves.
type tally interface {
	enter(row int32)
	leave(row int32)
	// finish is called when the rows that have entered and not left are those of the frame.
	finish(frame int)
}

// tallyRowBytes is about the most that a tally takes for each row, with the table that numbers the values.
const tallyRowBytes = 64

// slide takes a tally from each frame to the next. Where the edges only move forward, each row enters and leaves once
// for each run.
func (c *chunk) slide(runs []frames, t tally) {
	steps := 0
	// outside visits the rows of a that b lacks.
	outside := func(a, b span, visit func(row int32)) {
		for _, rows := range [2]span{{a.lo, min(a.hi, b.lo)}, {max(a.lo, b.hi), a.hi}} {
			for row := rows.lo; row < rows.hi; row++ {
				steps++
				c.pollAt(steps)
				visit(row)
			}
		}
	}
	enter, leave := t.enter, t.leave
	held := make([]span, len(runs))
	for i := range runs[0].lo {
		c.pollAt(i)
		// A row may pass from one run to another, so all rows leave before any enters.
		for k, f := range runs {
			outside(held[k], span{f.lo[i], f.hi[i]}, leave)
		}
		for k, f := range runs {
			next := span{f.lo[i], f.hi[i]}
			outside(next, held[k], enter)
			held[k] = next
		}
		t.finish(i)
	}
}

// tournament keeps the greatest of some scores. Its second half is the scores, and each element i of the first half is
// the greater of elements 2i and 2i+1.
type tournament []uint64

func (t tournament) best() uint64 { return t[1] }

func (t tournament) set(player int32, score uint64) {
	at := len(t)/2 + int(player)
	for at > 0 && t[at] != score {
		t[at] = score
		score = max(score, t[at^1])
		at /= 2
	}
}

// modeTally keeps the most frequent value and, among equals, the earliest. A row's score is greater the earlier it is,
// and is 0 outside the frame. A value's score is its count, followed by the best score of its rows.
type modeTally struct {
	distinct bool
	order    []int32  // the row at each rank of the call's own order; nil if it has none
	ranks    []int32  // by row, as order
	ids      []int32  // by row: its value's number
	seats    []int32  // by row: its place among the rows of its value
	starts   []int32  // by value: how many rows the values before it have
	counts   []int32  // by value
	rows     []uint64 // a tournament for each value, one after another
	values   tournament
	modes    []int32 // by frame: a row, or -1
}

const rowScoreBits = 32

func (c *chunk) modes(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	release, err := c.borrow(tallyRowBytes * args.Len)
	if err != nil {
		return picks{}, err
	}
	defer release()
	ids, count := c.numberValues(call, args)
	rowsOfValue := kernel.NewBuckets(ids, count, c.poll)
	t := &modeTally{
		distinct: call.distinct,
		ids:      ids,
		seats:    mem.Raw[int32](args.Len),
		starts:   rowsOfValue.Starts,
		counts:   make([]int32, count),
		rows:     make([]uint64, 2*args.Len),
		values:   make(tournament, 2*count),
		modes:    mem.Raw[int32](len(runs[0].lo)),
	}
	for at, row := range rowsOfValue.Rows {
		c.pollAt(at)
		t.seats[row] = int32(at) - t.starts[ids[row]]
	}
	if call.sorted() {
		t.order, err = c.task.order(args, call.ownOrder(), 1)
		if err != nil {
			return picks{}, err
		}
		t.ranks = c.ranksOf(t.order)
	}
	c.slide(runs, t)
	return picks{args.Cols[0], t.modes}, nil
}

func (t *modeTally) enter(row int32) {
	rank := row
	if t.ranks != nil {
		rank = t.ranks[row]
	}
	t.change(row, 1, uint64(math.MaxInt32-rank))
}

func (t *modeTally) leave(row int32) { t.change(row, -1, 0) }

// change adds to the count of a row's value, and sets the row's score.
func (t *modeTally) change(row, more int32, score uint64) {
	id := t.ids[row]
	t.counts[id] += more
	count := t.counts[id]
	if t.distinct {
		count = min(count, 1)
	}
	rows := tournament(t.rows[2*int(t.starts[id]) : 2*int(t.starts[id+1])])
	rows.set(t.seats[row], score)
	t.values.set(id, uint64(count)<<rowScoreBits|rows.best())
}

func (t *modeTally) finish(frame int) {
	rowScore := int32(t.values.best() & (1<<rowScoreBits - 1))
	rank := math.MaxInt32 - rowScore
	switch {
	case rowScore == 0:
		t.modes[frame] = -1
	case t.order != nil:
		t.modes[frame] = t.order[rank]
	default:
		t.modes[frame] = rank
	}
}

// entropyTally keeps the entropy of n rows as (weight(n) - sum) / n, where sum adds the weight of each value's count.
// The sum is exact, so a result does not depend on the frames before it.
type entropyTally struct {
	distinct  bool
	ids       []int32 // by row: its value's number
	counts    []int32 // by value
	rows      int32
	sum       seams.Int128
	entropies []float64 // by frame
}

// weightScale moves a weight's point between the two words of an integer. That loses none of its bits.
const weightScale = 1 << 64

// weight returns count * log2(count), scaled.
func weight(count int32) seams.Int128 {
	if count <= 1 {
		return seams.Int128{}
	}
	whole, fraction := math.Modf(float64(count) * math.Log2(float64(count)))
	return seams.Int128{Hi: int64(whole), Lo: uint64(fraction * weightScale)}
}

func (c *chunk) entropies(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	release, err := c.borrow(tallyRowBytes * args.Len)
	if err != nil {
		return picks{}, err
	}
	defer release()
	ids, count := c.numberValues(call, args)
	t := &entropyTally{
		distinct:  call.distinct,
		ids:       ids,
		counts:    make([]int32, count),
		entropies: make([]float64, len(runs[0].lo)),
	}
	c.slide(runs, t)
	return picks{values: column.New(call.Col.T, t.entropies, nil)}, nil
}

func (t *entropyTally) enter(row int32) { t.change(row, 1) }
func (t *entropyTally) leave(row int32) { t.change(row, -1) }

func (t *entropyTally) change(row, more int32) {
	count := &t.counts[t.ids[row]]
	before, after := *count, *count+more
	*count = after
	if t.distinct {
		before, after = min(before, 1), min(after, 1)
	}
	t.rows += after - before
	t.sum, _ = int128.Sub(t.sum, weight(before))
	t.sum, _ = int128.Add(t.sum, weight(after))
}

func (t *entropyTally) finish(frame int) {
	bits, _ := int128.Sub(weight(t.rows), t.sum)
	t.entropies[frame] = int128.Float(bits) / weightScale / float64(max(t.rows, 1))
}
