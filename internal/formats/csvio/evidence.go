package csvio

import (
	"math/bits"
	"net/netip"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// form is a set of ways to read a column. The empty set leaves text.
type form uint8

const (
	asDayFirst   form = 1 << iota // dates or timestamps, in the orders of chrono.Order
	asMonthFirst                  //
	asYearFirst                   //
	asPoint                       // numbers with a decimal point
	asComma                       // numbers with a decimal comma
	asClock
	asBool
	asUUID

	asDate   = asDayFirst | asMonthFirst | asYearFirst
	asNumber = asPoint | asComma
	anyForm  = asDate | asNumber | asClock | asBool | asUUID
	asName   = asDate | asUUID // the values that may also be the name of a column
)

func dateForm(order chrono.Order) form { return asDayFirst << order }

// order returns the first order of dates in the set.
func (f form) order() chrono.Order {
	if f&asDate == 0 {
		return chrono.DayFirst
	}
	return chrono.Order(bits.TrailingZeros8(uint8(f)))
}

// mark returns the decimal mark of a form of numbers.
func (f form) mark() byte {
	if f == asComma {
		return ','
	}
	return '.'
}

func (f form) isSingle() bool { return bits.OnesCount8(uint8(f)) == 1 }

// example is a value to show in a message.
type example struct {
	text   string
	line   int
	quoted bool
}

func (a *example) keepEarlier(b example) {
	if b.text != "" && (a.text == "" || b.line < a.line) {
		*a = b
	}
}

// orderPairs lists the ways in which two readings of a date can differ.
var orderPairs = [...][2]chrono.Order{
	{chrono.DayFirst, chrono.MonthFirst},
	{chrono.DayFirst, chrono.YearFirst},
	{chrono.MonthFirst, chrono.YearFirst},
}

// evidence is what a column's values have shown.
type evidence struct {
	possible    form
	written     bool // some field is not blank
	hasValues   bool // some field is not missing
	hasQuantity bool // some number is not also an IP address, as 192.168.100.200 is

	point, comma numbers // the values with each decimal mark
	moments      moments

	punctuated    example                  // a number with a mark or a separator, that may have another reading
	twoDates      [len(orderPairs)]example // a date that differs in each pair of orders
	hasNewExample bool                     // an example waits for its line
}

func (e *evidence) merge(other *evidence) {
	e.possible &= other.possible
	e.written = e.written || other.written
	e.hasValues = e.hasValues || other.hasValues
	e.hasQuantity = e.hasQuantity || other.hasQuantity
	e.point.merge(other.point)
	e.comma.merge(other.comma)
	e.moments |= other.moments
	e.punctuated.keepEarlier(other.punctuated)
	for i := range e.twoDates {
		e.twoDates[i].keepEarlier(other.twoDates[i])
	}
}

func (e *evidence) numbers(f form) *numbers {
	if f == asComma {
		return &e.comma
	}
	return &e.point
}

func (e *evidence) note(x *example, value []byte) {
	if x.text == "" {
		x.text = string(value)
		e.hasNewExample = true
	}
}

// placeExamples says where the value that was just added stands. Finding a line is slow, so add does not ask for it.
func (e *evidence) placeExamples(line int, quoted bool) {
	place := func(x *example) {
		if x.text != "" && x.line == 0 {
			x.line, x.quoted = line, quoted
		}
	}
	place(&e.punctuated)
	for i := range e.twoDates {
		place(&e.twoDates[i])
	}
	e.hasNewExample = false
}

// isMissing reports whether a field stands for no value in a column that is not text.
func isMissing(value []byte) bool {
	switch mem.String(value) {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", `\N`:
		return true
	}
	return false
}

func parseBool(text []byte) (value, ok bool) {
	value = strings.EqualFold(mem.String(text), "true")
	return value, value || strings.EqualFold(mem.String(text), "false")
}

// add narrows the possible forms by a value, which is trimmed and not missing.
func (e *evidence) add(value []byte, formats dateFormats) {
	e.hasValues = true
	if e.possible&asNumber != 0 {
		e.addNumber(value)
	}
	if e.possible&(asDate|asClock) != 0 {
		e.addMoment(value, formats)
	}
	if e.possible&asBool != 0 {
		if _, ok := parseBool(value); !ok {
			e.possible &^= asBool
		}
	}
	if e.possible&asUUID != 0 && !fileio.IsCanonicalUUID(mem.String(value)) {
		e.possible &^= asUUID
	}
}

func (e *evidence) addNumber(value []byte) {
	if len(value) <= doubleDigits && e.possible&asPoint != 0 {
		_, scale, ok := shortNumber(value, '.')
		if ok && scale == noMark {
			e.hasQuantity = true
			e.point.whole = max(e.point.whole, len(value))
			e.comma.whole = max(e.comma.whole, len(value))
			return
		}
		if ok && e.possible&asComma == 0 {
			e.hasQuantity = true
			e.point.merge(numbers{whole: len(value) - scale - 1, scale: scale, traits: marked})
			return
		}
	}
	if !e.hasQuantity {
		_, err := netip.ParseAddr(mem.String(value))
		e.hasQuantity = err != nil
	}
	var buf [numberBuffer]byte
	for _, f := range [...]form{asPoint, asComma} {
		if e.possible&f == 0 {
			continue
		}
		n, ok := parseNumber(buf[:], value, f.mark())
		if !ok {
			e.possible &^= f
			continue
		}
		seen := e.numbers(f)
		if n.exceedsInt64() {
			n.traits |= wide
		}
		if !seen.has(rounded) && n.rounds() {
			n.traits |= rounded
		}
		seen.merge(n.numbers)
		if n.has(grouped) || f == asComma && n.has(marked) {
			e.note(&e.punctuated, value)
		}
	}
}

// moments is a set of facts, each true of some date or time of a column.
type moments uint8

const (
	withClock moments = 1 << iota
	withZone
	withoutZone
	withNanoseconds
	distant // nanoseconds since 1970 do not fit 64 bits
	withSlashes
	withDashes
	withDots

	dateSeparators = withSlashes | withDashes | withDots
)

func (e *evidence) addMoment(value []byte, formats dateFormats) {
	moment, ok := formats.parse(value)
	var fits form
	switch {
	case !ok:
	case moment.HasDate():
		fits = e.addDate(&moment, value)
	default:
		fits = asClock
	}
	e.possible &= fits | asBool | asNumber | asUUID
	if moment.HasClock {
		e.moments |= withClock
	}
	if moment.Zoned {
		e.moments |= withZone
	} else {
		e.moments |= withoutZone
	}
	if moment.Nanos%1000 != 0 {
		e.moments |= withNanoseconds
	}
}

// addDate returns the orders in which a value is a date.
func (e *evidence) addDate(moment *chrono.Written, value []byte) (fits form) {
	const nanosecondReach = 106_000 // in days
	for order := range chrono.Orders {
		if moment.Valid[order] {
			fits |= dateForm(order)
		}
		if days := moment.Days[order]; days > nanosecondReach || days < -nanosecondReach {
			e.moments |= distant
		}
	}
	switch moment.Separator {
	case 0:
		return fits
	case '/':
		e.moments |= withSlashes
	case '-':
		e.moments |= withDashes
	case '.':
		e.moments |= withDots
	}
	for i, pair := range orderPairs {
		if moment.Differ(pair[0], pair[1]) {
			e.note(&e.twoDates[i], value)
		}
	}
	return fits
}

func (m moments) has(facts moments) bool { return m&facts == facts }

func (m moments) unit() arrow.TimeUnit {
	if m.has(withNanoseconds) {
		return arrow.Nanosecond
	}
	return arrow.Microsecond
}

// typ returns the type that holds every date or timestamp, or nil.
func (m moments) typ() *column.Type {
	switch {
	case !m.has(withClock):
		return column.Of(column.Date)
	case m.has(withZone|withoutZone) || m.has(withNanoseconds|distant):
		return nil
	case m.has(withZone):
		return column.TimestampOf(m.unit(), "UTC")
	}
	return column.TimestampOf(m.unit(), "")
}
