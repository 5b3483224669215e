package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// picks is a call's value for each row. Many rows may have one large value, so they are copied a batch at a time.
type picks struct {
	values *column.Vector
	rows   []int32 // of values, or -1 for null; nil if there is a value for each row
}

func (p picks) slice(lo, hi int) *column.Vector {
	if p.rows == nil {
		return p.values.Slice(lo, hi)
	}
	rows := p.rows[lo:hi]
	if p.values.Type.IsNested() && rows[0] >= 0 && slices.Min(rows) == slices.Max(rows) {
		return p.values.Repeat(int(rows[0]), len(rows))
	}
	return p.values.TakeOrNull(rows)
}

// only returns the results of some rows.
func (p picks) only(rows []int32) picks {
	if p.rows == nil {
		return picks{p.values, rows}
	}
	return picks{p.values, gatherIDs(p.rows, rows)}
}

// rowBytes is the most that slice copies for a row.
func (p picks) rowBytes() int64 {
	if p.rows == nil || p.values.Len == 1 && slices.Min(p.rows) == 0 {
		return 0
	}
	return largestRowBytes([]*column.Vector{p.values})
}

// evaluate computes one call for every row of the chunk.
func (c *chunk) evaluate(call windowCall) (picks, error) {
	if call.Fn != nil {
		return c.aggregate(call)
	}
	args := pick.At(c.Cols, call.args)
	switch call.Name {
	case "lag", "lead":
		return c.shifted(call, args), nil
	case "first_value", "last_value", "nth_value":
		return c.nthValue(call, args)
	}
	values, err := c.ranking(call, args)
	return picks{values: values}, err
}

func (c *chunk) ranking(call windowCall, args []*column.Vector) (*column.Vector, error) {
	switch call.Name {
	case "row_number":
		return perRow(c, call, func(p *position) int64 { return int64(p.row - p.lo + 1) }), nil
	case "rank":
		return perRow(c, call, func(p *position) int64 { return int64(int(c.peers[p.group]) - p.lo + 1) }), nil
	case "dense_rank":
		return perRow(c, call, func(p *position) int64 { return int64(p.group - p.firstGroup + 1) }), nil
	case "percent_rank":
		return perRow(c, call, func(p *position) float64 {
			return float64(int(c.peers[p.group])-p.lo) / float64(max(p.hi-p.lo-1, 1))
		}), nil
	case "cume_dist":
		return perRow(c, call, func(p *position) float64 {
			return float64(int(c.peers[p.group+1])-p.lo) / float64(p.hi-p.lo)
		}), nil
	case "ntile":
		return c.ntile(call, args[0])
	}
	return nil, errs.New(errs.Internal, "no window function is named %q", call.Name)
}

func perRow[T int64 | float64](c *chunk, call windowCall, f func(*position) T) *column.Vector {
	out := mem.Raw[T](c.Len)
	for p := range c.positions() {
		out[p.row] = f(p)
	}
	return column.New(call.Col.T, out, nil)
}

func (c *chunk) ntile(call windowCall, arg *column.Vector) (*column.Vector, error) {
	counts := column.Values[int64](arg)
	for i, n := range counts {
		if n < 1 && !arg.IsNull(i) {
			return nil, errs.New(errs.Data, "the argument of ntile must be greater than zero, and is %d", n)
		}
	}
	return perRow(c, call, func(p *position) int64 {
		rows, at := int64(p.hi-p.lo), int64(p.row-p.lo)
		tiles := min(max(counts[p.row], 1), rows)
		size, larger := rows/tiles, rows%tiles // the first tiles have one row more
		if at < larger*(size+1) {
			return at/(size+1) + 1
		}
		return (at-larger)/size + 1
	}).Masked(arg.Valid), nil
}

// counted returns the rows that a value function counts.
func (c *chunk) counted(call windowCall, value *column.Vector) subset {
	if !call.IgnoreNulls {
		return subset{}
	}
	return subsetOf(value.Valid, c.Len)
}

// integers returns an optional argument as a function of the row, limited so that sums cannot overflow.
func (c *chunk) integers(args []*column.Vector, at int) (get func(row int) int, valid column.Bitmap) {
	if at >= len(args) {
		return func(int) int { return 1 }, nil
	}
	values := column.Values[int64](args[at])
	limit := int64(c.Len + 1)
	return func(row int) int { return int(min(max(values[row], -limit), limit)) }, args[at].Valid
}

// shifted is lag and lead.
func (c *chunk) shifted(call windowCall, args []*column.Vector) picks {
	values := args[0]
	counted := c.counted(call, values)
	rows := mem.Raw[int32](c.Len)
	hasDefault := len(args) > 2 // the defaults are appended to the values
	offset, known := c.integers(args, 1)
	sign := 1
	if call.Name == "lag" {
		sign = -1
	}
	for p := range c.positions() {
		row := int32(p.row)
		if step := sign * offset(p.row); step < 0 {
			row = counted.row(counted.rank(p.row)+step, p.lo, p.hi)
		} else if step > 0 {
			row = counted.row(counted.rank(p.row+1)+step-1, p.lo, p.hi)
		}
		if row < 0 && hasDefault {
			row = int32(c.Len + p.row)
		}
		if !known.Has(p.row) {
			row = -1
		}
		rows[p.row] = row
	}
	if hasDefault {
		values = column.Concat(values.Type, []*column.Vector{values, args[2]})
	}
	return picks{values, rows}
}

// nthValue is first_value, last_value and nth_value.
func (c *chunk) nthValue(call windowCall, args []*column.Vector) (picks, error) {
	runs, err := c.frames(call)
	if err != nil {
		return picks{}, err
	}
	counted := c.counted(call, args[0])
	rows := mem.Raw[int32](c.Len)
	nth, known := c.integers(args, 1)
	last := call.Name == "last_value"
	if last {
		slices.Reverse(runs)
	}
	for i := range rows {
		c.pollAt(i)
		rows[i] = -1
		skip := nth(i) - 1 // counted rows still to pass; negative once the row is found
		for k := 0; k < len(runs) && skip >= 0 && known.Has(i); k++ {
			lo, hi := int(runs[k].lo[i]), int(runs[k].hi[i])
			rank := counted.rank(lo) + skip
			if last {
				rank = counted.rank(hi) - 1
			}
			rows[i] = counted.row(rank, lo, hi)
			skip -= counted.rank(hi) - counted.rank(lo)
		}
	}
	return picks{args[0], rows}, nil
}
