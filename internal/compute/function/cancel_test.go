package function

import (
	"context"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

func TestLongStepsAreCancelled(t *testing.T) {
	const rows = 20_000
	env := &Env{Cancelled: func() error { return context.Canceled }}
	numbers := column.New(tDouble, tabulate(rows, func(i int) float64 { return float64(i * 7919 % rows) }), nil)
	for _, name := range []string{"list", "string_agg", "median", "mad", "histogram"} {
		a := must(BindAggregate(env, name, []Arg{{Type: tDouble}}))
		state := a.New()
		state.Grow(1)
		must(0, state.Update(nil, []*vector{castTo(nil, numbers, a.Args[0], false)}, rows))
		if _, err := state.Result(0, 1); errs.KindOf(err) != errs.Cancelled {
			t.Errorf("%s gave %v", name, err)
		}
	}
	list := column.NewList(column.ListOf(tDouble), []int32{0, rows}, numbers, nil)
	_, err := must(BindScalar(env, "list_sort", []Arg{{Type: list.Type}})).Eval([]*vector{list}, 1)
	if errs.KindOf(err) != errs.Cancelled {
		t.Errorf("list_sort gave %v", err)
	}
}
