package convert

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rebase"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// rebaseAfter adds the step from Spark's legacy calendar to a leaf's conversion. fromInt96 takes that step itself.
func (c *Converter) rebaseAfter(leaf *tree.Node) {
	if leaf.Legacy == nil || leaf.Element.Type == format.Int96 {
		return
	}
	first := c.Run
	c.Run = func(dst, src []byte) error {
		if first == nil {
			copy(dst, src)
		} else if err := first(dst, src); err != nil {
			return err
		}
		switch t := leaf.Storage.(type) {
		case *arrow.Date32Type:
			return rebaseDates(mem.Cast[int32](dst), 1)
		case *arrow.Date64Type:
			return rebaseDates(mem.Cast[int64](dst), millisPerDay)
		case *arrow.TimestampType:
			return rebaseTimestamps(mem.Cast[int64](dst), ticksPerSecond(t), leaf.Legacy)
		}
		return nil
	}
}

func ticksPerSecond(t *arrow.TimestampType) int64 {
	return valuerange.TicksPerDay(t.Unit) / secondsPerDay
}

// rebaseDates cannot overflow, because the earliest dates move towards 1970.
func rebaseDates[T int32 | int64](dates []T, perDay T) error {
	for i, date := range dates {
		if date < rebase.FirstSharedDay*perDay {
			dates[i] = T(rebase.Day(int64(date/perDay))) * perDay
		}
	}
	return nil
}

func rebaseTimestamps(stamps []int64, perSecond int64, zone *rebase.Zone) error {
	for i, ticks := range stamps {
		if ticks >= rebase.FirstSharedSecond*perSecond {
			continue
		}
		shift, err := zone.Shift(floorDiv(ticks, perSecond))
		if err != nil {
			return err
		}
		rebased, ok := mulAdd(shift, perSecond, ticks)
		if !ok {
			return errs.New(errs.Data, "the timestamp %d of Spark's legacy calendar is out of range", ticks)
		}
		stamps[i] = rebased
	}
	return nil
}

// mayBeRebased reports whether an Arrow value of a leaf may be stored as another, or as either of two.
func mayBeRebased(leaf *tree.Node, value []byte) bool {
	if leaf.Legacy == nil {
		return false
	}
	n := int64(binary.LittleEndian.Uint64(resize(value, arrow.Int64SizeBytes)))
	if t, ok := leaf.Storage.(*arrow.TimestampType); ok {
		return n/ticksPerSecond(t) <= rebase.FirstSharedSecond+rebase.MaxDisorder
	}
	return n < rebase.FirstSharedDay
}

// Enclose returns bounds for all of a leaf's values, given its stored bounds after conversion. They differ only for
// early timestamps in Spark's legacy calendar, since rebasing does not quite keep their order.
func Enclose(leaf *tree.Node, lowest, highest []byte) (lo, hi []byte) {
	t, ok := leaf.Storage.(*arrow.TimestampType)
	if !ok {
		return lowest, highest
	}
	moved := func(bound []byte, seconds int64) []byte {
		if !mayBeRebased(leaf, bound) {
			return bound
		}
		ticks, ok := mulAdd(seconds, ticksPerSecond(t), int64(binary.LittleEndian.Uint64(bound)))
		if !ok {
			ticks = math.MinInt64
		}
		return binary.LittleEndian.AppendUint64(nil, uint64(ticks))
	}
	return moved(lowest, -rebase.MaxDisorder), moved(highest, rebase.MaxDisorder)
}
