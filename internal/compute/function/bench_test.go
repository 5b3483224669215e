package function

import (
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func BenchmarkKernels(b *testing.B) {
	const n = column.BatchRows
	r := randomFor("bench")
	money := column.DecimalOf(15, 2)
	prices := column.New(money, tabulate(n, func(int) int64 { return r.Int64N(1e7) }), nil)
	days := column.New(tDate, tabulate(n, func(int) int32 { return 8000 + r.Int32N(2500) }), nil)
	phones := Text(prices)
	constant := func(t *typ, x int64) *vector { return column.Scalar(t, x).Repeat(0, n) }
	measure := func(name string, f func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				f()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*n), "ns/row")
		})
	}
	for name, args := range map[string][]*vector{
		"subtract":  {constant(money, 100), prices},
		"multiply":  {prices, prices},
		"year":      {days},
		"round":     {prices},
		"upper":     {phones},
		"substring": {phones, constant(tInt64, 1), constant(tInt64, 2)},
		"concat":    {phones, phones},
		"length":    {phones},
	} {
		s := must(BindScalar(nil, name, mapped(args, func(v *vector) Arg { return Arg{Type: v.Type} })))
		measure(name, func() { must(s.Eval(args, n)) })
	}
	measure("rescale", func() { castTo(nil, prices, column.DecimalOf(18, 4), false) })
	measure("parse", func() { castTo(nil, phones, money, false) })
	measure("format", func() { Text(prices) })
	groups := tabulate(n, func(int) int32 { return r.Int32N(4) })
	for _, name := range words("sum|count|min") {
		state := must(BindAggregate(nil, name, []Arg{{Type: money}})).New()
		state.Grow(4)
		measure(name, func() { must(0, state.Update(groups, []*vector{prices}, n)) })
	}
}
