package column

import "github.com/ursusbridge/ursusbridge/internal/base/errs"

// Store returns a batch in ursus's layout, as a table keeps it: Flat, with offsets and 128-bit decimals,
// a Categorical as a dictionary, nothing in null slots, and no more pinned than its rows need.
// Text past 2 GiB makes several batches.
func Store(b *Batch) []*Batch { return store(b, maxLen) }

func store(b *Batch, maxChars int) []*Batch {
	return splitToFit(b, func(b *Batch) (*Batch, bool) {
		s := storer{maxChars: maxChars}
		out := b.Map(b.Len, func(v *Vector) *Vector {
			v.Verify()
			return s.vector(v.Scrubbed()).Vouched()
		})
		return out, !s.tooLarge
	})
}

// splitToFit converts b, in halves for as long as convert says that a part is too large.
func splitToFit[T any](b *Batch, convert func(*Batch) (T, bool)) []T {
	if out, ok := convert(b); ok {
		return []T{out}
	}
	if b.Len <= 1 {
		panic(errs.New(errs.Invalid, "one row holds more than %d bytes of text or binary in one column", maxLen))
	}
	first := splitToFit(b.Slice(0, b.Len/2), convert)
	second := splitToFit(b.Slice(b.Len/2, b.Len), convert)
	return append(first, second...)
}

// storer lays out the vectors of one batch.
type storer struct {
	maxChars int
	tooLarge bool // some vector has more characters than that, so the result is of no use
}

func (s *storer) vector(v *Vector) *Vector {
	v = v.Expand()
	switch {
	case v.Type.Kind == Categorical:
		return s.categorical(v)
	case v.Type.IsBytes():
		return s.strings(v)
	case v.Type.Physical() == List:
		v = v.trimmed()
	}
	out := *v.Plain()
	out.Kids = collect(v.Kids, s.vector)
	out.Data = unpinned(out.Data)
	out.Valid = unpinned(out.Valid)
	return &out
}

func (s *storer) categorical(v *Vector) *Vector {
	v = v.categorized(v.Type.Categories)
	if v.Base.Layout == Flat && v.Base.Held {
		return v
	}
	values := s.vector(v.Base.As(Of(String)))
	return NewDict(v.Type, v.Codes(), values, v.Valid)
}

func (s *storer) strings(v *Vector) *Vector {
	flat, ok := v.toOffsets(s.maxChars)
	if !ok {
		s.tooLarge = true
		return v
	}
	unheld := *flat
	unheld.Held = false // the table that held the characters may be dropped
	out := *unheld.Compact()
	out.Held = true
	return &out
}
