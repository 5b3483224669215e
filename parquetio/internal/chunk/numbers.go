package chunk

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/dict"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// numbers encodes INT32 and INT64, and FLOAT and DOUBLE by their bits.
type numbers[T int32 | int64] struct {
	dict dict.Numbers[T]
}

func (n *numbers[T]) add(c *Column, v shred.Values, _ *Scratch) error {
	size := v.Type.(arrow.FixedWidthDataType).Bytes()
	isFirst := c.page.values == v.N
	if isFirst && v.Pos == nil && storedAsIs(v.Type) && size == c.leaf.Width {
		c.page.borrowed = shred.Buffer[byte](v.Data, 1)[v.Base*size:][:v.N*size]
		return nil
	}
	c.page.copyBorrowed()
	dst := mem.Cast[T](pool.Extend(&c.page.plain, v.N*c.leaf.Width))
	switch v.Type.ID() {
	case arrow.INT8:
		shred.Gather(dst, shred.Buffer[int8](v.Data, 1), v.Slots, 1)
	case arrow.INT16:
		shred.Gather(dst, shred.Buffer[int16](v.Data, 1), v.Slots, 1)
	case arrow.UINT8:
		shred.Gather(dst, shred.Buffer[uint8](v.Data, 1), v.Slots, 1)
	case arrow.UINT16:
		shred.Gather(dst, shred.Buffer[uint16](v.Data, 1), v.Slots, 1)
	case arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME, arrow.INTERVAL_MONTH_DAY_NANO:
		gatherIntervalPart(dst, v, c.leaf.IntervalPart)
	case arrow.DATE64:
		return toDays(dst, v)
	default:
		// A decimal within its precision is all in its low word.
		src := shred.Buffer[T](v.Data, 1)
		if v.Pos == nil && size == c.leaf.Width {
			copy(dst, src[v.Base:])
		} else {
			shred.Gather(dst, src, v.Slots, size/c.leaf.Width)
		}
	}
	if needsMillis(v.Type) {
		return toMillis(dst)
	}
	return nil
}

// storedAsIs reports whether Parquet stores a type's own bits, provided that they have the width of the leaf.
func storedAsIs(t arrow.DataType) bool { return !intervalparts.IsInterval(t) && !needsMillis(t) }

// needsMillis reports whether a type counts seconds, for which Parquet has no unit.
func needsMillis(t arrow.DataType) bool {
	timed, ok := t.(arrow.TemporalWithUnit)
	return ok && timed.TimeUnit() == arrow.Second && t.ID() != arrow.DURATION
}

const (
	millisPerSecond = 1000
	millisPerDay    = 86_400 * millisPerSecond
)

// toDays converts date64 values.
func toDays[T int32 | int64](dst []T, v shred.Values) error {
	src := shred.Buffer[int64](v.Data, 1)
	for i := range dst {
		millis := src[v.At(i)]
		dst[i] = T(millis / millisPerDay)
		if int64(dst[i])*millisPerDay != millis {
			return fmt.Errorf("date64 value %d is not a whole day within the range of Parquet's DATE", millis)
		}
	}
	return nil
}

func toMillis[T int32 | int64](seconds []T) error {
	for i, s := range seconds {
		if int64(s) > math.MaxInt64/millisPerSecond || int64(s) < math.MinInt64/millisPerSecond {
			return fmt.Errorf("timestamp of %d seconds does not fit in milliseconds, Parquet's coarsest unit", s)
		}
		seconds[i] = s * millisPerSecond
	}
	return nil
}

func (n *numbers[T]) looksDistinct(c *Column, pages float64) bool {
	values := mem.Cast[T](c.page.plainValues())
	// However long the chunk, a dictionary of more entries than this would be given up.
	const mostEntries = 1 << 20
	return dict.LooksDistinct(values, min(float64(len(values))*pages, mostEntries))
}

func (n *numbers[T]) index(c *Column, p *page) {
	values := mem.Cast[T](c.page.plainValues())
	lo, hi := simd.MinMax(values, 0)
	boundNumbers(p, c.leaf.Order, values, lo, hi)
	n.dict.Encode(pool.Resize(&c.page.ids, len(values)), values, lo, hi)
}

func (n *numbers[T]) bound(*Column, *page, *Scratch, bool) {}

// revert has nothing to do, because index leaves the plain values in the page.
func (n *numbers[T]) revert(*Column) {}

func (n *numbers[T]) size() (entries, bytes int) {
	return len(n.dict.Values), len(mem.Bytes(n.dict.Values))
}

func (n *numbers[T]) take() []byte { return mem.Bytes(n.dict.Take()) }

// booleans have no dictionary.
type booleans struct{}

func (booleans) add(c *Column, v shred.Values, _ *Scratch) error {
	dst := pool.Extend(&c.page.plain, v.N)
	bitmap := shred.Buffer[byte](v.Data, 1)
	i := 0
	// Adjoining values go eight at a time. They may straddle two bytes, so the loop stops sixteen before the end.
	for ; v.Pos == nil && i+16 <= v.N; i += 8 {
		slot := v.Base + i
		eight := byte(binary.LittleEndian.Uint16(bitmap[slot>>3:]) >> (slot & 7))
		binary.LittleEndian.PutUint64(dst[i:], shred.Spread(eight))
	}
	for ; i < len(dst); i++ {
		slot := v.At(i)
		dst[i] = bitmap[slot>>3] >> (slot & 7) & 1
	}
	return nil
}

func (booleans) looksDistinct(*Column, float64) bool  { return false }
func (booleans) bound(*Column, *page, *Scratch, bool) {}
func (booleans) index(*Column, *page)                 {}
func (booleans) revert(*Column)                       {}
func (booleans) size() (entries, bytes int)           { return 0, 0 }
func (booleans) take() []byte                         { return nil }
