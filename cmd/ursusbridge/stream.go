package main

import (
	"context"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

// A query with asStream hands its rows to the consumer as the engine's vectors, and makes no Arrow records of them.

// start executes a statement in the way that the query asks for.
func (q query) start(ctx context.Context, stmt adbc.Statement) (array.RecordReader, int64, error) {
	if !q.asStream {
		return stmt.ExecuteQuery(ctx)
	}
	rows, affected, err := stmt.(engine.StreamStatement).ExecuteStream(ctx)
	if err != nil {
		return nil, affected, err
	}
	return &column.StreamReader{Stream: rows}, affected, nil
}

// produceBatches is the producer's loop for a stream.
func (r *result) produceBatches(rows column.Stream) error {
	for {
		b, err := rows.Next()
		if err != nil || b == nil {
			return withoutStatus(err)
		}
		select {
		case r.batches <- b:
		case <-r.ctx.Done():
			return r.ctx.Err()
		}
	}
}

// rows returns what the consumer reads. It needs no release beside the result's own.
func (r *result) rows() array.RecordReader {
	if !r.query.asStream {
		return r
	}
	return &column.StreamReader{Stream: resultStream{r}}
}

// resultStream is the consumer's end of produceBatches.
type resultStream struct{ result *result }

func (s resultStream) Fields() ([]column.Field, error) {
	if s.result.Schema() == nil {
		return nil, s.result.Err()
	}
	return s.result.fields, nil
}

func (s resultStream) Facts() column.Facts { return s.result.facts }

func (s resultStream) Next() (*column.Batch, error) {
	r := s.result
	if r.Schema() == nil {
		return nil, r.Err()
	}
	select {
	case b, ok := <-r.batches:
		if !ok {
			return nil, r.streamErr
		}
		return b, nil
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}

func (s resultStream) Close() { s.result.Release() }
