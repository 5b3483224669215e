package chrono

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarAgainstTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range int64(2 * eraDays) {
		days := i - eraDays/2
		if i > eraDays {
			days = r.Int64N(math.MaxUint32) + math.MinInt32
		}
		want := time.Unix(days*DaySeconds, 0).UTC()
		year, month, day := Civil(days)
		isoYear, week := want.ISOWeek()
		sameDate := int(year) == want.Year() && time.Month(month) == want.Month() && int(day) == want.Day()
		sameWeek := int(ISOYear.OfDate(days)) == isoYear && int(Week.OfDate(days)) == week
		sameYearDay := int(DayOfYear.OfDate(days)) == want.YearDay()
		if !sameDate || !sameWeek || !sameYearDay || Days(year, month, day) != days {
			t.Fatalf("day %d is %d-%d-%d, want %v", days, year, month, day, want)
		}
	}
}

func TestTextReadsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	var layouts []Layout
	for _, format := range []string{
		"%c.%n %z", "%G %V %u %I%p %M %S %n%z", "%Y %U %w %X %n %z", "%Y %W %u %T %n %z", "%j of %Y %X %n %z",
	} {
		l, err := NewLayout(format)
		if err != nil {
			t.Fatal(err)
		}
		layouts = append(layouts, l)
	}
	for _, name := range []string{"UTC", "europe/amsterdam", "Australia/Lord_Howe", "-03:30"} {
		zone, err := Zone(name)
		if err != nil {
			t.Fatal(err)
		}
		for range 2000 {
			want := time.Unix(0, int64(r.Uint64())).In(zone)
			text := string(AppendTimestamp(nil, want, true))
			if got, ok := ParseTimestamp(text); !ok || !got.In(nil).Equal(want) {
				t.Fatalf("%s does not read back", text)
			}
			for _, l := range layouts {
				text := string(l.Append(nil, want, true))
				if got, ok := l.Parse(text); !ok || !got.In(nil).Equal(want) {
					t.Fatalf("%q does not read back as %v", text, want)
				}
			}
			x := Interval{Months: int32(r.Uint32()), Days: int32(r.Uint32()), Nanoseconds: int64(r.Uint64())}
			span, _ := ParseInterval(string(AppendInterval(nil, x)))
			if got, _ := span.Interval(); got != x {
				t.Fatalf("%v reads back as %v", x, got)
			}
		}
	}
}

func TestUnknownZones(t *testing.T) {
	for _, name := range []string{"Local", "Mars/Olympus", "+25:00", "Europe", "zone.tab"} {
		if _, err := Zone(name); err == nil {
			t.Errorf("%q is taken as a zone", name)
		}
	}
}
