package column

import (
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Store returns a batch in ursus's layout, as a table keeps it: Flat, with offsets and 128-bit decimals,
// a Categorical as a dictionary, nothing in null slots, and no more pinned than its rows need.
// Text past 2 GiB makes several batches.
func Store(b *Batch) []*Batch {
	return fitting(b, func(b *Batch) (*Batch, bool) {
		fits := true
		return b.Map(b.Len, func(v *Vector) *Vector { return v.Scrubbed().stored(&fits).Vouched() }), fits
	})
}

func (v *Vector) stored(fits *bool) *Vector {
	switch v = v.Expand(); {
	case v.Type.Kind == Categorical:
		if v = v.categorized(v.Type.Categories); v.Base.Layout == Flat && v.Base.Held {
			return v
		}
		return NewDict(v.Type, v.Codes(), v.Base.As(Of(String)).stored(fits), v.Valid)
	case v.Type.IsBytes():
		flat, ok := v.ToOffsets()
		if *fits = *fits && ok; !ok {
			return v
		}
		flat = flat.As(v.Type)
		flat.Held = false // the table that held them may be dropped
		flat = flat.Compact().As(v.Type)
		flat.Held = true
		return flat
	case v.Type.Physical() == List:
		v = v.trimmed()
	}
	out := *v.Plain()
	out.Kids = mapKids(v, func(k *Vector) *Vector { return k.stored(fits) })
	out.Data, out.Valid = unpinned(out.Data), unpinned(out.Valid)
	return &out
}

// ToOffsets returns bytes of any layout as Flat. It fails if the characters pass 2 GiB.
func (v *Vector) ToOffsets() (*Vector, bool) {
	switch v = v.Expand(); {
	case v.Layout == Flat:
		return v, true
	case v.Layout == Dict && v.Base.Layout == Flat && v.Base.Len > 0 && v.Valid == nil:
		out, ok := v.Base.copyStrings(v.Codes(), maxLen)
		if ok {
			out.Type = v.Type
		}
		return out, ok
	}
	v = v.ToViews()
	views, offsets, total := v.Views(), mem.Raw[int32](v.Len+1), 0
	offsets[0] = 0
	for i := range views {
		if v.Valid.Has(i) {
			total += views[i].Len()
		}
		offsets[i+1] = int32(total)
	}
	if total > maxLen {
		return nil, false
	}
	chars := mem.Raw[byte](total + copySlack)
	for i := range views {
		w, dst := &views[i], chars[offsets[i]:]
		if w.Len() <= InlineBytes {
			*(*[InlineBytes]byte)(dst) = [InlineBytes]byte(w[4:])
		} else {
			copy(dst[:offsets[i+1]-offsets[i]], w.Bytes(v.Blocks))
		}
	}
	return NewStrings(v.Type, offsets, chars[:total], v.Valid), true
}
