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
			out.Kids = append(out.Kids, ConcatPolling(f.Type, collect(parts, func(v *Vector) *Vector { return v.Kids[i] }), poll))
		}
	default:
		if t.Physical() == Int128 {
			parts = sameWidth(parts)
		}
		out.Layout, out.Data = parts[0].Layout, concatData(parts, n, poll)
	}
	if slices.ContainsFunc(parts, func(v *Vector) bool { return v.Valid != nil }) {
		out.Valid = concatBits(parts, n, func(v *Vector) Bitmap { return v.Valid })
	}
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
	for i, c := range batches[0].Cols {
		out.Cols[i] = Concat(c.Type, collect(batches, func(b *Batch) *Vector { return b.Cols[i] }))
	}
	return out
}

func collect[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func all(parts []*Vector, ok func(*Vector) bool) bool {
	return !slices.ContainsFunc(parts, func(v *Vector) bool { return !ok(v) })
}

// sameWidth keeps 128-bit parts Narrow if any is and the others fit, and else widens them all.
func sameWidth(parts []*Vector) []*Vector {
	narrow := func(v *Vector) bool { return v.Layout == Narrow }
	if slices.ContainsFunc(parts, narrow) {
		if narrowed := collect(parts, (*Vector).Narrowed); all(narrowed, narrow) {
			return narrowed
		}
	}
	return collect(parts, (*Vector).Plain)
}

// extent returns the first and the last offset of Flat bytes or of a list.
func (v *Vector) extent() (lo, hi int) {
	offsets := v.Offsets()
	return int(offsets[0]), int(offsets[v.Len])
}

// elems returns the part of a list's child that its rows span.
func (v *Vector) elems() *Vector { return v.Kids[0].Slice(v.extent()) }

func concatBits(parts []*Vector, n int, bits func(*Vector) Bitmap) Bitmap {
	out, at := FullBitmap(n), 0
	for _, p := range parts {
		if b := bits(p); b != nil {
			bitutil.CopyBitmap(b, 0, p.Len, out, at)
		}
		at += p.Len
	}
	return out
}

func concatData(parts []*Vector, n int, poll func()) []byte {
	stride := parts[0].stride()
	out := rawBytes(n * stride)[:0]
	for _, p := range parts {
		poll()
		out = append(out, p.Data[:p.Len*stride]...)
	}
	return out
}

// rawBytes returns uncleared bytes, aligned for any value.
func rawBytes(n int) []byte { return mem.Bytes(mem.Raw[uint64]((n + 7) / 8))[:n] }

func concatOffsets(parts []*Vector, n int) []byte {
	out, end := append(mem.Raw[int32](n + 1)[:0], 0), 0
	for _, p := range parts {
		lo, hi := p.extent()
		shift := int32(end - lo)
		for _, o := range p.Offsets()[1:] {
			out = append(out, o+shift)
		}
		end = checkedLen(end + hi - lo)
	}
	return mem.Bytes(out)
}

func concatStrings(out *Vector, parts []*Vector, poll func()) {
	if all(parts, func(v *Vector) bool { return v.Layout == Dict }) && concatDicts(out, parts, poll) {
		return
	}
	if all(parts, func(v *Vector) bool { return v.Layout == Flat }) {
		if total := sumChars(parts); total <= min(InlineBytes*out.Len, maxLen) {
			concatFlat(out, parts, total)
			return
		}
	}
	concatViews(out, parts, poll)
}

func sumChars(parts []*Vector) (total int) {
	for _, p := range parts {
		lo, hi := p.extent()
		total += hi - lo
	}
	return total
}

func concatFlat(out *Vector, parts []*Vector, total int) {
	out.Data, out.Chars = concatOffsets(parts, out.Len), mem.Raw[byte](total)[:0]
	for _, p := range parts {
		lo, hi := p.extent()
		out.Chars = append(out.Chars, p.Chars[lo:hi]...)
	}
}

// concatDicts keeps the Dict layout where the parts share one dictionary, or theirs are small beside the rows.
func concatDicts(out *Vector, parts []*Vector, poll func()) bool {
	recoded, entries := map[*Vector][]int32{}, 0
	for _, p := range parts {
		if _, seen := recoded[p.Base]; !seen {
			recoded[p.Base] = nil
			entries += p.Base.Len
		}
	}
	if len(recoded) == 1 {
		out.Layout, out.Base, out.Data = Dict, parts[0].Base, concatData(parts, out.Len, poll)
		return true
	}
	if entries*2 > out.Len {
		return false
	}
	merged, codes := newInterner(out.Type), mem.Raw[int32](out.Len)[:0]
	for _, p := range parts {
		poll()
		if recoded[p.Base] == nil {
			recoded[p.Base] = merged.codes(p.Base)
		}
		if table := recoded[p.Base]; len(table) == 0 {
			codes = append(codes, make([]int32, p.Len)...)
		} else {
			for _, c := range p.Codes() {
				codes = append(codes, table[c])
			}
		}
	}
	out.Layout, out.Base, out.Data = Dict, merged.values.Finish(), mem.Bytes(codes)
	return true
}

// concatViews lists each large block once. Values in small blocks are copied, or every concatenation of
// short vectors would add a block.
func concatViews(out *Vector, parts []*Vector, poll func()) {
	var (
		views  = mem.Raw[View](out.Len)[:0]
		listed = map[uintptr]int{}
		arena  Arena
		copied []int32
	)
	out.Held = true
	for _, p := range parts {
		poll()
		p = p.ToViews()
		start := len(views)
		views = append(views, p.Views()...)
		renumbered := make([]int, len(p.Blocks)) // the new index plus one, once the block is met
		for i := start; i < len(views); i++ {
			w := &views[i]
			if w.Len() <= InlineBytes {
				continue
			}
			block, offset := w.Place()
			chars := p.Blocks[block]
			if len(chars) < firstBlock/2 {
				arena.Add(w, w.Bytes(p.Blocks))
				copied = append(copied, int32(i))
				continue
			}
			if renumbered[block] == 0 {
				at, ok := listed[mem.Address(chars)]
				if !ok {
					at, out.Blocks = len(out.Blocks), append(out.Blocks, nil)
					listed[mem.Address(chars)] = at
				}
				if len(chars) > len(out.Blocks[at]) {
					out.Blocks[at] = chars
				}
				renumbered[block], out.Held = at+1, out.Held && p.Held
			}
			w.Move(renumbered[block]-1, offset)
		}
	}
	for _, i := range copied {
		block, offset := views[i].Place()
		views[i].Move(len(out.Blocks)+block, offset)
	}
	out.Layout, out.Data, out.Blocks = Views, mem.Bytes(views), append(out.Blocks, arena.Blocks...)
	out.Held = out.Held && len(copied) == 0
}
