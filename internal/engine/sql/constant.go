package sql

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/seams"
)

// constant evaluates an expression that must not depend on any row. to may be nil.
func (b *binder) constant(e ast.Expr, to *column.Type, clause string) *column.Vector {
	value := b.scope(&queryEnv{}, noInput, clause).bind(e).Expr
	if to != nil {
		value = b.cast(e, value, to, false)
	}
	return b.evaluate(e, value, clause)
}

// evaluate computes a bound expression that must not depend on any row.
func (b *binder) evaluate(at ast.Node, value expr.Expr, clause string) *column.Vector {
	if c, ok := value.(*expr.Const); ok {
		return c.Value
	}
	refuseIf(b.hasSubquery(value), at, "a subquery in "+clause)
	refuseIf(len(expr.Columns(value)) > 0, at, "a column in "+clause)
	v, err := expr.Fold(value)
	check(at, err)
	return v
}

// word gives the text of a setting or an option: a bare word or a constant.
func (b *binder) word(e ast.Expr, clause string) string {
	if ref, ok := e.(*ast.ColumnRefExpression); ok {
		return strings.Join(ref.ColumnNames, ".")
	}
	v := b.constant(e, textType, clause)
	if v.IsNull(0) {
		if b.describing() {
			return ""
		}
		fail(e, errs.Invalid, "%s cannot take NULL", clause)
	}
	return strings.Clone(v.Text(0))
}

// describing reports whether the statement has parameters and no values for them.
func (b *binder) describing() bool { return b.untyped != nil }

// texts returns a constant that is a string, or a list of strings.
func texts(at ast.Node, v *column.Vector) (list []string) {
	lo, hi := 0, 1
	if v.Type.Kind == column.List && !v.IsNull(0) {
		v, lo, hi = v.Span(0)
	}
	for i := lo; i < hi; i++ {
		if v.Type.Kind != column.String || v.IsNull(i) {
			fail(at, errs.Invalid, "expected a string or a list of strings, not %s", v.Format(i))
		}
		list = append(list, strings.Clone(v.Text(i)))
	}
	return list
}

// maxIntegerDigits bounds the digits, leading zeros included, of a literal that is tried as a HUGEINT.
const maxIntegerDigits = 64

// numberValue gives a numeric literal the narrowest of DuckDB's literal types that holds it.
func numberValue(at ast.Node, text string) *column.Vector {
	text = strings.ReplaceAll(text, "_", "")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if math.MinInt32 < n && n <= math.MaxInt32 {
			return column.Scalar(intType, int32(n))
		}
		return column.Scalar(bigintType, n)
	}
	whole, fraction, point := strings.Cut(text, ".")
	digits := len(strings.TrimPrefix(whole, "-")) + len(fraction)
	if point && digits <= maxDecimalDigits || !point && digits <= maxIntegerDigits {
		if n, ok := new(big.Int).SetString(whole+fraction, 10); ok && n.BitLen() < 128 {
			t := column.Of(column.Int128)
			if point {
				t = column.DecimalOf(int32(digits), int32(len(fraction)))
			}
			low := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
			return column.Scalar(t, seams.Int128{Hi: n.Rsh(n, 64).Int64(), Lo: low})
		}
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		fail(at, errs.Invalid, "%s is not a number that a DOUBLE holds", text)
	}
	return column.Scalar(doubleType, f)
}

func stringLiteral(s string) ast.Expr {
	return &ast.ConstantExpression{Literal: ast.Literal{Kind: ast.LiteralString, Text: s}}
}
