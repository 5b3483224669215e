package function

import (
	"cmp"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// call is a use of a function while it is bound. Binding may change types, result and traits.
type call struct {
	env    *Env
	name   string // the first name of the table's entry
	alias  string // the name as it was called
	args   []Arg  // the arguments as they were written
	types  []*typ // the type that each argument will be cast to
	result *typ
	traits
	absorbed  int                                                           // see Scalar.Absorbed
	fromRanks func(counts []int32, nth func(ranks []int32) *vector) *vector // see Aggregate.FromRanks
}

// constant returns argument i under its bound type, or nil if it varies by row.
func (c *call) constant(i int) *vector {
	if c.args[i].Const == nil {
		return nil
	}
	return castTo(c.env, c.args[i].Const, c.types[i], false)
}

// fixed returns argument i, which must be a constant that is not null.
func fixed[T any](c *call, i int) T {
	v := c.constant(i)
	if v == nil || v.IsNull(0) {
		refuse("argument %d of %s must be a constant that is not null", i+1, c.name)
	}
	return read[T](v).at(0)
}

// isNull reports whether argument i is the constant null, or a parameter that has no value yet.
func (c *call) isNull(i int) bool {
	return c.args[i].Type.Kind == column.Null || c.args[i].Const != nil && c.args[i].Const.IsNull(0)
}

// option is fixed for an argument that may be left out, or be null.
func option[T any](c *call, i int, otherwise T) T {
	if i >= len(c.args) || c.isNull(i) {
		return otherwise
	}
	return fixed[T](c, i)
}

func (env *Env) zone() string {
	if env == nil {
		return "UTC"
	}
	return cmp.Or(env.Zone, "UTC")
}

func zoneOf(t *typ) *time.Location { return must(chrono.Zone(t.Zone)) }

// castAllTo gives every argument the type t.
func (c *call) castAllTo(t *typ) {
	for i := range c.types {
		c.types[i] = t
	}
}

// fixedTexts returns argument i, which must be a constant list of texts.
func fixedTexts(c *call, i int) []string {
	if v := c.constant(i); v != nil && !v.IsNull(0) {
		if _, items := elements(v); items.Len > 0 && items.NullCount() == 0 {
			return tabulate(items.Len, func(k int) string { return strings.Clone(items.Text(k)) })
		}
	}
	refuse("argument %d of %s must be a constant list of one or more texts", i+1, c.name)
	return nil
}

// memoized saves compiling a pattern for each row, when few differ. One goroutine uses the result.
func memoized[T any](compile func(string) T) func(string) T {
	const most = 64
	known := map[string]T{}
	return func(pattern string) T {
		compiled, ok := known[pattern]
		if !ok {
			if len(known) == most {
				clear(known)
			}
			compiled = compile(pattern)
			known[pattern] = compiled
		}
		return compiled
	}
}

// compiled returns a source of the compiled argument i, for one batch. A constant is compiled while binding,
// so that its faults show at once.
func compiled[T any](c *call, i int, compile func(string) T) func(args []*vector) func(row int) T {
	if v := c.constant(i); v != nil && !v.IsNull(0) {
		once := compile(strings.Clone(v.Text(0)))
		return func([]*vector) func(int) T { return func(int) T { return once } }
	}
	return func(args []*vector) func(int) T {
		get := memoized(compile)
		return func(row int) T { return get(args[i].Text(row)) }
	}
}
