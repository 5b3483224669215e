package function

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// checkBatch runs rows together, and wants the answers that they gave one at a time. A row that failed stays in
// its slot, masked as null. One argument may be constant.
func checkBatch(t *testing.T, env *Env, r *rand.Rand, name string, rows [][]value) {
	t.Helper()
	s, err := BindScalar(env, name, mapped(rows[0], func(v value) Arg { return Arg{Type: v.vector.Type} }))
	if err != nil {
		return // it needs constants
	}
	width := len(rows[0])
	constantArg := r.IntN(2 * width) // Half of the time, this is no argument.
	columns := make([][]*vector, width)
	want := make([]answer, len(rows))
	succeeded := column.NewBitmap(len(rows))
	for i, row := range rows {
		args := vectorsOf(row)
		if constantArg < width {
			args[constantArg] = rows[0][constantArg].vector
		}
		out, err := evalBound(env, s, args)
		want[i] = answerOf(t, out, 0, err)
		succeeded.Put(i, err == nil)
		if err != nil && !s.Strict {
			return
		}
		for k, v := range args {
			columns[k] = append(columns[k], v)
		}
	}
	args := tabulate(width, func(k int) *vector {
		if k == constantArg && succeeded.Get(0) {
			return columns[k][0].Repeat(0, len(rows))
		}
		return inSomeLayout(r, columns[k]).Masked(succeeded)
	})
	out, err := evalBound(env, s, args)
	for i := range rows {
		if got := answerOf(t, out, i, err); succeeded.Get(i) && got.String() != want[i].String() {
			t.Errorf("%s with argument %d constant: %s in a batch, %s alone",
				sqlCall(name, rows[i]), constantArg, got, want[i])
			return
		}
	}
}

// checkConstants gives a call each choice of its arguments as columns, and wants the answer that constants give.
func checkConstants(t *testing.T, env *Env, name string, row []value) {
	t.Helper()
	out, err := run(env, name, true, vectorsOf(row)...)
	want := answerOf(t, out, 0, err)
	for columns := 1; columns < 1<<len(row); columns++ {
		args := make([]Arg, len(row))
		vectors := make([]*vector, len(row))
		for k, v := range vectorsOf(row) {
			args[k] = Arg{Type: v.Type, Const: v}
			vectors[k] = v.Repeat(0, 2)
			if columns>>k&1 == 1 {
				args[k] = Arg{Type: v.Type}
				vectors[k] = column.Concat(v.Type, []*vector{v, v})
			}
		}
		s, err := BindScalar(env, name, args)
		if err != nil && strings.Contains(err.Error(), "must be a constant") {
			continue
		}
		if err == nil {
			out, err = evalBound(env, s, vectors)
		}
		if got := answerOf(t, out, 1, err); !sameAsWithConstants(name, got, want) {
			t.Errorf("%s with the columns %b: %s, and with constants %s", sqlCall(name, row), columns, got, want)
		}
	}
}

func sameAsWithConstants(name string, got, want answer) bool {
	switch {
	case want.Error != "":
		// A faulty constant is refused while binding, where a column is not read in a row that has a null.
		return got.Text == nil
	case name == "date_part" && got.Text != nil && got.Type == "DOUBLE" && want.Type == "BIGINT":
		// As in DuckDB, a part that may vary by row makes the result a DOUBLE.
		return want.Text != nil && *got.Text == *want.Text+".0"
	}
	return agree(got, want, true)
}

// TestScalars calls every overload of the table with random samples.
func TestScalars(t *testing.T) {
	t.Parallel()
	unrepeatable := words("random|uuid|hash|version|now|ago|current_date|current_localtime|current_localtimestamp")
	var questions []*question
	for _, e := range allEntries() {
		name := e.name()
		if IsAggregate(name) || slices.Contains(unrepeatable, name) {
			continue
		}
		if strings.HasPrefix(name, "json") {
			continue // Random text is not JSON. python/tests/test_json.py compares these with DuckDB.
		}
		r := randomFor(name)
		for _, o := range e.overloads {
			if slices.ContainsFunc(o.params, (*typ).IsVariant) {
				continue // There are no samples of it. python/tests/test_variant.py asks DuckDB.
			}
			kinds := 1
			for _, p := range o.params {
				kinds = max(kinds, min(len(samplesFor(p)), 6))
			}
			for range kinds {
				chosen := drawSamples(r, name, o)
				readsToday := name == "age" && len(chosen) == 1
				takesIntervalStep := o.result == nil && len(o.params) == 3 && o.params[2] == tInterval
				if len(chosen) == 0 || readsToday || takesIntervalStep {
					continue
				}
				rowCount := 6 + 6*len(chosen)/kinds
				questions = append(questions, scalarQuestion(t, r, name, chosen, rowCount))
			}
		}
	}
	compareWithDuckDB(t, questions)
}

// scalarQuestion draws rows of arguments, and returns our answers. It checks that they do not depend on batches or on
// which arguments are constant.
func scalarQuestion(t *testing.T, r *rand.Rand, name string, chosen []sample, rowCount int) *question {
	t.Helper()
	env := &Env{Zone: []string{"UTC", "America/New_York"}[r.IntN(2)]}
	q := &question{Zone: env.Zone, function: name}
	rows := tabulate(rowCount, func(int) []value {
		return mapped(chosen, func(s sample) value { return s.draw(env, r) })
	})
	for _, row := range rows {
		out, err := run(env, name, true, vectorsOf(row)...)
		if sql := sqlCall(name, row); !slices.Contains(q.Expressions, sql) {
			q.add(sql, answerOf(t, out, 0, err))
		}
	}
	checkBatch(t, env, r, name, rows)
	for _, row := range rows {
		checkConstants(t, env, name, row)
	}
	return q
}

// TestResultTypes checks the implicit casts between every pair of numeric and temporal types.
func TestResultTypes(t *testing.T) {
	t.Parallel()
	env := &Env{Zone: "UTC"}
	questions := []*question{}
	ordinary := func(s sample) value { return valueOf(env, s.typ, s.values[min(3, len(s.values)-1)]) }
	for _, name := range words("+|-|*|/|//|%|<|greatest") {
		for _, a := range samples {
			q := &question{Zone: env.Zone, function: name}
			for _, b := range samples {
				args := []value{ordinary(a), ordinary(b)}
				if out, err := run(env, name, false, vectorsOf(args)...); err == nil {
					q.add(sqlCall(name, args), answerOf(t, out, 0, nil))
				} else if a.typ.IsNumeric() && b.typ.IsNumeric() {
					refused := &question{Zone: env.Zone, function: name}
					refused.add(sqlCall(name, args), answerOf(t, nil, 0, err))
					questions = append(questions, refused)
				}
			}
			if q.ours != nil {
				questions = append(questions, q)
			}
		}
	}
	compareWithDuckDB(t, questions)
}
