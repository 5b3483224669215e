package expr

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

var (
	bigint = column.Of(column.Int64)
	text   = column.Of(column.String)
	inputs = []*Col{{ID: 7, Name: "a", T: bigint}, {ID: 3, Name: "b", T: bigint}}
)

func call(name string, args ...Expr) Expr {
	described := make([]function.Arg, len(args))
	for i, a := range args {
		described[i].Type = a.Type()
	}
	fn, err := function.BindScalar(&function.Env{}, name, described)
	if err != nil {
		panic(err)
	}
	return &Call{fn, args}
}

var errZero = errors.New("zero")

// nonzero is the identity, and fails on 0.
var nonzero = &function.Scalar{Name: "nonzero", Result: bigint, Strict: true, Run: failOnZero}

func failOnZero(_ *function.Meter, args []*column.Vector, n int) (*column.Vector, error) {
	for i := range n {
		if args[0].Value(i) == int64(0) {
			return nil, errZero
		}
	}
	return args[0], nil
}

func randomNumber(rng *rand.Rand, depth int) Expr {
	switch rng.IntN(3 + 3*min(depth, 1)) {
	case 0:
		return &Const{column.Scalar(bigint, rng.Int64N(3))}
	case 1, 2:
		return inputs[rng.IntN(2)]
	case 3:
		return &Call{nonzero, []Expr{randomNumber(rng, depth-1)}}
	case 4:
		return &Lazy{Coalesce, []Expr{randomNumber(rng, depth-1), randomNumber(rng, depth-1)}}
	}
	return &Lazy{Case, []Expr{
		randomTest(rng, depth-1), randomNumber(rng, depth-1),
		randomTest(rng, depth-1), randomNumber(rng, depth-1),
		randomNumber(rng, depth-1),
	}}
}

func randomTest(rng *rand.Rand, depth int) Expr {
	if depth == 0 || rng.IntN(3) == 0 {
		return call([]string{"=", "<"}[rng.IntN(2)], randomNumber(rng, depth), randomNumber(rng, depth))
	}
	return &Lazy{Form(rng.IntN(2)), []Expr{randomTest(rng, depth-1), randomTest(rng, depth-1), randomTest(rng, depth-1)}}
}

// interpret evaluates one row, from left to right. It panics with errZero.
func interpret(e Expr, row map[ID]any) any {
	args := e.Inputs()
	switch e := e.(type) {
	case *Col:
		return row[e.ID]
	case *Const:
		return e.Value.Value(0)
	case *Call:
		x := interpret(args[0], row)
		if e.Fn == nonzero {
			if x == int64(0) {
				panic(errZero)
			}
			return x
		}
		y := interpret(args[1], row)
		if x == nil || y == nil {
			return nil
		}
		return e.Fn.Name == "=" && x == y || e.Fn.Name == "<" && x.(int64) < y.(int64)
	}
	form := e.(*Lazy).Form
	result := any(form == And)
	for i := 0; i < len(args); i++ {
		x := interpret(args[i], row)
		switch {
		case form == Case && i < len(args)-1:
			i++
			if x == true {
				return interpret(args[i], row)
			}
		case form == Case, form == Coalesce && x != nil, x == (form == Or):
			return x
		case x == nil:
			result = nil
		}
	}
	return result
}

func TestAgainstARowInterpreter(t *testing.T) {
	succeeded := 0
	for seed := range uint64(3000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		b := &column.Batch{Len: 1 + rng.IntN(200)}
		for range inputs {
			values := make([]int64, b.Len)
			valid := column.NewBitmap(b.Len)
			spread := 1 + rng.Int64N(40)
			for i := range values {
				values[i] = rng.Int64N(spread) + int64(seed%2)
				valid.Put(i, rng.IntN(5) > 0)
			}
			b.Cols = append(b.Cols, column.New(bigint, values, valid))
		}
		e := randomTest(rng, 3)
		want := make([]any, b.Len)
		failure := func() (r any) {
			defer func() { r = recover() }()
			for i := range want {
				want[i] = interpret(e, map[ID]any{7: b.Cols[0].Value(i), 3: b.Cols[1].Value(i)})
			}
			return nil
		}()
		p := Compile(inputs, e)
		got, err := p.Eval(b)
		if (err == nil) != (failure == nil) {
			t.Fatalf("seed %d, %s: got error %v, want %v", seed, String(e), err, failure)
		}
		if err != nil {
			continue
		}
		succeeded++
		rows, err := p.Select(b)
		for i, w := range want {
			if err != nil || got[0].Value(i) != w || slices.Contains(rows, int32(i)) != (w == true) {
				t.Fatalf("seed %d, %s, row %d: got %v (%v), want %v", seed, String(e), i, got[0].Value(i), err, w)
			}
		}
	}
	if succeeded < 1000 {
		t.Errorf("only %d expressions had a value", succeeded)
	}
}

func TestADictionaryIsEvaluatedOncePerValue(t *testing.T) {
	seen := 0
	toUpper := func(_ *function.Meter, args []*column.Vector, n int) (*column.Vector, error) {
		out := make([]string, n)
		for i := range out {
			out[i] = strings.ToUpper(args[0].Text(i))
			seen++
			if out[i] == "BAD" {
				return nil, errZero
			}
		}
		return column.Strings(text, out...), nil
	}
	upper := &function.Scalar{Name: "upper", Result: text, Strict: true, Run: toUpper}
	col := &Col{T: text}
	p := Compile([]*Col{col}, &Call{upper, []Expr{col}}, &Call{upper, []Expr{col}})
	run := func(base *column.Vector) {
		values := column.NewDict(text, []int32{1, 0, 1, 1}, base, nil)
		got, err := p.Eval(&column.Batch{Cols: []*column.Vector{values}, Len: values.Len})
		if err != nil || got[1].Text(0) != "Y" || got[0].Text(1) != "X" {
			t.Fatalf("got %v, %v", got, err)
		}
	}
	base := column.Strings(text, "x", "y")
	for range 10 {
		run(base)
	}
	if seen != 2 {
		t.Errorf("%d values were evaluated, for two distinct ones", seen)
	}
	run(column.Strings(text, "x", "y", "bad")) // no row uses the value that fails
}
