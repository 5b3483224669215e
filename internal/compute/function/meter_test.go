package function

import (
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// largeValues returns a value of each kind that has no fixed size, and some counts to go with them.
func largeValues() []*vector {
	const items = 2000
	count := column.Scalar(tInt64, int64(items))
	numbers := must(run(nil, "range", false, count))
	texts := castTo(nil, numbers, tTexts, false)
	lists := must(run(nil, "list_value", false, numbers, numbers))
	return []*vector{
		count,
		column.Scalar(tInt64, int64(1)),
		column.Scalar(tInt32, int32(4*items)),
		column.Strings(tText, strings.Repeat("1", 4*items)),
		column.Strings(tText, "1"),
		column.Strings(tBlob, strings.Repeat("1", 4*items)),
		Text(numbers),
		numbers,
		castTo(nil, numbers, column.ListOf(tDouble), false),
		texts,
		lists,
		must(run(nil, "row", false, numbers)),
		must(run(nil, "map", false, must(run(nil, "range", false, column.Scalar(tInt64, int64(2)))), lists)),
	}
}

// TestEveryFunctionCountsWhatItMakes calls each overload on large values, as columns and as constants. A result that is
// much larger than the arguments must be known to the meter.
func TestEveryFunctionCountsWhatItMakes(t *testing.T) {
	t.Parallel()
	const rows, uncounted = 16, 32 << 10
	pool := largeValues()
	tooCostly := words("levenshtein|damerau_levenshtein|jaro_similarity|jaro_winkler_similarity")
	checked := 0
	for _, e := range allEntries() {
		name := e.name()
		if IsAggregate(name) || slices.Contains(tooCostly, name) {
			continue
		}
		r := randomFor(name)
		for _, o := range e.overloads {
			choices := mapped(o.params, func(param *typ) []*vector {
				return slices.DeleteFunc(slices.Clone(pool), func(v *vector) bool {
					to, _ := coerce(nil, Arg{Type: v.Type}, param)
					return to == nil
				})
			})
			if len(choices) == 0 || slices.ContainsFunc(choices, func(vs []*vector) bool { return len(vs) == 0 }) {
				continue
			}
			for range 4 * len(choices) {
				values := mapped(choices, func(vs []*vector) *vector { return vs[r.IntN(len(vs))] })
				s, err := BindScalar(&Env{}, name, mapped(values, func(v *vector) Arg { return Arg{Type: v.Type} }))
				if err != nil {
					continue
				}
				args, err := castArgs(nil, s.Args, values)
				if err != nil {
					continue
				}
				var given int64
				for k, v := range args {
					args[k] = v.Repeat(0, rows)
					if r.IntN(2) == 0 {
						args[k] = args[k].Plain()
					}
					given += args[k].Size()
				}
				m := &Meter{divisible: true}
				out, err := s.Call(m, args, rows)
				if err != nil {
					continue
				}
				checked++
				if counted := m.kept + m.constant; out.Size() > resultCost*(given+counted)+uncounted {
					t.Errorf("%s(%s) made %d bytes of %d, and counted %d", name, joinTypes(s.Args), out.Size(), given, counted)
				}
			}
		}
	}
	if checked < 1000 {
		t.Errorf("only %d calls succeeded", checked)
	}
}

func TestConstantsShareTheBudget(t *testing.T) {
	const size = 16 << 20
	budget := mem.NewBudget(size)
	ctx, _ := mem.OpenLedger(t.Context(), budget)
	env := &Env{Context: ctx}
	chars := mem.Raw[byte](size)
	constant := func() *vector { return column.NewStrings(tBlob, []int32{0, size}, chars, nil) }
	tooMany := 2 + mem.BufferAllowance/size
	for range tooMany {
		if err := env.HoldConstant(constant()); err != nil {
			t.Fatalf("constants that nothing uses still count: %v", err)
		}
	}
	held := tabulate(tooMany, func(int) *vector { return constant() })
	var err error
	for _, v := range held {
		err = env.HoldConstant(v)
	}
	runtime.KeepAlive(held)
	if errs.KindOf(err) != errs.Memory || budget.Used() != 0 {
		t.Errorf("got %v, with %d bytes still reserved", err, budget.Used())
	}
}
