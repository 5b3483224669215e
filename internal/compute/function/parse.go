package function

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

const spaces = " \t\n\v\f\r"

func trimSpaces(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.Trim(s, spaces)
}

// parseRows is convertRows for text, without a slice of strings in between.
func parseRows[R any](to *typ, parse func(string) (R, bool)) converter {
	return func(m *Meter, v *vector) *vector {
		return eachRow(m, to, v.Valid, v.Len, func(i int) (R, bool) { return parse(v.Text(i)) })
	}
}

// parser returns the cast from text to a type that is not nested.
func parser(to *typ) converter {
	switch to.Kind {
	case column.Bool:
		return parseRows(to, parseBool)
	case column.Float32:
		return parseRows(to, parseFloat[float32](32))
	case column.Float64:
		return parseRows(to, parseFloat[float64](64))
	case column.Blob:
		return parseRows(to, parseBlob)
	case column.Date:
		return parseRows(to, func(s string) (date, bool) {
			r, ok := chrono.ParseTimestamp(s)
			return date(r.Days), ok
		})
	case column.Time:
		return parseRows(to, func(s string) (int64, bool) {
			nanos, ok := chrono.ParseTime(s)
			return nanos / int64(to.Unit.Multiplier()), ok
		})
	case column.Timestamp:
		zone := zoneOf(to)
		return parseRows(to, func(s string) (int64, bool) {
			r, ok := chrono.ParseTimestamp(s)
			if to.Zone == "" {
				r.Zone = nil
			}
			ticks, fits := chrono.Ticks(r.In(zone), to.Unit)
			return ticks, ok && fits
		})
	case column.Duration:
		return parseRows(to, func(s string) (int64, bool) {
			span, ok := chrono.ParseInterval(s)
			days, okDays := int128.To[int64](span.Days)
			ticks, fits := nanosToTicks(chrono.AddProduct(span.Nanos, days, chrono.DayNanos), to.Unit)
			return ticks, ok && okDays && fits && span.Months == hugeint{}
		})
	case column.Interval:
		return parseRows(to, func(s string) (interval, bool) {
			span, ok := chrono.ParseInterval(s)
			x, fits := span.Interval()
			return x, ok && fits
		})
	}
	return func(_ *Meter, v *vector) *vector {
		return exactRows(to, v.Valid, v.Len, func(i int) (hugeint, bool) {
			s := trimSpaces(v.Text(i))
			if hasBasePrefix(s) && to.IsInteger() {
				x, err := strconv.ParseUint(s, 0, 64)
				return int128.Of(x), err == nil
			}
			return int128.Parse(s, int(to.Scale))
		})
	}
}

// hasBasePrefix reports whether s starts as a hexadecimal or a binary number does.
func hasBasePrefix(s string) bool {
	if len(s) <= 2 || s[0] != '0' || s[2] == '_' {
		return false
	}
	return s[1] == 'x' || s[1] == 'X' || s[1] == 'b' || s[1] == 'B'
}

func parseBool(s string) (value, ok bool) {
	switch strings.ToLower(s) {
	case "true", "t", "yes", "y", "1":
		return true, true
	case "false", "f", "no", "n", "0":
		return false, true
	}
	return false, false
}

func parseFloat[T float32 | float64](bits int) func(string) (T, bool) {
	return func(s string) (T, bool) {
		s = trimSpaces(s)
		if strings.IndexByte(s, '_') >= 0 {
			// The underscores must stand where a decimal allows them. At this scale, no number is too large.
			const anySize = -1 << 30
			if _, ok := int128.Parse(s, anySize); !ok {
				return 0, false
			}
			s = strings.ReplaceAll(s, "_", "")
		}
		signedNaN := len(s) == len("-nan") && (s[0] == '-' || s[0] == '+') && strings.EqualFold(s[1:], "nan")
		if signedNaN {
			s = s[1:]
		}
		x, err := strconv.ParseFloat(s, bits)
		hex := strings.IndexByte(s, 'x') >= 0 || strings.IndexByte(s, 'X') >= 0
		return T(x), !hex && (err == nil || errors.Is(err, strconv.ErrRange))
	}
}

// parseBlob takes ASCII, with \xHH for any byte.
func parseBlob(s string) ([]byte, bool) {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		c := s[i]
		if c == '\\' {
			if i+4 > len(s) {
				return nil, false
			}
			digits, base := s[i+2:i+4], 16
			if s[i+1] != 'x' { // PostgreSQL's octal escape, which our CSV files have
				digits, base = s[i+1:i+4], 8
			}
			x, err := strconv.ParseUint(digits, base, 8)
			if err != nil {
				return nil, false
			}
			c = byte(x)
			i += len("xHH")
		} else if c >= utf8.RuneSelf {
			return nil, false
		}
		out = append(out, c)
	}
	return out, true
}
