package csvio

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Fields implements source.Source.
func (f *File) Fields() []column.Field { return f.fields }

// Stats implements source.Source.
func (f *File) Stats() source.Stats {
	if f.sampled {
		return source.Stats{Rows: -1}
	}
	return source.Stats{Rows: f.rows}
}

// Scan implements source.Source. Each chunk is a part.
func (f *File) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	chunks, err := f.splitRows(ctx)
	if err != nil {
		return nil, err
	}
	s := &scan{splitter: chunks, ctx: ctx, req: req}
	if f.sampled {
		s.witness = &witness{found: findings{evidence: f.noEvidence()}}
		f.witness.Store(s.witness)
	}
	return pace.NewScan(ctx, f.purpose(), s), nil
}

type scan struct {
	*splitter
	ctx     context.Context
	req     source.Request
	witness *witness // nil unless the file's types are a guess
}

func (s *scan) Next(share *pace.Share) (source.Part, error) {
	c, err := s.next(share)
	if s.witness != nil {
		s.witness.handedOut(c, err)
	}
	if c == nil {
		return nil, err
	}
	return &part{scan: s, chunk: c}, nil
}

type part struct {
	scan  *scan
	chunk *chunk
	rows  source.Part
}

func (p *part) Close() {
	if p.chunk != nil {
		p.chunk.release()
		p.chunk = nil
	}
}

func (p *part) Next() (*column.Batch, error) {
	if p.rows == nil {
		rows, vectors, err := p.scan.read(p.chunk)
		if err != nil {
			return nil, err
		}
		p.Close()
		p.rows = p.scan.req.Whole(rows, func(k int) (*column.Vector, error) { return vectors[k], nil })
	}
	return p.rows.Next()
}

// read converts the columns of a chunk that are asked for. The vectors of the others are nil.
func (s *scan) read(c *chunk) (rows int, vectors []*column.Vector, err error) {
	f := s.file
	rows, err = f.tokenize(s.ctx, c)
	if err == nil && f.mayHaveMisfits() {
		rows, err = f.dropMisfits(s.ctx, c, rows)
	}
	if err != nil {
		return 0, nil, err
	}
	if err := c.share.Grow(convertingBytes(c, rows, len(s.req.Columns))); err != nil {
		return 0, nil, err
	}
	var seen []evidence
	if s.witness != nil {
		if err := c.share.Grow(len(f.names) * evidenceBytes); err != nil {
			return 0, nil, err
		}
		seen = slices.Clone(f.evidence)
	}
	vectors = make([]*column.Vector, len(f.names))
	for _, path := range s.req.Columns {
		k := path[0]
		if vectors[k] != nil {
			continue
		}
		cells := chunkColumn{file: f, chunk: c, index: k, rows: rows}
		if seen != nil {
			cells.evidence = &seen[k]
		}
		vectors[k], err = cells.vector()
		if err != nil {
			return 0, nil, err
		}
	}
	if seen == nil {
		return rows, vectors, nil
	}
	for k := range seen {
		if vectors[k] == nil {
			f.examineColumn(c, k, &seen[k])
		}
		if seen[k].contradicts(&f.evidence[k]) {
			return 0, nil, guess.ErrWrong
		}
	}
	s.witness.add(c.findings(rows, seen))
	return rows, vectors, nil
}
