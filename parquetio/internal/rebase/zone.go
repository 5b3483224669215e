package rebase

import (
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// zoneTable has a line for each set of zones that are rebased alike: their names, their standard offset, and then a
// shift and its end for each period, all in seconds.
//
// Package time cannot stand in for it. Spark rebases with offsets that it fixed in a table, and before 1900 a
// machine's zone files differ from those in about a fifth of the zones, such as Amsterdam and Stockholm.
//
//go:embed zones.txt
var zoneTable string

// Zone is the session time zone of a file's writer.
type Zone struct {
	offset  int64 // the standard one, which the legacy calendar has for all times before 1900
	periods []period
	err     error // for a zone whose offsets are not known
}

// period is a time in which a zone's true offset was less than its standard offset by shift.
type period struct{ shift, end int64 }

var zones = sync.OnceValue(func() map[string]*Zone {
	byName := map[string]*Zone{}
	for line := range strings.Lines(zoneTable) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		words := strings.Fields(line)
		z := &Zone{offset: number(words[1])}
		for i := 2; i < len(words); i += 2 {
			z.periods = append(z.periods, period{shift: number(words[i]), end: number(words[i+1])})
		}
		for name := range strings.SplitSeq(words[0], ",") {
			byName[name] = z
		}
	}
	return byName
})

// number parses digits that are known to be valid. No digits are 0.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// javaOffset is the one form in which java.util.TimeZone takes an offset.
var javaOffset = regexp.MustCompile(`^GMT([+-])(\d\d?):?(\d\d)?$`)

// ZoneNamed finds a zone as Spark does, which takes any other offset, such as +05:30, for UTC. Where a file names no
// zone Spark uses its machine's. That is UTC here, so that a result does not depend on the machine.
func ZoneNamed(name string) *Zone {
	if z := zones()[name]; z != nil {
		return z
	}
	if parts := javaOffset.FindStringSubmatch(name); parts != nil {
		sign := number(parts[1] + "1")
		minutes := 60*number(parts[2]) + number(parts[3])
		return &Zone{offset: sign * 60 * minutes}
	}
	if strings.Contains(name, "/") {
		return &Zone{err: errs.New(errs.Unsupported,
			"a timestamp before 1900 is in Spark's legacy calendar, whose offsets for the zone %.80q are not known", name)}
	}
	return &Zone{}
}

// Shift returns the seconds that rebasing adds to a timestamp, given in seconds since 1970.
func (z *Zone) Shift(second int64) (int64, error) {
	if second >= FirstSharedSecond {
		return 0, nil
	}
	localDay := floorDiv(second+z.offset, secondsPerDay)
	shift := (Day(localDay) - localDay) * secondsPerDay
	for _, p := range z.periods {
		if second < p.end {
			return shift + p.shift, nil
		}
	}
	return shift, z.err
}
