package column

const (
	// smallDictionary is the size up to which a dictionary is kept whole, so that batches go on sharing it.
	smallDictionary = 16 << 10
	// entriesPerRow is the number of a dictionary's entries for each row past which pruning it costs more than views do.
	entriesPerRow = 16
	// spareBytes is the capacity that any buffer may leave unused.
	spareBytes = 64
)

// Compact returns v pinning at most twice the bytes that its rows use, leaving aside characters that are
// Held. A dense vector is not copied. Call it on whatever is kept, or leaves the engine.
func (v *Vector) Compact() *Vector {
	switch {
	case v.Layout == Const:
		return v.Base.Compact().Repeat(0, v.Len)
	case v.Layout == Dict:
		return v.compactDict()
	case v.Layout == Views:
		return v.compactViews()
	case v.Type.IsBytes():
		if v.Held || int64(cap(v.Chars)) <= 2*v.CharCount()+copySlack {
			return v
		}
		return v.copiedFlat()
	case v.Type.Physical() == List:
		if lo, hi := v.extent(); 2*(hi-lo) < v.Kids[0].Len {
			return v.Take(Sequence(0, v.Len)).Compact()
		}
	}
	return v.mapKids((*Vector).Compact)
}

// Compact compacts each column.
func (b *Batch) Compact() *Batch { return b.Map(b.Len, (*Vector).Compact) }

// copiedFlat returns Flat bytes over new offsets, and a copy of just the characters that they span.
func (v *Vector) copiedFlat() *Vector {
	out := &Vector{Type: v.Type, Len: v.Len, Valid: v.Valid}
	concatFlat(out, []*Vector{v}, int(v.CharCount()))
	return out
}

// unpinned copies a buffer that is a small part of a larger one.
func unpinned(b []byte) []byte {
	if cap(b) <= 2*len(b)+spareBytes {
		return b
	}
	return alignedCopy(b)
}

// compactDict drops the values that no row uses, once the dictionary outweighs a view for each row.
func (v *Vector) compactDict() *Vector {
	if v.Base.Held || v.Base.Size() <= max(smallDictionary, viewBytes*int64(v.Len)) {
		return v
	}
	return v.prunedDict()
}

func (v *Vector) prunedDict() *Vector {
	if v.Len*entriesPerRow < v.Base.Len {
		return v.withoutDict().compactViews()
	}
	// For each entry, recode first says whether a row uses it, and then gives its new code.
	recode := make([]int32, v.Base.Len)
	codes := v.Codes()
	if v.Valid == nil {
		for _, code := range codes {
			recode[code] = 1
		}
	} else {
		for i, code := range codes {
			recode[code] |= int32(Bit(v.Valid.Get(i)))
		}
	}
	var used []int32
	for code, isUsed := range recode {
		if isUsed != 0 {
			recode[code] = int32(len(used))
			used = append(used, int32(code))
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

// compactViews keeps the blocks that are at least half used, and copies what is used of the others.
func (v *Vector) compactViews() *Vector {
	if v.Held || len(v.Blocks) == 0 {
		return v
	}
	return v.repacked(halfUsed, maxBlockBytes)
}

func halfUsed(block []byte, live int) bool { return 2*live >= cap(block) }
