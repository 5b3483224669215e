package chrono

import (
	"strings"
	"time"
)

// Order is the order of the three numbers of a date such as 10/11/12.
type Order int

// The orders in use, and their number.
const (
	DayFirst Order = iota
	MonthFirst
	YearFirst
	Orders
)

// Written is a date, a time of day or both, as people and spreadsheets write them. Where SQL's casts take one
// spelling, it has every reading of the text, for the caller to choose from.
type Written struct {
	Days      [Orders]int32 // since 1970, in each order
	Valid     [Orders]bool  // whether the text is a date in that order
	Separator byte          // between the numbers of a date that does not spell out its order, or 0
	HasClock  bool
	Zoned     bool
	Nanos     int64 // since midnight, in UTC if zoned
}

// HasDate reports whether the text is a date in any order.
func (w *Written) HasDate() bool {
	return w.Valid[DayFirst] || w.Valid[MonthFirst] || w.Valid[YearFirst]
}

// Differ reports whether the text is a date in both orders, and not the same one.
func (w *Written) Differ(a, b Order) bool { return w.Valid[a] && w.Valid[b] && w.Days[a] != w.Days[b] }

// SetDays gives the text one meaning in every order.
func (w *Written) SetDays(days int32) {
	w.Days = [Orders]int32{days, days, days}
	w.Valid = [Orders]bool{true, true, true}
}

func (w *Written) setDate(year, month, day int64) {
	if days, ok := ValidDate(year, month, day); ok && year > 0 {
		w.SetDays(int32(days))
	}
}

func (w *Written) setReading(order Order, year, month, day int64) {
	if days, ok := ValidDate(year, month, day); ok && year > 0 {
		w.Days[order] = int32(days)
		w.Valid[order] = true
	}
}

// ParseWritten reads texts such as 2024-01-31, 1/31/24 1:05 PM, 31-Jan-24, January 31, 2024 and 13:05.
func ParseWritten(text string) (w Written, ok bool) {
	p := scanner{text}
	startsWithClock := len(text) >= len("H:MM") && (text[1] == ':' || text[2] == ':')
	if startsWithClock {
		ok = p.writtenClock(&w)
		return w, ok && p.s == "" && !w.Zoned
	}
	if !p.isoDate(&w) {
		p.writtenDate(&w)
	}
	if !w.HasDate() || p.s == "" {
		return w, w.HasDate()
	}
	if p.eatAny("T ,") == 0 {
		return w, false
	}
	p.skip(" ")
	ok = p.writtenClock(&w)
	return w, ok && p.s == ""
}

// isoDate is a fast path for the spelling that most files use. It reports whether the text starts with it.
func (p *scanner) isoDate(w *Written) bool {
	const length = len(time.DateOnly)
	s := p.s
	if len(s) < length {
		return false
	}
	days, ok := ParseISODate(s[:length])
	if !ok {
		return false
	}
	w.SetDays(days)
	p.s = s[length:]
	return true
}

// ParseISODate reads exactly YYYY-MM-DD, and returns the days since 1970.
func ParseISODate(s string) (days int32, ok bool) {
	if len(s) != len(time.DateOnly) || s[4] != '-' || s[7] != '-' {
		return 0, false
	}
	century, okCentury := twoDigits(s[0], s[1])
	year, okYear := twoDigits(s[2], s[3])
	month, okMonth := twoDigits(s[5], s[6])
	day, okDay := twoDigits(s[8], s[9])
	year += century * 100
	if !okCentury || !okYear || !okMonth || !okDay || year == 0 || month-1 >= 12 {
		return 0, false
	}
	// This is ValidDate for years of four digits, with tables in place of its divisions.
	start := yearStarts[year]
	months := &monthStarts[yearStarts[year+1]-start-commonYearDays]
	return start + int32(months[month-1]+day-1), day-1 < months[month]-months[month-1]
}

const commonYearDays = 365

// yearStarts holds the days from 1970 to the start of each year of four digits, and of the next.
var yearStarts = func() (starts [10_001]int32) {
	for year := range starts {
		starts[year] = int32(Days(int64(year), 1, 1))
	}
	return starts
}()

// monthStarts holds the days before each month of a common year and of a leap year, and then all their days.
var monthStarts = [2][13]uint32{
	{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
	{0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366},
}

func twoDigits(tens, ones byte) (uint32, bool) {
	return uint32(tens-'0')*10 + uint32(ones-'0'), isDigit(tens) && isDigit(ones)
}

// monthName reads an English month's name, whole or cut to three letters or more. It returns 0 for any other word.
func (p *scanner) monthName() int64 {
	word := p.while(isLetter)
	for month := time.January; month <= time.December && len(word) >= shortName; month++ {
		name := scanner{month.String()}
		if name.eatFold(word) {
			return int64(month)
		}
	}
	return 0
}

// writtenYear reads a year of two or four digits. It returns 0 for any other number.
func (p *scanner) writtenYear() (year int64, short bool) {
	year, digits := p.countedNumber()
	switch digits {
	case 2:
		return fullYear(year), true
	case 4:
		return year, false
	}
	return 0, false
}

// writtenDate reads a date in any spelling but the ISO one. It leaves w without a date if there is none.
func (p *scanner) writtenDate(w *Written) {
	first, firstDigits := p.countedNumber()
	if firstDigits == 0 { // Jan 5, 2024
		month := p.monthName()
		p.skip(" .-")
		day, _ := p.countedNumber()
		p.skip(" ,-")
		year, _ := p.writtenYear()
		w.setDate(year, month, day)
		return
	}
	separator := p.eatAny("-/. ")
	second, secondDigits := p.countedNumber()
	if separator == 0 || firstDigits == 3 || firstDigits > 4 || secondDigits > 2 {
		return
	}
	if secondDigits == 0 && firstDigits <= 2 { // 5 Jan 2024, 05-Jan-24
		p.skip(" ")
		month := p.monthName()
		p.skip(" ,.-/")
		year, _ := p.writtenYear()
		w.setDate(year, month, first)
		return
	}
	if separator == ' ' || !p.eat(separator) {
		return
	}
	if firstDigits == 4 { // 2024/1/5
		if day, digits := p.countedNumber(); digits <= 2 {
			w.setDate(first, second, day)
		}
		return
	}
	year, shortYear := p.writtenYear()
	zeroPadded := firstDigits == 2 && secondDigits == 2
	if shortYear && separator != '/' && !zeroPadded { // 1.2.10 is a version.
		return
	}
	w.Separator = separator
	w.setReading(DayFirst, year, second, first)
	if separator != '.' { // No country writes the month first between dots.
		w.setReading(MonthFirst, year, first, second)
	}
	if shortYear && firstDigits == 2 {
		w.setReading(YearFirst, fullYear(first), second, year%100)
	}
}

// writtenClock reads H:MM[:SS[.f]], and then AM, PM or a zone. Unlike a cast, it does not take 1:5, which is a score.
func (p *scanner) writtenClock(w *Written) bool {
	hour, ok := p.number(1, 2)
	if !ok || !p.eat(':') {
		return false
	}
	minute, ok := p.number(2, 2)
	var second, fraction int64
	if ok && p.eat(':') {
		second, ok = p.number(2, 2)
		if ok && p.eatAny(".,") != 0 {
			before := len(p.s)
			fraction = p.fraction()
			digits := before - len(p.s)
			ok = 0 < digits && digits <= fractionDigits
		}
	}
	if !ok || !onClock(hour, minute, second) {
		return false
	}
	w.HasClock = true
	w.Nanos = clockSeconds(hour, minute, second)*SecondNanos + fraction
	return p.s == "" || p.clockSuffix(w, hour)
}

// clockSuffix reads the AM, PM, zone or offset after a time of day, and applies it to w.
func (p *scanner) clockSuffix(w *Written, hour int64) bool {
	p.skip(" \u202f")
	word := p.while(isLetter)
	afternoon := strings.EqualFold(word, "pm")
	switch {
	case word == "":
	case word == "Z" || word == "UTC" || word == "GMT":
		w.Zoned = true
	case hour < 1 || hour > 12 || !afternoon && !strings.EqualFold(word, "am"):
		return false
	case afternoon && hour < 12:
		w.Nanos += 12 * int64(time.Hour)
	case !afternoon && hour == 12:
		w.Nanos -= 12 * int64(time.Hour)
	}
	if p.peek() != '+' && p.peek() != '-' {
		return true
	}
	// An hour of one digit, as in 10:00-5, is more likely the end of a range.
	twoDigitHour := len(p.s) > 2 && isDigit(p.s[2])
	offset, ok := p.offset()
	w.Zoned = true
	w.Nanos -= int64(offset) * SecondNanos
	return ok && twoDigitHour
}
