package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Concat joins vectors of type t, in any layouts. Long strings are not copied, and a block that several
// parts share is listed once.
func Concat(t *Type, parts []*Vector) *Vector { return ConcatPolling(t, parts, func() {}) }

// ConcatPolling is Concat for long columns. It calls poll between parts, which may panic to give up.
func ConcatPolling(t *Type, parts []*Vector, poll func()) *Vector {
	parts = slices.DeleteFunc(slices.Clone(parts), func(v *Vector) bool { return v.Len == 0 })
	switch len(parts) {
	case 0:
		return Nulls(t, 0)
	case 1:
		return parts[0].As(t)
	}
	n := 0
	for i, p := range parts {
		if p.Type.Kind == Null && t.Kind != Null {
			p = Nulls(t, p.Len)
		}
		parts[i] = p.Expand()
		n += p.Len
	}
	out := &Vector{Type: t, Len: checkedLen(n)}
	switch t.Physical() {
	case Null:
	case Bool:
		out.Data = concatBits(parts, n, (*Vector).Bits)
	case String:
		concatStrings(out, parts, poll)
	case List:
		out.Data = concatOffsets(parts, n)
		out.Kids = []*Vector{ConcatPolling(t.Elem(), collect(parts, (*Vector).elems), poll)}
	case Array, Struct:
		for i, f := range t.Fields {
			kids := collect(parts, func(v *Vector) *Vector { return v.Kids[i] })
			out.Kids = append(out.Kids, ConcatPolling(f.Type, kids, poll))
		}
	default:
		parts = sameLayout(parts)
		out.Layout = parts[0].Layout
		out.Data = concatData(parts, n, poll)
	}
	if slices.ContainsFunc(parts, func(v *Vector) bool { return v.Valid != nil }) {
		out.Valid = concatBits(parts, n, func(v *Vector) Bitmap { return v.Valid })
	}
	out.Verify()
	return out
}

// ConcatBatches joins one or more batches with the same columns.
func ConcatBatches(batches []*Batch) *Batch {
	if len(batches) == 1 {
		return batches[0]
	}
	out := &Batch{Cols: make([]*Vector, len(batches[0].Cols))}
	for _, b := range batches {
		out.Len += b.Len
	}
	for i, first := range batches[0].Cols {
		parts := collect(batches, func(b *Batch) *Vector { return b.Cols[i] })
		out.Cols[i] = Concat(first.Type, parts)
	}
	return out
}

func all(parts []*Vector, ok func(*Vector) bool) bool {
	return !slices.ContainsFunc(parts, func(v *Vector) bool { return !ok(v) })
}

func allIn(parts []*Vector, layout Layout) bool {
	return all(parts, func(v *Vector) bool { return v.Layout == layout })
}

// sameLayout keeps fixed-width parts Narrow if any is and the others fit, and else makes them all Flat.
func sameLayout(parts []*Vector) []*Vector {
	if allIn(parts, Flat) {
		return parts
	}
	if slices.ContainsFunc(parts, func(v *Vector) bool { return v.Layout == Narrow }) {
		if narrowed := collect(parts, (*Vector).Narrowed); allIn(narrowed, Narrow) {
			return narrowed
		}
	}
	return collect(parts, (*Vector).Plain)
}

// concatBits joins a bitmap of each part, where nil stands for set bits.
func concatBits(parts []*Vector, n int, bitsOf func(*Vector) Bitmap) Bitmap {
	out := FullBitmap(n)
	at := 0
	for _, p := range parts {
		if bits := bitsOf(p); bits != nil {
			bitutil.CopyBitmap(bits, 0, p.Len, out, at)
		}
		at += p.Len
	}
	return out
}

func concatData(parts []*Vector, n int, poll func()) []byte {
	const bytesPerPoll = 1 << 20
	stride := parts[0].stride()
	out := mem.RawBytes(n * stride)[:0]
	for _, p := range parts {
		for run := range slices.Chunk(p.Data[:p.Len*stride], bytesPerPoll) {
			poll()
			out = append(out, run...)
		}
	}
	return out
}

func concatOffsets(parts []*Vector, n int) []byte {
	out := append(mem.Raw[int32](n + 1)[:0], 0)
	end := 0
	for _, p := range parts {
		lo, hi := p.extent()
		shift := int32(end - lo)
		for _, offset := range p.Offsets()[1:] {
			out = append(out, offset+shift)
		}
		end = checkedLen(end + hi - lo)
	}
	return mem.Bytes(out)
}

// concatStrings keeps dictionaries where it can, and offsets for values that are short on average.
func concatStrings(out *Vector, parts []*Vector, poll func()) {
	if allIn(parts, Dict) && concatDicts(out, parts, poll) {
		return
	}
	if allIn(parts, Flat) {
		chars := 0
		for _, p := range parts {
			chars += int(p.CharCount())
		}
		if chars <= min(InlineBytes*out.Len, maxLen) {
			concatFlat(out, parts, chars)
			return
		}
	}
	concatViews(out, parts, poll)
}

func concatFlat(out *Vector, parts []*Vector, chars int) {
	out.Data = concatOffsets(parts, out.Len)
	out.Chars = mem.Raw[byte](chars)[:0]
	for _, p := range parts {
		lo, hi := p.extent()
		out.Chars = append(out.Chars, p.Chars[lo:hi]...)
	}
}

// concatDicts keeps the Dict layout where the parts share one dictionary, or theirs are small beside the rows.
// It reports whether it did.
func concatDicts(out *Vector, parts []*Vector, poll func()) bool {
	newCodes := map[*Vector][]int32{} // of the entries of each dictionary
	entries := 0
	for _, p := range parts {
		if _, seen := newCodes[p.Base]; !seen {
			newCodes[p.Base] = nil
			entries += p.Base.Len
		}
	}
	if len(newCodes) == 1 {
		out.Layout = Dict
		out.Base = parts[0].Base
		out.Data = concatData(parts, out.Len, poll)
		return true
	}
	if entries*2 > out.Len {
		return false
	}
	merged := newInterner(out.Type)
	codes := mem.Raw[int32](out.Len)[:0]
	for _, p := range parts {
		poll()
		if p.Base.Len == 0 { // every row is null
			codes = append(codes, make([]int32, p.Len)...)
			continue
		}
		table := newCodes[p.Base]
		if table == nil {
			table = merged.codes(p.Base)
			newCodes[p.Base] = table
		}
		for _, code := range p.Codes() {
			codes = append(codes, table[code])
		}
	}
	out.Layout = Dict
	out.Base = merged.values.Finish()
	out.Data = mem.Bytes(codes)
	return true
}

// smallBlockBytes is the size below which a block's values are copied when views are joined.
// Otherwise every concatenation of short vectors would add a block.
const smallBlockBytes = 4 << 10

func concatViews(out *Vector, parts []*Vector, poll func()) {
	j := viewJoiner{views: mem.Raw[View](out.Len)[:0], listed: map[uintptr]int{}, held: true}
	for _, p := range parts {
		poll()
		j.add(p.ToViews())
	}
	for _, i := range j.copied { // the arena's blocks go after the shared ones
		block, offset := j.views[i].Place()
		j.views[i].Move(len(j.shared)+block, offset)
	}
	out.Layout = Views
	out.Data = mem.Bytes(j.views)
	out.Blocks = append(j.shared, j.arena.Blocks...)
	out.Held = j.held && len(j.copied) == 0
}

// viewJoiner gathers the views of several vectors, and lists each of their large blocks once.
type viewJoiner struct {
	views  []View
	shared [][]byte
	listed map[uintptr]int // the index in shared, by a block's address
	held   bool            // every shared block is Held
	arena  Arena
	copied []int32 // the views that point into the arena
}

func (j *viewJoiner) add(part *Vector) {
	start := len(j.views)
	j.views = append(j.views, part.Views()...)
	views := j.views
	newIndex := make([]int, len(part.Blocks)) // plus one, so that zero is a block that no view has used yet
	for i := start; i < len(views); i++ {
		w := &views[i]
		if w.Len() <= InlineBytes {
			continue
		}
		block, offset := w.Place()
		chars := part.Blocks[block]
		if len(chars) < smallBlockBytes {
			j.arena.Add(w, w.Bytes(part.Blocks))
			j.copied = append(j.copied, int32(i))
			continue
		}
		if newIndex[block] == 0 {
			newIndex[block] = j.share(chars) + 1
			j.held = j.held && part.Held
		}
		w.Move(newIndex[block]-1, offset)
	}
}

// share returns a block's index. Of blocks that start at the same address, it keeps the longest.
func (j *viewJoiner) share(block []byte) int {
	at, ok := j.listed[mem.Address(block)]
	if !ok {
		at = len(j.shared)
		j.listed[mem.Address(block)] = at
		j.shared = append(j.shared, nil)
	}
	if len(block) > len(j.shared[at]) {
		j.shared[at] = block
	}
	return at
}
