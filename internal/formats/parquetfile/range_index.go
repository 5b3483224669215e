package parquetfile

import (
	"cmp"
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// rangeIndex is a column that pandas describes in the footer, whose values follow from the numbers of the rows.
type rangeIndex struct {
	*notes.Range
	firstRows []int64 // of each row group, and then the file's length
}

// addRangeIndex makes the file's last field of a range that has its length.
func (p *File) addRangeIndex(rows int64) {
	stated := notes.RangeOf(p.schema)
	if stated == nil || stated.Len != rows {
		return
	}
	firstRows := make([]int64, len(p.groupRows)+1)
	for g, n := range p.groupRows {
		firstRows[g+1] = firstRows[g] + n
	}
	p.index = &rangeIndex{Range: stated, firstRows: firstRows}
	p.fields = append(p.fields, column.RangeField(stated))
}

func (p *File) isIndex(path source.Path) bool { return p.index != nil && path[0] == len(p.fields)-1 }

// mayMatch reports whether a value of a row group may pass a bound.
func (x *rangeIndex) mayMatch(group int, bound source.Bound) bool {
	if bound.Op == source.IsNull || bound.Op == source.NotNull {
		return bound.Op == source.NotNull
	}
	first, last := x.At(x.firstRows[group]), x.At(x.firstRows[group+1]-1)
	lo, hi := min(first, last), max(first, last)
	return slices.ContainsFunc(column.Values[int64](bound.Values.Expand()), func(value int64) bool {
		switch bound.Op {
		case source.Lt, source.Le:
			return lo <= value
		case source.Gt, source.Ge:
			return hi >= value
		}
		return lo <= value && value <= hi
	})
}

// scanIndexed serves a request that reads the index. The reader does not say which rows it leaves out, so it is asked
// for whole row groups, and the filter runs once the index has been added.
func (p *File) scanIndexed(ctx context.Context, req source.Request, groups []int) (source.Scan, error) {
	whole := source.Request{
		Columns:   slices.DeleteFunc(slices.Clone(req.Columns), p.isIndex),
		Limit:     -1,
		BatchRows: cmp.Or(req.BatchRows, passThroughRows),
		Threads:   req.Threads,
	}
	whole.Output = len(whole.Columns)
	if req.Filter == nil {
		whole.Limit = req.Limit
	}
	restricted := *p
	restricted.groups = groups
	stored, err := restricted.Scan(ctx, whole)
	if err != nil {
		return nil, err
	}
	return &indexedScan{Scan: stored, file: p, req: req, left: groups}, nil
}

// indexedScan wraps a scan that has one part for each of its row groups.
type indexedScan struct {
	source.Scan
	file *File
	req  source.Request
	left []int
}

func (s *indexedScan) Next() (source.Part, error) {
	stored, err := s.Scan.Next()
	if stored == nil || err != nil {
		return nil, err
	}
	part := &indexedPart{Part: stored, scan: s, row: s.file.index.firstRows[s.left[0]]}
	s.left = s.left[1:]
	return part, nil
}

type indexedPart struct {
	source.Part
	scan *indexedScan
	row  int64 // the next one, in the file
	keep func(*column.Batch) (*column.Batch, error)
}

func (p *indexedPart) Next() (*column.Batch, error) {
	stored, err := p.Part.Next()
	if stored == nil || err != nil {
		return nil, err
	}
	file := p.scan.file
	values, err := column.RangeValues(file.index.Range, p.row, stored.Len)
	if err != nil {
		return nil, err
	}
	p.row += int64(stored.Len)
	b := &column.Batch{Cols: slices.Clone(stored.Cols), Len: stored.Len}
	for i, path := range p.scan.req.Columns {
		if file.isIndex(path) {
			b.Cols = slices.Insert(b.Cols, i, values)
		}
	}
	if p.keep == nil {
		p.keep = p.scan.req.Keeper()
	}
	return p.keep(b)
}
