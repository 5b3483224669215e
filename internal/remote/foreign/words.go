package foreign

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

var (
	// transactionEnders start a statement that ends the transaction.
	transactionEnders = []string{"COMMIT", "END", "ROLLBACK", "ABORT"}
	// readingVerbs start a statement that changes no data, unless it has one of changingWords.
	readingVerbs = []string{
		"SELECT", "WITH", "FROM", "VALUES", "TABLE", "PIVOT", "UNPIVOT", "SHOW", "DESCRIBE", "DESC", "EXPLAIN",
		"SET", "USE", "DECLARE",
	}
	changingWords = []string{"INSERT", "UPDATE", "DELETE", "MERGE", "INTO", "CREATE", "DROP", "ALTER", "TRUNCATE"}

	wordOrSemicolon = regexp.MustCompile(`[\pL_][\pL\pN_$]*|;`)
)

// TransactionEnder returns the first word of a statement by which SQL would end its transaction, or "".
func TransactionEnder(sql string) string {
	for _, words := range statementWords(sql) {
		toSavepoint := words[0] == "ROLLBACK" && slices.Contains(words, "TO")
		prepares := words[0] == "PREPARE" && len(words) == 2 && words[1] == "TRANSACTION"
		ends := slices.Contains(transactionEnders, words[0]) && !toSavepoint
		if prepares || ends {
			return words[0]
		}
	}
	return ""
}

// checkOnlyReads refuses SQL that is not one query.
func checkOnlyReads(sql string) error {
	if strings.Contains(sql, "\x00") || len(statementWords(sql)) != 1 {
		return errs.New(errs.Invalid, "remote_query takes one statement, without a zero byte")
	}
	if word := ChangingWord(sql); word != "" {
		return errs.New(errs.Denied, "remote_query only reads, so it does not run %s", word)
	}
	return nil
}

// ChangingWord returns a word by which SQL may change data, or "" if it plainly only reads.
func ChangingWord(sql string) string {
	for _, words := range statementWords(sql) {
		if !slices.Contains(readingVerbs, words[0]) {
			return words[0]
		}
		for _, word := range words {
			if slices.Contains(changingWords, word) && words[0] != "SHOW" {
				return word
			}
		}
	}
	return ""
}

// statementWords returns the unquoted words of each statement that has any, in upper case. The dialect is not ours,
// so the SQL is not parsed.
func statementWords(sql string) (statements [][]string) {
	var words []string
	for _, word := range append(wordsAndSemicolons(sql), ";") {
		if word != ";" {
			words = append(words, strings.ToUpper(word))
		} else if words != nil {
			statements = append(statements, words)
			words = nil
		}
	}
	return statements
}

func wordsAndSemicolons(sql string) (found []string) {
	tokens, err := lexer.Tokenize(sql)
	if err != nil {
		// The dialect quotes in another way, so no word can be taken to be inside quotes.
		return wordOrSemicolon.FindAllString(sql, -1)
	}
	for _, t := range tokens {
		isBareName := t.Kind == token.Identifier && !strings.HasPrefix(t.Text, `"`)
		if isBareName || t.Kind == token.Keyword || t.Kind == token.Terminator {
			found = append(found, t.Text)
		}
	}
	return found
}
