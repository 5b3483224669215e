package sql

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

const (
	// maxNesting bounds the depth of expressions, joins, set operations, CTEs and views, taken together.
	maxNesting = 4000
	// maxJoins bounds the joins, subqueries and windows that one row passes through.
	maxJoins = 1000
	// spareWork is how many expressions a statement may gain by repeating aliases and operands.
	spareWork = 1 << 20
)

// binder holds the state of one statement. Its methods fail by panicking with an *errs.Error, which the
// entry points recover.
type binder struct {
	Env
	ctx        context.Context
	script     *Script // the statement's own, or that of the view or default being bound
	ids        plan.IDs
	nesting    int
	work       int
	recursions int // how many recursive steps are being bound

	paramTypes []*column.Type
	paramCols  []*expr.Col         // of Env.ParamRows
	untyped    map[*expr.Const]int // the stand-ins for parameters whose types are still unknown

	timeParams map[expr.Expr]time.Duration // the values of TimeParamExtension, each with its zone's offset

	subqueries map[*function.Scalar]*subquery
	bodies     plan.Index // of the closures
	views      map[plan.Name]*shared
	joins      map[plan.Node]int // what checkJoins has counted
	casts      map[castKey]*function.Scalar
}

func newBinder(ctx context.Context, s *Script, env Env) *binder {
	return &binder{Env: env, ctx: ctx, script: s, work: spareWork + len(s.text)}
}

// Bind binds statement i of a script. It also gives a type for each of Script.Params, which is Null
// where this statement implies none.
func Bind(ctx context.Context, s *Script, i int, env Env) (stmt plan.Statement, params []*column.Type, err error) {
	defer errs.Recover(&err)
	b := newBinder(ctx, s, env)
	b.paramTypes = make([]*column.Type, len(s.params))
	for k := range b.paramTypes {
		b.paramTypes[k] = nullType
	}
	switch {
	case env.ParamRows != nil:
		stmt, err = b.insertParamRows(s.stmts[i])
		return stmt, b.paramTypes, err
	case env.Params != nil && len(env.Params) != len(s.params):
		fail(nil, errs.Invalid, "the SQL has %d parameters, and %d were bound", len(s.params), len(env.Params))
	}
	return b.statement(s.stmts[i]), b.paramTypes, nil
}

func (b *binder) statement(stmt ast.Stmt) plan.Statement {
	switch s := stmt.(type) {
	case *ast.SelectStatement:
		return b.query(s.Node, &environ{}).result()
	case *ast.InsertStatement:
		return b.insert(s)
	case *ast.UpdateStatement:
		return b.update(s)
	case *ast.DeleteStatement:
		return b.delete(s)
	case *ast.TruncateStatement:
		refuseIf(s.Cascade, s, "TRUNCATE ... CASCADE")
		return b.delete(&ast.DeleteStatement{Table: s.Table})
	case *ast.CreateStatement:
		return b.create(s)
	case *ast.AlterStatement:
		return b.alter(s)
	case *ast.DropStatement:
		return b.drop(s)
	case *ast.CopyStatement:
		return b.copy(s.Info)
	case *ast.AnalyzeStatement:
		refuseIf(s.Verbose, s, "ANALYZE VERBOSE")
		return b.analyze(s.Table, s.Columns)
	case *ast.VacuumStatement:
		for _, option := range s.Options {
			refuseIf(fold(option) != "analyze", s, "VACUUM "+strings.ToUpper(option))
		}
		return b.analyze(s.Table, s.Columns)
	case *ast.TransactionStatement:
		verbs := map[ast.TransactionKind]plan.Verb{
			ast.TransactionBegin: plan.Begin, ast.TransactionCommit: plan.Commit, ast.TransactionRollback: plan.Rollback,
		}
		return &plan.Transaction{Verb: verbs[s.Kind], ReadOnly: s.Modifier == ast.TransactionReadOnly}
	case *ast.ExplainStatement:
		query, ok := s.Statement.(*ast.SelectStatement)
		refuseIf(!ok, s, "EXPLAIN of anything but a query")
		return &plan.Explain{Query: b.query(query.Node, &environ{}).result(), Analyze: s.Type == ast.ExplainAnalyze}
	case *ast.SetStatement:
		refuseIf(s.Scope == ast.SetScopeLocal || s.Scope == ast.SetScopeGlobal || s.Scope == ast.SetScopeVariable,
			s, "SET "+string(s.Scope))
		return &plan.Set{Name: fold(s.Name), Value: b.word(s.Value, "SET")}
	case *ast.ResetStatement:
		refuseIf(s.Scope == ast.SetScopeLocal || s.Scope == ast.SetScopeGlobal || s.Scope == ast.SetScopeVariable,
			s, "RESET "+string(s.Scope))
		return &plan.Set{Name: fold(s.Name)}
	case *ast.UseStatement:
		if s.Catalog != "" && !strings.EqualFold(s.Catalog, b.Catalog.Current().Catalog) || s.Path != nil {
			fail(s, errs.NotFound, "catalog %q does not exist", s.Catalog)
		}
		return &plan.Set{Name: "schema", Value: s.Name}
	}
	if load, ok := stmt.(*ast.LoadStatement); ok {
		panic(unsupported(stmt, strings.ReplaceAll(string(load.Kind), "_", " ")))
	}
	panic(unsupported(stmt, nodeName(stmt, "Statement")))
}

// nodeName spells the type of a node as SQL would: MergeIntoStatement is MERGE INTO.
func nodeName(n ast.Node, suffix string) string {
	var out strings.Builder
	for i, r := range strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", n), "*ast."), suffix) {
		if i > 0 && unicode.IsUpper(r) {
			out.WriteByte(' ')
		}
		out.WriteRune(unicode.ToUpper(r))
	}
	return out.String()
}

// position returns where a node, or failing that something in it, stands in the text.
func position(n ast.Node) int {
	for n != nil && n.Pos() < 0 {
		kids := n.Children()
		if n = nil; len(kids) > 0 {
			n = kids[0]
		}
	}
	if n == nil {
		return -1
	}
	return n.Pos()
}

func fail(at ast.Node, kind errs.Kind, format string, args ...any) {
	panic(errs.At(position(at), kind, format, args...))
}

// check fails with an error of another package, at a place.
func check(at ast.Node, err error) {
	if err != nil {
		fail(at, errs.KindOf(err), "%w", err)
	}
}

func unsupported(at ast.Node, what string) error {
	return errs.At(position(at), errs.Unsupported, "%s is not supported", what)
}

func refuseIf(used bool, at ast.Node, what string) {
	if used {
		panic(unsupported(at, what))
	}
}

// suggest returns a hint that names the nearest candidate, if one is near.
func suggest(name string, candidates []string) string {
	if near := function.Nearest(name, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// fold gives the form in which names are matched.
func fold(name string) string { return strings.ToLower(name) }

// enter counts a level of recursion, until leave.
func (b *binder) enter(at ast.Node) {
	if b.nesting++; b.nesting > maxNesting {
		fail(at, errs.Invalid, "the statement nests deeper than the limit of %d", maxNesting)
	}
	b.charge(at, 1)
}

func (b *binder) leave() { b.nesting-- }

// charge counts work, so that a short text cannot grow without bound.
func (b *binder) charge(at ast.Node, work int) {
	if b.work -= work; b.work < 0 {
		fail(at, errs.Invalid, "the statement is too large once its aliases and repeated operands are written out")
	}
	if b.work%1024 == 0 {
		check(nil, b.ctx.Err())
	}
}

// checkJoins fails if a plan has no room for one more join or window on top of it.
func (b *binder) checkJoins(at ast.Node, top plan.Node) {
	joins := 0
	for node := top; node != nil; {
		if below, ok := b.joins[node]; ok {
			joins += below
			break
		}
		switch n := node.(type) {
		case *plan.Reuse:
			node = n.Of.Root
			continue
		case *plan.Join, *plan.Window:
			joins++
		}
		inputs := node.Inputs()
		if node = nil; len(inputs) > 0 {
			node = *inputs[0]
		}
	}
	if joins >= maxJoins {
		fail(at, errs.Invalid, "the query has more than the limit of %d joins, subqueries and windows on top of one another", maxJoins)
	}
	if b.joins == nil {
		b.joins = map[plan.Node]int{}
	}
	b.joins[top] = joins
}

func (b *binder) parse(text string) (*Script, error) { return ParseWithout(text, b.Disabled) }

// stored binds a query that the catalog keeps as text. A failure inside it points at its use.
func (b *binder) stored(at ast.Node, what, text string, bind func(ast.QueryNode)) {
	script, err := b.parse(text)
	if err == nil {
		outer := b.script
		b.script, b.work = script, b.work+len(text)
		err = attempt(func() { bind(script.stmts[0].(*ast.SelectStatement).Node) })
		b.script = outer
	}
	if err != nil {
		if b.nesting > maxNesting {
			what = "" // or the message would name every level
		}
		fail(at, errs.KindOf(err), "%s%v", what, err) //nolint:errorlint // wrapping would keep a place in the other text
	}
}

// attempt returns the error with which f refuses the statement. A bug or a cancellation is no such answer, and goes on
// to the entry point.
func attempt(f func()) error {
	err := func() (err error) {
		defer errs.Recover(&err)
		f()
		return nil
	}()
	if err != nil && (errs.KindOf(err) == errs.Internal || errs.KindOf(err) == errs.Cancelled) {
		fail(nil, errs.KindOf(err), "%w", err)
	}
	return err
}
