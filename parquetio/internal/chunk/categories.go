package chunk

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rle"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/shred"
)

// The dictionary page of an unordered categorical column lists the values that the chunk holds, in the order that
// the input's dictionary has. A value enters when a row first holds it, so that no other can reach the file. If one
// turns up too late for its place, the dictionary is sorted when the chunk ends, and the pages are renumbered.

// inputOrder remembers where the input listed each entry of a chunk's dictionary. The dictionaries of several records
// count as one list for as long as they agree. Where they do not, each one's values follow those of the one before.
type inputOrder struct {
	places  []place         // by id
	source  arrow.ArrayData // the latest dictionary, which is only compared
	sources int             // so far
	agreed  int             // the position before which no two of them were seen to differ
}

// place is a position in a list, which is 0 for the one that all sources share.
type place struct{ list, position int }

// unplaced is the place of a value that came as a plain string.
var unplaced = place{list: math.MaxInt}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.list, q.list), cmp.Compare(p.position, q.position))
}

// extend adds a place for each of so many entries that lacks one.
func (o *inputOrder) extend(entries int) {
	for len(o.places) < entries {
		o.places = append(o.places, unplaced)
	}
}

// follow makes source the latest dictionary, and finds out how far it agrees with the earlier ones.
func (b *byteArrays) follow(source arrow.ArrayData) {
	o := &b.inputOrder
	if source == o.source {
		return
	}
	if o.source == nil {
		o.agreed = math.MaxInt
	}
	o.source = source
	o.sources++
	for id := 0; id < len(o.places) && o.agreed > 0; id++ {
		known := o.places[id]
		if known.list != 0 || known.position >= min(o.agreed, source.Len()) {
			continue
		}
		if !bytes.Equal(b.dict.Value(uint32(id)), entryOf(source, known.position)) {
			o.agreed = known.position
		}
	}
}

func entryOf(dictionary arrow.ArrayData, position int) []byte {
	if valid := arrowbuf.Validity(dictionary); valid != nil && !bitutil.BitIsSet(valid, dictionary.Offset()+position) {
		return nil // nothing has checked what a null's view points at
	}
	return shred.Bytes(dictionary, dictionary.Offset()+position)
}

// admit adds these entries of an input's dictionary. It returns their positions, once each, and their ids.
func (b *byteArrays) admit(source arrow.ArrayData, positions []int) ([]int, []uint32) {
	b.follow(source)
	slices.Sort(positions)
	positions = slices.Compact(positions)
	o := &b.inputOrder
	ids := make([]uint32, len(positions))
	for i, position := range positions {
		ids[i] = b.dict.Add(entryOf(source, position))
		o.extend(b.dict.Len())
		here := place{position: position}
		if position >= o.agreed {
			here.list = o.sources
		}
		if here.compare(o.places[ids[i]]) < 0 {
			o.places[ids[i]] = here
		}
	}
	return positions, ids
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
	o := &b.inputOrder
	if slices.IsSortedFunc(o.places, place.compare) {
		return nil, nil
	}
	o.extend(b.dict.Len())
	order := make([]uint32, len(o.places))
	for id := range order {
		order[id] = uint32(id)
	}
	slices.SortStableFunc(order, func(x, y uint32) int { return o.places[x].compare(o.places[y]) })
	page = pool.Get[byte](len(b.dict.Plain))[:0]
	newIDs = make([]uint32, len(order))
	for newID, id := range order {
		value := b.dict.Value(id)
		page = binary.LittleEndian.AppendUint32(page, uint32(len(value)))
		page = append(page, value...)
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
		if !p.indexed() {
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
		s.values = appendIndices(s.values[:0], ids, indexWidth(float64(highest+1)))
		pool.Put(p.bytes)
		if err := w.finishPage(p, format.DataPage, codec.Page{Levels: p.levels, Values: s.values}, s); err != nil {
			return err
		}
	}
	return nil
}
