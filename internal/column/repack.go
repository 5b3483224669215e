package column

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// maxBlockBytes keeps a block's offsets within 32 bits.
const maxBlockBytes = 1 << 30

// repacked returns views that keep the blocks which isDense accepts, given the bytes of each that are in use.
// What is used of the other blocks is copied to new ones of about maxBlock bytes at most.
func (v *Vector) repacked(isDense func(block []byte, live int) bool, maxBlock int) *Vector {
	live, stretches := v.blockUsage()
	p := packer{newIndex: make([]int, len(v.Blocks)), maxBlock: maxBlock}
	for i, block := range v.Blocks {
		if live[i] > 0 && isDense(block, live[i]) {
			p.newIndex[i] = len(p.blocks)
			p.blocks = append(p.blocks, block)
		} else {
			p.newIndex[i] = dropped
			p.toCopy += live[i]
		}
	}
	if len(p.blocks) == len(v.Blocks) {
		return v
	}
	p.kept = len(p.blocks)
	views := append(mem.Raw[View](v.Len)[:0], v.Views()...)
	if stretches != nil {
		p.moveStretches(v, views, stretches)
	} else {
		p.moveValues(v, views)
	}
	return NewViews(v.Type, views, p.blocks, v.Valid)
}

// stretch is a range of one block that views use.
type stretch struct {
	block, lo, hi       int
	newBlock, newOffset int32 // where it was copied to
}

func (s stretch) start() int { return position(s.block, s.lo) }

// position orders the bytes of all blocks.
func position(block, offset int) int { return block<<32 + offset }

// blockUsage returns the bytes of each block that views use, counting shared bytes once. If views overlap or are
// out of order it also returns the stretches in use, sorted.
func (v *Vector) blockUsage() (live []int, stretches []stretch) {
	counters := make([]int, 2*len(v.Blocks))
	live = counters[:len(v.Blocks)]
	ends := counters[len(v.Blocks):] // of the last value in each block
	ordered := true
	views := v.Views()
	for i := range views {
		if n := views[i].Len(); n > InlineBytes && v.Valid.Has(i) {
			block, offset := views[i].Place()
			ordered = ordered && offset >= ends[block]
			live[block] += n
			ends[block] = offset + n
		}
	}
	if ordered {
		return live, nil
	}
	stretches = v.usedStretches()
	clear(live)
	for _, s := range stretches {
		live[s.block] += s.hi - s.lo
	}
	return live, stretches
}

// usedStretches sorts the ranges of the long values, of which there is at least one, and joins those that overlap.
func (v *Vector) usedStretches() []stretch {
	// Views mostly come in order, with some that point back, as a dictionary's repeats do. Only those need sorting.
	inOrder := make([]stretch, 0, v.Len)
	var back []stretch
	end := 0
	views := v.Views()
	for i := range views {
		n := views[i].Len()
		if n <= InlineBytes || !v.Valid.Has(i) {
			continue
		}
		block, offset := views[i].Place()
		s := stretch{block: block, lo: offset, hi: offset + n}
		if s.start() < end {
			back = append(back, s)
			continue
		}
		inOrder = append(inOrder, s)
		end = s.start() + n
	}
	slices.SortFunc(back, func(a, b stretch) int { return a.start() - b.start() })
	joined := make([]stretch, 0, len(inOrder))
	for _, s := range inOrder {
		for len(back) > 0 && back[0].start() < s.start() {
			joined = appendJoined(joined, back[0])
			back = back[1:]
		}
		joined = appendJoined(joined, s)
	}
	for _, s := range back {
		joined = appendJoined(joined, s)
	}
	return joined
}

// appendJoined adds a stretch that starts no earlier than the last one, or extends that one if they overlap.
func appendJoined(joined []stretch, s stretch) []stretch {
	if len(joined) > 0 {
		if last := &joined[len(joined)-1]; s.block == last.block && s.lo < last.hi {
			last.hi = max(last.hi, s.hi)
			return joined
		}
	}
	return append(joined, s)
}

// dropped is the new index of a block that is not kept.
const dropped = -1

// packer copies the used parts of sparse blocks into new blocks of just the size needed.
type packer struct {
	newIndex []int    // of each old block
	blocks   [][]byte // those that are kept, and then the new ones
	kept     int
	toCopy   int // bytes
	maxBlock int
}

// add copies a value, and returns its new place.
func (p *packer) add(value []byte) (block, offset int) {
	block = len(p.blocks) - 1
	if block < p.kept || spare(p.blocks[block]) < len(value) {
		size := max(min(p.toCopy, p.maxBlock), len(value))
		p.blocks = append(p.blocks, mem.Raw[byte](size)[:0])
		block++
	}
	offset = len(p.blocks[block])
	p.blocks[block] = append(p.blocks[block], value...)
	p.toCopy -= len(value)
	return block, offset
}

// stays renumbers a view that needs no copy, and reports whether it is one.
func (p *packer) stays(w *View, valid bool) bool {
	if !valid {
		*w = View{}
	}
	if w.Len() <= InlineBytes {
		return true
	}
	block, offset := w.Place()
	if p.newIndex[block] == dropped {
		return false
	}
	w.Move(p.newIndex[block], offset)
	return true
}

// moveValues copies each value, or each distinct value where a sample has many repeats.
func (p *packer) moveValues(v *Vector, views []View) {
	var copies map[string]View
	if p.toCopy > 0 && v.repetitive() {
		copies = p.countDistinct(v)
	}
	for i := range views {
		w := &views[i]
		if p.stays(w, v.Valid.Has(i)) {
			continue
		}
		value := w.Bytes(v.Blocks)
		if copies == nil {
			w.Move(p.add(value))
		} else if copied := copies[mem.String(value)]; copied.Len() > 0 {
			*w = copied
		} else {
			w.Move(p.add(value))
			copies[mem.String(value)] = *w
		}
	}
}

// countDistinct lowers toCopy to the bytes of the distinct values that must move. It maps each to an empty view.
func (p *packer) countDistinct(v *Vector) map[string]View {
	distinct := map[string]View{}
	p.toCopy = 0
	views := v.Views()
	for i := range views {
		block, _ := views[i].Place()
		if views[i].Len() <= InlineBytes || v.IsNull(i) || p.newIndex[block] != dropped {
			continue
		}
		if _, seen := distinct[v.Text(i)]; !seen {
			distinct[v.Text(i)] = View{}
			p.toCopy += views[i].Len()
		}
	}
	return distinct
}

// repetitive reports whether at least half the long values in a sample are repeats.
func (v *Vector) repetitive() bool {
	const (
		sample     = 64
		fewestLong = sample / 8
	)
	if v.Len < 2*sample {
		return false
	}
	seen := make(map[string]bool, sample)
	long := 0
	for k := range sample {
		i := k * v.Len / sample
		if v.Views()[i].Len() > InlineBytes && v.Valid.Has(i) {
			seen[v.Text(i)] = true
			long++
		}
	}
	return long >= fewestLong && 2*len(seen) <= long
}

// moveStretches copies each stretch once, so that values that shared bytes still do.
func (p *packer) moveStretches(v *Vector, views []View, stretches []stretch) {
	for i := range stretches {
		if s := &stretches[i]; p.newIndex[s.block] == dropped {
			block, offset := p.add(v.Blocks[s.block][s.lo:s.hi])
			s.newBlock, s.newOffset = int32(block), int32(offset)
		}
	}
	byLastByte := func(s stretch, wanted int) int { return position(s.block, s.hi-1) - wanted }
	for i := range views {
		w := &views[i]
		if p.stays(w, v.Valid.Has(i)) {
			continue
		}
		block, offset := w.Place()
		at, _ := slices.BinarySearchFunc(stretches, position(block, offset), byLastByte)
		s := &stretches[at]
		w.Move(int(s.newBlock), int(s.newOffset)+offset-s.lo)
	}
}
