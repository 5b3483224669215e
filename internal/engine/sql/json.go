package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// The parser makes a lambda of every ->. It is one only as the second argument of a function that takes a lambda, and
// anywhere else it extracts from JSON.

func isArrow(e *ast.LambdaExpression) bool { return e.SyntaxType == ast.LambdaSingleArrow }

// jsonArrow binds document -> path.
func (sc *scope) jsonArrow(e *ast.LambdaExpression) expr.Expr {
	refuseIf(!isArrow(e), e, "a lambda in this place")
	document := sc.bind(e.LHS)
	path := sc.bind(e.Expr)
	if path.Type().Kind == column.Bool {
		fail(e, errs.Invalid, "-> takes all that follows it as the path: use brackets, as in (j -> 'a') IS NULL")
	}
	return sc.call(e, "json_extract", document, path)
}

// lambdaArgument returns the lambda that a call is given, or nil.
func lambdaArgument(call *ast.FunctionExpression) *ast.LambdaExpression {
	// In list.apply(lambda), the list is not yet among the arguments.
	isMethod := call.Schema != "" && len(call.Arguments) == 1
	if len(call.Arguments) != 2 && !isMethod {
		return nil
	}
	arg := call.Arguments[len(call.Arguments)-1].Expr
	if lambda, ok := arg.(*ast.LambdaExpression); ok && !isArrow(lambda) {
		return lambda
	}
	if slices.Contains(listFilters, call.FunctionName) || slices.Contains(listTransforms, call.FunctionName) {
		return arrowLambda(arg)
	}
	return nil
}

// arrowLambda reads a chain of arrows as a lambda, or returns nil. The parser groups x -> x ->> 'a' from the left, so
// the arrows after the first are moved into the body.
func arrowLambda(chain ast.Expr) *ast.LambdaExpression {
	switch e := chain.(type) {
	case *ast.LambdaExpression:
		link := *e
		lambda := arrowLambda(e.LHS)
		if lambda == nil {
			link.SyntaxType = ast.LambdaKeyword
			return &link
		}
		link.LHS = lambda.Expr
		lambda.Expr = &link
		return lambda
	case *ast.FunctionExpression:
		if e.FunctionName != "->>" || len(e.Arguments) != 2 {
			return nil
		}
		lambda := arrowLambda(e.Arguments[0].Expr)
		if lambda != nil {
			link := *e
			link.Arguments = []ast.FunctionArgument{{Expr: lambda.Expr}, e.Arguments[1]}
			lambda.Expr = &link
		}
		return lambda
	}
	return nil
}

// jsonMember binds document.name. A name that looks like a path is still one key.
func (b *binder) jsonMember(at ast.Node, document expr.Expr, name string) expr.Expr {
	return b.call(at, "json_extract", plain(document), plain(text(`$."`+keyEscapes.Replace(name)+`"`)))
}

var keyEscapes = strings.NewReplacer(`"`, `\"`, `\`, `\\`)
