package jsonio

import (
	"bytes"
	"math"
	"strconv"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// The digits that each type always holds.
const (
	doubleDigits  = 15
	decimalDigits = 38
)

// numbers describes all the numbers at one place.
type numbers struct {
	whole, scale int  // the most digits before and after the point
	floating     bool // one has an exponent, or is not finite
	wide         bool // one is an integer past 64 bits
	rounded      bool // a DOUBLE would change one
}

func (n *numbers) merge(other numbers) {
	n.whole = max(n.whole, other.whole)
	n.scale = max(n.scale, other.scale)
	n.floating = n.floating || other.floating
	n.wide = n.wide || other.wide
	n.rounded = n.rounded || other.rounded
}

// typ returns the first type that holds every number without rounding.
func (n *numbers) typ() *column.Type {
	integers := n.scale == 0 && !n.floating
	switch {
	case integers && !n.wide:
		return column.Of(column.Int64)
	case integers && n.whole <= decimalDigits:
		return column.Of(column.Int128)
	case !integers && !n.rounded:
		return column.Of(column.Float64)
	case !n.floating && n.whole+n.scale <= decimalDigits:
		return column.DecimalOf(decimalDigits, int32(n.scale))
	}
	return column.JSONType()
}

func isDigit(c byte) bool { return c-'0' < 10 }

// add takes in a number that the parser accepted.
func (n *numbers) add(text []byte) {
	unsigned := text
	if text[0] == '-' {
		unsigned = text[1:]
	}
	whole := fileio.LeadingDigits(unsigned)
	n.whole = max(n.whole, whole)
	if whole == len(unsigned) {
		if whole > doubleDigits {
			n.addLongInteger(text)
		}
		return
	}
	mantissa := whole
	if unsigned[whole] == '.' {
		scale := fileio.LeadingDigits(unsigned[whole+1:])
		n.scale = max(n.scale, scale)
		mantissa += 1 + scale
	}
	isPlain := mantissa == len(unsigned)
	n.floating = n.floating || !isPlain
	isFinite := whole > 0
	if isFinite && !n.rounded && (!isPlain || mantissa > doubleDigits+1) {
		n.rounded = rounds(unsigned, mantissa)
	}
}

func (n *numbers) addLongInteger(text []byte) {
	const exactIntegers = 1 << 53 // Past this, a DOUBLE prints other digits even where it holds the number.
	value, err := strconv.ParseInt(mem.String(text), 10, 64)
	n.wide = n.wide || err != nil
	n.rounded = n.rounded || value > exactIntegers || value < -exactIntegers
}

// rounds reports whether a DOUBLE would give back other digits than a number has. Programs print a DOUBLE either with
// the fewest digits that identify it, or with a fixed number of them. mantissa is the length before any exponent.
func rounds(unsigned []byte, mantissa int) bool {
	const (
		shortest       = -1
		smallestNormal = 0x1p-1022
		exactDigits    = 767 // No DOUBLE has more.
	)
	var written, printed [32]byte
	digits := significant(written[:0], unsigned[:mantissa])
	value, _ := strconv.ParseFloat(mem.String(unsigned), 64)
	switch {
	case len(digits) == 0:
		return false
	case value == 0 || math.IsInf(value, 0) || len(digits) > exactDigits:
		return true
	case len(digits) <= doubleDigits && value >= smallestNormal:
		return false
	}
	printsSame := func(precision int) bool {
		text := strconv.AppendFloat(printed[:0], value, 'e', precision, 64)
		return bytes.Equal(significant(text[:0], text[:bytes.IndexByte(text, 'e')]), digits)
	}
	return !printsSame(shortest) && !printsSame(len(digits)-1)
}

// significant appends the digits of a mantissa, without the zeros at either end.
func significant(digits, mantissa []byte) []byte {
	for _, c := range mantissa {
		if c != '.' {
			digits = append(digits, c)
		}
	}
	return bytes.Trim(digits, "0")
}

// shortNumber reads a number with no exponent whose digits a DOUBLE holds. scale counts those after the point.
func shortNumber(text []byte) (digits int64, scale int, ok bool) {
	if len(text) > doubleDigits {
		return 0, 0, false
	}
	for i, c := range text {
		switch {
		case isDigit(c):
			digits = digits*10 + int64(c-'0')
		case c == '.':
			scale = len(text) - 1 - i
		case i > 0 || c != '-':
			return 0, 0, false
		}
	}
	if text[0] == '-' {
		return -digits, scale, digits != 0 // Only strconv keeps the sign of -0.0.
	}
	return digits, scale, true
}

func parseInt(text []byte) (int64, bool) {
	if value, ok := fileio.ShortDigits(text); ok {
		return value, true
	}
	if digits, scale, ok := shortNumber(text); ok {
		return digits, scale == 0
	}
	value, err := strconv.ParseInt(mem.String(text), 10, 64)
	return value, err == nil
}

func parseDouble(text []byte) (float64, bool) {
	if digits, scale, ok := shortNumber(text); ok { // Two exact doubles divide to the nearest double.
		return float64(digits) / math.Pow10(scale), true
	}
	value, err := strconv.ParseFloat(mem.String(text), 64)
	return value, err == nil
}
