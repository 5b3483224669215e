package kernel

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Matching a vector avoids calling Matches for each row. If the pattern starts with a literal, most rows fail on their
// first bytes. Otherwise one literal from its middle, the needle, is searched for in the characters of many rows at
// once, and only the rows where it turns up are tested.

const (
	viewBytes = len(column.View{})
	// viewLengthBytes is the size of the length that comes before an inline value in its view.
	viewLengthBytes = viewBytes - column.InlineBytes
	// maxSearchGap is how many unrelated bytes may lie between two values that are searched as one text.
	maxSearchGap = 256
	// skipRows is how many rows at a time searchRun passes over, on its way to the row of a hit.
	skipRows = 8
)

// Match tests each row.
func (l *Like) Match(v *column.Vector) *column.Vector {
	return column.NewBool(l.matchBits(v.Expand()), v.Len, v.Valid)
}

func (l *Like) matchBits(v *column.Vector) column.Bitmap {
	if out, ok := testDictionary(v, l.matchBits); ok {
		return out
	}
	v = v.Plain()
	out := column.NewBitmap(v.Len)
	prefix := l.segments[0][0]
	needle := l.needle()
	switch {
	case l.fold || len(prefix) == 0 && len(needle) == 0:
		for i := range v.Len {
			out.Put(i, l.Matches(v.Bytes(i)))
		}
	case len(prefix) > 0 && v.Layout == column.Flat:
		l.matchPrefixInOffsets(out, v, prefix)
	case len(prefix) > 0:
		l.matchPrefixInViews(out, v, prefix)
	case v.Layout == column.Flat:
		l.searchOffsets(out, v, needle)
	default:
		l.searchViews(out, v, needle)
	}
	return out
}

// needle returns the longest literal between the first % and the last. Every matching value contains it.
func (l *Like) needle() (longest []byte) {
	for i := 1; i < len(l.segments)-1; i++ {
		for _, literal := range l.segments[i] {
			if len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

// onlyPrefix reports whether the pattern has the form 'literal%'.
func (l *Like) onlyPrefix() bool {
	return len(l.segments) == 2 && len(l.segments[0]) == 1 && l.segments[1].empty()
}

// onlyInfix reports whether the pattern has the form '%literal%'.
func (l *Like) onlyInfix() bool {
	return len(l.segments) == 3 && l.segments[0].empty() && len(l.segments[1]) == 1 && l.segments[2].empty()
}

// matchPrefixInOffsets rules rows out by their length and their first byte, before it makes any call.
func (l *Like) matchPrefixInOffsets(out column.Bitmap, v *column.Vector, prefix []byte) {
	onlyPrefix := l.onlyPrefix()
	offsets := v.Offsets()
	for i := range v.Len {
		value := v.Chars[offsets[i]:offsets[i+1]]
		if len(value) >= len(prefix) && value[0] == prefix[0] && bytes.HasPrefix(value, prefix) {
			out.Put(i, onlyPrefix || l.Matches(value))
		}
	}
}

// matchPrefixInViews rules rows out by their first bytes, which a view holds in itself.
func (l *Like) matchPrefixInViews(out column.Bitmap, v *column.Vector, prefix []byte) {
	onlyPrefix := l.onlyPrefix()
	// If the pattern's prefix is shorter than a view's, the shift drops the bytes that follow it.
	var head [prefixBytes]byte
	known := copy(head[:], prefix)
	shift := 8 * (prefixBytes - known)
	want := binary.BigEndian.Uint32(head[:]) >> shift
	views := v.Views()
	for i := range views {
		w := &views[i]
		if w.Prefix()>>shift != want || w.Len() < len(prefix) {
			continue
		}
		if onlyPrefix {
			out.Put(i, len(prefix) <= prefixBytes || bytes.HasPrefix(w.Bytes(v.Blocks), prefix))
		} else {
			out.Put(i, l.Matches(w.Bytes(v.Blocks)))
		}
	}
}

// confirm tests a value near which the needle turned up, at bytes from the value's start. A search runs across
// values, so the hit may lie partly or wholly outside this one.
func (l *Like) confirm(value, needle []byte, at int) bool {
	if l.onlyInfix() && at >= 0 && at+len(needle) <= len(value) {
		return true
	}
	return l.Matches(value)
}

// searchOffsets searches all the characters as one text. After a hit, it goes on from the next row.
func (l *Like) searchOffsets(out column.Bitmap, v *column.Vector, needle []byte) {
	offsets := v.Offsets()
	for row := 0; row < v.Len; row++ {
		at := simd.Index(v.Chars[offsets[row]:offsets[v.Len]], needle)
		if at < 0 {
			return
		}
		at += int(offsets[row])
		for int(offsets[row+1]) <= at {
			row++
		}
		value := v.Chars[offsets[row]:offsets[row+1]]
		out.Put(row, l.confirm(value, needle, at-int(offsets[row])))
	}
}

// searchViews searches the inline values and the long ones separately, because they lie in different memory.
func (l *Like) searchViews(out column.Bitmap, v *column.Vector, needle []byte) {
	views := v.Views()
	// Every row is written, and only a long one is kept, so the list needs one spare element.
	longRows := mem.Raw[int32](v.Len + 1)
	n := 0
	for i := range views {
		longRows[n] = int32(i)
		n += int(column.Bit(views[i].Len() > column.InlineBytes))
	}
	if n < len(views) {
		l.searchInline(out, v, needle)
	}
	l.searchLong(out, v, longRows[:n], needle)
}

// searchInline searches the array of views itself as one text, and ignores hits in the views of long values.
func (l *Like) searchInline(out column.Bitmap, v *column.Vector, needle []byte) {
	views := v.Views()
	for row := 0; row < len(views); row++ {
		at := simd.Index(v.Data[row*viewBytes:len(views)*viewBytes], needle)
		if at < 0 {
			return
		}
		row += at / viewBytes
		if views[row].Len() <= column.InlineBytes {
			out.Put(row, l.confirm(views[row].Bytes(nil), needle, at%viewBytes-viewLengthBytes))
		}
	}
}

// searchLong cuts rows into runs whose values follow each other closely in one block, as those of a Parquet page do,
// and searches each run as one text.
func (l *Like) searchLong(out column.Bitmap, v *column.Vector, rows []int32, needle []byte) {
	views := v.Views()
	// An address has the block in its high half and the offset in its low half. So one unsigned subtraction tells
	// whether a value lies in the same block as the one before, after it, and near it.
	address := func(row int32) uint64 { return bits.RotateLeft64(views[row].Tail(), 32) }
	for len(rows) > 0 {
		end := address(rows[0])
		n := 0
		for ; n < len(rows) && address(rows[n])-end <= maxSearchGap; n++ {
			end = address(rows[n]) + uint64(views[rows[n]].Len())
		}
		text := v.Blocks[end>>32][:uint32(end)]
		l.searchRun(out, views, rows[:n], text, needle)
		rows = rows[n:]
	}
}

// searchRun tests rows whose values lie in text in ascending order.
func (l *Like) searchRun(out column.Bitmap, views []column.View, rows []int32, text, needle []byte) {
	start := func(k int) int { return int(views[rows[k]].Tail() >> 32) }
	for k := 0; k < len(rows); k++ {
		at := simd.Index(text[start(k):], needle)
		if at < 0 {
			return
		}
		at += start(k)
		// Find the last value that starts at or before the hit.
		for k+skipRows < len(rows) && start(k+skipRows) <= at {
			k += skipRows
		}
		for k+1 < len(rows) && start(k+1) <= at {
			k++
		}
		value := text[start(k):][:views[rows[k]].Len()]
		out.Put(int(rows[k]), l.confirm(value, needle, at-start(k)))
	}
}
