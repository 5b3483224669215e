package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
)

// render spells an expression as DuckDB does when it names a column after one.
func (b *binder) render(e ast.Expr) string {
	if c, ok := e.(*ast.ConstantExpression); ok && c.Literal.IsNumeric() {
		return c.Literal.Text
	}
	p := printer{b: b}
	p.expr(e)
	return p.out.String()
}

// quote spells a name, in quotes if it needs them.
func quote(name string) string {
	needsQuotes := func(r rune) bool {
		isLetter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		isDigit := '0' <= r && r <= '9'
		return !isLetter && !isDigit && r != '_'
	}
	startsWell := name != "" && name[0] > '9' // not with a digit
	if startsWell && !strings.ContainsFunc(name, needsQuotes) && !token.IsKeyword(fold(name)) {
		return name
	}
	return sqltext.Name(name)
}

// printer turns a syntax tree back into SQL.
type printer struct {
	b    *binder
	out  strings.Builder
	star ast.Expr // what to write for COLUMNS(...); may be nil
}

// put writes strings, expressions, and lists of them with commas between.
func (p *printer) put(parts ...any) {
	for _, part := range parts {
		switch x := part.(type) {
		case string:
			p.out.WriteString(x)
		case ast.Expr:
			p.expr(x)
		case []ast.Expr:
			each(p, ", ", x, p.expr)
		case []ast.FunctionArgument:
			each(p, ", ", x, func(a ast.FunctionArgument) {
				p.when(a.Name != "", quote(a.Name), " := ")
				p.expr(a.Expr)
			})
		case []ast.OrderByNode:
			each(p, ", ", x, func(o ast.OrderByNode) {
				p.put(o.Expression)
				p.when(o.Type == ast.OrderAscending, " ASC")
				p.when(o.Type == ast.OrderDescending, " DESC")
				p.when(o.NullOrder == ast.NullsFirst || o.NullOrder == ast.NullsLast, " ", string(o.NullOrder))
			})
		}
	}
}

// when is put, if cond holds.
func (p *printer) when(cond bool, parts ...any) {
	if cond {
		p.put(parts...)
	}
}

// each writes the items of a list with a separator between them.
func each[T any](p *printer, separator string, list []T, write func(T)) {
	for i, x := range list {
		p.when(i > 0, separator)
		write(x)
	}
}

func (p *printer) names(separator string, list []string) {
	each(p, separator, list, func(name string) { p.put(quote(name)) })
}

func comparisonText(t ast.ExpressionType) string {
	if t == ast.CompareNotEqual {
		return "!="
	}
	return strings.ToUpper(comparisons[t])
}

func (p *printer) expr(node ast.Expr) {
	p.b.enter(node)
	defer p.b.leave()
	switch e := node.(type) {
	case *ast.ConstantExpression:
		l := e.Literal
		switch l.Kind {
		case ast.LiteralNull:
			p.put("NULL")
		case ast.LiteralString:
			p.put(sqltext.Literal(l.Text))
		case ast.LiteralHex:
			p.put("X'", l.Text, "'")
		default:
			p.put(l.Text)
		}
	case *ast.ColumnRefExpression:
		p.names(".", e.ColumnNames)
	case *ast.PositionalReferenceExpression:
		p.put("#", strconv.FormatUint(e.Index, 10))
	case *ast.ParameterExpression:
		p.put("$", p.b.script.params[p.b.script.slots[e.Pos()]])
	case *ast.ComparisonExpression:
		p.put("(", e.Left, " ", comparisonText(e.Type), " ", e.Right, ")")
	case *ast.ConjunctionExpression:
		p.put("(")
		each(p, " "+strings.TrimPrefix(string(e.Type), "CONJUNCTION_")+" ", e.Operands, p.expr)
		p.put(")")
	case *ast.BetweenExpression:
		p.put("(", e.Input, " BETWEEN ", e.Lower, " AND ", e.Upper, ")")
	case *ast.CaseExpression:
		p.put("CASE ")
		for _, arm := range e.CaseChecks {
			p.put(" WHEN (", arm.When, ") THEN (", arm.Then, ")")
		}
		p.put(" ELSE ", e.ElseExpr, " END")
	case *ast.CastExpression:
		p.when(e.TryCast, "TRY_")
		p.put("CAST(", e.Child, " AS ", e.ResolvedType)
		p.when(e.CastType != nil, e.CastType)
		p.put(")")
	case *ast.TypeExpression:
		p.typeName(e)
	case *ast.OperatorExpression:
		p.operator(e)
	case *ast.FunctionExpression:
		p.function(e)
	case *ast.WindowExpression:
		p.window(e)
	case *ast.LambdaExpression:
		p.when(isArrow(e), "(", e.LHS, " -> ", e.Expr, ")")
		p.when(!isArrow(e), "(lambda ", lambdaNames(e), ": ", e.Expr, ")")
	case *ast.SubqueryExpression:
		p.when(e.SubqueryType == ast.SubqueryAny, "(", e.Child, " ", comparisonText(e.ComparisonType), " ANY")
		p.when(e.SubqueryType == ast.SubqueryExists, "EXISTS")
		p.subquery(e.Subquery.Node)
		p.when(e.SubqueryType == ast.SubqueryAny, ")")
	case *ast.StarExpression:
		if e.Columns && p.star != nil {
			p.put(p.b.render(p.star))
			break
		}
		p.when(e.RelationName != "", e.RelationName, ".")
		p.put("*")
	default:
		p.put(nodeName(node, "Expression"))
	}
}

func (p *printer) typeName(t *ast.TypeExpression) {
	switch fold(t.TypeName) {
	case "list", "array":
		p.put(t.Args[0], "[", t.Args[1:], "]")
	case "struct":
		p.put("STRUCT(")
		each(p, ", ", t.Args, func(field ast.Expr) { p.put(quote(field.GetAlias()), " ", field) })
		p.put(")")
	default:
		p.put(t.TypeName)
		p.when(len(t.Args) > 0, "(", t.Args, ")")
	}
}

func (p *printer) operator(e *ast.OperatorExpression) {
	in := e.Operands
	switch e.Type {
	case ast.OperatorNot:
		p.put("(NOT ", in[0], ")")
	case ast.OperatorIsNull:
		p.put("(", in[0], " IS NULL)")
	case ast.OperatorIsNotNull:
		p.put("(", in[0], " IS NOT NULL)")
	case ast.CompareIn:
		p.put("(", in[0], " IN (", in[1:], "))")
	case ast.ArrayConstructor:
		p.put("(ARRAY[", in, "])")
	case ast.StructExtract:
		p.put("(", in[0], ").", quote(in[1].(*ast.ConstantExpression).Literal.Text))
	case ast.ArrayExtract, ast.ArraySlice:
		p.put(in[0], "[")
		for i, bound := range in[1:] {
			p.when(i > 0, ":")
			p.when(e.Type == ast.ArrayExtract || !openBound(bound), bound)
			p.when(i == 1 && len(in) == 4 && openBound(bound), "-")
		}
		p.put("]")
	default:
		p.put(strings.TrimSuffix(strings.TrimPrefix(string(e.Type), "OPERATOR_"), "_FUNCTION"), "(", in, ")")
	}
}

func (p *printer) function(e *ast.FunctionExpression) {
	name, args := e.FunctionName, e.Arguments
	if lambda := lambdaArgument(e); lambda != nil {
		args = append(slices.Clone(args[:len(args)-1]), ast.FunctionArgument{Expr: lambda})
	}
	switch {
	case e.IsOperator && len(args) == 1:
		p.put("(", name, "(", args, "))")
	case e.IsOperator && len(args) == 2:
		p.put("(", args[0].Expr, " ", name, " ", args[1].Expr, ")")
	default:
		p.when(e.Catalog != "", quote(e.Catalog), ".")
		p.when(e.Schema != "", quote(e.Schema), ".")
		p.put(quote(name), "(")
		p.when(e.Distinct, "DISTINCT ")
		p.put(args)
		p.when(len(e.OrderBys) > 0 && len(args) == 0, ") WITHIN GROUP (")
		p.when(len(e.OrderBys) > 0, " ORDER BY ", e.OrderBys)
		p.put(")")
		p.when(e.Filter != nil, " FILTER (WHERE ", e.Filter, ")")
	}
}

func (p *printer) window(e *ast.WindowExpression) {
	p.put(e.FunctionName, "(")
	p.when(e.Distinct, "DISTINCT ")
	p.put(e.Arguments)
	p.when(len(e.ArgOrders) > 0, " ORDER BY ", e.ArgOrders)
	p.when(e.IgnoreNulls, " IGNORE NULLS")
	p.put(")")
	p.when(e.FilterExpr != nil, " FILTER (WHERE ", e.FilterExpr, ")")
	space := ""
	p.put(" OVER (")
	if len(e.Partitions) > 0 {
		p.put("PARTITION BY ", e.Partitions)
		space = " "
	}
	if len(e.Orders) > 0 {
		p.put(space, "ORDER BY ", e.Orders)
		space = " "
	}
	excludes := exclusions[e.ExcludeClause] != 0
	defaultBounds := e.FrameStart == ast.WindowUnboundedPreceding && e.FrameEnd == ast.WindowCurrentRowRange
	if !defaultBounds || excludes {
		// The parser names bounds like UNBOUNDED_PRECEDING, CURRENT_ROW_RANGE and EXPR_FOLLOWING_ROWS.
		unit := "ROWS"
		bound := func(b ast.WindowBoundary) string {
			words := strings.Split(string(b), "_")
			if len(words) == 3 {
				unit = words[2]
			}
			return strings.TrimPrefix(words[0]+" "+words[1], "EXPR")
		}
		start, end := bound(e.FrameStart), bound(e.FrameEnd)
		p.put(space, unit, " BETWEEN ", e.StartExpr, start, " AND ", e.EndExpr, end)
		p.when(excludes, " EXCLUDE ", strings.ReplaceAll(string(e.ExcludeClause), "_", " "))
	}
	p.put(")")
}

func (p *printer) subquery(node ast.QueryNode) {
	p.put("(")
	p.query(node)
	p.put(")")
}

func (p *printer) query(node ast.QueryNode) {
	if ctes := node.CTEMapRef().Entries; len(ctes) > 0 {
		p.put("WITH ")
		each(p, ", ", ctes, func(c ast.CTEMapEntry) {
			p.put(quote(c.Name), " AS ")
			p.subquery(c.CTE.Query)
		})
	}
	m := modifiersOf(node)
	switch n := node.(type) {
	case *ast.SelectNode:
		p.put("SELECT ")
		p.when(m.distinct != nil, "DISTINCT ")
		each(p, ", ", n.SelectList, func(e ast.Expr) {
			p.put(e)
			p.when(e.GetAlias() != "", " AS ", quote(e.GetAlias()))
		})
		if _, empty := n.FromTable.(*ast.EmptyTableRef); !empty && n.FromTable != nil {
			p.put(" FROM ")
			p.table(n.FromTable)
		}
		p.when(n.Where != nil, " WHERE ", n.Where)
		p.when(len(n.GroupExpressions) > 0, " GROUP BY ", n.GroupExpressions)
		p.when(n.AggregateHandling == ast.ForceAggregates, " GROUP BY ALL")
		p.when(n.Having != nil, " HAVING ", n.Having)
		p.when(n.Qualify != nil, " QUALIFY ", n.Qualify)
	case *ast.RecursiveCTENode:
		p.query(unionOf(n))
	case *ast.SetOperationNode:
		op := " " + strings.ReplaceAll(string(n.SetOpType), "_", " ") + " "
		if n.SetOpAll {
			op += "ALL "
		}
		each(p, op, n.Inputs, p.subquery)
	}
	for m := &m; m != nil; m = m.then {
		p.when(m.order != nil, " ORDER BY ", m.order)
		if m.limit != nil {
			p.when(m.limit.Limit != nil, " LIMIT ", m.limit.Limit)
			p.when(m.limit.Offset != nil, " OFFSET ", m.limit.Offset)
		}
	}
}

func (p *printer) table(ref ast.TableRef) {
	var alias string
	switch t := ref.(type) {
	case *ast.BaseTableRef:
		p.when(t.SchemaName != "", quote(t.SchemaName), ".")
		p.put(quote(t.TableName))
		alias = t.Alias
	case *ast.SubqueryRef:
		p.subquery(t.Subquery.Node)
		alias = t.Alias
	case *ast.TableFunctionRef:
		p.put(t.Function)
		alias = t.Alias
	case *ast.ExpressionListRef:
		p.put("(VALUES ")
		each(p, ", ", t.Values, func(row []ast.Expr) { p.put("(", row, ")") })
		p.put(")")
		alias = t.Alias
	case *ast.JoinRef:
		p.when(!t.IsImplicit, "(")
		p.table(t.Left)
		p.when(t.RefType == ast.JoinRefCross, " , ")
		p.when(t.RefType != ast.JoinRefCross, " ", string(t.JoinType), " JOIN ")
		p.table(t.Right)
		p.when(t.Condition != nil, " ON (", t.Condition, ")")
		if t.UsingColumns != nil {
			p.put(" USING (")
			p.names(", ", t.UsingColumns)
			p.put(")")
		}
		p.when(!t.IsImplicit, ")")
	}
	p.when(alias != "", " AS ", quote(alias))
}
