package csvio

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Fields implements source.Source.
func (f *File) Fields() []column.Field { return f.fields }

// Stats implements source.Source.
func (f *File) Stats() source.Stats { return source.Stats{Rows: f.rows} }

// Scan implements source.Source. Each chunk is a part.
func (f *File) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	s, err := f.splitRows(ctx)
	if err != nil {
		return nil, err
	}
	return &scan{s, req}, nil
}

type scan struct {
	*splitter
	req source.Request
}

func (s *scan) Close() error { return s.source.Close() }

func (s *scan) Next() (source.Part, error) {
	c, err := s.next()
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
		f := p.scan.file
		rows, err := f.tokenize(p.chunk)
		if err != nil {
			return nil, err
		}
		p.rows = p.scan.req.Whole(rows, func(k int) (*column.Vector, error) {
			return chunkColumn{file: f, chunk: p.chunk, rows: rows, index: k}.vector()
		})
	}
	return p.rows.Next()
}
