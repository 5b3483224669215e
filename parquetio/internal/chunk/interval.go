package chunk

import (
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// gatherIntervalPart takes the months, the days or the nanoseconds of intervals.
func gatherIntervalPart[T shred.Integer](dst []T, v shred.Values, part int) {
	interval := intervalparts.Reader(v.Type, shred.Buffer[byte](v.Data, 1))
	for i := range dst {
		dst[i] = T(intervalparts.Part(interval(v.At(i)), part))
	}
}

// convertIntervals writes Parquet's own INTERVAL, for a dataset that already has it. It refuses what those three
// unsigned counts of months, days and milliseconds cannot hold.
func convertIntervals(dst [][3]int32, v shred.Values) error {
	const nanosPerMilli = 1_000_000
	interval := intervalparts.Reader(v.Type, shred.Buffer[byte](v.Data, 1))
	for i := range dst {
		x := interval(v.At(i))
		millis := uint32(x.Nanoseconds / nanosPerMilli)
		if x.Months < 0 || x.Days < 0 || int64(millis)*nanosPerMilli != x.Nanoseconds {
			return fmt.Errorf("an interval of %d months, %d days and %d nanoseconds does not fit the dataset, whose files "+
				"have Parquet's INTERVAL, with no negative part and whole milliseconds in 32 bits: "+
				"overwrite the dataset with its own rows, and it will take any interval", x.Months, x.Days, x.Nanoseconds)
		}
		dst[i] = [3]int32{x.Months, x.Days, int32(millis)}
	}
	return nil
}
