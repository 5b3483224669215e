package column

// Detached returns a copy of v that shares no buffer with it, for rows that must outlive borrowed memory.
// It copies only what the rows use.
func (v *Vector) Detached() *Vector {
	switch {
	case v.Layout == Const:
		return v.Base.Detached().Repeat(0, v.Len)
	case v.Layout == Dict:
		v = v.prunedDict()
		if v.Layout != Dict {
			return v.Detached()
		}
	case v.Layout == Views:
		if flat, ok := v.ToOffsets(); ok {
			flat.Valid = copyOrNil(flat.Valid)
			return flat
		}
	case v.Type.IsBytes():
		flat := v.copiedFlat()
		flat.Valid = copyOrNil(flat.Valid)
		return flat
	case v.Type.Physical() == List:
		v = v.trimmed()
	}
	out := &Vector{Type: v.Type, Len: v.Len, Layout: v.Layout}
	out.Valid = copyOrNil(v.Valid)
	out.Data = copyOrNil(v.Data)
	out.Blocks = collect(v.Blocks, copyOrNil)
	out.Kids = collect(v.Kids, (*Vector).Detached)
	if v.Base != nil {
		out.Base = v.Base.Detached()
	}
	return out
}

// Detached detaches each column.
func (b *Batch) Detached() *Batch { return b.Map(b.Len, (*Vector).Detached) }

func copyOrNil(b []byte) []byte {
	if b == nil {
		return nil
	}
	return alignedCopy(b)
}
