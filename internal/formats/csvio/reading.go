package csvio

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// choice is the one form in which a file's column is read, or none for text.
type choice struct {
	form  form
	doubt *doubt // why it is text, if it might have been more
}

// doubt is a value with several readings.
type doubt struct {
	example
	readings string // what it may be
	remedy   string // the option that reads it as more than text
	fatal    bool   // text is not a likely reading, so the user must choose
}

// conventions is what the columns that need no help show of how their file is written.
type conventions struct {
	fractions form             // the decimal marks in use
	thousands form             // the decimal marks that some number has together with a thousands separator
	orders    map[moments]form // the orders of dates, by their separator
}

// chooseForms returns a choice for each of the file's first n columns. types holds those that an option gave.
func (f *File) chooseForms(n int, types map[string]*column.Type) []choice {
	choices := make([]choice, n)
	shown := conventions{orders: map[moments]form{}}
	for k := range choices {
		e := &f.evidence[k]
		alone := f.choose(e, types[strings.ToLower(f.names[k])], conventions{})
		shown.add(e, alone.form)
	}
	for k := range choices {
		choices[k] = f.choose(&f.evidence[k], types[strings.ToLower(f.names[k])], shown)
	}
	return choices
}

// add takes in a column, if its own values allow no other form of its kind.
func (c *conventions) add(e *evidence, chosen form) {
	switch chosen {
	case 0:
	case e.possible & asDate:
		c.orders[e.moments&dateSeparators] |= chosen
	case e.possible & asNumber:
		if e.numbers(chosen).has(marked) {
			c.fractions |= chosen
		}
		if e.numbers(chosen).has(bothMarks) {
			c.thousands |= chosen
		}
	}
}

// provesThousands reports whether the file has numbers such as 1,234.5 in this form, and no fractions in the other.
func (c *conventions) provesThousands(f form) bool { return c.thousands == f && c.fractions == f }

// choose reads one column. given is the type that an option gave it, or nil.
func (f *File) choose(e *evidence, given *column.Type, shown conventions) choice {
	var c choice
	switch {
	case !e.hasValues || given != nil && given.IsBytes():
	case e.possible&asBool != 0:
		c.form = asBool
	case e.possible&asUUID != 0:
		c.form = asUUID
	case e.possible&asClock != 0:
		c.form = asClock
	case e.possible&asDate != 0 && (given == nil || !given.IsNumeric()):
		c = f.chooseOrder(e, shown)
	case e.possible&asNumber != 0 && e.hasQuantity:
		c = f.chooseMark(e, shown)
		isNumber := f.opts.Decimal != 0 || f.opts.Thousands != 0 || given != nil && given.IsNumeric()
		if c.doubt == nil && !isNumber {
			c = f.ruleOutList(e, c.form, shown)
		}
	}
	if c.doubt != nil && given != nil { // A cast from the text would guess in our place.
		c.doubt.fatal = true
	}
	return c
}

// chooseMark tells a decimal mark from a thousands separator.
func (f *File) chooseMark(e *evidence, shown conventions) choice {
	if marks := e.possible & asNumber; marks != asNumber {
		return choice{form: marks}
	}
	// Each value fits both forms, as 1.250 and 1,250 do.
	points, commas := e.point.has(marked), e.comma.has(marked)
	semicolons := f.dialect.delimiter == ';'
	switch {
	case !points && !commas:
		return choice{form: asPoint}
	case shown.provesThousands(asPoint):
		return choice{form: asPoint}
	case shown.provesThousands(asComma) && semicolons:
		return choice{form: asComma}
	case points && !commas && (f.commaSeparated || shown.fractions == asPoint):
		return choice{form: asPoint}
	case points && !commas && !semicolons && shown.fractions == 0:
		return choice{form: asPoint}
	case commas && !points && semicolons && shown.fractions == asComma:
		return choice{form: asComma}
	}
	return choice{doubt: &doubt{
		example:  e.punctuated,
		readings: "may have a decimal or a thousands separator",
		remedy:   "set decimal_separator to '.' or ',', as in read_csv(path, decimal_separator = ',')",
		fatal:    !f.commaSeparated, // There the value is in quotes, as any text with a comma is.
	}}
}

// ruleOutList keeps the chosen form of numbers, unless the values may be lists or codes, such as 38,40 and 101,102,103.
func (f *File) ruleOutList(e *evidence, chosen form, shown conventions) choice {
	n := e.numbers(chosen)
	semicolons := f.dialect.delimiter == ';'
	remedy := fmt.Sprintf("set decimal_separator, as in read_csv(path, decimal_separator = '%c')", chosen.mark())
	switch {
	case chosen == asComma && n.has(marked) && !semicolons && !n.has(zeroFraction|bothMarks|floating):
		return choice{doubt: &doubt{
			example:  e.punctuated,
			readings: "may be a list or a number with a decimal comma",
			remedy:   remedy,
			fatal:    !f.commaSeparated,
		}}
	case n.has(bothMarks) || !n.has(grouped):
		return choice{form: chosen}
	}
	// Groups of three digits are thousands if at least two signs say so.
	customary := shown.provesThousands(chosen) || semicolons && !n.has(commaGrouped)
	signs := int(column.Bit(customary)) + bits.OnesCount16(uint16(n.traits&(shortLead|zeroGroup|marked)))
	if signs >= 2 {
		return choice{form: chosen}
	}
	return choice{doubt: &doubt{
		example:  e.punctuated,
		readings: "may be a list, a code or a number with thousands separators",
		remedy:   remedy,
	}}
}

// chooseOrder tells the day, the month and the year apart.
func (f *File) chooseOrder(e *evidence, shown conventions) choice {
	orders := e.possible & asDate
	var differing example
	for i, pair := range orderPairs {
		if orders&dateForm(pair[0]) != 0 && orders&dateForm(pair[1]) != 0 {
			differing.keepEarlier(e.twoDates[i])
		}
	}
	separators := e.moments & dateSeparators
	neighbours := shown.orders[separators]
	switch {
	case differing.text == "":
		return choice{form: dateForm(orders.order())}
	case orders&f.formats.order() != 0:
		return choice{form: f.formats.order()}
	case neighbours.isSingle() && orders&neighbours != 0:
		return choice{form: neighbours}
	case separators == withDots && f.dialect.delimiter == ';': // 31.01.24 is as European as the semicolons.
		return choice{form: asDayFirst}
	}
	var firsts, formats []string
	for order, name := range [...]string{"the day", "the month", "the year"} {
		if orders&dateForm(chrono.Order(order)) != 0 {
			firsts = append(firsts, name)
			formats = append(formats, "'"+formatOf(differing.text, chrono.Order(order))+"'")
		}
	}
	remedy := fmt.Sprintf("set dateformat to %s, as in read_csv(path, dateformat = %s)",
		strings.Join(formats, " or "), formats[0])
	return choice{doubt: &doubt{
		example:  differing,
		readings: "may have " + strings.Join(firsts, " or ") + " first",
		remedy:   remedy,
		fatal:    !differing.quoted || f.needlessQuotes,
	}}
}

// formatOf returns the dateformat that reads a date of three numbers in an order.
func formatOf(date string, order chrono.Order) string {
	moment, _ := chrono.ParseWritten(date)
	separator := string(moment.Separator)
	year := "%Y"
	if last := strings.SplitN(date, separator, 3)[2]; fileio.LeadingDigits([]byte(last)) == 2 {
		year = "%y"
	}
	parts := [chrono.Orders][]string{{"%d", "%m", year}, {"%m", "%d", year}, {year, "%m", "%d"}}
	return strings.Join(parts[order], separator)
}
