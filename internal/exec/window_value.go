package exec

import (
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/errs"
	"github.com/ursusbridge/ursusbridge/internal/mem"
)

// evaluate returns a call's value for each row.
func (c *chunk) evaluate(call windowCall) (*column.Vector, error) {
	if call.Fn != nil {
		return c.aggregate(call)
	}
	args := pick(c.Cols, call.args)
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
	case "lag", "lead":
		return c.shifted(call, args), nil
	case "first_value", "last_value", "nth_value":
		return c.nthValue(call, args)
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
	values, limit := column.Values[int64](args[at]), int64(c.Len+1)
	return func(row int) int { return int(min(max(values[row], -limit), limit)) }, args[at].Valid
}

// shifted is lag and lead.
func (c *chunk) shifted(call windowCall, args []*column.Vector) *column.Vector {
	values, counted, rows := args[0], c.counted(call, args[0]), mem.Raw[int32](c.Len)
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
		if row < 0 && len(args) > 2 {
			row = int32(c.Len + p.row)
		}
		rows[p.row] = row
	}
	if len(args) > 2 {
		values = column.Concat(values.Type, []*column.Vector{values, args[2]})
	}
	return values.TakeOrNull(rows).Masked(known)
}

func (c *chunk) nthValue(call windowCall, args []*column.Vector) (*column.Vector, error) {
	f, err := c.frames(call)
	if err != nil {
		return nil, err
	}
	counted, rows := c.counted(call, args[0]), mem.Raw[int32](c.Len)
	nth, known := c.integers(args, 1)
	last := call.Name == "last_value"
	for i := range rows {
		lo, hi := int(f.lo[i]), int(f.hi[i])
		rank := counted.rank(lo) + nth(i) - 1
		if last {
			rank = counted.rank(hi) - 1
		}
		rows[i] = counted.row(rank, lo, hi)
	}
	return args[0].TakeOrNull(rows).Masked(known), nil
}
