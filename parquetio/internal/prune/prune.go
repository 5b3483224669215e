// Package prune finds the rows that a filter cannot match, from statistics, bloom filters and the page index.
// Whatever is missing, doubtful or damaged rules nothing out.
package prune

import (
	"bytes"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/bloom"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/convert"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
)

// Op is parquetio's Op.
type Op uint8

// The tests.
const (
	Eq Op = iota
	Lt
	Le
	Gt
	Ge
	IsNull
	NotNull
)

// Range is the rows of a row group from Start up to End.
type Range struct{ Start, End int64 }

type test struct {
	column
	op     Op
	keys   [][]byte // in order
	probes [][]byte // the same values for a bloom filter, or nil if it cannot tell
}

// Tests are conditions that every wanted row meets.
type Tests []test

// Add appends a condition. One on a nested column is checked and dropped, as it has no statistics.
func (ts *Tests) Add(t *tree.Tree, f *format.Footer, path []string, op Op, values arrow.Array) error {
	leaf, err := t.Find(path)
	if err != nil {
		return err
	}
	name := strings.Join(path, ".")
	switch {
	case op > NotNull:
		return errs.New(errs.Invalid, "the predicate on %q has the unknown operator %d", name, op)
	case op < IsNull && (values == nil || op != Eq && values.Len() != 1):
		return errs.New(errs.Invalid, "the predicate on %q needs one value, or for Eq any number", name)
	case leaf.Kind != tree.Leaf:
		return nil
	}
	x := test{column: newColumn(leaf, f), op: op}
	if op < IsNull {
		if !comparableTypes(x.valueType, valueType(values.DataType())) {
			return errs.New(errs.Invalid, "the predicate on %q, a %v, has values of %v", name, leaf.Type(), values.DataType())
		}
		x.setValues(values)
	}
	*ts = append(*ts, x)
	return nil
}

func (t *test) setValues(values arrow.Array) {
	probing := t.op == Eq
	for i := range values.Len() {
		value, ok := valueAt(values, i)
		if !ok { // a comparison with null is never true
			continue
		}
		t.keys = append(t.keys, keyOf(valueType(values.DataType()), value))
		if probing {
			value, probing = convert.Plain(t.Node, value)
			t.probes = append(t.probes, value)
		}
		if probing && arrow.IsFloating(t.valueType.ID()) {
			f := toFloat(value)
			probing = f < 0 || f > 0 // zero and NaN have several encodings
		}
	}
	slices.SortFunc(t.keys, bytes.Compare)
	if !probing {
		t.probes = nil
	}
}

func (t *test) mayMatch(s summary) bool {
	switch {
	case t.op == IsNull:
		return s.null
	case t.op == NotNull:
		return s.nonNil
	case !s.nonNil || len(t.keys) == 0:
		return false
	case s.lo == nil:
		return true
	}
	return t.overlaps(s.lo, s.hi, s.hiIsPrefix) || s.nan && t.overlaps(nanKey, nanKey, false)
}

func (t *test) overlaps(lo, hi []byte, hiIsPrefix bool) bool {
	key := t.keys[0]
	switch t.op {
	case Lt:
		return bytes.Compare(lo, key) < 0
	case Le:
		return bytes.Compare(lo, key) <= 0
	case Eq:
		i, _ := slices.BinarySearchFunc(t.keys, lo, bytes.Compare)
		if i == len(t.keys) {
			return false
		}
		key = t.keys[i]
	}
	order := bytes.Compare(hi, key)
	return order > 0 || order == 0 && t.op != Gt || hiIsPrefix && bytes.HasPrefix(key, hi)
}

// MayMatch consults the footer alone.
func (ts Tests) MayMatch(g *format.RowGroup) bool {
	return g.Rows > 0 && !slices.ContainsFunc(ts, func(t test) bool {
		chunk := &g.Chunks[t.Column]
		return !chunk.Encrypted && !t.mayMatch(t.summarize(chunk.Stats, g.Rows))
	})
}

// Rows returns the rows that may match, in order.
func (ts Tests) Rows(src format.Source, g *format.RowGroup) ([]Range, error) {
	if !ts.MayMatch(g) {
		return nil, nil
	}
	ranges := []Range{{End: g.Rows}}
	for _, t := range ts {
		chunk := &g.Chunks[t.Column]
		if chunk.Encrypted || chunk.External {
			continue
		}
		if t.probes != nil && chunk.Bloom.Offset > 0 {
			if found, err := bloom.MayContain(src, chunk.Bloom.Offset, t.probes); !found || failed(err) {
				return nil, err
			}
		}
		pages, err := t.pages(src, chunk, g.Rows)
		if failed(err) {
			return nil, err
		}
		ranges = intersect(ranges, pages)
		if len(ranges) == 0 {
			break
		}
	}
	return ranges, nil
}

// failed tells a fault of the disk or the network from a damaged index, which a read can do without.
func failed(err error) bool { return err != nil && errs.KindOf(err) != errs.Data }

// pages returns the rows of the pages that may match. It is all rows if there is no usable index.
func (t *test) pages(src format.Source, chunk *format.Chunk, rows int64) ([]Range, error) {
	all := []Range{{End: rows}}
	if max(chunk.ColumnIndex.Length, chunk.OffsetIndex.Length) > format.MaxIndexBytes {
		return all, nil
	}
	index, err := format.ReadColumnIndex(src, chunk)
	n := len(index.AllNull)
	if err != nil || n < 2 || len(index.Min) != n || len(index.Max) != n {
		return all, err
	}
	locations, err := format.ReadOffsetIndex(src, chunk, rows)
	if err != nil || len(locations) != n {
		return all, err
	}
	var ranges []Range
	for i, page := range locations {
		r := Range{page.FirstRow, rows}
		if i+1 < n {
			r.End = locations[i+1].FirstRow
		}
		stats := pageStatistics(&index, i, t.valueType, r)
		if chunk.Stats.Max == nil && len(bytes.Trim(stats.Min, "\x00"))+len(bytes.Trim(stats.Max, "\x00")) == 0 {
			stats.Min, stats.Max = nil, nil // parquet-go writes zeros when it is told to skip bounds
		}
		if r.Start == r.End || !t.mayMatch(t.summarize(stats, r.End-r.Start)) {
			continue
		}
		if last := len(ranges) - 1; last >= 0 && ranges[last].End == r.Start {
			ranges[last].End = r.End
		} else {
			ranges = append(ranges, r)
		}
	}
	return ranges, nil
}

func pageStatistics(index *format.ColumnIndex, i int, t arrow.DataType, r Range) format.Statistics {
	s := format.Statistics{Nulls: -1, NaNs: -1}
	counted := len(index.Nulls) == len(index.AllNull)
	if counted {
		s.Nulls = index.Nulls[i]
	}
	if len(index.NaNs) == len(index.AllNull) {
		s.NaNs = index.NaNs[i]
	}
	// Some writers mark a page as null when they merely have no bounds for it, so a count outranks the mark.
	if !index.AllNull[i] {
		s.Min, s.Max = index.Min[i], index.Max[i]
	} else if !counted && !arrow.IsFloating(t.ID()) {
		s.Nulls = r.End - r.Start
	} else if s.Nulls == 0 {
		s.Nulls = -1
	}
	return s
}

func intersect(a, b []Range) (both []Range) {
	for len(a) > 0 && len(b) > 0 {
		if r := (Range{max(a[0].Start, b[0].Start), min(a[0].End, b[0].End)}); r.Start < r.End {
			both = append(both, r)
		}
		if a[0].End < b[0].End {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
