package chrono

import (
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // zones must work on a machine that has none

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// zones caches named zones, of which there are a few hundred.
var zones sync.Map

// Zone finds an IANA name or an offset such as +05:30. The empty name is UTC.
func Zone(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") || name == "Z" {
		return time.UTC, nil
	}
	if p := (scanner{s: strings.TrimPrefix(name, "UTC")}); p.peek() == '+' || p.peek() == '-' {
		if seconds, ok := p.offset(); ok && p.s == "" {
			return time.FixedZone(strings.Clone(name), seconds), nil
		}
	}
	key := strings.ToLower(name)
	if zone, ok := zones.Load(key); ok {
		return zone.(*time.Location), nil
	}
	// The machine's own zone, and names that read as paths, would make a result depend on the machine.
	isLocal := key == "local" || key == "localtime"
	isPath := strings.Contains(key, ".") || strings.Contains(key, "//")
	if !isLocal && !isPath {
		for _, spelling := range []string{strings.Clone(name), titleCase(key), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(strings.Clone(key), zone)
				return zone, nil
			}
		}
	}
	return nil, errs.New(errs.Invalid, "unknown time zone %.80q", name)
}

// titleCase capitalises each word, as most zone names do.
func titleCase(name string) string {
	b := []byte(name)
	for i, c := range b {
		if isLetter(c) && (i == 0 || !isLetter(b[i-1])) {
			b[i] &^= lowerCaseBit
		}
	}
	return string(b)
}
