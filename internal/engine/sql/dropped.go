package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/token"
)

// droppedClause names the clause at token i of a statement, if the parser would accept it and leave it out of its
// tree. It returns "" otherwise. outermost says that the token is outside all brackets.
func droppedClause(stmt []token.Token, i int, outermost bool) string {
	rest := stmt[i:]
	if outermost && is(stmt[0], "create") {
		for _, words := range [][]string{
			{"on", "commit", "delete", "rows"},
			{"with", "no", "data"},
			{"with", "oids"},
			{"partitioned", "by"},
			{"sorted", "by"},
		} {
			if startsWith(rest, words...) {
				return strings.ToUpper(strings.Join(words, " "))
			}
		}
	}
	switch {
	case startsWith(rest, "setof"):
		return "SETOF"
	case i == 0 && is(stmt[0], "explain"):
		if startsWith(rest, "explain", "analyze") {
			rest = rest[1:]
		}
		hasOptions := startsWith(rest[1:], "(") && len(rest) > 3 && !startsQuery(rest[2])
		if hasOptions && !startsWith(rest[2:], "analyze", ")") {
			return "the EXPLAIN option " + rest[2].Text
		}
	case i > 0 && startsWith(rest, "interval") && len(rest) > 1 && (is(stmt[i-1], "::") || is(stmt[i-1], "as")):
		for _, word := range []string{"(", "year", "month", "day", "hour", "minute", "second"} {
			if is(rest[1], word) {
				return "a unit or a precision on the type INTERVAL"
			}
		}
	}
	return ""
}
