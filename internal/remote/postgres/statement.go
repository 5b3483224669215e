package postgres

import (
	"regexp"
	"slices"
)

// statement is one statement of a user's.
type statement struct {
	sql    string
	tokens []token // without semicolons
	text   string  // from the first token to the last
}

func parseStatement(sql string) statement {
	s := statement{sql: sql}
	s.tokens = slices.DeleteFunc(tokenize(sql), func(t token) bool { return t.is(";") })
	s.text = s.span(s.tokens)
	return s
}

// span returns the SQL from the first of some tokens to the last.
func (s statement) span(tokens []token) string {
	if len(tokens) == 0 {
		return ""
	}
	return s.sql[tokens[0].start:tokens[len(tokens)-1].end]
}

func (s statement) isQuery() bool {
	return len(s.tokens) > 0 && s.tokens[0].is("select", "with", "values", "table", "(")
}

// tableScan is the parts of SELECT list FROM table alias WHERE condition. The last two may be empty.
type tableScan struct{ list, table, alias, condition string }

var (
	// otherClauses are the keywords that make a query more than a tableScan.
	otherClauses = []string{
		"into", "group", "having", "window", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for",
	}
	// clockLiteral matches text that may be read as a date or a time, which then depends on when a transaction began.
	clockLiteral = regexp.MustCompile(`(?i)\b(now|today|tomorrow|yesterday)\b`)
)

func (s statement) hasClockLiteral() bool {
	return slices.ContainsFunc(s.tokens, func(t token) bool {
		return t.kind == literal && clockLiteral.MatchString(t.text)
	})
}

// asTableScan takes a query apart, if it has that form. The expressions in it may be anything.
func (s statement) asTableScan() (scan tableScan, ok bool) {
	from, where, ok := s.findClauses()
	switch {
	case !ok:
		return scan, false
	case s.tokens[0].is("table"):
		scan.list = "*"
	case s.tokens[0].is("select") && from > 1 && !s.tokens[1].is("distinct"):
		scan.list = s.span(s.tokens[1:from])
	default:
		return scan, false
	}
	table, alias, ok := splitTableAndAlias(s.tokens[from+1 : where])
	scan.table = s.span(table)
	scan.alias = s.span(alias)
	if where < len(s.tokens) {
		scan.condition = s.span(s.tokens[where+1:])
	}
	return scan, ok
}

// findClauses returns the positions of FROM, or else 0, and of WHERE, or else the end. It fails at any other clause.
func (s statement) findClauses() (from, where int, ok bool) {
	where = len(s.tokens)
	depth := 0
	for i, t := range s.tokens {
		// After these, a keyword is a name or a part of IS DISTINCT FROM.
		startsNoClause := i > 0 && s.tokens[i-1].is("as", ".", "distinct")
		switch {
		case t.is("(", "["):
			depth++
		case t.is(")", "]"):
			depth--
		case depth > 0:
		case t.is(otherClauses...):
			return 0, 0, false
		case startsNoClause:
		case t.is("from"):
			from = i
		case t.is("where"):
			where = i
		}
	}
	return from, where, from < where
}

// splitTableAndAlias reads [ONLY] [schema.]table [[AS] alias].
func splitTableAndAlias(tokens []token) (table, alias []token, ok bool) {
	if len(tokens) > 0 && tokens[0].is("only") {
		tokens = tokens[1:]
	}
	length := 1
	if len(tokens) > 2 && tokens[1].is(".") {
		length = 3
	}
	if len(tokens) == 0 || !tokens[0].isName() || !tokens[length-1].isName() {
		return nil, nil, false
	}
	table, alias = tokens[:length], tokens[length:]
	if len(alias) == 2 && alias[0].is("as") {
		alias = alias[1:]
	}
	return table, alias, len(alias) == 0 || len(alias) == 1 && alias[0].isName()
}
