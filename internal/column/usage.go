package column

import "slices"

// Usage finds out which of the categories that some fields list are held by rows. The list of a Categorical only
// gives an order, and may name the values of rows that are gone. Whatever writes a list narrows it by a Usage first.
type Usage struct {
	fields  []Field
	columns []int      // the fields that have a Categorical with a list, at any depth
	leaves  [][]status // for each Categorical, depth first: the status of each of its categories
	counts  [statuses]int
}

// status is what is known of one category.
type status uint8

const (
	unused   status = iota
	doubted         // rows that held it are gone, and others may still hold it
	used            // a row holds it
	statuses        // counts the others
)

// NewUsage starts with every category unused.
func NewUsage(fields []Field) *Usage {
	u := &Usage{fields: fields}
	for i := range fields {
		lists := categoryLists(fields[i : i+1])
		if slices.ContainsFunc(lists, func(c *Categories) bool { return c.Len() > 0 }) {
			u.columns = append(u.columns, i)
		}
		for _, c := range lists {
			u.leaves = append(u.leaves, make([]status, c.Len()))
			u.counts[unused] += c.Len()
		}
	}
	return u
}

// categoryLists returns the list of each Categorical, depth first.
func categoryLists(fields []Field) (lists []*Categories) {
	for _, f := range fields {
		if f.Type.Kind == Categorical {
			lists = append(lists, f.Type.Categories)
		}
		lists = append(lists, categoryLists(f.Type.Fields)...)
	}
	return lists
}

// AnyCategorical reports whether any field is a Categorical or holds one.
func AnyCategorical(fields []Field) bool { return categoryLists(fields) != nil }

// Columns returns the columns that Add and Doubt look at. The others may be nil.
func (u *Usage) Columns() []int { return u.columns }

// AllUsed reports whether more rows could change nothing.
func (u *Usage) AllUsed() bool { return u.counts[unused] == 0 && u.counts[doubted] == 0 }

// InDoubt reports whether a category was doubted, and has not been seen since.
func (u *Usage) InDoubt() bool { return u.counts[doubted] > 0 }

// Add marks the categories that the rows of a batch hold as used.
func (u *Usage) Add(b *Batch) {
	u.eachHeld(b, func(s *status) { u.set(s, used) })
}

// Assume marks as used what other fields list, which have the same types.
func (u *Usage) Assume(fields []Field) {
	ours := categoryLists(u.fields)
	for leaf, theirs := range categoryLists(fields) {
		if ours[leaf].startsWith(theirs.Values()) { // as after an append, and then no text need be looked up
			for code := range theirs.Len() {
				u.set(&u.leaves[leaf][code], used)
			}
			continue
		}
		for _, text := range theirs.texts() {
			if code := ours[leaf].Code(text); code >= 0 {
				u.set(&u.leaves[leaf][code], used)
			}
		}
	}
}

// Doubt takes back the use of the categories in a batch of rows that are gone, until Add sees them in other rows.
func (u *Usage) Doubt(b *Batch) {
	u.eachHeld(b, func(s *status) {
		if *s == used {
			u.set(s, doubted)
		}
	})
}

func (u *Usage) set(s *status, to status) {
	u.counts[*s]--
	u.counts[to]++
	*s = to
}

// eachHeld visits the status of each listed category that some row of b holds.
func (u *Usage) eachHeld(b *Batch, visit func(*status)) {
	leaf := 0
	var walk func(v *Vector, t *Type)
	walk = func(v *Vector, t *Type) {
		switch {
		case v == nil || v.Type.Kind == Null:
			leaf += len(categoryLists([]Field{{Type: t}}))
		case t.Kind == Categorical:
			for _, code := range t.Categories.heldBy(v) {
				visit(&u.leaves[leaf][code])
			}
			leaf++
		case t.Physical() == List:
			walk(v.elems(), t.Elem())
		default:
			for i, f := range t.Fields {
				walk(v.Kids[i], f.Type)
			}
		}
	}
	for i, f := range u.fields {
		var v *Vector
		if _, listed := slices.BinarySearch(u.columns, i); listed {
			v = b.Cols[i].Scrubbed()
		}
		walk(v, f.Type)
	}
}

// Fields returns the fields with only the used categories listed, in their order.
func (u *Usage) Fields() []Field {
	if u.AllUsed() {
		return u.fields
	}
	leaves := u.leaves
	return MapLeaves(u.fields, func(t *Type) *Type {
		if t.Kind != Categorical {
			return t
		}
		var texts []string
		for code, s := range leaves[0] {
			if s == used {
				texts = append(texts, t.Categories.Values().Text(code))
			}
		}
		leaves = leaves[1:]
		if len(texts) == t.Categories.Len() {
			return t
		}
		narrowed := *t
		narrowed.Categories = CategoriesOf(texts...)
		return &narrowed
	})
}

// heldBy returns the codes of the categories that the rows of v hold.
func (c *Categories) heldBy(v *Vector) []int32 {
	v = v.ToDict()
	held := v.usedCodes()
	if v.Base == c.Values() {
		return held
	}
	codes := collect(held, func(entry int32) int32 { return c.Code(v.Base.Text(int(entry))) })
	return onlyListed(codes)
}

// sparseDictionary is the number of entries for each row past which a pass over a dictionary is avoided.
const sparseDictionary = 64

// usedCodes returns the entries of a dictionary that its rows hold, ascending.
func (v *Vector) usedCodes() []int32 {
	codes := v.Codes()
	if v.Base.Len > sparseDictionary*v.Len {
		held := gather(codes, v.Valid.Rows(v.Len))
		slices.Sort(held)
		return slices.Compact(held)
	}
	seen := NewBitmap(v.Base.Len)
	missing := v.Base.Len
	for i := 0; i < len(codes) && missing > 0; i++ {
		if code := int(codes[i]); !seen.Get(code) && v.Valid.Has(i) {
			seen.Set(code)
			missing--
		}
	}
	return seen.Rows(v.Base.Len)
}

// usedValues returns text as a dictionary of the values that its rows hold, in the order of the one that it has.
func (v *Vector) usedValues() *Vector {
	v = v.ToDict()
	held := v.usedCodes()
	if len(held) == v.Base.Len {
		return v
	}
	distinct := newInterner(Of(String))
	distinct.codes(v.Base.Take(held)) // numbers the values in the dictionary's order
	codes := distinct.codes(v)
	return NewDict(v.Type, codes, distinct.values.Finish(), v.Valid)
}
