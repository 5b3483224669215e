package rebase

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// TestDayKeepsTheDate counts through the Julian calendar a month at a time, backwards from the reform.
func TestDayKeepsTheDate(t *testing.T) {
	lengths := [...]int64{1: 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	first := int64(FirstSharedDay - 4) // of October 1582
	for month := time.Date(1582, 9, 1, 0, 0, 0, 0, time.UTC); month.Year() > -1000; month = month.AddDate(0, -1, 0) {
		days := lengths[month.Month()]
		if month.Month() == time.February && month.Year()%4 == 0 {
			days++
		}
		first -= days
		want := month.Unix() / secondsPerDay
		if Day(first) != want || Day(first+days-1) != want+days-1 {
			t.Fatalf("%v is rebased to the days %d to %d, want from %d", month, Day(first), Day(first+days-1), want)
		}
	}
	require.EqualValues(t, FirstSharedDay, Day(FirstSharedDay))
}

func TestNoZoneHasMoreDisorderThanPruningAllowsFor(t *testing.T) {
	for name, z := range zones() {
		var largest int64
		for _, p := range append(z.periods[:len(z.periods):len(z.periods)], period{}) {
			largest = max(largest, p.shift)
			require.Less(t, largest-p.shift, int64(MaxDisorder), name)
		}
	}
}

func TestZoneNames(t *testing.T) {
	for name, offset := range map[string]int64{"": 0, "+05:30": 0, "GMT+05:30": 19800, "GMT-8": -28800, "PST": -28800} {
		require.Equal(t, offset, ZoneNamed(name).offset, name)
	}
	unknown := ZoneNamed("Mars/Olympus")
	_, err := unknown.Shift(FirstSharedSecond)
	require.NoError(t, err)
	_, err = unknown.Shift(FirstSharedSecond - 1)
	require.ErrorContains(t, err, "Mars/Olympus")
}
