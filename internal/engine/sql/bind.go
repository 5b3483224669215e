package sql

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// binder holds the state of one statement. Its methods fail by panicking with an *errs.Error, which the
// entry points recover.
type binder struct {
	Env
	ctx        context.Context
	script     *Script // the statement's own, or that of the view or default being bound
	ids        plan.IDs
	nesting    int // see enter
	work       int // what is left of the budget; see charge
	recursions int // how many recursive steps are being bound

	paramTypes []*column.Type      // for each of Script.Params
	paramCols  []*expr.Col         // of Env.ParamRows
	untyped    map[*expr.Const]int // the stand-ins for parameters whose types are still unknown

	timeParams map[expr.Expr]time.Duration // the values of TimeParamExtension, each with its zone's offset
	textParams map[expr.Expr]operand       // the values of TextParamExtension, each with the number or time it spells
	unfolded   map[expr.Expr]expr.Expr     // what each constant INTERVAL was computed from

	subqueries map[*function.Scalar]*subquery // by their placeholders; nil until the statement has one
	bodies     plan.Index                     // of the closures; see closureName
	views      map[plan.Name]*shared          // those that have been bound, or are being bound
	joins      map[plan.Node]int              // what checkJoins has counted
	estimator  func(plan.Node) float64        // nil until estimateRows needs it
	casts      map[castKey]*function.Scalar   // those that have been bound
}

func newBinder(ctx context.Context, s *Script, env Env) *binder {
	return &binder{Env: env, ctx: ctx, script: s, work: extraWork + len(s.text)}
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
		return b.leaving(b.query(s.Node, &queryEnv{}))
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
	case *ast.AttachStatement:
		return b.attachCatalog(s)
	case *ast.DetachStatement:
		return &plan.Detach{Name: s.Name, IfExists: s.IfExists}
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
			ast.TransactionBegin:    plan.Begin,
			ast.TransactionCommit:   plan.Commit,
			ast.TransactionRollback: plan.Rollback,
		}
		return &plan.Transaction{Verb: verbs[s.Kind], ReadOnly: s.Modifier == ast.TransactionReadOnly}
	case *ast.ExplainStatement:
		query, ok := s.Statement.(*ast.SelectStatement)
		refuseIf(!ok, s, "EXPLAIN of anything but a query")
		return &plan.Explain{Query: b.leaving(b.query(query.Node, &queryEnv{})), Analyze: s.Type == ast.ExplainAnalyze}
	case *ast.SetStatement:
		refuseIf(isUnsupportedScope(s.Scope), s, "SET "+string(s.Scope))
		return &plan.Set{Name: fold(s.Name), Value: b.word(s.Value, "SET")}
	case *ast.ResetStatement:
		refuseIf(isUnsupportedScope(s.Scope), s, "RESET "+string(s.Scope))
		return &plan.Set{Name: fold(s.Name)}
	case *ast.UseStatement:
		refuseIf(slices.Contains(b.attachedCatalogs(), fold(s.Catalog)), s, "USE of an attached catalog")
		otherCatalog := s.Catalog != "" && !strings.EqualFold(s.Catalog, b.Catalog.Current().Catalog)
		if otherCatalog || s.Path != nil {
			fail(s, errs.NotFound, "catalog %q does not exist", s.Catalog)
		}
		return &plan.Set{Name: "schema", Value: s.Name}
	case *ast.LoadStatement:
		panic(unsupported(s, strings.ReplaceAll(string(s.Kind), "_", " ")))
	}
	panic(unsupported(stmt, nodeName(stmt, "Statement")))
}

func isUnsupportedScope(s ast.SetScope) bool {
	return s == ast.SetScopeLocal || s == ast.SetScopeGlobal || s == ast.SetScopeVariable
}

// fold gives the form in which names are matched.
func fold(name string) string { return strings.ToLower(name) }

func (b *binder) parse(text string) (*Script, error) { return ParseWithout(text, b.Disabled) }

// bindStored parses a query that the catalog keeps as text, and gives it to bind. A failure inside it points at its
// use, and has what before its message.
func (b *binder) bindStored(at ast.Node, what, text string, bind func(ast.QueryNode)) {
	script, err := b.parse(text)
	if err == nil {
		outer := b.script
		b.script = script
		b.work += len(text)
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
