package csvio

import (
	"bytes"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// moment is a date, a time of day, or both.
type moment struct {
	days     [2]int32 // since 1970: read day first, and read month first
	valid    [2]bool  // whether each reading is a date
	nanos    int64    // since midnight, in UTC if zoned
	hasClock bool
	zoned    bool
}

// formats holds the layouts that options gave.
type formats struct{ date, timestamp string }

// scanner reads the pieces of a date.
type scanner []byte

func (s *scanner) number() (value, digits int) {
	for ; digits < len(*s) && digits < 10 && isDigit((*s)[digits]); digits++ {
		value = value*10 + int((*s)[digits]-'0')
	}
	*s = (*s)[digits:]
	return value, digits
}

// oneOf takes the next byte if it is among chars, and returns it or 0.
func (s *scanner) oneOf(chars string) byte {
	for i := 0; i < len(chars) && len(*s) > 0; i++ {
		if (*s)[0] == chars[i] {
			*s = (*s)[1:]
			return chars[i]
		}
	}
	return 0
}

func (s *scanner) skip(chars string) {
	for s.oneOf(chars) != 0 {
	}
}

func (s *scanner) word() string {
	n := 0
	for n < len(*s) && (*s)[n]|32-'a' < 26 {
		n++
	}
	word := mem.String((*s)[:n])
	*s = (*s)[n:]
	return word
}

// month reads an English month's name, whole or cut to three letters or more.
func (s *scanner) month() int {
	if word := s.word(); len(word) >= 3 {
		for m := time.January; m <= time.December; m++ {
			if name := m.String(); len(word) <= len(name) && strings.EqualFold(word, name[:len(word)]) {
				return int(m)
			}
		}
	}
	return 0
}

var daysBefore = [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}

// civil counts days since 1970, and refuses a day that the month lacks. time.Date would move it to the next.
func civil(year, month, day int) (int32, bool) {
	if month < 1 || month > 12 || day < 1 || year < 1 {
		return 0, false
	}
	before, end := daysBefore[month-1], daysBefore[month]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) && month >= 2 {
		before, end = before+min(month-2, 1), end+1
	}
	y := year - 1
	return int32(y*365 + y/4 - y/100 + y/400 + before + day - 1 - 719162), before+day <= end
}

// year reads four digits, or two as strptime does: 69 to 99 are of the 1900s.
func (s *scanner) year() (year, digits int) {
	switch year, digits = s.number(); {
	case digits == 2 && year < 69:
		return 2000 + year, 2
	case digits == 2:
		return 1900 + year, 2
	case digits == 4:
		return year, 4
	}
	return 0, 0
}

func (m *moment) setDate(year, month, day int) {
	m.days[0], m.valid[0] = civil(year, month, day)
	m.days[1], m.valid[1] = m.days[0], m.valid[0]
}

func (m *moment) readDate(s *scanner) {
	first, n1 := s.number()
	if n1 == 0 { // Jan 5, 2024
		month := s.month()
		s.skip(" .-")
		day, _ := s.number()
		s.skip(" ,-")
		year, _ := s.year()
		m.setDate(year, month, day)
		return
	}
	mark := s.oneOf("-/. ")
	second, n2 := s.number()
	switch {
	case mark == 0 || n1 == 3 || n1 > 4 || n2 > 2:
	case n2 == 0 && n1 <= 2: // 5 Jan 2024, 05-Jan-24
		s.skip(" ")
		month := s.month()
		s.skip(" ,.-/")
		year, _ := s.year()
		m.setDate(year, month, first)
	case mark == ' ' || s.oneOf(string(mark)) == 0:
	case n1 == 4:
		if day, n := s.number(); n <= 2 {
			m.setDate(first, second, day)
		}
	default:
		year, n3 := s.year()
		if n3 == 2 && mark != '/' && n1+n2 < 4 { // 1.2.10 is a version
			return
		}
		// No country writes the month first between dots.
		if m.setDate(year, second, first); mark != '.' {
			m.days[1], m.valid[1] = civil(year, first, second)
		}
	}
}

func (m *moment) readClock(s *scanner) bool {
	hour, n1 := s.number()
	colon := s.oneOf(":")
	minute, n2 := s.number()
	second, n3, fraction := 0, 2, 0
	if s.oneOf(":") != 0 {
		if second, n3 = s.number(); s.oneOf(".,") != 0 {
			var digits int
			if fraction, digits = s.number(); digits == 0 || digits > 9 {
				return false
			}
			for ; digits < 9; digits++ {
				fraction *= 10
			}
		}
	}
	*s = bytes.TrimLeft(*s, " \u202f")
	switch word := s.word(); {
	case word == "":
	case (strings.EqualFold(word, "am") || strings.EqualFold(word, "pm")) && 1 <= hour && hour <= 12:
		if hour %= 12; word[0]|32 == 'p' {
			hour += 12
		}
	case word == "Z" || word == "UTC" || word == "GMT":
		m.zoned = true
	default:
		return false
	}
	m.hasClock, m.nanos = true, int64(hour*3600+minute*60+second)*1e9+int64(fraction)
	return colon != 0 && 0 < n1 && n1 <= 2 && n2 == 2 && n3 == 2 && hour < 24 && minute < 60 && second < 60 && m.readOffset(s)
}

func (m *moment) readOffset(s *scanner) bool {
	sign := s.oneOf("+-")
	if sign == 0 {
		return true
	}
	hours, digits := s.number()
	minutes, more := 0, 2
	if digits == 4 {
		hours, minutes, digits = hours/100, hours%100, 2
	} else if s.oneOf(":") != 0 {
		minutes, more = s.number()
	}
	offset := int64(hours*60+minutes) * 60e9
	if sign == '-' {
		offset = -offset
	}
	m.zoned, m.nanos = true, m.nanos-offset
	return digits == 2 && more == 2 && hours < 24 && minutes < 60
}

func (m *moment) hasDate() bool { return m.valid[0] || m.valid[1] }

// parseMoment reads a date, a time or both, by the options' formats first and then in the usual spellings.
func parseMoment(b []byte, f *formats) (m moment, ok bool) {
	if f.date != "" || f.timestamp != "" {
		if m, ok = parseFormatted(b, f); ok {
			return m, true
		}
	}
	s := scanner(b)
	if len(b) > 3 && (b[1] == ':' || b[2] == ':') {
		return m, m.readClock(&s) && len(s) == 0 && !m.zoned
	}
	if m.readDate(&s); !m.hasDate() || len(s) == 0 {
		return m, m.hasDate()
	}
	if s.oneOf("T ,") == 0 {
		return m, false
	}
	s.skip(" ")
	return m, m.readClock(&s) && len(s) == 0
}

func parseFormatted(b []byte, f *formats) (m moment, ok bool) {
	for i, layout := range []string{f.date, f.timestamp} {
		if t, err := time.Parse(layout, string(b)); err == nil {
			t = t.UTC()
			m.setDate(t.Year(), int(t.Month()), t.Day())
			m.nanos, m.zoned = int64(t.Sub(t.Truncate(24*time.Hour))), strings.Contains(layout, "Z07")
			m.hasClock = i == 1 || m.nanos != 0
			return m, m.hasDate()
		}
	}
	return m, false
}
