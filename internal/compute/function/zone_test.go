package function

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func TestCommonZoneDoesNotDependOnOrder(t *testing.T) {
	in := func(zone string) *typ { return column.TimestampOf(arrow.Microsecond, zone) }
	constant := func(t *typ) Arg { return Arg{Type: t, Const: column.Nulls(t, 1)} }
	paris := in("Europe/Paris")
	tokyo := in("Asia/Tokyo")
	utc := in("UTC")
	literal := Arg{Type: tText, Const: column.Strings(tText, "2024-01-01"), Literal: true}
	for name, c := range map[string]struct {
		args []Arg
		want *typ
	}{
		"two zones":      {[]Arg{{Type: paris}, {Type: tokyo}}, utc},
		"three columns":  {[]Arg{{Type: paris}, {Type: tokyo}, {Type: tokyo}}, utc},
		"one zone":       {[]Arg{{Type: paris}, {Type: column.TimestampOf(arrow.Second, paris.Zone)}}, paris},
		"no zone":        {[]Arg{{Type: paris}, {Type: tTimestamp}, {Type: tDate}}, paris},
		"text literal":   {[]Arg{{Type: paris}, literal}, paris},
		"constant":       {[]Arg{{Type: paris}, constant(tokyo)}, paris},
		"only constants": {[]Arg{constant(paris), constant(tokyo)}, utc},
		"only its zone":  {[]Arg{{Type: tTimestamp}, constant(tokyo)}, tokyo},
		"lists":          {[]Arg{{Type: column.ListOf(paris)}, {Type: column.ListOf(tokyo)}}, column.ListOf(utc)},
		"constant list":  {[]Arg{{Type: column.ListOf(paris)}, constant(column.ListOf(tokyo))}, column.ListOf(paris)},
	} {
		for range 2 {
			for _, common := range []func(...Arg) (*typ, error){Common, CommonOrText} {
				if got := must(common(c.args...)); !got.Equal(c.want) {
					t.Errorf("%s: got %+v, want %+v", name, *got, *c.want)
				}
			}
			slices.Reverse(c.args)
		}
	}
}

func TestDaysBetweenTwoZonesAreCountedInUTC(t *testing.T) {
	// Midnight passes between these instants in Tokyo, but not in Paris or in UTC.
	const hour = int64(3600)
	tokyo := column.Scalar(column.TimestampOf(arrow.Second, "Asia/Tokyo"), 14*hour)
	paris := column.Scalar(column.TimestampOf(arrow.Second, "Europe/Paris"), 16*hour)
	for _, pair := range [][2]*vector{{tokyo, paris}, {paris, tokyo}} {
		days := must(run(nil, "date_diff", false, column.Strings(tText, "day"), pair[0], pair[1]))
		if got := Text(days).Text(0); got != "0" {
			t.Errorf("from %s: %s days, want 0", pair[0].Type.Zone, got)
		}
	}
}
