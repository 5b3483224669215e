package function

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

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
	case err != nil && s.Total && errs.KindOf(err) != errs.Cancelled:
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
	k := r.IntN(3)
	switch {
	case k == 0 && v.Type.IsBytes():
		return v.ToDict()
	case k == 1 && v.Type.IsBytes():
		return v.ToViews()
	case k == 0:
		return v.Narrowed()
	}
	return v.Plain()
}
