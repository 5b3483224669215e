package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

const (
	// minIndexedRows is the size below which a segment is quicker to scan than to index.
	minIndexedRows = 256
	// maxUndeclaredKeys is the most keys that are looked up by columns on which no key or index is declared.
	maxUndeclaredKeys = 64

	// An index is searched for at most one key, and may find at most one row, for so many rows of its segment.
	rowsPerKey = 4
	// rowsPerIntegerKey takes the place of rowsPerKey for one integer, which a scan tests much faster.
	rowsPerIntegerKey = 32

	// scansBeforeKeyIndex is about the scans that cost as much as an index. So a process that runs one statement, as the
	// CLI does, builds none in vain.
	scansBeforeKeyIndex = 4
	// scansBeforeIndex is how often a segment is scanned for undeclared columns before it gets an index of them.
	scansBeforeIndex = 8
	// footerCost is about the number of rows that can be indexed in the time that reading a file's statistics takes.
	footerCost = 1024
	// scansAfterRefusal is how often a segment is scanned before it asks again for room for an index.
	scansAfterRefusal = 64
)

// lookup is one scan's search for the rows that have certain values in some columns.
type lookup struct {
	memory     *IndexMemory
	columns    []int // ascending
	hashes     []uint64
	declared   bool // the table has a key or an index on the columns
	rowsPerKey int
	now        int64 // by the memory's clock

	// The index that was last searched, which the next segments may share, and the rows that it gave.
	last     *index
	found    []int32
	searched int // counts the indexes
}

// newLookup chooses the columns to search by, or returns nil.
func (t Table) newLookup(wanted []plan.KeyValues) *lookup {
	worthIndexing := func(s Segment) bool { return s.Rows() >= minIndexedRows }
	if t.Indexes == nil || t.ranges != nil || len(wanted) == 0 || !slices.ContainsFunc(t.Segments, worthIndexing) {
		return nil
	}
	known := t.narrowest(wanted)
	l := &lookup{memory: t.Indexes, rowsPerKey: rowsPerKey}
	l.columns = t.declaredAmong(known)
	l.declared = l.columns != nil
	if !l.declared {
		l.columns = known.withFewKeys()
	}
	if l.columns == nil {
		return nil
	}
	if len(l.columns) == 1 && isRanged(t.Entry.Fields[l.columns[0]].Type) {
		l.rowsPerKey = rowsPerIntegerKey
	}
	l.hashes = known.hashes(l.columns)
	l.now = l.memory.clock.Add(1)
	return l
}

// knownValues has, for some columns of a table, the shortest list of values that the wanted rows are among.
type knownValues map[int]*plan.KeyValues

func (t Table) narrowest(wanted []plan.KeyValues) knownValues {
	known := knownValues{}
	for i, list := range wanted {
		for k, c := range list.Fields {
			hashesAlike := list.Values[k].Type.Physical() == t.Entry.Fields[c].Type.Physical()
			if hashesAlike && (known[c] == nil || list.Len() < known[c].Len()) {
				known[c] = &wanted[i]
			}
		}
	}
	return known
}

// declaredAmong returns the declared key or index for which the fewest keys would be looked up, or nil.
func (t Table) declaredAmong(known knownValues) (best []int) {
	if t.Keys == nil {
		return nil
	}
	fewest := plan.MaxLookupKeys + 1
	for _, columns := range t.Keys() {
		unknown := slices.ContainsFunc(columns, func(c int) bool { return known[c] == nil })
		if !unknown && known.count(columns) < fewest {
			fewest = known.count(columns)
			best = slices.Compact(slices.Sorted(slices.Values(columns)))
		}
	}
	return best
}

// withFewKeys returns as many columns as keep the number of keys small.
func (known knownValues) withFewKeys() (columns []int) {
	const maxColumns = 8
	for _, c := range slices.Sorted(maps.Keys(known)) {
		more := append(slices.Clip(columns), c)
		if len(more) <= maxColumns && known.count(more) <= maxUndeclaredKeys {
			columns = more
		}
	}
	return columns
}

// lists returns the lists of values that some columns have, each once.
func (known knownValues) lists(columns []int) (lists []*plan.KeyValues) {
	for _, c := range columns {
		if !slices.Contains(lists, known[c]) {
			lists = append(lists, known[c])
		}
	}
	return lists
}

// count returns how many combinations of values some columns have, or one more than the most that are looked up.
func (known knownValues) count(columns []int) int {
	n := int64(1)
	for _, list := range known.lists(columns) {
		n = min(n*int64(list.Len()), plan.MaxLookupKeys+1)
	}
	return int(n)
}

// hashes returns the hash of each combination of values of some columns, but for those with a null.
func (known knownValues) hashes(columns []int) []uint64 {
	sums := []uint64{0}
	if known.count(columns) == 0 {
		return nil
	}
	for _, list := range known.lists(columns) {
		own := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return known[c] != list })
		var (
			values []*column.Vector
			longer []uint64
		)
		for _, c := range own {
			values = append(values, list.Values[slices.Index(list.Fields, c)])
		}
		for row, term := range hashKeys(own, values) {
			if slices.ContainsFunc(values, func(v *column.Vector) bool { return v.IsNull(row) }) {
				continue
			}
			for _, sum := range sums {
				longer = append(longer, sum+term)
			}
		}
		sums = longer
	}
	return sums
}

// suits reports whether an index of so many rows would find the keys faster than a scan.
func (l *lookup) suits(rows int) bool {
	return rows >= minIndexedRows && len(l.hashes) <= rows/l.rowsPerKey
}

// find returns the rows of a segment that may have one of the keys. It fails if the segment must be scanned.
func (l *lookup) find(s Segment) (rows []int32, ok bool) {
	for _, share := range s.hints().shares() {
		if share.index == l.last || slices.Equal(share.columns, l.columns) && l.search(share.index) {
			return share.places(l.found, s.Rows()), true
		}
	}
	return nil, false
}

// search sets l.found, unless the index is not built or finds too many rows.
func (l *lookup) search(x *index) bool {
	table := x.table.Load()
	if table == nil || !l.suits(x.rows) {
		return false
	}
	x.lastUsed.Store(l.now)
	found, ok := table.find(l.hashes, x.rows/rowsPerKey)
	if ok {
		l.last = x
		l.found = found
		l.searched++
	}
	return ok
}

// missed notes that a segment had to be scanned, or else that its statistics had to be read to skip it. Once that has
// cost as much as an index would, it builds one for the lookups to come.
func (l *lookup) missed(ctx context.Context, s Segment, scanned bool) error {
	// A borrowed segment's owner may write to it, and an index would then hide rows.
	if !l.suits(s.Rows()) || isBorrowed(s) {
		return nil
	}
	rows := int64(s.Rows())
	cost := int64(footerCost)
	switch {
	case scanned && l.declared:
		cost = rows/scansBeforeKeyIndex + 1
	case scanned:
		cost = rows/scansBeforeIndex + 1
	}
	x := s.hints().ownIndex(l.columns, s.Rows())
	if x.table.Load() != nil || x.spent.Add(cost) < rows || !x.building.CompareAndSwap(false, true) {
		return nil
	}
	defer x.building.Store(false)
	x.spent.Store(0)
	if !l.memory.admit(x, rows*indexBytesPerRow) {
		x.spent.Store(-scansAfterRefusal * cost)
		return nil
	}
	var table *hashTable
	defer func() { l.memory.settle(x, table) }()
	values, err := s.Read(ctx, l.columns)
	if err != nil {
		return err
	}
	if !l.declared && !mostlyDistinct(l.columns, values) {
		x.spent.Store(neverBuilt)
		return nil
	}
	table = newHashTable(hashKeys(l.columns, values))
	return nil
}
