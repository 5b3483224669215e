package fileio

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// Cast converts what a text file holds to a type. Unlike SQL's cast, it refuses a fraction where an integer is wanted.
func Cast(v *column.Vector, to *column.Type) (*column.Vector, error) {
	if v.Type.Equal(to) {
		return v, nil
	}
	out, err := cast(v, to, false)
	switch {
	case err != nil || !to.IsInteger() || v.Type.IsInteger():
		return out, err
	case v.Type.IsNumeric():
		return out, checkWhole(v, out)
	case v.Type.Kind == column.String && mayHoldFraction(v):
		numbers, err := cast(v, column.Of(column.Float64), true)
		if err != nil {
			return nil, err
		}
		return out, checkWhole(numbers, out)
	}
	return out, nil
}

func cast(v *column.Vector, to *column.Type, try bool) (*column.Vector, error) {
	bound, err := function.BindCast(&function.Env{Zone: "UTC"}, v.Type, to, try)
	if err != nil {
		return nil, err
	}
	return bound.Eval([]*column.Vector{v}, v.Len)
}

func mayHoldFraction(texts *column.Vector) bool {
	for row := range texts.Len {
		for _, c := range texts.Bytes(row) {
			if c == '.' || c == 'e' || c == 'E' {
				return true
			}
		}
	}
	return false
}

// checkWhole refuses numbers that lost a fraction on their way to integers.
func checkWhole(numbers, integers *column.Vector) error {
	back, err := cast(integers, numbers.Type, false)
	if err != nil {
		return err
	}
	if lost := kernel.Compare(kernel.Ne, numbers, back).TrueRows(); len(lost) > 0 {
		return errs.New(errs.Data, "%s does not fit %s without rounding", numbers.Format(int(lost[0])), integers.Type)
	}
	return nil
}

// Misfits finds the rows from lo up to hi that convert refuses, by halving. It visits them in order, with their errors.
// A fault that is not in the data ends the search, as does an error from visit.
func Misfits(lo, hi int, convert func(lo, hi int) error, visit func(row int, cause error) error) error {
	if lo == hi {
		return nil
	}
	err := convert(lo, hi)
	switch {
	case err == nil || errs.KindOf(err) != errs.Data:
		return err
	case hi-lo == 1:
		return visit(lo, err)
	}
	middle := (lo + hi) / 2
	if err := Misfits(lo, middle, convert, visit); err != nil {
		return err
	}
	return Misfits(middle, hi, convert, visit)
}
