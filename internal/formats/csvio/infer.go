package csvio

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// form is a set of ways to read a column.
type form uint16

const (
	asBool       form = 1 << iota
	asPoint           // numbers with a decimal point
	asComma           // numbers with a decimal comma
	asDayFirst        // dates or timestamps
	asMonthFirst      //
	asClock

	asNumber = asPoint | asComma
	asDate   = asDayFirst | asMonthFirst
	anyForm  = asBool | asNumber | asDate | asClock
)

var decimalMarks = [2]byte{'.', ','}

// evidence is what a column's values have shown.
type evidence struct {
	possible form
	values   bool       // any that is not missing
	quantity bool       // any number that is not also an IP address, as 192.168.100.200 is
	written  bool       // any that is not empty
	numbers  [2]numbers // by decimal mark
	doubt    string     // a value whose two readings differ
	line     int        // where it stands

	clock, zoned, local, nanos, distant bool
}

type numbers struct {
	whole, scale                 int
	marked, float, rounds, wider bool // wider: past 64 bits
}

func (a *numbers) merge(b numbers) {
	*a = numbers{
		max(a.whole, b.whole), max(a.scale, b.scale),
		a.marked || b.marked, a.float || b.float, a.rounds || b.rounds, a.wider || b.wider,
	}
}

func (e *evidence) merge(o *evidence) {
	e.possible, e.quantity = e.possible&o.possible, e.quantity || o.quantity
	e.numbers[0].merge(o.numbers[0])
	e.numbers[1].merge(o.numbers[1])
	if o.doubt != "" && (e.doubt == "" || o.line < e.line) {
		e.doubt, e.line = o.doubt, o.line
	}
	e.values, e.written, e.clock = e.values || o.values, e.written || o.written, e.clock || o.clock
	e.zoned, e.local, e.nanos, e.distant = e.zoned || o.zoned, e.local || o.local, e.nanos || o.nanos, e.distant || o.distant
}

// missing reports whether a field stands for no value in a column that is not text.
func missing(b []byte) bool {
	switch mem.String(b) {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", `\N`:
		return true
	}
	return false
}

func parseBool(b []byte) (value, ok bool) {
	value = strings.EqualFold(mem.String(b), "true")
	return value, value || strings.EqualFold(mem.String(b), "false")
}

// add narrows the possible forms by a value, which is trimmed and not missing.
func (e *evidence) add(b []byte, f *formats) {
	e.values = true
	if e.possible&asNumber != 0 {
		e.addNumber(b)
	}
	if e.possible&(asDate|asClock) != 0 {
		e.addMoment(b, f)
	}
	if e.possible&asBool != 0 {
		if _, ok := parseBool(b); !ok {
			e.possible &^= asBool
		}
	}
}

func (e *evidence) addNumber(b []byte) {
	if len(b) <= 15 && e.possible&asPoint != 0 {
		if _, scale, ok := shortNumber(b, '.'); ok && (scale < 0 || e.possible&asComma == 0) {
			whole := len(b) - scale - 1
			e.quantity = true
			for i := range e.numbers {
				n := &e.numbers[i]
				n.whole, n.scale, n.marked = max(n.whole, whole), max(n.scale, scale), n.marked || scale > 0
			}
			return
		}
	}
	if !e.quantity {
		_, err := netip.ParseAddr(mem.String(b))
		e.quantity = err != nil
	}
	var buf [48]byte
	marked := false
	for i, mark := range decimalMarks {
		if e.possible&(asPoint<<i) == 0 {
			continue
		}
		n, ok := parseNumber(buf[:], b, mark)
		if !ok {
			e.possible &^= asPoint << i
			continue
		}
		wider := false
		if n.whole > 18 {
			_, err := strconv.ParseInt(mem.String(n.text), 10, 64)
			wider = err != nil
		}
		marked = marked || n.marked
		e.numbers[i].merge(numbers{n.whole, n.scale, n.marked, n.float, !e.numbers[i].rounds && n.rounds(), wider})
	}
	if marked && e.possible&asNumber == asNumber && e.doubt == "" {
		e.doubt = string(b)
	}
}

func (e *evidence) addMoment(b []byte, f *formats) {
	m, ok := parseMoment(b, f)
	fits := form(0)
	switch {
	case !ok:
	case !m.hasDate():
		fits = asClock
	default:
		fits = form(column.Bit(m.valid[0]))*asDayFirst | form(column.Bit(m.valid[1]))*asMonthFirst
		if fits == asDate && m.days[0] != m.days[1] && e.doubt == "" {
			e.doubt = string(b)
		}
		const reach = 106_000 // days that nanoseconds count in 64 bits
		e.distant = e.distant || max(m.days[0], -m.days[0], m.days[1], -m.days[1]) > reach
	}
	e.possible &= fits | asBool | asNumber
	e.clock, e.zoned, e.local, e.nanos = e.clock || m.hasClock, e.zoned || m.zoned, e.local || !m.zoned, e.nanos || m.nanos%1000 != 0
}

// reading is how a column's fields become values.
type reading struct {
	typ   *column.Type
	index int // of the decimal mark, or of the order of day and month
}

var asText = reading{typ: column.Of(column.String)}

// settled returns the forms that this column alone proves its file to use.
func (e *evidence) settled() (proved form) {
	for _, pair := range []form{asNumber, asDate} {
		if got := e.possible & pair; e.values && got != pair && (pair == asDate || e.quantity) {
			proved |= got
		}
	}
	return proved
}

// choose returns the column's reading. usual holds the forms that the rest of the file or an option settles.
// If two readings differ and nothing settles it, choose returns the pair of forms.
func (e *evidence) choose(usual form) (r reading, ambiguous form) {
	pair := asDate
	switch {
	case !e.values || e.possible == 0:
		return asText, 0
	case e.possible&asBool != 0:
		return reading{typ: column.Of(column.Bool)}, 0
	case e.possible&asClock != 0:
		return reading{typ: column.TimeOf(e.unit())}, 0
	case e.possible&asDate == 0 && !e.quantity:
		return asText, 0
	case e.possible&asDate == 0:
		pair = asNumber
	}
	forms := e.possible & pair
	if forms == pair && e.doubt != "" {
		if forms = usual & pair; forms == 0 || forms == pair {
			return asText, pair
		}
	}
	r.index = int(column.Bit(forms&(asPoint|asDayFirst) == 0))
	if pair == asNumber {
		r.typ = e.numbers[r.index].typ()
	} else {
		r.typ = e.momentType()
	}
	return reading{cmp.Or(r.typ, asText.typ), r.index}, 0
}

func (e *evidence) unit() arrow.TimeUnit {
	if e.nanos {
		return arrow.Nanosecond
	}
	return arrow.Microsecond
}

func (e *evidence) momentType() *column.Type {
	switch {
	case !e.clock:
		return column.Of(column.Date)
	case e.zoned && e.local || e.nanos && e.distant:
		return nil
	case e.zoned:
		return column.TimestampOf(e.unit(), "UTC")
	}
	return column.TimestampOf(e.unit(), "")
}

// typ returns the first type that holds every number without rounding, or nil.
func (n numbers) typ() *column.Type {
	switch integers := !n.marked && !n.float; {
	case integers && !n.wider:
		return column.Of(column.Int64)
	case integers && n.whole <= 38:
		return column.Of(column.Int128)
	case !integers && !n.rounds:
		return column.Of(column.Float64)
	case !n.float && n.whole+n.scale <= 38:
		return column.DecimalOf(38, int32(n.scale))
	}
	return nil
}
