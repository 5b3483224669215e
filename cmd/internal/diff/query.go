package diff

import (
	"fmt"
	"strings"
)

// The query names columns by their positions, so no name from the data enters its text.
func inputName(position int) string { return fmt.Sprintf("c%d", position) }

// The query's result has a row for each distinct row, or with a key for each key. It starts with these counts.
const (
	columnInA     = iota // the rows that A has
	columnInB            // the rows that B has
	columnSame           // how many of those cancel out
	columnsCounts        // the values start here
)

// query returns the SQL of the comparison. After the counts, its result has the value of each pair. With a key, each
// pair outside it has three columns: its value in a row that only A has, that in a row that only B has, and whether
// these differ.
func (c *comparison) query() string {
	var values []string
	for i := range c.pairs {
		values = append(values, fmt.Sprintf("v%d", i))
	}
	counts := []string{"count(*) FILTER (WHERE from_a) AS in_a", "count(*) FILTER (WHERE NOT from_a) AS in_b"}
	both := c.selectSide(0) + " UNION ALL " + c.selectSide(1)
	distinctRows := selectFrom(append(counts, values...), both)
	if len(values) > 0 {
		distinctRows += " GROUP BY " + strings.Join(values, ", ")
	}
	if c.keys == 0 {
		return selectFrom(append([]string{"in_a", "in_b", "least(in_a, in_b)"}, values...), distinctRows)
	}

	key := values[:c.keys]
	items := []string{"sum(in_a)::BIGINT", "sum(in_b)::BIGINT", "sum(least(in_a, in_b))::BIGINT"}
	items = append(items, key...)
	for _, value := range values[c.keys:] {
		inA := fmt.Sprintf("first(%s) FILTER (WHERE in_a > in_b)", value)
		inB := fmt.Sprintf("first(%s) FILTER (WHERE in_b > in_a)", value)
		items = append(items, inA, inB, inA+" IS DISTINCT FROM "+inB)
	}
	return selectFrom(items, distinctRows) + " GROUP BY " + strings.Join(key, ", ")
}

func selectFrom(items []string, query string) string {
	return "SELECT " + strings.Join(items, ", ") + " FROM (" + query + ")"
}

// selectSide selects the paired columns of side 0 or 1.
func (c *comparison) selectSide(side int) string {
	items := []string{fmt.Sprintf("%t AS from_a", side == 0)}
	for i, p := range c.pairs {
		items = append(items, fmt.Sprintf("%s AS v%d", p.values[side], i))
	}
	var names []string
	for position := range c.fields[side] {
		names = append(names, inputName(position))
	}
	return fmt.Sprintf("SELECT %s FROM %s AS input(%s)",
		strings.Join(items, ", "), c.sides[side].From, strings.Join(names, ", "))
}
