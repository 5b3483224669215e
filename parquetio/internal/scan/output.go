package scan

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// stageBytes holds a block of 16-byte values, and still fits the L1 cache.
const stageBytes = 16 * blockEntries

// filler writes the buffers of a result. A large batch has left the cache before anyone reads it, so a filler can
// bypass the cache: it then makes each piece in a stage that stays there, and sends it on with simd.CopyUncached.
type filler struct {
	stage []byte // nil to write in place
}

// filler returns one that uses the scratch's stage if uncached is set.
func (s *scratch) filler(uncached bool) filler {
	if !uncached {
		return filler{}
	}
	return filler{stage: mem.Bytes(s.stage[:])}
}

// allocate returns a buffer that the caller fills, aligned for any value.
func (f filler) allocate(size int) []byte {
	buffer := mem.RawBytes(size)
	if f.stage != nil {
		prefault(buffer)
	}
	return buffer
}

// draft returns where to make the bytes of dst. commit must follow.
func (f filler) draft(dst []byte) []byte {
	if len(dst) <= len(f.stage) {
		return f.stage[:len(dst)]
	}
	return dst
}

// commit puts what was made in a draft into dst.
func (f filler) commit(dst, draft []byte) {
	if mem.Address(dst) != mem.Address(draft) {
		simd.CopyUncached(dst, draft)
	}
}

func (f filler) copy(dst, src []byte) {
	if f.stage == nil {
		copy(dst, src)
	} else {
		simd.CopyUncached(dst, src)
	}
}

// gather fills dst with the values of src at the given positions.
func (f filler) gather(dst, src []byte, width int, at []uint32) {
	if f.stage != nil {
		done := simd.GatherUncached(dst, src, width, at)
		dst, at = dst[done*width:], at[done:]
	}
	draft := f.draft(dst)
	gather(draft, src, width, at, 0)
	f.commit(dst, draft)
}

// spread fills dst with a shape's slots, given the values of those that are valid. The others are zeroed.
func (f filler) spread(dst, values []byte, width int, sh shape) {
	switch {
	case sh.nulls == 0:
		f.copy(dst, values)
	case width == 1:
		spreadBlocks(f, dst, values, sh.valid, simd.Spread[uint8])
	case width == 2:
		spreadBlocks(f, dst, values, sh.valid, simd.Spread[uint16])
	case width == 4:
		spreadBlocks(f, dst, values, sh.valid, simd.Spread[uint32])
	case width == 8:
		spreadBlocks(f, dst, values, sh.valid, simd.Spread[uint64])
	case width == 16:
		spreadBlocks(f, dst, values, sh.valid, simd.Spread[[2]uint64])
	default:
		for i := range sh.length {
			slot := dst[i*width:][:width]
			if isSet(sh.valid, i) == 1 {
				values = values[copy(slot, values):]
			} else {
				clear(slot)
			}
		}
	}
}

// spreadBlocks applies one of simd's spreading functions to a block of slots at a time.
func spreadBlocks[T any](f filler, dst, values, valid []byte, spread func(dst, src []T, valid []byte) int) {
	slots, src := mem.Cast[T](dst), mem.Cast[T](values)
	for at := 0; at < len(slots); at += blockEntries {
		block := mem.Bytes(slots[at:min(at+blockEntries, len(slots))])
		draft := f.draft(block)
		src = src[spread(mem.Cast[T](draft), src, valid[at/8:]):]
		f.commit(block, draft)
	}
}

// spreadInPlace is spread for values that stand at the front of their slots.
func spreadInPlace(slots []byte, width int, sh shape) {
	if sh.nulls == 0 {
		return
	}
	values := pool.Get[byte]((sh.length - sh.nulls) * width)
	defer pool.Put(values)
	copy(values, slots)
	filler{}.spread(slots, values, width, sh)
}
