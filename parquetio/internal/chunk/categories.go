package chunk

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// The dictionary page of an unordered categorical column lists the values that the chunk holds, in the order that
// the input's dictionary has. A value enters when a row first holds it, so that no other can reach the file. If one
// turns up too late for its place, the dictionary is sorted when the chunk ends, and the pages are renumbered.

// ranking remembers where the input listed each entry of a chunk's dictionary.
type ranking struct {
	ranks []int // by id
	taken map[int]bool
}

// unranked sorts after the entries that have a place.
const unranked = math.MaxInt

// admit adds these entries of an input's dictionary. It returns their positions, once each, and their ids.
func (b *byteArrays) admit(source arrow.ArrayData, positions []int) ([]int, []uint32) {
	slices.Sort(positions)
	positions = slices.Compact(positions)
	r := &b.ranking
	r.extend(b.dict.Len())
	ids := make([]uint32, len(positions))
	otherList := false // two values have one position, so what follows comes after all that is known
	for i, position := range positions {
		ids[i] = b.dict.Add(shred.Bytes(source, source.Offset()+position))
		if int(ids[i]) < len(r.ranks) {
			continue
		}
		otherList = otherList || r.taken[position]
		if otherList {
			r.ranks = append(r.ranks, unranked)
		} else {
			r.ranks = append(r.ranks, position)
			r.taken[position] = true
		}
	}
	return positions, ids
}

// extend accounts for the entries that came from plain strings.
func (r *ranking) extend(entries int) {
	if r.taken == nil {
		r.taken = map[int]bool{}
	}
	for len(r.ranks) < entries {
		r.ranks = append(r.ranks, unranked)
	}
}

// admitUntranslated gives a translation to each of these indices into source that lacks one.
func (b *byteArrays) admitUntranslated(source arrow.ArrayData, indices []uint32) {
	const pending = math.MaxUint32
	var fresh []int
	for _, index := range indices {
		if b.translations[index] == 0 {
			b.translations[index] = pending
			fresh = append(fresh, int(index))
		}
	}
	positions, ids := b.admit(source, fresh)
	for i, position := range positions {
		b.translations[position] = ids[i] + 1
	}
}

// sorted returns the dictionary page in the input's order, in a buffer of the pool, and the new id of each entry.
// It returns nil if the order is right already.
func (b *byteArrays) sorted() (page []byte, newIDs []uint32) {
	r := &b.ranking
	if slices.IsSorted(r.ranks) {
		return nil, nil
	}
	r.extend(b.dict.Len())
	order := make([]uint32, len(r.ranks))
	for id := range order {
		order[id] = uint32(id)
	}
	slices.SortStableFunc(order, func(x, y uint32) int { return cmp.Compare(r.ranks[x], r.ranks[y]) })
	page = pool.Get[byte](len(b.dict.Plain))[:0]
	newIDs = make([]uint32, len(order))
	for newID, id := range order {
		value := b.dict.Value(id)
		page = append(binary.LittleEndian.AppendUint32(page, uint32(len(value))), value...)
		newIDs[id] = uint32(newID)
	}
	return page, newIDs
}

// Renumber encodes the pages again if their dictionary was sorted after they were made. It comes before the
// chunk's other methods. The pages come out as they would have if the order had been known from the start.
func (c *Chunk) Renumber(s *Scratch) error {
	if c.newIDs == nil {
		return nil
	}
	w := Work{leaf: c.leaf, codec: c.codec}
	var ids []uint32
	defer func() { pool.Put(ids) }()
	highest := uint32(0)
	for _, p := range c.pages {
		if !p.indexed {
			continue
		}
		var old rle.Decoder
		old.Reset(p.indices[1:], int(p.indices[0]))
		if err := old.Read(pool.Resize(&ids, p.entries-p.nulls)); err != nil {
			return err
		}
		for i, id := range ids {
			ids[i] = c.newIDs[id]
			highest = max(highest, ids[i])
		}
		s.body = appendIndices(append(s.body[:0], p.levels...), ids, indexWidth(float64(highest+1)))
		pool.Put(p.bytes)
		if err := w.seal(p, format.DataPage, s.body, s); err != nil {
			return err
		}
	}
	return nil
}
