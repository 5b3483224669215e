package kernel

import (
	"math"
	"math/bits"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// KeyTable numbers the distinct rows of some key columns from 0, in the order met. Nulls equal each other.
//
// Every column is first turned into lanes of integers. While the lanes' ranges fit 64 bits together, a row
// is one packed word, which indexes an array if the range is dense and is hashed if not. Wider rows are
// hashed and compared lane by lane. A value outside its lane's range makes the table choose again.
type KeyTable struct {
	cols    []keyColumn
	lanes   []keyLane
	n, more int
	poll    func()
	own     KeyFinder
	fresh   []int32
	direct  []int32      // by packed word: the id plus one
	packed  []packedSlot // one of these three is in use
	tagged  []uint64     // half a hash, then the id plus one
}

type keyLane struct {
	values []int64 // by id; nil while every value is 0
	needed laneSpan
	// The span in use is the one needed, or wider if the words are hashed and have bits to spare.
	laneSpan
	shift uint8
}

// laneSpan is the 2^bits integers from base on. It may wrap around.
type laneSpan struct {
	base int64
	bits uint8
}

type packedSlot struct {
	word uint64
	id   int32 // plus one
}

const (
	// directSparsity is how many array entries per key still beat hashing.
	directSparsity = 24
	// pollRows is how many rows a long kernel handles between two calls of its poll function.
	pollRows  = 1 << 16
	fibonacci = 0x9e3779b97f4a7c15
)

// NewKeyTable returns an empty table. Long rebuilds call poll, which may panic to give up.
func NewKeyTable(types []*column.Type, poll func()) *KeyTable {
	t := &KeyTable{poll: poll}
	lanes := 0
	for _, typ := range types {
		c := newKeyColumn(typ, lanes, poll)
		t.cols, lanes = append(t.cols, c), lanes+c.width()
	}
	t.lanes = make([]keyLane, lanes)
	t.own = *t.NewFinder()
	return t
}

// Len returns the number of distinct keys.
func (t *KeyTable) Len() int { return t.n }

// Size returns the bytes held.
func (t *KeyTable) Size() int64 {
	size := int64(4*len(t.direct) + 16*len(t.packed) + 8*len(t.tagged))
	for i := range t.lanes {
		size += int64(8 * cap(t.lanes[i].values))
	}
	for i := range t.cols {
		size += t.cols[i].size()
	}
	return size
}

// Insert writes the number of each row's key to ids, adding the keys that are new. more is how many
// further new keys are expected from later calls. It returns the rows that were new, until the next call.
func (t *KeyTable) Insert(keys []*column.Vector, ids []int32, more int) (fresh []int32) {
	if len(ids) == 0 {
		return nil
	}
	if t.n+len(ids) >= math.MaxInt32 {
		panic(errs.New(errs.Invalid, "more than %d distinct keys in one table", math.MaxInt32))
	}
	f := &t.own
	t.more = more
	f.encode(keys, len(ids), true)
	slots := len(t.packed) + len(t.tagged)
	full := t.direct == nil && (2*t.n > slots || 4*(t.n+len(ids)) > 3*slots)
	if full || t.tagged == nil && !f.pack(len(ids)) {
		t.replan(f.in, len(ids))
		if t.tagged == nil {
			f.pack(len(ids))
		}
	}
	t.fresh = slices.Grow(t.fresh[:0], len(ids))
	switch {
	case t.direct != nil:
		t.insertDirect(f.words, ids)
	case t.packed != nil:
		t.insertPacked(f.words, ids)
	default:
		f.hash(len(ids))
		t.insertTagged(f.in, f.words, ids)
		return t.fresh
	}
	t.store(f.in, t.fresh)
	return t.fresh
}

func (t *KeyTable) insertDirect(words []uint64, ids []int32) {
	direct, fresh, n := t.direct, t.fresh, int32(t.n)
	for i, w := range words[:len(ids)] {
		id := direct[w]
		if id == 0 {
			n++
			id, direct[w], fresh = n, n, append(fresh, int32(i))
		}
		ids[i] = id - 1
	}
	t.fresh = fresh
}

// home returns where a word's search begins in a table of 2^(64-shift) slots.
func home(word uint64, shift int) int { return int((word ^ word>>32) * fibonacci >> (shift & 63)) }

func slotShift(slots int) int { return 64 - bits.TrailingZeros(uint(slots)) }

func (t *KeyTable) insertPacked(words []uint64, ids []int32) {
	slots, fresh, n := t.packed, t.fresh, int32(t.n)
	shift, mask := slotShift(len(slots)), len(slots)-1
	for i, w := range words[:len(ids)] {
		at := home(w, shift)
		for slots[at].id != 0 && slots[at].word != w {
			at = (at + 1) & mask
		}
		if slots[at].id == 0 {
			n++
			slots[at], fresh = packedSlot{w, n}, append(fresh, int32(i))
		}
		ids[i] = slots[at].id - 1
	}
	t.fresh = fresh
}

func (t *KeyTable) insertTagged(in [][]int64, hashes []uint64, ids []int32) {
	for i, h := range hashes[:len(ids)] {
		at := t.searchTagged(in, i, h)
		if t.tagged[at] == 0 {
			t.fresh = append(t.fresh, int32(i))
			t.store(in, t.fresh[len(t.fresh)-1:])
			t.tagged[at] = h<<32 | uint64(t.n)
		}
		ids[i] = int32(t.tagged[at]) - 1
	}
}

// searchTagged returns the slot that holds a row's key, or the empty one where it belongs.
func (t *KeyTable) searchTagged(in [][]int64, row int, hash uint64) int {
	mask := len(t.tagged) - 1
	for at := int(hash>>32) & mask; ; at = (at + 1) & mask {
		if s := t.tagged[at]; s == 0 || uint32(s>>32) == uint32(hash) && t.holds(int(int32(s))-1, in, row) {
			return at
		}
	}
}

func (t *KeyTable) holds(id int, in [][]int64, row int) bool {
	for l, lane := range in {
		if laneAt(lane, row) != laneAt(t.lanes[l].values, id) {
			return false
		}
	}
	return true
}

func laneAt(lane []int64, i int) int64 {
	if lane == nil {
		return 0
	}
	return lane[i]
}

// store appends rows of the input to the lanes.
func (t *KeyTable) store(in [][]int64, rows []int32) {
	if len(rows) == 0 {
		return
	}
	end := t.n + len(rows)
	for l, src := range in {
		lane := &t.lanes[l]
		if src == nil && lane.values == nil {
			continue
		}
		if cap(lane.values) < end {
			grown := mem.Raw[int64](max(2*t.n, end+t.more))
			clear(grown[copy(grown, lane.values):t.n])
			lane.values = grown
		}
		lane.values = lane.values[:end]
		for k, r := range rows {
			lane.values[t.n+k] = laneAt(src, int(r))
		}
	}
	t.n = end
}

// replan fits the lanes' ranges to what is stored and what comes in, and rebuilds the index with room to spare.
func (t *KeyTable) replan(in [][]int64, rows int) {
	total, varying := 0, 0
	for l := range t.lanes {
		lane := &t.lanes[l]
		lane.cover(in[l], t.n, t.poll)
		total, varying = total+int(lane.needed.bits), varying+min(int(lane.needed.bits), 1)
	}
	t.direct, t.packed, t.tagged = nil, nil, nil
	slots, spare := 1<<bits.Len(uint(max(2*t.n, 4*(t.n+rows+t.more)/3, 7))), 0
	// The keys to come may lie anywhere, so they justify only so much of an array.
	keys := t.n + rows + min(t.more, 3*(t.n+rows))
	switch {
	case total < 32 && 1<<total <= directSparsity*keys:
		t.direct = emptySlots[int32](1<<total, t.poll)
	case total <= 64:
		t.packed, spare = emptySlots[packedSlot](slots, t.poll), (64-total)/max(varying, 1)
	default:
		t.tagged = emptySlots[uint64](slots, t.poll)
	}
	shift := 0
	for l := range t.lanes {
		lane := &t.lanes[l]
		if lane.laneSpan = lane.needed; lane.bits > 0 && spare > 0 {
			lane.base -= int64(1)<<(int(lane.bits)+spare-1) - int64(1)<<(lane.bits-1)
			lane.bits += uint8(spare)
		}
		lane.shift, shift = uint8(min(shift, 64)), shift+int(lane.bits)
	}
	f := t.NewFinder()
	for lo := 0; lo < t.n; lo += column.BatchRows {
		t.poll()
		hi := min(lo+column.BatchRows, t.n)
		for l := range t.lanes {
			if values := t.lanes[l].values; values != nil {
				f.in[l] = values[lo:hi]
			}
		}
		t.reindex(f, lo, hi)
	}
}

func (t *KeyTable) reindex(f *KeyFinder, lo, hi int) {
	if t.tagged != nil {
		f.hash(hi - lo)
		for i, h := range f.words {
			at := int(h>>32) & (len(t.tagged) - 1)
			for t.tagged[at] != 0 {
				at = (at + 1) & (len(t.tagged) - 1)
			}
			t.tagged[at] = h<<32 | uint64(lo+i+1)
		}
		return
	}
	f.pack(hi - lo)
	shift := slotShift(len(t.packed))
	for i, w := range f.words {
		if t.direct != nil {
			t.direct[w] = int32(lo + i + 1)
			continue
		}
		at := home(w, shift)
		for t.packed[at].id != 0 {
			at = (at + 1) & (len(t.packed) - 1)
		}
		t.packed[at] = packedSlot{w, int32(lo + i + 1)}
	}
}

// cover widens the span needed to hold what is stored and what comes in. A span at least doubles when it
// grows, so it grows rarely.
func (l *keyLane) cover(in []int64, stored int, poll func()) {
	lo, hi := laneRange(in)
	if stored == 0 {
		l.needed = laneSpan{lo, uint8(bits.Len64(uint64(hi - lo)))}
		return
	}
	if l.values == nil {
		lo, hi = min(lo, 0), max(hi, 0)
	}
	for run := range slices.Chunk(l.values, pollRows) {
		poll()
		least, most := laneRange(run)
		lo, hi = min(lo, least), max(hi, most)
	}
	s := &l.needed
	if s.bits == 64 || uint64(lo-s.base) <= uint64(hi-s.base) && uint64(hi-s.base)>>s.bits == 0 {
		return
	}
	downwards := uint64(lo-s.base)>>s.bits != 0
	s.base, s.bits = lo, max(uint8(bits.Len64(uint64(hi-lo))), s.bits+1)
	if downwards {
		s.base = hi - int64(^uint64(0)>>(64-s.bits))
	}
}

func laneRange(lane []int64) (lo, hi int64) {
	if len(lane) == 0 {
		return 0, 0
	}
	lo, hi = lane[0], lane[0]
	for _, x := range lane {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Keys returns the keys with the given numbers. Many goroutines may call it once inserting is over.
func (t *KeyTable) Keys(ids []int32) []*column.Vector {
	out := make([]*column.Vector, len(t.cols))
	for i := range out {
		out[i] = t.cols[i].decode(t.lanes, ids)
	}
	return out
}

// emptySlots is make for a table that is read before it is written. A fresh page that is read first faults
// twice, so they are all written here.
func emptySlots[T any](n int, poll func()) []T {
	slots := mem.Raw[T](n)
	for run := range slices.Chunk(slots, pollRows) {
		poll()
		clear(run)
	}
	return slots
}
