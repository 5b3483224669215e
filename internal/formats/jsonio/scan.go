package jsonio

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Fields implements source.Source.
func (f *File) Fields() []column.Field { return f.table.columns.fields }

// Stats implements source.Source.
func (f *File) Stats() source.Stats { return source.Stats{Rows: f.rows} }

// Scan implements source.Source. Each chunk is a part.
func (f *File) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	chunks, err := f.split(ctx)
	if err != nil {
		return nil, err
	}
	s := &scan{splitter: chunks, req: req, wanted: make([]bool, len(f.Fields()))}
	for _, path := range req.Columns {
		s.wanted[path[0]] = true
	}
	if f.sampled {
		s.coverage = &guess.Coverage{}
		f.coverage.Store(s.coverage)
	}
	return pace.NewScan(ctx, f.purpose(), s), nil
}

type scan struct {
	*splitter
	req      source.Request
	wanted   []bool          // for each column
	coverage *guess.Coverage // nil unless the file was sampled
}

func (s *scan) Next(share *pace.Share) (source.Part, error) {
	c, err := s.next(share)
	if err != nil {
		return nil, err
	}
	if c == nil {
		s.coverage.Ended()
		return nil, nil
	}
	s.coverage.HandedOut()
	return &part{scan: s, chunk: c}, nil
}

// part gives a chunk's records, in one run unless their vectors would be too large.
type part struct {
	scan        *scan
	chunk       *chunk
	parsed      bool
	parsedBytes int     // the size of the chunk's share without any vectors
	left        []int32 // the records that are not converted yet
	runRows     int
	run         source.Part // the rows that were converted last
}

func (p *part) Close() {
	if p.chunk != nil {
		p.chunk.release()
		p.chunk = nil
	}
}

func (p *part) Next() (*column.Batch, error) {
	if !p.parsed {
		if err := p.parse(); err != nil {
			return nil, err
		}
	}
	for {
		if p.run != nil {
			if b, err := p.run.Next(); b != nil || err != nil {
				return b, err
			}
		}
		if len(p.left) == 0 {
			return nil, nil
		}
		if err := p.convert(); err != nil {
			return nil, err
		}
	}
}

func (p *part) parse() error {
	f := p.scan.file
	if err := f.parse(p.scan.ctx, p.chunk); err != nil {
		return err
	}
	p.parsed = true
	p.parsedBytes = p.chunk.share.Size()
	p.left = p.chunk.records
	p.runRows = len(p.left)
	if !f.sampled {
		return nil
	}
	found, err := shapeOf(p.scan.ctx, p.chunk, f.table.opts.keyLimits())
	if err != nil {
		return err
	}
	if err := f.table.check(f, found); err != nil {
		return err
	}
	p.scan.coverage.Examined()
	return nil
}

// convert makes the next run. It halves a run that fails, until that is small enough or is the one record at fault.
func (p *part) convert() error {
	f := p.scan.file
	for p.scan.ctx.Err() == nil {
		records := p.left[:min(p.runRows, len(p.left))]
		p.run = nil
		p.chunk.shrinkTo(p.parsedBytes)
		b := newBuilder(p.scan.ctx, p.chunk, len(records), f.table.limits)
		vectors, err := b.columns(f.table.columns, records, p.scan.wanted)
		switch {
		case err == nil:
			p.left = p.left[len(records):]
			p.run = p.scan.req.Whole(len(records), func(k int) (*column.Vector, error) { return vectors[k], nil })
			return nil
		case errs.KindOf(err) == errs.Memory && len(records) > 1:
		case errs.KindOf(err) != errs.Data:
			return err
		case len(records) == 1:
			return f.fault(p.chunk.lineAt(int(p.chunk.tape[records[0]].start)), "%v", err)
		}
		p.runRows = len(records) / 2
	}
	return p.scan.ctx.Err()
}
