package engine

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// ExecuteMixed runs one statement for many rows of parameters whose types differ from row to row, as one atomic
// change. The result has no rows.
//
// An Arrow column has one type, and a union at most 128, which the decimals or zones of a column can exceed. So the
// rows are packed into one, in which each parameter is a struct of lists. Every list but the first holds values of
// one type. The first gives the row number of each of those values, in order, or is empty if they are in row order.
// A null has no type, whichever list it is in.
func (s *Session) ExecuteMixed(ctx context.Context, c Command) (*Result, error) {
	script, packed, err := c.parse(ctx)
	if err != nil {
		return nil, err
	}
	if script.Len() != 1 {
		return nil, errs.New(errs.Invalid, "a script of several statements takes one row of parameters")
	}
	held := packed.Size()
	if err := s.db.reserveParams(held); err != nil {
		return nil, err
	}
	defer s.db.budget.Release(held)
	params, err := unpackParams(packed)
	if err != nil {
		return nil, err
	}
	var affected int64
	err = s.statement(ctx, c.Settings, func(sc *scope) error {
		insert, err := sql.BindMixedInsert(ctx, script, 0, sc.env(nil), params, batchSource)
		if errors.Is(err, sql.ErrRowAtATime) {
			affected, err = sc.runEachRow(ctx, script, params)
		} else if err == nil {
			affected, err = sc.change(ctx, insert)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return counted(affected), nil
}

// runEachRow binds and runs a statement for each row of parameters, and counts the rows that it affects or gives.
func (sc *scope) runEachRow(
	ctx context.Context, script *sql.Script, params []sql.MixedParam,
) (total int64, err error) {
	sc.repeated = true
	for row := range params[0].Variant {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		values := make([]*column.Vector, len(params))
		for i, p := range params {
			at := int(p.Index[row])
			values[i] = p.Variants[p.Variant[row]].Slice(at, at+1).Plain()
		}
		st, err := sc.bind(ctx, script, 0, sc.env(values))
		if err != nil {
			return 0, err
		}
		var rows int64
		switch st := st.(type) {
		case *plan.Query:
			err = sc.each(ctx, st.Root, func(b *column.Batch) error {
				rows += int64(b.Len)
				return nil
			})
		case *plan.Explain, *plan.Set:
			err = errs.New(errs.Invalid, "EXPLAIN and SET take one row of parameters")
		default:
			rows, err = sc.change(ctx, st)
		}
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

func errBadPacking(problem string) error {
	return errs.New(errs.Invalid, "the bound values are not packed as %s asks: %s", OptionMixedTypes, problem)
}

// unpackParams reads the one row that ExecuteMixed describes.
func unpackParams(packed *column.Batch) ([]sql.MixedParam, error) {
	if len(packed.Cols) == 0 {
		return nil, errs.New(errs.Invalid, "the statement has no parameters, but values are bound")
	}
	if packed.Len != 1 {
		return nil, errBadPacking("they must be one row")
	}
	params := make([]sql.MixedParam, len(packed.Cols))
	for i, v := range packed.Cols {
		var err error
		params[i], err = unpackParam(v.Plain())
		if err != nil {
			return nil, err
		}
		if rows := len(params[i].Variant); rows == 0 || rows != len(params[0].Variant) {
			return nil, errBadPacking("every parameter must have the same number of values, and at least one")
		}
	}
	return params, nil
}

func unpackParam(packed *column.Vector) (p sql.MixedParam, err error) {
	lists, ok := listsOf(packed)
	if !ok || len(lists) < 2 || lists[0].Type.Kind != column.Int32 || lists[0].NullCount() > 0 {
		return p, errBadPacking("each must be a struct of a list of int32 row numbers, and lists of values")
	}
	total := 0
	for _, values := range lists[1:] {
		total += values.Len
	}
	rows := column.Sequence(0, total)
	if lists[0].Len > 0 {
		rows = column.Values[int32](lists[0].Plain())
	}
	if !isPermutation(rows, total) {
		return p, errBadPacking("each row must have one value")
	}

	// Variant 0 is the null without a type, which a row keeps unless it has a value.
	p.Variants = append([]*column.Vector{column.Nulls(column.Of(column.Null), 1)}, lists[1:]...)
	p.Variant = make([]int32, total)
	p.Index = make([]int32, total)
	for variant := 1; variant < len(p.Variants); variant++ {
		values := p.Variants[variant]
		for i, row := range rows[:values.Len] {
			if !values.IsNull(i) {
				p.Variant[row] = int32(variant)
				p.Index[row] = int32(i)
			}
		}
		rows = rows[values.Len:]
	}
	return p, nil
}

// listsOf returns the elements of each list in the first row of a struct of lists.
func listsOf(v *column.Vector) (lists []*column.Vector, ok bool) {
	if v.Type.Kind != column.Struct {
		return nil, false
	}
	for i := range v.Type.Fields {
		list := v.Field(i)
		if list.Type.Kind != column.List || list.IsNull(0) {
			return nil, false
		}
		elems, lo, hi := list.Span(0)
		lists = append(lists, elems.Slice(lo, hi))
	}
	return lists, true
}

func isPermutation(rows []int32, n int) bool {
	seen := make([]bool, n)
	for _, row := range rows {
		if row < 0 || int(row) >= n || seen[row] {
			return false
		}
		seen[row] = true
	}
	return len(rows) == n
}
