package function

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// TestAggregates compares every overload with DuckDB. Each is fed in batches, to groups, in two accumulators
// that are then merged.
func TestAggregates(t *testing.T) {
	t.Parallel()
	env := &Env{Zone: "UTC"}
	var questions []*question
	for _, e := range allEntries() {
		name := e.name()
		r := randomFor(name)
		for _, o := range e.overloads {
			if o.accumulate == nil || len(o.params) == 0 || name == "approx_quantile" {
				continue
			}
			for range max(len(samplesFor(o.params[0]))/2, 3) {
				if q := aggregateQuestion(t, env, r, name, drawSamples(r, name, o)); q != nil {
					questions = append(questions, q)
				}
			}
		}
	}
	compareWithDuckDB(t, questions)
}

func aggregateQuestion(t *testing.T, env *Env, r *rand.Rand, name string, chosen []sample) *question {
	if chosen == nil {
		return nil
	}
	n := 2 + r.IntN(9)
	args := make([]Arg, len(chosen))
	columns := make([]*vector, len(chosen))
	written := make([]value, len(chosen))
	var lists []string
	for k, s := range chosen {
		if s.typ.IsFloat() && r.IntN(4) > 0 {
			s.values = s.values[:min(len(s.values), 7)]
		}
		values := tabulate(n, func(int) value { return s.draw(env, r) })
		args[k] = Arg{Type: s.typ}
		columns[k] = inSomeLayout(r, vectorsOf(values))
		written[k].sql = fmt.Sprint("c", k)
		if _, fixed := meaningful[name][k]; fixed || k == 1 && name == "string_agg" {
			written[k] = valueOf(env, s.typ, s.values[r.IntN(len(s.values))])
			args[k].Const = written[k].vector
			columns[k] = written[k].vector.Repeat(0, n)
			continue
		}
		lists = append(lists, fmt.Sprintf("unnest([%s]) c%d",
			strings.Join(mapped(values, func(v value) string { return v.sql }), ", "), k))
	}
	q := &question{Zone: env.Zone, function: name, From: " FROM (SELECT " + strings.Join(lists, ", ") + ")"}
	a, err := BindAggregate(env, name, args)
	if err == nil {
		columns, err = castArgs(env, a.Args, columns)
	}
	var out *vector
	if err == nil {
		part := func(lo, hi int) []*vector { return mapped(columns, func(v *vector) *vector { return v.Slice(lo, hi) }) }
		cut := r.IntN(n)
		early := a.New()
		late := a.New()
		early.Grow(1)
		late.Grow(3)
		must(0, early.Update(nil, part(0, cut), cut))
		must(0, late.Update(slices.Repeat([]int32{2}, n-cut), part(cut, n), n-cut))
		must(0, late.Update(make([]int32, n), columns, n))
		_, _ = early.Result(0, 1) // asking must change nothing
		early.Grow(2)
		must(0, early.Merge(late, []int32{1, 2}, []int32{0, 0}))
		out, err = early.Result(0, 2)
		if err == nil && (!out.Type.Equal(a.Result) || early.Size() <= 0) {
			t.Errorf("%s gave %s for %s, and holds %d bytes", name, out.Type, a.Result, early.Size())
		}
	}
	q.add(sqlCall(name, written), answerOf(t, out, 0, err))
	if err == nil {
		q.add(sqlCall(name, written)+" FILTER (false)", answerOf(t, out, 1, nil))
	}
	return q
}
