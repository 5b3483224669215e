package cut

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

// use says what becomes of an array's values.
type use int

const (
	shared   use = iota // the vector points into the array, where their layouts agree
	copied              // it has its own bytes
	repeated            // rows of a vector that is already there are gathered, and share only their characters
)

const (
	indexBytes = 4  // of an offset, a code or a row number
	slotBytes  = 16 // of the widest value that a conversion gives, and of a string's view
)

// meter adds up the bytes that converting some rows allocates.
type meter struct {
	ctx                context.Context
	rows, dictionaries int
	enough             int // Past this the sum need not be exact. Views of views could take for ever to add up.
	visits             int
}

func (m *meter) isDone() bool {
	const visitsPerPoll = 1 << 16
	m.visits++
	if m.visits%visitsPerPoll == 0 && m.ctx.Err() != nil {
		m.enough = 0
	}
	return m.rows > m.enough
}

// count adds n values of some bytes each.
func (m *meter) count(n, bytes int) {
	if bytes > 0 && n > m.enough/bytes {
		m.rows = max(m.rows, m.enough+1)
		return
	}
	m.rows = min(m.rows+n*bytes, 2*m.enough)
}

func (m *meter) addRun(r Run) {
	m.count(r.Rows, indexBytes) // Whatever reads a batch takes something for each row, even if that has no columns.
	for _, col := range r.record.Columns() {
		how := shared
		if r.copiesColumn(col.Data()) {
			how = copied
		}
		m.add(col.Data(), r.first, r.first+r.Rows, how)
	}
}

// add counts the rows of an array from lo up to hi.
func (m *meter) add(d arrow.ArrayData, lo, hi int, how use) {
	if lo >= hi {
		return
	}
	switch t := arrowbuf.Storage(d.DataType()).(type) {
	case *arrow.DictionaryType:
		m.addDictionary(d, t, lo, hi, how)
	case *arrow.RunEndEncodedType:
		m.addRuns(d, lo, hi, how)
	case *arrow.ListViewType, *arrow.LargeListViewType:
		m.addListViews(d, lo, hi, how)
	case arrow.ListLikeType:
		first, _ := arrowbuf.Span(d, lo)
		_, end := arrowbuf.Span(d, hi-1)
		m.count(hi-lo, indexBytes)
		if how == shared { // The offsets are kept, and with them the elements before the first list.
			first = 0
		}
		m.add(d.Children()[0], first, end, how)
	case *arrow.StructType:
		m.count(hi-lo, 1)
		for _, child := range d.Children() {
			m.add(child, d.Offset()+lo, d.Offset()+hi, how)
		}
	default:
		m.addLeaf(d, t, lo, hi, how)
	}
}

func (m *meter) addLeaf(d arrow.ArrayData, t arrow.DataType, lo, hi int, how use) {
	if how != shared || isConverted(t) {
		m.count(hi-lo, leafBytes(t))
	}
	if how != copied {
		return
	}
	switch t := t.(type) {
	case *arrow.FixedSizeBinaryType:
		m.count(hi-lo, t.ByteWidth)
	case arrow.BinaryViewDataType:
		views := arrowbuf.Slots[arrowbuf.View](d, 1)
		for i := lo; i < hi; i++ {
			if !arrowbuf.IsNull(d, i) {
				m.count(1, views[i].Len())
			}
		}
	case arrow.BinaryDataType:
		first, _ := arrowbuf.Span(d, lo)
		_, end := arrowbuf.Span(d, hi-1)
		m.count(1, end-first)
	}
}

// isConverted reports whether a vector cannot share the values of an array of this type.
func isConverted(t arrow.DataType) bool {
	switch t.ID() {
	case arrow.NULL, arrow.LARGE_STRING, arrow.LARGE_BINARY, arrow.FIXED_SIZE_BINARY, arrow.FLOAT16,
		arrow.DECIMAL32, arrow.DECIMAL128, arrow.DECIMAL256,
		arrow.DATE64, arrow.TIME32, arrow.INTERVAL_MONTHS, arrow.INTERVAL_DAY_TIME:
		return true
	}
	return false
}

// leafBytes returns the most that a value takes in a vector, apart from its characters.
func leafBytes(t arrow.DataType) int {
	if fixed, ok := t.(arrow.FixedWidthDataType); ok && !isConverted(t) {
		return max(fixed.BitWidth()/8, 1)
	}
	return slotBytes
}

func isLeaf(d arrow.ArrayData) bool { return len(d.Children()) == 0 }

func (m *meter) addDictionary(d arrow.ArrayData, t *arrow.DictionaryType, lo, hi int, how use) {
	values := d.Dictionary()
	if how != repeated {
		whole := meter{ctx: m.ctx, enough: m.enough}
		whole.add(values, 0, values.Len(), how)
		m.dictionaries = min(m.dictionaries+whole.rows+whole.dictionaries, 2*m.enough)
	}
	m.count(hi-lo, indexBytes)
	valueType := arrowbuf.Storage(values.DataType())
	_, staysDictionary := valueType.(arrow.BinaryDataType)
	switch {
	case staysDictionary || values.Len() == 0:
	case isLeaf(values):
		m.count(hi-lo, leafBytes(valueType))
	default:
		index := arrowbuf.Ints(d, t.IndexType)
		for i := lo; i < hi && !m.isDone(); i++ {
			entry := index(i)
			if entry < 0 || entry >= values.Len() { // The row is null, and takes the first entry.
				entry = 0
			}
			m.add(values, entry, entry+1, repeated)
		}
	}
}

func (m *meter) addRuns(d arrow.ArrayData, lo, hi int, how use) {
	ends, values := d.Children()[0], d.Children()[1]
	firstRun, lastRun := arrowbuf.Run(d, lo), arrowbuf.Run(d, hi-1)
	if how != repeated {
		m.add(values, firstRun, lastRun+1, how)
	}
	m.count(hi-lo, indexBytes)
	if isLeaf(values) && arrowbuf.Dictionary(values) == nil {
		m.count(hi-lo, leafBytes(arrowbuf.Storage(values.DataType())))
		return
	}
	endOf := arrowbuf.Ints(ends, ends.DataType())
	for run := firstRun; run <= lastRun && !m.isDone(); run++ {
		end := min(endOf(run)-d.Offset(), hi)
		one := meter{ctx: m.ctx, enough: m.enough}
		one.add(values, run, run+1, repeated)
		m.count(end-lo, one.rows)
		lo = end
	}
}

func (m *meter) addListViews(d arrow.ArrayData, lo, hi int, how use) {
	elements := d.Children()[0]
	m.count(hi-lo, indexBytes)
	firstUsed, endOfUsed := elements.Len(), 0
	for i := lo; i < hi && !m.isDone(); i++ {
		first, end := arrowbuf.Span(d, i)
		if arrowbuf.IsNull(d, i) || first == end {
			continue
		}
		firstUsed = min(firstUsed, first)
		endOfUsed = max(endOfUsed, end)
		m.count(end-first, indexBytes)
		m.add(elements, first, end, repeated)
	}
	if how != repeated {
		m.add(elements, firstUsed, endOfUsed, how)
	}
}
