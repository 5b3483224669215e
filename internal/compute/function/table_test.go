package function

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

const usualSeed = 1

var seed = flag.Uint64("seed", usualSeed, "the seed of the random cases")

// randomFor gives each function its own cases, which stay as they are when the table grows.
func randomFor(name string) *rand.Rand {
	h := fnv.New64()
	h.Write([]byte(name))
	return rand.New(rand.NewPCG(*seed, h.Sum64()))
}

func allEntries() (all []entry) {
	for _, s := range sections() {
		all = append(all, s.entries...)
	}
	return all
}

// run binds a function, casts its arguments and evaluates it, as the engine does.
func run(env *Env, name string, constant bool, args ...*vector) (*vector, error) {
	s, err := BindScalar(env, name, mapped(args, func(v *vector) Arg {
		if constant {
			return Arg{Type: v.Type, Const: v}
		}
		return Arg{Type: v.Type}
	}))
	if err != nil {
		return nil, err
	}
	return evalBound(env, s, args)
}

func castArgs(env *Env, types []*typ, args []*vector) (_ []*vector, err error) {
	args = slices.Clone(args)
	for i, v := range args {
		if args[i], err = cast(env, v, types[i], false); err != nil {
			return nil, err
		}
	}
	return args, nil
}

func evalBound(env *Env, s *Scalar, args []*vector) (*vector, error) {
	n := 1
	if len(args) > 0 {
		n = args[0].Len
	}
	args, err := castArgs(env, s.Args, args)
	if err != nil {
		return nil, err
	}
	out, err := s.Eval(args, n)
	switch {
	case err != nil && s.Total:
		return nil, errs.New(errs.Internal, "%s is marked total, yet: %w", s.Name, err)
	case err == nil && (out.Len != n || !out.Type.Equal(s.Result)):
		return nil, fmt.Errorf("%s gave %d rows of %s for %d of %s", s.Name, out.Len, out.Type, n, s.Result)
	case err == nil && s.Strict && column.And(out.Valid, allValid(args, n).Not(n), n).Count(n) > 0:
		return nil, fmt.Errorf("%s is marked strict, yet gave a value for null", s.Name)
	}
	return out, err
}

func cast(env *Env, v *vector, to *typ, try bool) (*vector, error) {
	s, err := BindCast(env, v.Type, to, try)
	if err != nil {
		return nil, err
	}
	out, err := s.Eval([]*vector{v}, v.Len)
	if err != nil && s.Total {
		return nil, errs.New(errs.Internal, "a cast is marked total, yet: %w", err)
	}
	return out, err
}

func sqlCall(name string, values []value) string {
	args := mapped(values, func(v value) string { return v.sql })
	switch {
	case name == "in":
		return fmt.Sprintf("(%s IN (%s))", args[0], strings.Join(args[1:], ", "))
	case name == "not":
		return "(NOT " + args[0] + ")"
	case len(args) == 3 && strings.HasSuffix(name, "like"):
		return fmt.Sprintf("(%s %s %s ESCAPE %s)", args[0], name, args[1], args[2])
	case strings.HasPrefix(name, "is ") || slices.Contains(words("like|ilike|glob|=|<>|<|<=|>|>="), name):
		return "(" + strings.Join(slices.Insert(args, 1, name), " ") + ")"
	}
	return `"` + name + `"(` + strings.Join(args, ", ") + ")"
}

func vectorsOf(values []value) []*vector {
	return mapped(values, func(v value) *vector { return v.vector })
}

// inSomeLayout returns the same rows, in a random layout that their type allows.
func inSomeLayout(r *rand.Rand, rows []*vector) *vector {
	v := column.Concat(rows[0].Type, append([]*vector{rows[len(rows)-1]}, rows...)).Slice(1, len(rows)+1)
	switch k := r.IntN(3); {
	case k == 0 && v.Type.IsBytes():
		return v.ToDict()
	case k == 1 && v.Type.IsBytes():
		return v.ToViews()
	case k == 0:
		return v.Narrowed()
	}
	return v.Plain()
}

// checkBatch runs rows together, and wants the answers that they gave one at a time. A row that failed stays in
// its slot, masked as null. One argument may be constant.
func checkBatch(t *testing.T, env *Env, r *rand.Rand, name string, rows [][]value) {
	t.Helper()
	s, err := BindScalar(env, name, mapped(rows[0], func(v value) Arg { return Arg{Type: v.vector.Type} }))
	if err != nil {
		return // it needs constants
	}
	width, same := len(rows[0]), r.IntN(2*len(rows[0]))
	columns, want, sound := make([][]*vector, width), make([]answer, len(rows)), column.NewBitmap(len(rows))
	for i, row := range rows {
		args := vectorsOf(row)
		if same < width {
			args[same] = rows[0][same].vector
		}
		out, err := evalBound(env, s, args)
		want[i] = answerOf(t, out, 0, err)
		if sound.Put(i, err == nil); err != nil && !s.Strict {
			return
		}
		for k, v := range args {
			columns[k] = append(columns[k], v)
		}
	}
	args := tabulate(width, func(k int) *vector {
		if k == same && sound.Get(0) {
			return columns[k][0].Repeat(0, len(rows))
		}
		return inSomeLayout(r, columns[k]).Masked(sound)
	})
	out, err := evalBound(env, s, args)
	for i := range rows {
		if got := answerOf(t, out, i, err); sound.Get(i) && got.String() != want[i].String() {
			t.Errorf("%s with argument %d constant: %s in a batch, %s alone", sqlCall(name, rows[i]), same, got, want[i])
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
		args, vectors := make([]Arg, len(row)), make([]*vector, len(row))
		for k, v := range vectorsOf(row) {
			args[k], vectors[k] = Arg{Type: v.Type, Const: v}, v.Repeat(0, 2)
			if columns>>k&1 == 1 {
				args[k], vectors[k] = Arg{Type: v.Type}, column.Concat(v.Type, []*vector{v, v})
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
		r := randomFor(name)
		for _, o := range e.overloads {
			kinds := 1
			for _, p := range o.params {
				kinds = max(kinds, min(len(samplesFor(p)), 6))
			}
			for range kinds {
				chosen := drawSamples(r, name, o)
				if len(chosen) == 0 || name == "age" && len(chosen) == 1 || o.result == nil && len(o.params) == 3 && o.params[2] == tInterval {
					continue
				}
				env := &Env{Zone: []string{"UTC", "America/New_York"}[r.IntN(2)]}
				q := &question{Zone: env.Zone, function: name}
				rows := tabulate(6+6*len(chosen)/kinds,
					func(int) []value { return mapped(chosen, func(s sample) value { return s.draw(env, r) }) })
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
				questions = append(questions, q)
			}
		}
	}
	compareWithDuckDB(t, questions)
}

// TestResultTypes checks the implicit casts between every pair of numeric and temporal types.
func TestResultTypes(t *testing.T) {
	t.Parallel()
	env, questions := &Env{Zone: "UTC"}, []*question{}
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

// TestCasts casts every sample to every type.
func TestCasts(t *testing.T) {
	t.Parallel()
	env, r := &Env{Zone: "America/New_York"}, randomFor("cast")
	var questions []*question
	for _, from := range append([]sample{{tText, awkwardTexts}}, samples...) {
		values := mapped(from.values, func(s string) value { return valueOf(env, from.typ, s) })
		batch := inSomeLayout(r, vectorsOf(values))
		for _, to := range samples {
			target := inZone(env, to.typ)
			tried, err := cast(env, batch, target, true)
			if err != nil {
				continue
			}
			q := &question{Zone: env.Zone, function: "try_cast", exact: true}
			for i, v := range values {
				got := answerOf(t, tried, i, nil)
				q.add(fmt.Sprintf("TRY_CAST(%s AS %s)", v.sql, sqlName(target)), got)
				out, err := cast(env, v.vector, target, false)
				if strict := answerOf(t, out, 0, err); err == nil && strict.String() != got.String() || err != nil && got.Text != nil && !target.IsNested() {
					t.Errorf("%s to %s: CAST gives %s, TRY_CAST %s", v.sql, target, strict, got)
				}
			}
			if _, err := cast(env, batch.Masked(column.NewBitmap(batch.Len)), target, false); err != nil {
				t.Errorf("null slots of %s: %v", from.typ, err)
			}
			questions = append(questions, q)
		}
	}
	compareWithDuckDB(t, questions)
}

var awkwardTexts = words(` 12 |+1.|.5|-.5|2.5|1e2|1E-1|1e400|1_000|1__0|_1|0x1f|0b11|0x|1e|-|.|- 1|1.5.2|127.5|-128.5|-0|00012|` +
	`99999999999999999999999999999999999999999|0.000000000000000000000000000000000000000000001|Infinity|-inf|NaN|T|No|on|` +
	`2020-1-2|2020/01/02|20-01-02|2020-02-30|2020-01-01x|2020-01-01T10:00|2020-01-01 10|2020-01-01 10:00:00Z|2020-01-01 10:00:00.5-0330|` +
	`2020-01-01 10:00:00 Europe/Paris|2020-01-01 24:00:00|2020-01-01 10:60:00|-0001-01-01|300000-01-01|epoch|1:2|10:00:00+02|25:00:00|` +
	`1.5 years ago|1.5 weeks|1 mon 2d|-1.25 hours|@ 3 days 1:30|1 fortnight|100:00:00.5|1 day 2|1.5 quarters|\x4|\xzz|` +
	`[1,2|[ 1 , 2 ]|[1,,2]|["1", 'x']|[null, 'NULL']|[[1],[2]]|[it's, a]|{'a': 1}|{"B": "x"}|{c: 1}|(1, x)|{a=1, a=2}|{NULL=1}|{a = 1}`)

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
	args, columns, written := make([]Arg, len(chosen)), make([]*vector, len(chosen)), make([]value, len(chosen))
	var lists []string
	for k, s := range chosen {
		if s.typ.IsFloat() && r.IntN(4) > 0 {
			s.values = s.values[:min(len(s.values), 7)]
		}
		values := tabulate(n, func(int) value { return s.draw(env, r) })
		args[k], columns[k], written[k].sql = Arg{Type: s.typ}, inSomeLayout(r, vectorsOf(values)), fmt.Sprint("c", k)
		if _, fixed := meaningful[name][k]; fixed || k == 1 && name == "string_agg" {
			written[k] = valueOf(env, s.typ, s.values[r.IntN(len(s.values))])
			args[k].Const, columns[k] = written[k].vector, written[k].vector.Repeat(0, n)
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
		cut, early, late := r.IntN(n), a.New(), a.New()
		early.Grow(1)
		late.Grow(3)
		must(0, early.Update(nil, part(0, cut), cut))
		must(0, late.Update(slices.Repeat([]int32{2}, n-cut), part(cut, n), n-cut))
		must(0, late.Update(make([]int32, n), columns, n))
		_, _ = early.Result(0, 1) // asking must change nothing
		early.Grow(2)
		must(0, early.Merge(late, []int32{1, 2}, []int32{0, 0}))
		if out, err = early.Result(0, 2); err == nil && (!out.Type.Equal(a.Result) || early.Size() <= 0) {
			t.Errorf("%s gave %s for %s, and holds %d bytes", name, out.Type, a.Result, early.Size())
		}
	}
	q.add(sqlCall(name, written), answerOf(t, out, 0, err))
	if err == nil {
		q.add(sqlCall(name, written)+" FILTER (false)", answerOf(t, out, 1, nil))
	}
	return q
}
