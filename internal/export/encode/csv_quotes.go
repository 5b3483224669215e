package encode

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// usualDelimiters are those among which a reader guesses.
const usualDelimiters = "\t;|,"

// MayNeedQuotes reports whether we have a reason to quote such a value. Quotes around any other are needless.
func MayNeedQuotes(value string) bool {
	return value == "" || value == endOfCopy || strings.ContainsAny(value, "\"\r\n"+usualDelimiters) ||
		isAmbiguousDate([]byte(value))
}

// signature matches the starts of a line that would pass for another format, or for a byte-order mark.
var signature = regexp.MustCompile(`^([\[{<\x{feff}]|#TYPE |sep=|PK\x03)`)

// isMisleadingName reports whether a bare name would pass for a value, for padding or for several names.
func isMisleadingName(name string) bool {
	otherDelimiter := strings.ContainsAny(name, "\t;|")
	return otherDelimiter || name == "" || name != strings.TrimSpace(name) || mayBeValue(name)
}

// numberLike matches digits among the signs and marks that numbers, dates and times have.
var numberLike = regexp.MustCompile(`^[-+.,]*\d[-+\d.,:/'’\p{Zs}]*([eE][-+]?\d+)?$`)

// mayBeValue reports whether a text may be read as a number, a date, a time, a boolean or a UUID.
func mayBeValue(text string) bool {
	_, notFloat := strconv.ParseFloat(text, 64)
	_, isMoment := chrono.ParseWritten(text)
	isBool := strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	return notFloat == nil || isMoment || isBool || uuid.Validate(text) == nil || numberLike.MatchString(text)
}

// isAmbiguousDate reports whether a value is like 01/02/2024, which our reader refuses unless quotes mark it as text.
func isAmbiguousDate(value []byte) bool {
	value = bytes.TrimSpace(value)
	isDigit := func(i int) bool { return i < len(value) && '0' <= value[i] && value[i] <= '9' }
	startsWithDayOrMonth := isDigit(0) && (!isDigit(1) || !isDigit(2))
	if !startsWithDayOrMonth {
		return false
	}
	moment, ok := chrono.ParseWritten(mem.String(value))
	return ok && (moment.Differ(chrono.DayFirst, chrono.MonthFirst) || moment.Differ(chrono.DayFirst, chrono.YearFirst) ||
		moment.Differ(chrono.MonthFirst, chrono.YearFirst))
}

// formulaStarts has the characters that start a formula, in their full-width forms too.
const formulaStarts = "=+-@＝＋－＠"

var negativeNumber = regexp.MustCompile(`^-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

// isFormula reports whether a spreadsheet may run a value. Some trim a cell first.
func isFormula(value []byte) bool {
	for _, r := range mem.String(value) {
		if !unicode.IsSpace(r) && !unicode.IsControl(r) {
			return strings.ContainsRune(formulaStarts, r) && !negativeNumber.Match(value)
		}
	}
	return false
}
