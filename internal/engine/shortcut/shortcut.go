// Package shortcut names what the engine does only to save time. No result may depend on a shortcut, so each has an
// off switch, and tests compare the answers both ways.
package shortcut

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Set is a set of shortcuts.
type Set uint32

// The shortcuts, in the order in which a statement meets them.
const (
	ParseCache     Set = 1 << iota // text that was parsed lately is not parsed again
	LiteralLifting                 // long lists of literals go past the parser

	OrderedSubqueries // a subquery that is tied to the outer row by an inequality becomes an as-of join

	Rollup           // a grouping set is computed from the groups of a finer one
	Inlining         // a CTE or a view takes the place of its reader
	Renames          // projections that compute nothing are removed
	SortRemoval      // a sort below an aggregate that ignores order is removed
	Simplification   // constants are folded, and the operands that they settle are dropped
	Factoring        // what all branches of an OR require is tested by itself
	AggregateFilters // a CASE inside an aggregate becomes its FILTER
	FieldPushdown    // a scan reads only the fields of a struct that are used
	FilterPushdown   // conditions move down the plan
	SubqueryPushdown // a scalar subquery moves down to the table that it filters
	JoinNarrowing    // an outer join does not pad rows that a condition above would drop
	ImpliedFilters   // conditions are carried across join keys
	SharedFilters    // a CTE with several readers leaves out the rows that none of them wants
	JoinOrder        // joins are ordered by their estimated sizes
	EagerAggregation // rows are grouped before they are joined
	JoinKeys         // equalities are looked up in a hash table
	ScanFilters      // a scan applies the filter above it
	UnusedColumns    // columns that nothing reads are not made
	LimitPushdown    // scans and sorts are told how many rows are wanted

	Pruning        // a scan skips the files, row groups, pages and segments that cannot match
	RuntimeFilters // a join or a top-k tells the scans below it which values it can use
	LateFilters    // a scan tests its weaker runtime filters only on the rows that the strongest leave
	Indexes        // a scan of a stored table finds rows by their keys in an index
	OnePass        // an export guesses the types of a text file, and checks them while it converts

	OrJoins       // a join looks up each branch of an OR in an index of its own
	KeptJoins     // a join in a recursion keeps the table of the input that does not change
	SlidingFrames // a window aggregate without small states to merge does not visit each frame's rows

	// All holds every shortcut.
	All Set = 1<<iota - 1
)

// names has a name for each bit of a Set.
var names = []string{
	"parse_cache", "literal_lifting", "ordered_subqueries",
	"rollup", "inlining", "renames", "sort_removal", "simplification", "factoring",
	"aggregate_filters", "field_pushdown", "filter_pushdown", "subquery_pushdown", "join_narrowing", "implied_filters",
	"shared_filters", "join_order", "eager_aggregation", "join_keys", "scan_filters", "unused_columns",
	"limit_pushdown", "pruning", "runtime_filters", "late_filters", "indexes", "one_pass",
	"or_joins", "kept_joins", "sliding_frames",
}

// Parse reads names with commas between them, or "all".
func Parse(list string) (Set, error) {
	if list == "all" {
		return All, nil
	}
	var set Set
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		bit := slices.Index(names, name)
		if bit < 0 {
			return 0, errs.New(errs.Invalid, "no shortcut is named %q: there are %s", name, All)
		}
		set |= 1 << bit
	}
	return set, nil
}

// Has reports whether the set holds a shortcut.
func (s Set) Has(shortcut Set) bool { return s&shortcut != 0 }

// Names lists the shortcuts of the set.
func (s Set) Names() (list []string) {
	for bit, name := range names {
		if s.Has(1 << bit) {
			list = append(list, name)
		}
	}
	return list
}

// String spells the set as Parse reads it.
func (s Set) String() string { return strings.Join(s.Names(), ",") }
