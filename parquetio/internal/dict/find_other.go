//go:build !amd64 || purego

package dict

import "github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"

func findDirect[T int32 | int64](table []uint32, base T, ids []uint32, values []T) bool {
	return findDirectGo(table, base, ids, values)
}

func findNumbers[T int32 | int64](slots []uint32, entries []T, ids []uint32, values []T) bool {
	return findNumbersGo(slots, entries, ids, values)
}

func findOffsets[O int32 | int64](d *Strings, ids []uint32, pos []int, offsets []O, chars []byte) bool {
	return findOffsetsGo(d, ids, pos, offsets, chars)
}

func findViews(d *Strings, ids []uint32, pos []int, views []arrowbuf.View, buffer int, chars []byte) bool {
	return findViewsGo(d, ids, pos, views, buffer, chars)
}
