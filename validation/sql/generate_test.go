package sql

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a family of types whose members can be compared and combined.
type kind int

const (
	small   kind = iota // integers that arithmetic does not overflow
	extreme             // BIGINT, with its least and greatest values
	decimal
	double
	text
	date
	boolean
	kinds
)

var (
	typeOf   = [kinds]string{"INTEGER", "BIGINT", "DECIMAL(9,2)", "DOUBLE", "VARCHAR", "DATE", "BOOLEAN"}
	valuesOf = [kinds][]string{
		{"0", "1", "2", "3", "4", "-1", "7", "-5"},
		{"0", "1", "2", "-1", "9223372036854775807", "-9223372036854775807", "2147483648", "-2147483649"},
		{"0.00", "1.00", "2.50", "-0.01", "9999.99", "3.00"},
		{"0e0", "1e0", "2.5e0", "-0.25e0", "3e0", "1024e0"},
		{"''", "'a'", "'ab'", "'B'", "'é'", "'a value too long to be inline'", "'a value too long as well'"},
		{"DATE '1969-12-31'", "DATE '2000-02-29'", "DATE '2024-01-01'", "DATE '9999-01-01'", "DATE '0001-06-01'"},
		{"true", "false"},
	}
	tableRows = []int{0, 1, 9, 14, 30}
)

// value is an expression that a clause may use, such as a column.
type value struct {
	sql  string
	kind kind
}

// generator writes random queries whose results are fully determined, apart from the order of rows.
type generator struct {
	*rand.Rand
	names int
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) kind() kind {
	return pick(g, small, small, small, extreme, decimal, double, text, text, date, boolean)
}

func (g *generator) name(prefix string) string {
	g.names++
	return fmt.Sprint(prefix, g.names)
}

// tables creates t0 to t4, and one named big that is large enough to change the optimiser's choices.
func (g *generator) tables() (script []string) {
	var defs, spread []string
	for k := range kinds {
		defs = append(defs, fmt.Sprintf("c%d %s", k, typeOf[k]))
		spread = append(spread, fmt.Sprintf("CASE WHEN i %% 30 <> %d THEN c%d END", k, k))
	}
	for t, n := range tableRows {
		script = append(script, fmt.Sprintf("CREATE TABLE t%d (%s, k INTEGER)", t, strings.Join(defs, ", ")))
		for range n {
			var row []string
			for _, k := range []kind{small, extreme, decimal, double, text, date, boolean, small} {
				row = append(row, pick(g, valuesOf[k]...))
				if g.oneIn(6) {
					row[len(row)-1] = "NULL"
				}
			}
			script = append(script, fmt.Sprintf("INSERT INTO t%d VALUES (%s)", t, strings.Join(row, ", ")))
		}
	}
	return append(script, fmt.Sprintf("CREATE TABLE big (%s, k INTEGER)", strings.Join(defs, ", ")),
		fmt.Sprintf("INSERT INTO big SELECT %s, i - 5 FROM t4, range(50) r(i)", strings.Join(spread, ", ")))
}

func (g *generator) leaf(k kind, scope []value) string {
	matching := slices.DeleteFunc(slices.Clone(scope), func(v value) bool { return v.kind != k })
	switch {
	case len(matching) > 0 && !g.oneIn(6):
		return pick(g, matching...).sql
	case g.oneIn(10):
		return "NULL::" + typeOf[k]
	}
	return "(" + pick(g, valuesOf[k]...) + ")"
}

func (g *generator) expr(k kind, scope []value, depth int) string {
	if k == boolean && depth > 0 {
		return g.condition(scope, depth)
	}
	if depth <= 0 || g.oneIn(3) {
		return g.leaf(k, scope)
	}
	of := func(k kind) string { return g.expr(k, scope, depth-1) }
	switch g.IntN(8) {
	case 0:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", of(boolean), of(k), of(k))
	case 1:
		return fmt.Sprintf("%s(%s, %s)", pick(g, "coalesce", "nullif", "least", "greatest"), of(k), of(k))
	case 2:
		from, inner := g.from(scope, depth-1, 2)
		body := "FROM " + from + g.where(inner, scope, depth-1)
		if g.oneIn(4) {
			item := g.expr(k, slices.Concat(inner, scope), 1)
			return fmt.Sprintf("(SELECT %s %s ORDER BY 1 %s LIMIT 1)", item, body, pick(g, "", "DESC"))
		}
		return fmt.Sprintf("(SELECT %s %s)", g.aggregate(k, inner), body)
	}
	switch k {
	case small:
		return pick(g, "("+of(small)+pick(g, " + ", " - ", " * ")+g.leaf(small, scope)+")", "abs("+of(small)+")",
			"("+of(small)+" % 3)", "length("+of(text)+")", "("+of(boolean)+")::INTEGER")
	case decimal, double:
		return "(" + of(k) + pick(g, " + ", " - ") + of(pick(g, small, k)) + ")"
	case text:
		return pick(g, "("+of(text)+" || "+of(text)+")", "upper("+of(text)+")", "substr("+of(text)+", 2, 14)",
			"CAST("+of(pick(g, small, extreme, date))+" AS VARCHAR)")
	case date:
		return "(" + of(date) + " + " + g.leaf(small, nil) + ")"
	}
	return g.leaf(k, scope)
}

func (g *generator) operator() string { return pick(g, "=", "=", "=", "<>", "<", "<=", ">", ">=") }

func (g *generator) condition(scope []value, depth int) string {
	k := g.kind()
	of := func(k kind) string { return g.expr(k, scope, depth-1) }
	choice := g.IntN(14)
	if depth <= 1 {
		choice %= 7
	}
	switch choice {
	case 0:
		return "(" + of(k) + pick(g, " IS NULL)", " IS NOT NULL)")
	case 1:
		return fmt.Sprintf("(%s %s (%s, %s, %s))", of(k), pick(g, "IN", "NOT IN"), g.leaf(k, nil), g.leaf(k, nil), of(k))
	case 2:
		return pick(g,
			fmt.Sprintf("(%s BETWEEN %s AND %s)", of(k), of(k), of(k)),
			"("+of(text)+pick(g, " LIKE 'a%')", " NOT LIKE '%l_ng%')"),
			"("+of(k)+pick(g, " IS DISTINCT FROM ", " IS NOT DISTINCT FROM ")+of(k)+")")
	case 3:
		return fmt.Sprintf("(%s %s %s)",
			of(pick(g, small, extreme, decimal)), g.operator(), of(pick(g, small, extreme, decimal, double)))
	case 7, 8:
		return "(" + of(boolean) + pick(g, " AND ", " OR ") + of(boolean) + ")"
	case 9:
		both := of(boolean)
		return pick(g, "(NOT "+both+")", fmt.Sprintf("(%s AND %s OR %s AND %s)", both, of(boolean), of(boolean), both))
	case 10, 11:
		from, inner := g.from(scope, depth-1, 2)
		return fmt.Sprintf("(%sEXISTS (SELECT 1 FROM %s%s))", pick(g, "", "NOT "), from, g.where(inner, scope, depth-1))
	case 12, 13:
		test := pick(g, "IN", "IN", "NOT IN", "NOT IN", g.operator()+" ANY", g.operator()+" ALL")
		query := g.query([]kind{k}, pick(g, nil, scope), depth-1)
		return fmt.Sprintf("(%s %s (%s))", of(k), test, query)
	}
	return fmt.Sprintf("(%s %s %s)", of(k), g.operator(), of(k))
}

// link compares a value of each side.
func (g *generator) link(left, right []value) string {
	v := pick(g, left...)
	return fmt.Sprintf("%s %s %s", v.sql, g.operator(), g.leaf(v.kind, right))
}

func (g *generator) where(scope, outer []value, depth int) string {
	var conds []string
	if len(outer) > 0 && !g.oneIn(4) {
		conds = append(conds, g.link(scope, outer))
	}
	for len(conds) < 2 && g.IntN(5) < 2 {
		conds = append(conds, g.condition(slices.Concat(scope, pick(g, nil, outer)), depth))
	}
	if conds == nil {
		return ""
	}
	return " WHERE " + strings.Join(conds, " AND ")
}

// table gives one item of a FROM clause.
func (g *generator) table(outer []value, depth int, big bool) (sql string, scope []value) {
	alias := g.name("r")
	if depth > 0 && !big && g.oneIn(4) {
		columns := []kind{small, g.kind(), g.kind()}
		for i, k := range columns {
			scope = append(scope, value{fmt.Sprintf("%s.v%d", alias, i), k})
		}
		return "(" + g.query(columns, outer, depth-1) + ") " + alias, scope
	}
	for k := range kinds {
		scope = append(scope, value{fmt.Sprintf("%s.c%d", alias, k), k})
	}
	sql = pick(g, pick(g, "t0", "t1", "t2"), "t2", "t3", "t3", "t4", "t4")
	if big {
		sql = "big"
	}
	return sql + " " + alias, append(scope, value{alias + ".k", small})
}

func (g *generator) from(outer []value, depth, most int) (string, []value) {
	sql, scope := g.table(outer, depth, false)
	for n := 1; n < most && g.oneIn(2); n++ {
		kind := pick(g, "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
		if outer != nil && (kind == "FULL" || kind == "RIGHT") && strings.Contains(sql, "SELECT") {
			kind = "LEFT" // DuckDB has no plan for some of these over a correlated side
		}
		var lateral []value
		if kind == "INNER" && g.oneIn(3) {
			lateral = scope
		}
		big := outer == nil && n == 1 && g.oneIn(8)
		right, more := g.table(lateral, depth, big)
		on := g.link(scope, more)
		if big {
			on = g.leaf(small, scope) + " = " + more[len(more)-1].sql
		}
		if g.oneIn(3) {
			on += pick(g, " AND ", " AND ", " OR ") + g.condition(slices.Concat(scope, more), 1)
		}
		sql += fmt.Sprintf(" %s JOIN %s ON %s", kind, right, on)
		if kind != "SEMI" && kind != "ANTI" {
			scope = append(scope, more...)
		}
	}
	return sql, scope
}

// aggregate gives a call that uses a column of the scope, and so belongs to this query.
func (g *generator) aggregate(k kind, scope []value) string {
	column := pick(g, scope...)
	call := fmt.Sprintf("%s(CASE WHEN %s IS NOT NULL THEN %s END)", pick(g, "min", "max"), column.sql, g.expr(k, scope, 1))
	switch {
	case k == small && !g.oneIn(3):
		call = pick(g, "count(*)", "count("+column.sql+")", "count(DISTINCT "+column.sql+")")
	case k == column.kind && k <= double && k != extreme:
		call = fmt.Sprintf("sum(%s%s)", pick(g, "", "", "DISTINCT "), column.sql)
	case k == column.kind:
		call = pick(g, "min(", "max(") + column.sql + ")"
	}
	if g.oneIn(6) {
		call += " FILTER (WHERE " + g.link(scope, scope) + ")"
	}
	return call
}

// window gives a call whose result does not depend on the order of peers.
func (g *generator) window(k kind, scope []value) string {
	over := pick(g, "", "PARTITION BY "+pick(g, scope...).sql)
	over += " ORDER BY " + g.leaf(small, scope) + " + 0" + g.direction()
	if k == small && g.oneIn(2) {
		return pick(g, "rank", "dense_rank") + "() OVER (" + over + ")"
	}
	frame := pick(g, "", " RANGE BETWEEN 1 PRECEDING AND 2 FOLLOWING", " GROUPS 1 PRECEDING",
		" RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING")
	return g.aggregate(k, scope) + " OVER (" + over + frame + ")"
}

func (g *generator) direction() string {
	return pick(g, "", " DESC") + pick(g, "", "", " NULLS FIRST", " NULLS LAST")
}

// query gives columns v0, v1 and so on, of the kinds.
func (g *generator) query(columns []kind, outer []value, depth int) string {
	if depth > 0 && g.oneIn(7) {
		op := pick(g, "UNION", "UNION ALL", "EXCEPT", "EXCEPT ALL", "INTERSECT", "INTERSECT ALL")
		return fmt.Sprintf("(%s) %s (%s)", g.query(columns, outer, depth-1), op, g.query(columns, outer, depth-1))
	}
	if depth > 0 && g.oneIn(12) {
		name := g.name("w")
		return fmt.Sprintf("WITH %s AS (%s) SELECT x.* FROM %[1]s x %[3]s JOIN %[1]s y ON x.v0 %[4]s y.v0",
			name, g.query(columns, outer, depth-1), pick(g, "SEMI", "ANTI", "LEFT"), g.operator())
	}
	from, scope := g.from(outer, depth, 3)
	tail := g.where(scope, outer, depth)
	if g.oneIn(3) {
		var keys []string
		var grouped []value
		for range g.IntN(3) {
			key := pick(g, scope...)
			keys = append(keys, key.sql)
			grouped = append(grouped, key)
		}
		for _, k := range columns {
			grouped = append(grouped, value{g.aggregate(k, scope), k})
		}
		scope = grouped
		if keys != nil {
			clause := pick(g, " GROUP BY %s", " GROUP BY %s", " GROUP BY %s", " GROUP BY ROLLUP (%s)")
			tail += fmt.Sprintf(clause, strings.Join(keys, ", "))
		}
		tail += " HAVING " + pick(g, "count(*) >= 0", "count(*) >= 0", g.link(scope, scope))
		depth = min(depth, 1) - 1 // an aggregate inside a subquery could be taken for that subquery's
	}
	var items, order []string
	for i, k := range columns {
		item := g.expr(k, scope, depth)
		if !strings.Contains(tail, "HAVING") && g.oneIn(8) {
			item = g.window(k, scope)
		}
		items = append(items, fmt.Sprintf("%s AS v%d", item, i))
		order = append(order, fmt.Sprint(i+1, g.direction()))
	}
	if g.oneIn(4) {
		tail += " ORDER BY " + strings.Join(order, ", ") + pick(g, "", " LIMIT 3", " LIMIT 5 OFFSET 2")
	}
	return fmt.Sprintf("SELECT %s%s FROM %s%s", pick(g, "", "", "", "DISTINCT "), strings.Join(items, ", "), from, tail)
}
