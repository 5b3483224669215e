package function

import (
	"math"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

func TestComparisonLeavesColumnBare(t *testing.T) {
	env := &Env{Zone: "UTC"}
	money := column.DecimalOf(15, 2)
	seconds := column.TimestampOf(arrow.Second, "Europe/Paris")
	for _, c := range []struct {
		column, constant *typ
		text             string
		bare             bool
	}{
		{tInt16, tInt64, "15", true},
		{tInt16, tInt64, "40000", false},
		{tUint64, tInt32, "0", true},
		{tInt32, column.DecimalOf(2, 1), "2.0", true},
		{tInt32, column.DecimalOf(2, 1), "2.5", false},
		{tInt64, tDouble, "15", true},
		{tInt64, tDouble, "9007199254740992", false},
		{money, tInt32, "24", true},
		{money, column.DecimalOf(20, 4), "0.05", true},
		{money, column.DecimalOf(4, 3), "0.055", false},
		{money, tDouble, "0.07", true},
		{tFloat, tDouble, "0.5", true},
		{tFloat, tDouble, "0.1", false},
		{tDate, tTimestamp, "1998-09-02", true},
		{tDate, tTimestamp, "1998-09-02 00:00:01", false},
		{seconds, tZoned, "2024-01-01 10:00:00", true},
		{seconds, tZoned, "2024-01-01 10:00:00.5", false},
		{column.TimeOf(arrow.Millisecond), tTime, "10:00", true},
		{column.Of(column.Categorical), tText, "a", true},
	} {
		for _, name := range words("<|=|in") {
			s := must(BindScalar(env, name,
				[]Arg{{Type: c.column}, {Type: c.constant, Const: valueOf(env, c.constant, c.text).vector}}))
			if s.Args[0].Equal(c.column) != c.bare {
				t.Errorf("%s %s %s is compared as %s", c.column, name, c.text, s.Args[0])
			}
		}
	}
}

func TestDecimalsStayNarrowUntilTheyCannot(t *testing.T) {
	wide := column.DecimalOf(30, 2)
	for _, c := range []struct {
		op     string
		a, b   int64
		want   string
		layout column.Layout
	}{
		{"*", 150, -250, "-3.7500", column.Narrow},
		{"+", math.MaxInt64, 1, "92233720368547758.08", column.Flat},
		{"-", math.MinInt64, 1, "-92233720368547758.09", column.Flat},
		{"*", 1 << 32, 1 << 31, "922337203685477.5808", column.Flat},
		{"*", -1 << 32, -1 << 31, "922337203685477.5808", column.Flat},
	} {
		out := must(run(nil, c.op, false, column.New(wide, []int64{c.a, 1}, nil).Plain(),
			column.Scalar(wide, c.b).Repeat(0, 2)))
		if got := Text(out).Text(0); got != c.want || out.Layout != c.layout {
			t.Errorf("%d %s %d = %s in layout %d", c.a, c.op, c.b, got, out.Layout)
		}
	}
}

// TestGroupedSums crosses the sizes of group count and value at which the loops change.
func TestGroupedSums(t *testing.T) {
	r := randomFor("sums")
	for _, count := range []int{1, fewGroups, fewGroups + 1} {
		const limit = 1 << (valueBits - 1)
		for _, edge := range []int64{limit - 1, -limit, limit, math.MinInt64, math.MaxInt64} {
			n := 2*sumLanes*laneRows + 257
			values := tabulate(n, func(i int) int64 { return edge / (1 + int64(i/(sumLanes*laneRows))*r.Int64N(9)) })
			groups := tabulate(n, func(int) int32 { return r.Int32N(int32(count)) })
			want := make([]exactSum, count)
			for i, x := range values {
				want[groups[i]].add(int128.From(x), x>>63, 1)
			}
			got := make([]exactSum, count)
			sumGroups(got, groups, values)
			if !slices.Equal(got, want) {
				t.Errorf("%d groups of values near %d: %v, want %v", count, edge, got[0], want[0])
			}
			var all exactSum
			sumAll(&all, values)
			if count == 1 && all != want[0] {
				t.Errorf("values near %d: %v, want %v", edge, all, want[0])
			}
		}
	}
}

func TestPartsOfTextAreViews(t *testing.T) {
	text := column.Strings(tText, "  a text that is too long to be inline  ")
	three := column.Scalar(tInt64, int64(3))
	for name, more := range map[string][]*vector{
		"substring": {three},
		"trim":      nil,
		"right":     {column.Scalar(tInt64, int64(-2))},
	} {
		out := must(run(nil, name, false, append([]*vector{text}, more...)...))
		if &out.Bytes(0)[0] != &text.Chars[2] {
			t.Errorf("%s copied its characters", name)
		}
	}
}

func TestGrowthIsLimitedAcrossRows(t *testing.T) {
	const rows = 300
	_, err := run(nil, "repeat", false, column.Strings(tText, "x").Repeat(0, rows),
		column.New(tInt64, tabulate(rows, func(int) int64 { return 1 << 20 }), nil))
	if errs.KindOf(err) != errs.Memory {
		t.Errorf("300 MiB from one batch: %v", err)
	}
}

// TestTruncationKeepsARepeatedHourApart covers an instant that DuckDB moves forward.
func TestTruncationKeepsARepeatedHourApart(t *testing.T) {
	v := valueOf(&Env{Zone: "America/New_York"}, tZoned, "2024-11-03 01:30:00-04").vector
	hour := must(run(nil, "date_trunc", true, column.Strings(tText, "hour"), v))
	if got := Text(hour).Text(0); got != "2024-11-03 01:00:00-04" {
		t.Errorf("got %s", got)
	}
}

func TestWiden(t *testing.T) {
	field := func(name string, t *typ) column.Field { return column.Field{Name: name, Type: t} }
	for _, c := range [][3]*typ{
		{tInt32, tUint32, tInt64},
		{tInt64, tUint64, tInt128},
		{tInt32, tFloat, tDouble},
		{tInt16, tFloat, tFloat},
		{tInt64, tDouble, nil},
		{tInt32, column.DecimalOf(5, 2), column.DecimalOf(12, 2)},
		{column.DecimalOf(38, 0), column.DecimalOf(5, 2), nil},
		{tBool, tInt32, nil},
		{tText, tInt32, nil},
		{tDate, tTimestamp, tTimestamp},
		{tTimestamp, tZoned, nil},
		{column.ListOf(tNull), column.ArrayOf(tInt8, 2), column.ListOf(tInt8)},
	} {
		for _, pair := range [][2]*typ{{c[0], c[1]}, {c[1], c[0]}} {
			got, ok := Widen(pair[0], pair[1])
			if ok != (c[2] != nil) || ok && (!got.Equal(c[2]) || !Lossless(pair[0], got)) {
				t.Errorf("Widen(%s, %s) = %v, want %v", pair[0], pair[1], got, c[2])
			}
		}
	}
	got, _ := Widen(point, column.StructOf(field("c", tBool), field("A", tInt64)))
	if got.String() != "STRUCT(a BIGINT, b VARCHAR, c BOOLEAN)" {
		t.Errorf("structs widen to %s", got)
	}
}

func TestNearest(t *testing.T) {
	nearest := map[string]string{"orign": "Origin", "dealy": "delay", "dest": "destination", "x": "", "zzzzzz": ""}
	for name, want := range nearest {
		if got := Nearest(name, words("delay|Origin|destination|a")); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestNamesAreDistinct(t *testing.T) {
	for _, e := range allEntries() {
		if lookup(e.name()).names != e.names {
			t.Errorf("%s is in the table twice", e.name())
		}
	}
}

// TestAnyArguments calls every function with arguments of random types, including the ones that DuckDB lacks.
// Any error but an internal one will do.
func TestAnyArguments(t *testing.T) {
	t.Parallel()
	env := &Env{Zone: "Asia/Kolkata"}
	pool := []*vector{column.Nulls(tNull, 1), column.Strings(column.Of(column.Categorical), "year").ToDict()}
	for _, s := range samples {
		pool = append(pool, valueOf(env, s.typ, s.values[len(s.values)-1]).vector, valueOf(env, s.typ, s.values[0]).vector,
			column.Nulls(s.typ, 1))
	}
	for unit := range arrow.Nanosecond + 1 {
		pool = append(pool, column.Scalar(column.TimeOf(unit), int64(86399)))
		for _, ticks := range []int64{math.MinInt64, math.MaxInt64} {
			pool = append(pool, column.Scalar(column.DurationOf(unit), ticks),
				column.Scalar(column.TimestampOf(unit, "-03:30"), ticks))
		}
	}
	for _, e := range allEntries() {
		name := e.name()
		r := randomFor(name)
		for _, o := range e.overloads {
			for range 20 {
				args := tabulate(len(o.params), func(i int) *vector {
					for {
						v := pool[r.IntN(len(pool))]
						if to, _ := coerce(env, Arg{Type: v.Type}, o.params[i]); to != nil {
							return v
						}
					}
				})
				if _, err := callAny(env, name, args, r.IntN(2) == 0); err != nil && errs.KindOf(err) == errs.Internal {
					t.Errorf("%s(%s): %.900v", name, joinTypes(mapped(args, func(v *vector) *typ { return v.Type })), err)
					break
				}
			}
		}
	}
}

func callAny(env *Env, name string, args []*vector, constant bool) (out *vector, err error) {
	defer errs.Recover(&err)
	if !IsAggregate(name) {
		return Text(must(run(env, name, constant, args...))), nil
	}
	a := must(BindAggregate(env, name, mapped(args, func(v *vector) Arg { return Arg{Type: v.Type, Const: v} })))
	state := a.New()
	state.Grow(2)
	must(0, state.Update(nil, must(castArgs(env, a.Args, args)), 1))
	return Text(must(state.Result(0, 2))), nil
}
