// Package plan holds the statements and operator trees that the binder makes and the executor runs.
//
// statement.go and node.go define them, and shape.go gives each operator's columns and inputs. walk.go visits and
// copies trees, and format.go draws them for EXPLAIN. The rest serves those who rewrite plans: expr.go builds
// conditions, columns.go has mappings and sets of columns, side.go tells a join's inputs apart, and index.go finds
// equal expressions.
package plan

import (
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Node is an operator. Expressions refer to the columns of its inputs by ID, never by position.
// The executor only reads a plan, so one plan may run many times.
type Node interface {
	// Columns returns the output, in the order of a batch's vectors.
	Columns() []*expr.Col
	// Inputs returns the places that hold the operator's inputs.
	Inputs() []*Node
}

// Binding gives an expression's value a column. A column that is passed through may keep its ID.
type Binding struct {
	Col  *expr.Col
	Expr expr.Expr
}

// Order is one sort key.
type Order struct {
	Expr             expr.Expr
	Desc, NullsFirst bool
}

// Scan reads a source. Its output is Cols[:Output]; the other columns serve Filter alone.
type Scan struct {
	Name   string
	Source source.Source
	Cols   []*expr.Col
	Paths  []source.Path // one for each of Cols
	Output int
	Filter expr.Expr // may be nil
	Bounds []source.Bound
	Limit  int64 // a hint, or -1
}

// Values gives rows of expressions that use no column. A SELECT without FROM has one row and no columns.
type Values struct {
	Cols []*expr.Col
	Rows [][]expr.Expr
}

// Filter keeps the rows for which Cond is true.
type Filter struct {
	Input Node
	Cond  expr.Expr
}

// Project computes its output.
type Project struct {
	Input Node
	Items []Binding
}

// AggregateCall is one use of an aggregate function.
type AggregateCall struct {
	Col      *expr.Col
	Fn       *function.Aggregate
	Args     []expr.Expr
	Distinct bool
	Filter   expr.Expr // may be nil
	Order    []Order
}

// Aggregate gives the keys, then the calls. With no keys it gives exactly one row; with no calls it is DISTINCT.
type Aggregate struct {
	Input Node
	Keys  []Binding
	Calls []AggregateCall
}

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join. Those down to Single give the left columns, then the right ones.
const (
	Inner     JoinKind = iota // with no keys and no condition, a cross join
	Left                      //
	Right                     //
	Full                      //
	Single                    // Left, where a second match is an error: a scalar subquery
	Semi                      // the left rows that have a match
	Anti                      // the left rows that have none
	RightSemi                 // the right rows that have a match, so that the small side is the one held
	RightAnti                 // the right rows that have none
	Mark                      // the left rows, and a column that says whether each has a match
)

// JoinKey is an equality between expressions of one type, one over each input.
type JoinKey struct {
	Left, Right expr.Expr
	NullsEqual  bool
}

// AsOf keeps, of a left row's matches, the one whose Right is nearest to Left while `Left Op Right` holds.
type AsOf struct {
	Left, Right expr.Expr
	Op          source.Op // Lt, Le, Gt or Ge
	Top         *Top      // if set, it picks among the matches, in place of nearness
}

// Top sorts the matches of a left row by expressions of the right row, skips Offset of them and keeps the next Count.
// Its join is Inner, and may have a Cond only if it keeps just the first match.
type Top struct {
	Order         []Order
	Count, Offset int64
}

// HasTop reports whether the join is an as-of join with a Top.
func (n *Join) HasTop() bool { return n.AsOf != nil && n.AsOf.Top != nil }

// Join holds its right input, and streams its left one past it. Two rows match when the keys are equal and
// Cond is true.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	Cond        expr.Expr // may be nil
	AsOf        *AsOf     // Inner and Left only
	Mark        *expr.Col
	// In makes a Mark join three-valued. The mark is true if In holds for a matching row, else null if it is
	// null for one, else false.
	In *JoinKey
}

// Sort orders its input, keeping the input's order among equal rows.
type Sort struct {
	Input Node
	Keys  []Order
	Limit int64 // only so many rows are wanted, or -1
}

// Limit skips Offset rows and gives the next Count, or all for -1.
type Limit struct {
	Input         Node
	Count, Offset int64
}

// FrameUnit says what a frame's offsets count.
type FrameUnit uint8

// The units of a frame.
const (
	Rows FrameUnit = iota
	Range
	Groups
)

// Edge is one end of a frame. With neither Unbounded nor Value, it is the current row or its peers.
type Edge struct {
	Unbounded bool
	Preceding bool
	// Value is a BIGINT offset for Rows and Groups. For Range it is the bound itself, with the order key's
	// type: the key with the offset already added or subtracted.
	Value expr.Expr
}

// Exclusion says which rows around the current one a frame leaves out.
type Exclusion uint8

// The exclusions. The zero value is none.
const (
	ExcludeRow Exclusion = iota + 1
	ExcludeGroup
	ExcludeTies
)

// WindowCall is one window function: an aggregate, or the ranking or value function that Name gives.
type WindowCall struct {
	AggregateCall // Fn is nil unless it is an aggregate
	// Name is row_number, rank, dense_rank, percent_rank, cume_dist, ntile, lag, lead, first_value, last_value
	// or nth_value. Counts and offsets among Args are BIGINT, and lag's default has the value's type.
	Name        string
	Unit        FrameUnit
	Start, End  Edge
	Exclude     Exclusion
	IgnoreNulls bool
	// ByPosition says that Order is one BIGINT that numbers the rows, for first, last, any_value or mode.
	ByPosition bool
}

// Window gives its input's columns, then one for each call.
type Window struct {
	Input     Node
	Partition []expr.Expr
	Order     []Order
	Calls     []WindowCall
	// Running says that each call aggregates from the start of the window partition to the row's last peer, and that
	// just one row of each group of peers is wanted.
	Running bool
}

// Union gives the rows of each input in turn. Their columns match Cols by position and type.
type Union struct {
	Cols []*expr.Col
	All  []Node
}

// Unnest gives its input's columns, then the elements of each list side by side, the shorter padded with nulls.
type Unnest struct {
	Input Node
	Lists []Binding
}

// Shared is a subplan that runs once, however many Reuse nodes read it. Its rows keep their order.
type Shared struct {
	Name string
	Root Node
	Keep bool // the query asked for it, so the optimiser leaves it shared
}

// Reuse reads a Shared subplan, whose columns match Cols by position.
type Reuse struct {
	Of   *Shared
	Cols []*expr.Col
}

// Recursive gives the rows of Seed, then runs Step on the rows last given until it gives none. The columns
// of both match Cols by position. With Distinct, a row given before does not count.
type Recursive struct {
	Loop       *Loop
	Cols       []*expr.Col
	Seed, Step Node
	Distinct   bool
}

// Loop ties a Recursive to the Previous nodes in its Step.
type Loop struct{ Name string }

// Previous reads the rows that the last round of a Recursive gave, whose columns match Cols by position.
// A Shared subplan that contains one runs again in each round.
type Previous struct {
	Of   *Loop
	Cols []*expr.Col
}
