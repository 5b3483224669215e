package column

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Compact returns v pinning at most twice the bytes that its rows use, leaving aside characters that are
// Held. A dense vector is not copied. Call it on whatever is kept, or leaves the engine.
func (v *Vector) Compact() *Vector {
	switch {
	case v.Layout == Const:
		return v.Base.Compact().Repeat(0, v.Len)
	case v.Layout == Dict:
		return v.compactDict(v.Len)
	case v.Layout == Views:
		return v.compactViews()
	case v.Type.IsBytes():
		live := sumChars([]*Vector{v})
		if v.Held || cap(v.Chars) <= 2*live+copySlack {
			return v
		}
		out := &Vector{Type: v.Type, Len: v.Len, Valid: v.Valid}
		concatFlat(out, []*Vector{v}, live)
		return out
	case !v.Type.IsNested():
		return v
	}
	if v.Type.Physical() == List {
		if lo, hi := v.extent(); 2*(hi-lo) < v.Kids[0].Len {
			return v.Take(Sequence(0, v.Len)).Compact()
		}
	}
	out := *v
	out.Kids = mapKids(v, (*Vector).Compact)
	return &out
}

// Compact compacts each column.
func (b *Batch) Compact() *Batch { return b.Map(b.Len, (*Vector).Compact) }

// unpinned copies a buffer that is a small part of a larger one.
func unpinned(b []byte) []byte {
	if cap(b) <= 2*len(b)+64 {
		return b
	}
	return append(rawBytes(len(b))[:0], b...)
}

// smallDictionary is the size up to which a dictionary is kept whole, so that batches go on sharing it.
const smallDictionary = 16 << 10

// compactDict drops the values that no row uses, once the dictionary outweighs views of that many rows.
func (v *Vector) compactDict(rows int) *Vector {
	if size := v.Base.Size(); v.Base.Held || size <= smallDictionary || size <= 16*int64(rows) {
		return v
	}
	return v.prunedDict()
}

func (v *Vector) prunedDict() *Vector {
	if v.Len*16 < v.Base.Len {
		return v.undict().compactViews()
	}
	codes, recode, used := v.Codes(), make([]int32, v.Base.Len), []int32{}
	if v.Valid == nil {
		for _, c := range codes {
			recode[c] = 1
		}
	} else {
		for i, c := range codes {
			recode[c] |= int32(Bit(v.Valid.Get(i)))
		}
	}
	for c, marked := range recode {
		if marked != 0 {
			recode[c], used = int32(len(used)), append(used, int32(c))
		}
	}
	if len(used) == 0 {
		return Nulls(v.Type, v.Len)
	}
	if len(used) < v.Base.Len {
		codes = gather(recode, codes)
	}
	return NewDict(v.Type, codes, v.Base.takeViews(used).compactViews(), v.Valid)
}

// denseViews returns compacted views. A dictionary's unused values are found through its codes, which is
// cheaper than finding which views overlap.
func (v *Vector) denseViews() *Vector {
	if v.Layout != Dict || v.Base.Held {
		return v.ToViews().compactViews()
	}
	return v.prunedDict().ToViews()
}

// run is a stretch of one block that views use.
type run struct{ block, lo, hi, moved int }

// usage returns the bytes of each block that views use, counting shared bytes once. If views overlap or are
// out of order it also returns the stretches in use, sorted.
func (v *Vector) blockUsage() (live []int, runs []run) {
	live = make([]int, 2*len(v.Blocks))
	live, ends := live[:len(v.Blocks)], live[len(v.Blocks):]
	views, ordered := v.Views(), true
	for i := range views {
		if n := views[i].Len(); n > InlineBytes && v.Valid.Has(i) {
			block, offset := views[i].Place()
			ordered = ordered && offset >= ends[block]
			live[block], ends[block] = live[block]+n, offset+n
		}
	}
	if ordered {
		return live, nil
	}
	for i := range views {
		if n := views[i].Len(); n > InlineBytes && v.Valid.Has(i) {
			block, offset := views[i].Place()
			runs = append(runs, run{block: block, lo: offset, hi: offset + n})
		}
	}
	slices.SortFunc(runs, func(a, b run) int { return (a.block-b.block)<<32 + a.lo - b.lo })
	merged := runs[:1]
	for _, r := range runs[1:] {
		if last := &merged[len(merged)-1]; r.block == last.block && r.lo < last.hi {
			last.hi = max(last.hi, r.hi)
		} else {
			merged = append(merged, r)
		}
	}
	clear(live)
	for _, r := range merged {
		live[r.block] += r.hi - r.lo
	}
	return live, merged
}

// compactViews keeps the blocks that are at least half used, and copies what is used of the others.
func (v *Vector) compactViews() *Vector {
	if v.Held || len(v.Blocks) == 0 {
		return v
	}
	return v.repacked(func(block []byte, live int) bool { return 2*live >= cap(block) })
}

// repacked keeps the blocks that dense accepts, given the bytes of each that views use. It copies those of the others.
func (v *Vector) repacked(dense func(block []byte, live int) bool) *Vector {
	live, runs := v.blockUsage()
	p := packer{keep: make([]int, len(v.Blocks))}
	for i, block := range v.Blocks {
		p.keep[i] = -1
		if live[i] > 0 && dense(block, live[i]) {
			p.keep[i], p.blocks = len(p.blocks), append(p.blocks, block)
		} else {
			p.left += live[i]
		}
	}
	if len(p.blocks) == len(v.Blocks) {
		return v
	}
	p.kept = len(p.blocks)
	views := append(mem.Raw[View](v.Len)[:0], v.Views()...)
	if runs != nil {
		p.moveRuns(v, views, runs)
	} else {
		p.moveValues(v, views)
	}
	return NewViews(v.Type, views, p.blocks, v.Valid)
}

// packer copies the used parts of sparse blocks into new blocks of just the size needed.
type packer struct {
	keep   []int // the new index of each old block, or -1 for one that goes
	blocks [][]byte
	kept   int
	left   int // bytes still to copy
}

// maxBlock keeps a block's offsets within 32 bits.
const maxBlock = 1 << 30

func (p *packer) add(value []byte) (block, offset int) {
	last := len(p.blocks) - 1
	if last < p.kept || cap(p.blocks[last])-len(p.blocks[last]) < len(value) {
		p.blocks = append(p.blocks, mem.Raw[byte](max(min(p.left, maxBlock, maxLen), len(value)))[:0])
		last++
	}
	offset = len(p.blocks[last])
	p.blocks[last], p.left = append(p.blocks[last], value...), p.left-len(value)
	return last, offset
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
	if p.keep[block] >= 0 {
		w.Move(p.keep[block], offset)
	}
	return p.keep[block] >= 0
}

// moveValues copies each value, or each distinct value where a sample has many repeats.
func (p *packer) moveValues(v *Vector, views []View) {
	var places map[string]View
	if p.left > 0 && v.repetitive() {
		places, p.left = map[string]View{}, 0
		for i := range views {
			if block, _ := views[i].Place(); views[i].Len() > InlineBytes && v.Valid.Has(i) && p.keep[block] < 0 {
				if _, seen := places[v.Text(i)]; !seen {
					places[v.Text(i)], p.left = View{}, p.left+views[i].Len()
				}
			}
		}
	}
	for i := range views {
		w := &views[i]
		if p.stays(w, v.Valid.Has(i)) {
			continue
		}
		value := w.Bytes(v.Blocks)
		if places == nil {
			w.Move(p.add(value))
		} else if copied := places[mem.String(value)]; copied.Len() > 0 {
			*w = copied
		} else {
			w.Move(p.add(value))
			places[mem.String(value)] = *w
		}
	}
}

// repetitive reports whether at least half the long values in a sample are repeats.
func (v *Vector) repetitive() bool {
	const sample = 64
	if v.Len < 2*sample {
		return false
	}
	seen, long := make(map[string]bool, sample), 0
	for k := range sample {
		if i := k * v.Len / sample; v.Views()[i].Len() > InlineBytes && v.Valid.Has(i) {
			seen[v.Text(i)], long = true, long+1
		}
	}
	return long >= sample/8 && 2*len(seen) <= long
}

// moveRuns copies each stretch once, so that values that shared bytes still do.
func (p *packer) moveRuns(v *Vector, views []View, runs []run) {
	for i := range runs {
		if r := &runs[i]; p.keep[r.block] < 0 {
			block, offset := p.add(v.Blocks[r.block][r.lo:r.hi])
			r.moved = block<<32 | offset
		}
	}
	for i := range views {
		if w := &views[i]; !p.stays(w, v.Valid.Has(i)) {
			block, offset := w.Place()
			at, _ := slices.BinarySearchFunc(runs, offset, func(r run, offset int) int { return (r.block-block)<<32 + r.hi - 1 - offset })
			w.Move(runs[at].moved>>32, runs[at].moved&(1<<32-1)+offset-runs[at].lo)
		}
	}
}
