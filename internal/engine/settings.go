package engine

import (
	"cmp"
	"math"
	"strconv"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

const (
	defaultBatchRows = column.BatchRows
	maxBatchRows     = 1 << 20
	maxThreads       = 1024
)

var stringModes = map[string]column.StringMode{
	StringsUTF8:      column.UTF8,
	StringsLargeUTF8: column.LargeUTF8,
	StringsView:      column.ViewStrings,
}

// Settings govern how a statement runs. A zero field is inherited.
type Settings struct {
	Threads     int
	BatchRows   int
	SpillBytes  int
	Strings     string // a key of stringModes
	Zone        string
	Disabled    shortcut.Set
	IntegerSums string // SumsInt128 or SumsInt64
}

// Over returns s with its zero fields taken from parent.
func (s Settings) Over(parent Settings) Settings {
	return Settings{
		Threads:     cmp.Or(s.Threads, parent.Threads),
		BatchRows:   cmp.Or(s.BatchRows, parent.BatchRows),
		SpillBytes:  cmp.Or(s.SpillBytes, parent.SpillBytes),
		Strings:     cmp.Or(s.Strings, parent.Strings),
		Zone:        cmp.Or(s.Zone, parent.Zone),
		Disabled:    cmp.Or(s.Disabled, parent.Disabled),
		IntegerSums: cmp.Or(s.IntegerSums, parent.IntegerSums),
	}
}

// Set sets an option. The empty value makes it inherited again.
func (s *Settings) Set(key, value string) error {
	switch key {
	case OptionThreads:
		return SetCount(&s.Threads, key, value, maxThreads)
	case OptionBatchRows:
		return SetCount(&s.BatchRows, key, value, maxBatchRows)
	case OptionSpillBytes:
		return SetCount(&s.SpillBytes, key, value, math.MaxInt32)
	case OptionStrings:
		if _, ok := stringModes[value]; !ok && value != "" {
			return errs.New(errs.Invalid, "%s must be utf8, large_utf8 or view, not %q", key, value)
		}
		s.Strings = value
	case OptionTimeZone:
		if _, err := chrono.Zone(value); err != nil {
			return errs.New(errs.Invalid, "%s must be a zone such as Europe/Paris or +02:00, not %q", key, value)
		}
		s.Zone = value
	case OptionDisabled:
		disabled, err := shortcut.Parse(value)
		if err != nil {
			return err
		}
		s.Disabled = disabled
	case OptionIntegerSums:
		if value != SumsInt128 && value != SumsInt64 && value != "" {
			return errs.New(errs.Invalid, "%s must be int128 or int64, not %q", key, value)
		}
		s.IntegerSums = value
	default:
		return errs.New(errs.Unsupported, "unknown option %q", key)
	}
	return nil
}

// Get returns an option, and whether there is one of that name.
func (s Settings) Get(key string) (string, bool) {
	switch key {
	case OptionThreads:
		return strconv.Itoa(s.Threads), true
	case OptionBatchRows:
		return strconv.Itoa(s.BatchRows), true
	case OptionSpillBytes:
		return strconv.Itoa(s.SpillBytes), true
	case OptionStrings:
		return s.Strings, true
	case OptionTimeZone:
		return s.Zone, true
	case OptionDisabled:
		return s.Disabled.String(), true
	case OptionIntegerSums:
		return s.IntegerSums, true
	}
	return "", false
}

// SetCount reads the value of an option that is a positive number, or empty for 0.
func SetCount(into *int, key, value string, limit int) error {
	n, err := strconv.Atoi(value)
	if value != "" && (err != nil || n < 1 || n > limit) {
		return errs.New(errs.Invalid, "%s must be a whole number from 1 to %d, not %q", key, limit, value)
	}
	*into = n
	return nil
}

// ParseBool reads the value of an option that is on or off.
func ParseBool(key, value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, errs.New(errs.Invalid, "%s must be true or false, not %q", key, value)
	}
	return on, nil
}
