package jsonio

import (
	"cmp"
	"context"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// shape is what all the values at one place of the records have shown, such as those of one key.
// Shapes merge to the same result in any order, so it does not matter which worker is first.
type shape struct {
	kinds   kind
	numbers numbers
	texts   texts
	// Objects have members until they have too many keys between them. Then they are a map, and have items.
	members map[string]*member
	items   *shape // the elements of arrays, or the values of a map
}

// anyKind is the kinds of a shape that stays JSON whatever follows.
const anyKind = isBool | isNumber | isString | isArray | isObject

// member is one key of a shape's objects.
type member struct {
	shape
	first place
}

// place orders keys by where they are first met.
type place struct{ file, chunk, token int32 }

func (a place) compare(b place) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.chunk, b.chunk), cmp.Compare(a.token, b.token))
}

// keyLimits holds the most keys that objects can have before they are a map.
type keyLimits struct{ record, nested int }

func (l keyLimits) inner() keyLimits { return keyLimits{l.nested, l.nested} }

// addKinds reports whether the values are still of one kind, so that there is more to learn of them.
func (s *shape) addKinds(kinds kind) bool {
	if s.kinds == isNull || s.kinds == kinds {
		s.kinds = kinds
	} else {
		*s = shape{kinds: anyKind}
	}
	return s.kinds != anyKind
}

func (s *shape) ensureItems() *shape {
	if s.items == nil {
		s.items = &shape{}
	}
	return s.items
}

// merge takes in another shape, which must not be used afterwards.
func (s *shape) merge(other *shape, limits keyLimits) {
	if other.kinds == isNull || !s.addKinds(other.kinds) {
		return
	}
	s.numbers.merge(other.numbers)
	s.texts |= other.texts
	if other.items != nil {
		s.becomeMap(limits)
		s.items.merge(other.items, limits.inner())
	}
	for name, m := range other.members {
		own := s.members[name]
		switch {
		case s.items != nil:
			s.items.merge(&m.shape, limits.inner())
		case own == nil:
			s.addMember(name, m, limits)
		default:
			own.merge(&m.shape, limits.inner())
			if m.first.compare(own.first) < 0 {
				own.first = m.first
			}
		}
	}
}

func (s *shape) addMember(name string, m *member, limits keyLimits) {
	if s.members == nil {
		s.members = map[string]*member{}
	}
	s.members[name] = m
	if len(s.members) > limits.record {
		s.becomeMap(limits)
	}
}

// becomeMap merges the members, if there are any, into the items.
func (s *shape) becomeMap(limits keyLimits) {
	items := s.ensureItems()
	for _, m := range s.members {
		items.merge(&m.shape, limits.inner())
	}
	s.members = nil
}

// fieldCount counts the members at all depths.
func (s *shape) fieldCount() int {
	count := len(s.members)
	for _, m := range s.members {
		count += m.fieldCount()
	}
	if s.items != nil {
		count += s.items.fieldCount()
	}
	return count
}

// setFile says which of the files that are read together a shape is of.
func (s *shape) setFile(file int32) {
	for _, m := range s.members {
		m.first.file = file
		m.setFile(file)
	}
	if s.items != nil {
		s.items.setFile(file)
	}
}

// examiner finds the shape of a chunk's records.
type examiner struct {
	*chunk
	ctx     context.Context
	limits  keyLimits
	members int   // made so far
	items   int   // of arrays, seen so far
	fatal   error // a cancellation, or a lack of memory
	// recent has the member that each key was last found to be, which saves looking it up by name.
	recent []ownedMember
}

type ownedMember struct {
	owner  *shape
	member *member
}

func shapeOf(ctx context.Context, c *chunk, limits keyLimits) (*shape, error) {
	e := examiner{chunk: c, ctx: ctx, limits: limits, recent: make([]ownedMember, len(c.keys.keys))}
	root := &shape{}
	for _, record := range c.records {
		e.add(root, record, 0)
	}
	return root, e.fatal
}

func (e *examiner) add(s *shape, index int32, depth int) {
	t := &e.tape[index]
	if t.kind == isNull || s.kinds != t.kind && !s.addKinds(t.kind) {
		return
	}
	switch {
	case t.kind == isNumber:
		s.numbers.add(e.raw(t))
	case t.kind == isString:
		if s.texts&plainText == 0 {
			s.texts |= factsOf(mem.String(e.content(t)))
		}
	case t.kind == isBool:
	case depth == maxTypeDepth:
		s.addKinds(anyKind)
	case t.kind == isArray:
		items := s.ensureItems()
		for item := index + 1; item < t.next && e.goesOn(); item = e.tape[item].next {
			e.add(items, item, depth+1)
		}
	default:
		for item := index + 1; item < t.next && e.fatal == nil; item = e.tape[item].next {
			e.add(e.shapeOfMember(s, item, depth), item, depth+1)
		}
	}
}

// goesOn counts an item, and reports false after a fatal error.
func (e *examiner) goesOn() bool {
	const itemsPerPoll = 1 << 16
	e.items++
	if e.items%itemsPerPoll == 0 && e.fatal == nil {
		e.fatal = e.ctx.Err()
	}
	return e.fatal == nil
}

// shapeOfMember returns the shape that takes a value of an object whose shape is s.
func (e *examiner) shapeOfMember(s *shape, index int32, depth int) *shape {
	if s.items != nil {
		return s.items
	}
	key := e.tape[index].key
	recent := &e.recent[key]
	if recent.owner == s {
		return &recent.member.shape
	}
	name := e.keys.name(key)
	m := s.members[name]
	if m == nil {
		limits := e.limits
		if depth > 0 {
			limits = limits.inner()
		}
		e.fatal = e.claimAt(e.members, memberBytes)
		e.members++
		m = &member{first: place{chunk: int32(e.index), token: index}}
		s.addMember(strings.Clone(name), m, limits)
	}
	if s.items != nil {
		return s.items
	}
	*recent = ownedMember{owner: s, member: m}
	return &m.shape
}
