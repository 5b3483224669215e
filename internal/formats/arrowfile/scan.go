package arrowfile

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/cut"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Scan reads only the columns of the request. Each record is a part, or several if its vectors would be large.
func (a *file) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	s := &scan{openFile: r, ctx: ctx, file: a, req: req}
	for _, path := range req.Columns {
		if path[0] < r.Schema().NumFields() { // The last field may be pandas's index, which is not stored.
			s.columns = append(s.columns, path[0])
		}
	}
	slices.Sort(s.columns)
	s.columns = slices.Compact(s.columns)
	for _, k := range s.columns {
		s.fields = append(s.fields, a.fields[k])
	}
	r.Select(s.columns)
	return pace.NewScan(ctx, "converting a batch of "+a.in.Path, s), nil
}

type scan struct {
	openFile
	ctx     context.Context
	file    *file
	req     source.Request
	columns []int // that are read, in ascending order
	fields  []column.Field

	record cut.Cutter
	run    cut.Run // the next part's, if that had to wait
	rows   int64   // handed out so far
}

func (s *scan) Next(share *pace.Share) (source.Part, error) {
	if s.run.Rows == 0 {
		if err := s.nextRun(); err != nil || s.run.Rows == 0 {
			return nil, fileio.Named(s.file.in.Path, err)
		}
	}
	// The reader has claimed the record, but only until it reads the next. It has room for one more of a large size.
	kept := min(s.Held(), 2*cut.TargetBytes(s.ctx))
	if err := share.Resize(kept + s.run.Bytes); err != nil {
		return nil, err
	}
	p := s.part(s.run, s.rows)
	s.rows += int64(s.run.Rows)
	s.run = cut.Run{}
	return p, nil
}

// nextRun leaves the run empty at the end of the file.
func (s *scan) nextRun() (err error) {
	for !s.record.HasRows() {
		s.record = cut.Cutter{} // so that it can be collected while the next is read
		var rec arrow.RecordBatch
		rec, err = s.Read()
		if rec == nil {
			s.Reader.Close()
			return err
		}
		s.record = cut.New(s.ctx, rec, false)
	}
	s.run, err = s.record.Next()
	return err
}

func (s *scan) part(run cut.Run, firstRow int64) source.Part {
	var batch *column.Batch
	return s.req.Whole(run.Rows, func(k int) (_ *column.Vector, err error) {
		at, isStored := slices.BinarySearch(s.columns, k)
		if !isStored {
			return column.RangeValues(s.file.index, firstRow, run.Rows)
		}
		if batch == nil {
			batch, err = run.Batch(new(column.Importer), s.fields)
		}
		if err != nil {
			return nil, fileio.Named(s.file.in.Path, err)
		}
		return batch.Cols[at], nil
	})
}
