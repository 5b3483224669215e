package sql

import (
	"strings"

	"github.com/sqlc-dev/darkwing/token"
)

// is reports whether a token is the symbol or the unquoted word.
func is(t token.Token, word string) bool {
	return len(t.Text) == len(word) && t.Kind != token.String && strings.EqualFold(t.Text, word)
}

// startsWith reports whether the tokens begin with the words.
func startsWith(tokens []token.Token, words ...string) bool {
	for i, w := range words {
		if i >= len(tokens) || !is(tokens[i], w) {
			return false
		}
	}
	return true
}

func startsQuery(t token.Token) bool {
	return is(t, "select") || is(t, "from") || is(t, "with") || is(t, "values") || is(t, "(")
}
