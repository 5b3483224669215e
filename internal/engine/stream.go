package engine

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// This file is a result's exit to a file: the batches stay vectors, as a column.Stream.

// StreamStatement is what our driver's statement offers the CLI, beside ADBC.
type StreamStatement interface {
	// ExecuteStream is ExecuteQuery for a consumer of vectors. The caller closes the stream.
	ExecuteStream(ctx context.Context) (rows column.Stream, affected int64, err error)
}

// ExecuteStream is Execute for a consumer of vectors. The caller closes the stream.
func (s *Session) ExecuteStream(ctx context.Context, c Command) (rows column.Stream, affected int64, err error) {
	c.asStream = true
	result, err := s.Execute(ctx, c)
	if err != nil {
		return nil, -1, err
	}
	return resultStream{result}, result.Affected, nil
}

// forFile turns a result that has not started into what package bridge takes. The caller releases that in its place.
func (r *Result) forFile() *column.StreamReader {
	r.asStream = true
	return &column.StreamReader{Stream: resultStream{r}}
}

// runForStream starts a plan whose workers do what can be done in parallel to meet the contract of column.Stream.
func (r *Result) runForStream(root plan.Node) {
	conform := func(b *column.Batch) (output, error) {
		b = column.Conform(b, r.fields)
		return output{batch: b, inRange: b.InRange()}, nil
	}
	r.running = exec.RunMapped(r.ctx, root, r.config, func() func(*column.Batch) (output, error) { return conform })
}

// nextBatch returns nil after the last. The seam checks end here, where the rows' numbers are known.
func (r *Result) nextBatch() (*column.Batch, error) {
	if err := r.ctx.Err(); err != nil {
		return nil, err
	}
	next, err := r.nextOutput()
	if err != nil || next.batch == nil {
		return nil, err
	}
	if !next.inRange {
		if err := next.batch.Check(r.fields, r.rows); err != nil {
			return nil, err
		}
	}
	r.rows += int64(next.batch.Len)
	return next.batch, nil
}

// resultStream is the column.Stream of a result that runs as one.
type resultStream struct{ result *Result }

func (s resultStream) Fields() ([]column.Field, error) { return s.result.fields, nil }

func (s resultStream) Facts() column.Facts { return s.result.facts }

func (s resultStream) Close() { s.result.Close() }

func (s resultStream) Next() (*column.Batch, error) {
	r := s.result
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.nextPlan == nil {
		return nil, r.err
	}
	b, err := r.nextBatch()
	if b == nil {
		r.err = err
		r.end()
	}
	return b, err
}
