package adbcerr

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// excerptBytes is how much of a long line is shown on either side of the caret.
const excerptBytes = 60

// excerpt shows the line of SQL that holds a byte offset, with a caret under it.
func excerpt(sql string, offset int) string {
	if offset < 0 || offset > len(sql) || sql == "" || engine.MayHoldSecrets(sql) {
		return ""
	}
	lineNumber := 1 + strings.Count(sql[:offset], "\n")
	lineStart := strings.LastIndexByte(sql[:offset], '\n') + 1
	before := sql[lineStart:offset]
	after, _, _ := strings.Cut(sql[offset:], "\n")
	if len(before) > excerptBytes {
		before = "..." + before[len(before)-excerptBytes:]
	}
	if len(after) > excerptBytes {
		after = after[:excerptBytes] + "..."
	}
	before = fmt.Sprintf("LINE %d: %s", lineNumber, printable(before))
	indent := strings.Repeat(" ", runewidth.StringWidth(before))
	return fmt.Sprintf("\n%s%s\n%s^", before, printable(after), indent)
}

// printable drops the bytes of a character that was cut in two, and turns control characters into spaces.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(s, ""))
}
