package column

// A vector has more than one size, because it may share its buffers, repeat one value, or use a small part of a large
// block. Each function here answers one question, in bytes.
//
//	Size         What does keeping it add to a query's memory?
//	TotalSize    What does it keep alive, with the characters that a table holds?
//	CopySize     About what would a copy of just its rows take, in the layout that it has?
//	StoredSize   About what would its rows take in a table?
//	StringBytes  Of the characters that it keeps alive, how many do its rows use?

const (
	offsetBytes = 4   // of an offset, and of a dictionary's code
	viewBytes   = 16  // of a View
	vectorBytes = 176 // about those of a Vector itself, which are most of a tiny batch

	// sampledEntries is how many entries of a dictionary CopySize takes their mean size from.
	sampledEntries = 64
)

// Size returns the bytes that v keeps alive, without the characters that are Held.
func (v *Vector) Size() int64 { return v.pinned(false) }

// TotalSize returns the bytes that v keeps alive, whoever else holds them.
func (v *Vector) TotalSize() int64 { return v.pinned(true) }

func (v *Vector) pinned(withHeld bool) int64 {
	size := int64(len(v.Data) + len(v.Valid))
	if withHeld || !v.Held {
		size += v.pinnedChars()
	}
	if v.Base != nil && (withHeld || !v.Base.Held) {
		size += v.Base.pinned(withHeld)
	}
	for _, kid := range v.Kids {
		size += kid.pinned(withHeld)
	}
	return size
}

func (v *Vector) pinnedChars() int64 {
	size := int64(cap(v.Chars))
	for _, block := range v.Blocks {
		size += int64(cap(block))
	}
	return size
}

// CopySize estimates the bytes that a copy of v's rows would take, whatever v keeps alive.
func (v *Vector) CopySize() int64 {
	size := int64(len(v.Data) + len(v.Valid))
	switch {
	case v.Layout == Views:
		views := v.Views()
		for i := range views {
			if n := views[i].Len(); n > InlineBytes {
				size += int64(n)
			}
		}
	case v.Layout == Dict:
		sample := v.Base.Slice(0, min(v.Base.Len, sampledEntries))
		perEntry := sample.CopySize() / int64(max(sample.Len, 1))
		size += int64(v.Len) * perEntry
	case v.Layout == Const:
		size += int64(v.Len) * v.Base.CopySize()
	case v.Type.IsBytes():
		size += v.CharCount()
	case v.Type.Physical() == List:
		return size + v.elems().CopySize()
	}
	for _, kid := range v.Kids {
		size += kid.CopySize()
	}
	return size
}

// StoredSize estimates the bytes that v's rows take in a table, whatever they share or repeat now.
func (v *Vector) StoredSize() int64 { return v.storedSize(0, v.Len) }

func (v *Vector) storedSize(lo, hi int) int64 {
	rows := int64(hi - lo)
	switch {
	case rows == 0:
		return 0
	case v.Layout == Const:
		return rows * v.Base.storedSize(0, 1)
	case v.Type.IsBytes():
		return offsetBytes*rows + v.charCount(lo, hi)
	case v.Type.Kind == Struct:
		size := rows
		for _, kid := range v.Kids {
			size += kid.storedSize(lo, hi)
		}
		return size
	case v.Type.IsNested():
		elems, first, _ := v.Span(lo)
		_, _, end := v.Span(hi - 1)
		return offsetBytes*rows + elems.storedSize(first, end)
	}
	return rows * int64(max(1, v.Type.Width()))
}

// CharCount adds up the lengths of the slots of a bytes vector, null or not.
func (v *Vector) CharCount() int64 { return v.charCount(0, v.Len) }

func (v *Vector) charCount(lo, hi int) int64 {
	var n int64
	switch {
	case v.Layout == Flat:
		offsets := v.Offsets()
		n = int64(offsets[hi] - offsets[lo])
	case v.Layout == Views:
		views := v.Views()[lo:hi]
		for i := range views {
			n += int64(views[i].Len())
		}
	case v.Layout == Dict && v.Base.Layout == Flat && v.Base.Len > 0:
		offsets := v.Base.Offsets()
		for _, code := range v.Codes()[lo:hi] {
			n += int64(offsets[code+1] - offsets[code])
		}
	default:
		for i := lo; i < hi; i++ {
			n += int64(len(v.Bytes(i)))
		}
	}
	return n
}

// StringBytes returns the characters that the rows of a bytes vector use, counting shared ones once, and
// the characters that it keeps alive. Values inside views count in neither.
func (v *Vector) StringBytes() (live, pinned int64) {
	switch v.Layout {
	case Const:
		return v.Base.StringBytes()
	case Flat:
		return v.CharCount(), v.pinnedChars()
	case Dict:
		return v.dictionaryBytes()
	}
	perBlock, _ := v.blockUsage()
	for _, n := range perBlock {
		live += int64(n)
	}
	return live, v.pinnedChars()
}

func (v *Vector) dictionaryBytes() (live, pinned int64) {
	if v.Base.Len == 0 {
		return 0, 0
	}
	used := NewBitmap(v.Base.Len)
	for _, code := range v.Codes() {
		used.Set(int(code))
	}
	for _, code := range used.Rows(v.Base.Len) {
		n := len(v.Base.Bytes(int(code)))
		if n > InlineBytes || v.Base.Layout == Flat {
			live += int64(n)
		}
	}
	return live, v.Base.pinnedChars()
}

// Size returns the bytes that the batch keeps alive, without the characters that are Held.
func (b *Batch) Size() int64 { return int64(vectorBytes*len(b.Cols)) + b.sum((*Vector).Size) }

// CopySize adds up the CopySize of the columns.
func (b *Batch) CopySize() int64 { return b.sum((*Vector).CopySize) }

// StoredSize adds up the StoredSize of the columns.
func (b *Batch) StoredSize() int64 { return b.sum((*Vector).StoredSize) }

func (b *Batch) sum(size func(*Vector) int64) int64 {
	var total int64
	for _, v := range b.Cols {
		total += size(v)
	}
	return total
}
