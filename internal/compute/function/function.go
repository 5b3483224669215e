// Package function is the table of SQL's operators, casts, scalar functions and aggregates.
//
// A caller binds a name to argument types with [BindScalar], [BindAggregate] or [BindCast], and then runs the result
// on batches. The files, in the order to read them:
//
//   - table.go lists the sections of the table. Each section's entries open a file named for its subject: arith,
//     compare, math, text, pattern, bytes, date, datepart, list, struct, and agg_* for the aggregates. Files that
//     share such a prefix hold the longer implementations.
//   - overload.go describes one signature of a function, and call.go one use of it. bind.go picks the overload, with
//     the implicit casts of coerce.go. common.go finds the one type that several values take.
//   - rowwise.go turns a plain Go function into an overload, by way of the Go values of values.go.
//   - accumulator.go does the same for an aggregate's state. encode.go and buffer.go hold the values that it keeps.
//     stages.go splits an aggregate into steps.
//   - cast*.go, parse*.go and format*.go convert between types, from text and to text.
//   - annotated.go is the table of UUID, JSON, VARIANT and GEOMETRY, each of which has a file. annotated_gate.go keeps
//     any annotated value from being taken for its storage.
//   - meter.go holds an evaluation to the memory limit, and cancel.go ends it when the query is cancelled. measure.go
//     starts one. size.go and text_long.go have the steps on large lists and texts that keep a meter informed.
//   - fault.go raises errors.
package function

import (
	"context"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Env is what a statement's functions share.
type Env struct {
	Now  time.Time // the start of the transaction
	Zone string    // the zone of TIMESTAMPTZ values that state none
	// Int64Sums makes a sum of integers a BIGINT in place of a HUGEINT.
	Int64Sums bool
	// Context, if set, is done once the statement's result is no longer wanted. Large values draw on its mem.Ledger.
	Context context.Context

	large     largeEvaluations
	constants constants
}

// Arg describes an argument while a call is bound.
type Arg struct {
	Type    *column.Type
	Const   *column.Vector // its one row, when it is constant
	Literal bool           // a string or integer literal, which takes the type that its use needs
	Name    string         // as in struct_pack(name := value)
}

// Scalar is a bound operator, cast or function. Many goroutines call it at once.
type Scalar struct {
	Name     string
	Args     []*column.Type // the binder casts each argument to its type here
	Result   *column.Type
	Strict   bool // a null argument gives null
	Volatile bool // may differ from call to call, so it is never folded or moved
	Total    bool // never fails, so it may run on rows that are not wanted
	Absorbed int  // the last arguments, constants that Run took in when it was bound and need not be given
	// Env is that of the statement which bound the function, or nil.
	Env *Env
	// Run returns rows results. Arguments come in any layout. It reports no error for a null slot. It is for Call and
	// Eval to use, which recover from its panics.
	Run func(m *Meter, args []*column.Vector, rows int) (*column.Vector, error)
}

// Aggregate is a bound aggregate function.
type Aggregate struct {
	Name    string
	Args    []*column.Type
	Result  *column.Type
	Ordered bool // the result depends on the order of rows, as for first, list and string_agg
	New     func() Accumulator
	// FromRanks, if set, computes the results from the order of Args[0] alone, which windows can do without
	// visiting each frame. Group i has counts[i] values that are not null. nth returns each group's
	// ranks[i]-th smallest, from 0, and null where the count is 0.
	FromRanks func(counts []int32, nth func(ranks []int32) *column.Vector) (*column.Vector, error)

	merge *Aggregate // for one of the Stages of an aggregate: the stage that combines its results
}

// Accumulator holds one aggregate's state for groups numbered from 0. One goroutine uses it at a time.
type Accumulator interface {
	// Grow makes sure that there are n groups. A new group has seen no rows.
	Grow(n int)
	// Update adds row i to group groups[i]. With nil groups, every row goes to group 0.
	Update(groups []int32, args []*column.Vector, rows int) error
	// Merge adds group from[i] of other, whose rows count as later, to group into[i]. It leaves other
	// unchanged, so several goroutines may merge from it.
	Merge(other Accumulator, from, into []int32) error
	// Result returns the values of groups lo to hi. It leaves the state as it is, so updates may go on.
	Result(lo, hi int) (*column.Vector, error)
	// Size returns the bytes held, in constant time.
	Size() int64
}
