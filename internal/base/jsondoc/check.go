// Package jsondoc checks JSON documents (check.go) and finds values in them by path (path.go, find.go, scan.go).
//
// A value is a slice of its document's text, so nothing is decoded that was not asked for, and a number keeps all its
// digits. gjson does the reading. A function that returns no error expects text that has passed [Check].
// The Skip functions of scan.go check the tokens that they pass over, and also serve the reader of JSON files.
package jsondoc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/tidwall/gjson"
)

// MaxDepth is how deep arrays and objects may nest. It bounds the recursion of whatever walks a document.
const MaxDepth = 1000

var (
	errSyntax    = errors.New("is not valid JSON")
	errSurrogate = errors.New(`is not valid JSON: a \u escape is half of a surrogate pair`)
	errDepth     = fmt.Errorf("nests deeper than JSON's limit of %d levels", MaxDepth)
)

// Check refuses text that is not one JSON value, as RFC 8259 defines it. The error quotes the start of the text.
func Check(text string) error {
	if err := CheckDepth(text); err != nil {
		return err
	}
	if !gjson.Valid(text) {
		return describe(text, errSyntax)
	}
	if hasLoneSurrogate(text) {
		return describe(text, errSurrogate)
	}
	return nil
}

// CheckDepth refuses any text whose brackets nest deeper than [MaxDepth]. It does not recurse.
func CheckDepth(text string) error {
	if len(text) <= MaxDepth || strings.Count(text, "[")+strings.Count(text, "{") <= MaxDepth {
		return nil
	}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			i += StringLength(text[i:]) - 1
		case '[', '{':
			depth++
			if depth > MaxDepth {
				return describe(text, errDepth)
			}
		case ']', '}':
			depth--
		}
	}
	return nil
}

func describe(text string, problem error) error { return fmt.Errorf("%.40q %w", text, problem) }

// StringLength returns the length of the string that text starts with, counting both quotes.
func StringLength(text string) int {
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(text)
}

// hasLoneSurrogate looks in well-formed text for an escape that stands for no character, and so has no UTF-8 form.
func hasLoneSurrogate(text string) bool {
	const escapeBytes = len(`\u0000`)
	escaped := func(s string) rune {
		if !strings.HasPrefix(s, `\u`) {
			return 0
		}
		unit, _ := strconv.ParseUint(s[len(`\u`):escapeBytes], 16, 16)
		return rune(unit)
	}
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 {
			return false
		}
		text = text[at:]
		unit := escaped(text)
		switch {
		case !utf16.IsSurrogate(unit):
			text = text[len(`\n`):]
		case utf16.DecodeRune(unit, escaped(text[escapeBytes:])) == unicode.ReplacementChar:
			return true
		default:
			text = text[2*escapeBytes:]
		}
	}
}
