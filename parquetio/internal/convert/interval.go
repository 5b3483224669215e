package convert

import (
	"encoding/binary"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// A Parquet INTERVAL is months, days and milliseconds, each unsigned and of 32 bits.
const (
	intervalDaysAt   = 4
	intervalMillisAt = 8
	intervalBytes    = 12
)

// fromInterval converts to months, days and nanoseconds.
func fromInterval(dst, src []byte) error {
	for i := range len(src) / intervalBytes {
		in := src[intervalBytes*i:][:intervalBytes]
		out := dst[arrow.MonthDayNanoIntervalSizeBytes*i:]
		copy(out, in[:intervalMillisAt])
		millis := binary.LittleEndian.Uint32(in[intervalMillisAt:])
		binary.LittleEndian.PutUint64(out[intervalMillisAt:], uint64(millis)*uint64(time.Millisecond))
	}
	return nil
}

// intervalPart keeps some of an interval's bytes. The others must be zero, and the milliseconds must fit an int32.
func intervalPart(from, to int) func(dst, src []byte) error {
	return func(dst, src []byte) error {
		for i := range len(src) / intervalBytes {
			whole := [intervalBytes]byte(src[intervalBytes*i:])
			var kept [intervalBytes]byte
			copy(kept[from:to], whole[from:])
			if kept != whole || int8(kept[intervalBytes-1]) < 0 {
				return errs.New(errs.Data, "an interval does not fit the type that the stored schema gives it")
			}
			copy(dst[(to-from)*i:], kept[from:to])
		}
		return nil
	}
}
