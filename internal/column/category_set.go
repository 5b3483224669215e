package column

import (
	"maps"
	"slices"
	"strings"
)

// CategorySet gathers the values that rows hold in each Categorical, whether or not its field lists them.
type CategorySet struct {
	fields []Field
	leaves []map[string]int // for each Categorical, depth first: how many texts came before each
}

// NewCategorySet starts with no values.
func NewCategorySet(fields []Field) *CategorySet {
	s := &CategorySet{fields: fields}
	for range categoryLists(fields) {
		s.leaves = append(s.leaves, map[string]int{})
	}
	return s
}

// Add gathers the values of a batch.
func (s *CategorySet) Add(b *Batch) {
	leaves := s.leaves
	for i, f := range s.fields {
		if AnyCategorical(s.fields[i : i+1]) {
			leaves = gatherCategories(leaves, b.Cols[i].Scrubbed(), f.Type)
		}
	}
}

// gatherCategories adds to the leaves of one type, and returns those that come after them.
func gatherCategories(leaves []map[string]int, v *Vector, t *Type) []map[string]int {
	switch {
	case v.Type.Kind == Null:
		return leaves[len(categoryLists([]Field{{Type: t}})):]
	case t.Kind == Categorical:
		seen := leaves[0]
		values := v.Expand().usedValues().Base
		for i := range values.Len {
			if _, isKnown := seen[values.Text(i)]; !isKnown {
				seen[strings.Clone(values.Text(i))] = len(seen)
			}
		}
		return leaves[1:]
	case t.Physical() == List:
		return gatherCategories(leaves, v.Expand().elems(), t.Elem())
	}
	for i, f := range t.Fields {
		leaves = gatherCategories(leaves, v.Expand().Kids[i], f.Type)
	}
	return leaves
}

// Fields returns fields that list exactly the gathered values: those that were listed in their order, then the rest.
func (s *CategorySet) Fields() []Field {
	leaves := s.leaves
	return MapLeaves(s.fields, func(t *Type) *Type {
		if t.Kind != Categorical {
			return t
		}
		seen := leaves[0]
		leaves = leaves[1:]
		position := func(text string) int {
			if code := t.Categories.Code(text); code >= 0 {
				return int(code)
			}
			return t.Categories.Len() + seen[text]
		}
		texts := slices.SortedFunc(maps.Keys(seen), func(a, b string) int { return position(a) - position(b) })
		listed := *t
		listed.Categories = CategoriesOf(texts...)
		return &listed
	})
}
