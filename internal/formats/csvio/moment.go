package csvio

import (
	"fmt"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// dateFormats holds the layouts that the options dateformat and timestampformat give.
type dateFormats []chrono.Layout

// In a file, %f takes up to nine digits, so that no fraction of a second is refused.
var fractionAsNanoseconds = strings.NewReplacer("%%", "%%", "%f", "%n")

func newDateFormats(opts *Options) (dateFormats, error) {
	var formats dateFormats
	for _, option := range []struct{ name, format string }{
		{"dateformat", opts.DateFormat},
		{"timestampformat", opts.TimestampFormat},
	} {
		layout, err := chrono.NewLayout(fractionAsNanoseconds.Replace(option.format))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", option.name, err)
		}
		if layout.Has("YyG") { // Without a year, a layout would make one up.
			formats = append(formats, layout)
		}
	}
	return formats, nil
}

// order returns the form of the dates that the options describe, or 0.
func (formats dateFormats) order() form {
	for _, layout := range formats {
		if order, ok := layout.Order(); ok {
			return dateForm(order)
		}
	}
	return 0
}

// parse reads a date, a time or both, by the options' formats first and then in the usual spellings.
func (formats dateFormats) parse(value []byte) (chrono.Written, bool) {
	for _, layout := range formats {
		if moment, ok := parseInLayout(layout, value); ok {
			return moment, true
		}
	}
	return chrono.ParseWritten(mem.String(value))
}

func parseInLayout(layout chrono.Layout, value []byte) (moment chrono.Written, ok bool) {
	reading, ok := layout.Parse(string(value))
	if !ok {
		return moment, false
	}
	// strptime takes fewer digits than a field has. Here 1/2/24 is not of the year 24, and 202411 does not fit %Y%m%d.
	instant := reading.In(time.UTC)
	if instant.Year() < 1000 || allDigits(value) && len(layout.Append(nil, instant, false)) != len(value) {
		return moment, false
	}
	days, nanos := chrono.Split(instant.UTC())
	moment.SetDays(int32(days))
	moment.Nanos = nanos
	moment.Zoned = reading.Zone != nil
	moment.HasClock = layout.Has("HI") || moment.Zoned
	if order, ok := layout.Order(); ok {
		// The column's other values must then be in this order too.
		moment.Valid = [chrono.Orders]bool{}
		moment.Valid[order] = true
	}
	return moment, true
}
