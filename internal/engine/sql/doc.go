// Package sql turns SQL in DuckDB's dialect into plans. [Parse] reads a text into a [Script], and [Bind] resolves one
// of its statements against a catalog. The plan goes on to the packages optimize and exec.
//
// # The parser
//
// The grammar comes from darkwing, a parser of DuckDB's SQL in pure Go. It is a young library, so its syntax tree
// never leaves this package, and the steps around it make up for these traits:
//
//   - It recurses without a bound. A stack overflow in Go cannot be recovered, so deep nesting would end the host
//     process. Unclosed brackets take it quadratic time, and some nested clauses exponential time.
//   - It is slow: about 0.25 ms for a short query, and 1.5 s for 10,000 rows of VALUES.
//   - It accepts a few clauses, such as WITH NO DATA, and leaves them out of the tree.
//   - It rewrites what it reads. INTERVAL '90' DAY arrives as function calls and FROM 'f.parquet' as a table's name,
//     and the nodes that it makes up have no position in the text.
//
// # From text to a tree
//
// parse.go takes a text through these steps.
//
//  1. The cache (cache.go) returns the Script of a text that was parsed recently.
//  2. The text is split into tokens (tokens.go), and its parameters are numbered.
//  3. Lifting (lift.go) reads each "run", a long list of plain literals or keys, and blanks all but its first item
//     out of the text. The parser never sees the rest.
//  4. The limits (limits.go) are checked on the tokens that are left, before the parser can come to harm. The clauses
//     that it would drop are refused (dropped.go).
//  5. darkwing parses the text, and the lifted items are put back into its tree (restore.go).
//
// The cache and lifting only save time, and [ParseWithout] turns them off.
//
// # From the tree to a plan
//
// Binding resolves names, chooses overloads, adds casts and builds the operators, in one walk of the tree. A binder
// (bind.go) holds the state of one statement. Its methods fail by panicking with an error that has a position, and
// the exported functions recover it (errors.go). Aliases and views can make a short text mean something huge, so the
// binder counts its depth and its work (budget.go).
//
// A bound query or table is a relation: a plan, with a name for each column (relation.go). The expressions of a
// clause are bound in a scope, which knows what names they can see (scope.go). Start reading at selectNode.
//
//	Queries      query, select, output, star, starfilter, group, setop, cte, recursive
//	FROM         from, join, view, tablefunc, series, sample, pivot, unpivot
//	Expressions  expr, call, cast, constant, types, aggregate, window, unnest, lambda, closure, json
//	Parameters   timeparam, textparam, mixedparams
//	Writes       write, insert, conflict, constraint, copy
//	Definitions  create, alter, alter_constraint, index, analyze, attached
//	Listings     show, summarize, information_schema
//
// operators.go has the small plans that all of these build on. render.go spells an expression, to name a column after
// it or to store it. execute.go runs a query on which the plan itself depends, such as that of a PIVOT's values.
//
// # Decorrelation
//
// No plan runs a subquery once for each row. A subquery is bound to a plan of its own, and a placeholder stands for it
// in its expression (subquery.go). Once the operator that holds the expression is built, the subquery is joined to
// that operator's input (attach.go). If it uses columns of the outer query, the join is rewritten until it no longer
// does (decorrelate.go and domain.go). A lateral join takes the same path. inequality.go and running.go spare a
// subquery that is tied to the outer row by an inequality from visiting every pair of rows.
package sql
