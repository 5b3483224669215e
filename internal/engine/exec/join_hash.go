package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// hashJoin serves a join that has keys.
//
//  1. Number the distinct keys of the right rows, and note the first row of each.
//  2. If a key has several rows and they all count, list the rows of each key.
//  3. Look up the key of each left row.
//  4. Settle the row at once if its key's first row decides it. Otherwise its candidates are the rows of its key.
//  5. For a three-valued mark, note the left rows for which In is null against some right row.
type hashJoin struct {
	*joinTable
	first []int32 // by key number plus one: a row with that key, or -1

	// For a three-valued mark: the keys without In, and what In.Right holds for each, by key number plus one.
	outer      keyIndex
	outerFacts []inFacts
}

// inFacts says whether some right rows exist, and whether In.Right is null in one of them.
type inFacts struct{ any, null bool }

func (h *hashJoin) name() string { return "the hash join" }

func (h *hashJoin) build() error {
	ids := h.indexKeys()
	h.findFirst(ids)
	if !h.unique && !h.onlyKeysCount() {
		h.byKey = kernel.NewBuckets(ids, h.keys.n, h.poll)
	}
	if h.hashedIn && len(h.Keys) > 0 {
		h.indexOuterKeys()
	}
	return nil
}

// findFirst notes the first row of each key, and whether any key has a second.
func (h *hashJoin) findFirst(ids []int32) {
	first := mem.Raw[int32](h.keys.n + 1)
	fill(first, -1)
	extra := 0 // the rows that have a key, less the keys that have a row
	for row, id := range slices.Backward(ids) {
		h.pollAt(row)
		first[id+1] = int32(row)
		extra += int(column.Bit(id >= 0))
	}
	first[0] = -1
	for _, row := range first {
		extra -= int(column.Bit(row >= 0))
	}
	h.first = first
	h.unique = extra == 0
}

func (h *hashJoin) indexOuterKeys() {
	var ids []int32
	h.outer, ids = h.index(pick.At(h.rows.Cols, h.right.keys[:len(h.Keys)]), h.rows.Len)
	h.outerFacts = make([]inFacts, h.outer.n+1)
	values := h.rows.Cols[h.right.in]
	for row, id := range ids {
		if id >= 0 {
			facts := &h.outerFacts[id+1]
			facts.any = true
			facts.null = facts.null || values.IsNull(row)
		}
	}
}

func (h *hashJoin) newMatcher(p *probe) matcher {
	find := h.keys.finder()
	findOuter := h.outer.finder()
	return func() error {
		p.lookUp(find, h.left.keys)
		switch {
		case p.firstRowDecides():
			h.matchFirst(p)
		case h.unique:
			return h.testFirst(p)
		default:
			p.waitOnKeys()
		}
		if h.hashedIn {
			p.lookUp(findOuter, h.left.keys[:len(h.Keys)])
			h.noteUnknown(p)
		}
		return nil
	}
}

// matchFirst matches each left row with the first row of its key, and marks every right row of that key.
func (h *hashJoin) matchFirst(p *probe) {
	first := h.first
	match := p.match[:len(p.ids)]
	for i, id := range p.ids {
		match[i] = first[id+1]
	}
	switch {
	case h.matched == nil:
	case h.unique:
		h.mark(match)
	default:
		for i, row := range match {
			if row >= 0 && !h.isMatched(row) {
				h.mark(h.byKey.Of(int(p.ids[i])))
			}
		}
	}
}

// testFirst tests each left row against the only row of its key.
func (h *hashJoin) testFirst(p *probe) error {
	fill(p.match, -1)
	lefts, rights := p.lefts[:0], p.rights[:0]
	first := h.first
	for i, id := range p.ids {
		if row := first[id+1]; row >= 0 {
			lefts = append(lefts, int32(i))
			rights = append(rights, row)
		}
	}
	p.lefts, p.rights = lefts, rights
	return p.test()
}

// noteUnknown does step 5. p.ids holds the numbers of the outer keys.
func (h *hashJoin) noteUnknown(p *probe) {
	facts := h.outerFacts
	if facts == nil { // there are no outer keys, so every left row has the number 0
		facts = []inFacts{1: {any: h.rightSeen.Load(), null: h.nullSeen.Load()}}
	}
	left := p.batch.Cols[h.left.in]
	for i, id := range p.ids {
		p.unknown.Put(i, facts[id+1].null || facts[id+1].any && left.IsNull(i))
	}
}
