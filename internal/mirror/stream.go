package mirror

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote/postgres"
)

// visitor takes batches in turn.
type visitor = func(*column.Batch) error

// eachBatch runs a query, and visits its rows.
func eachBatch(ctx context.Context, session *postgres.Session, sql string, visit visitor) error {
	rows, err := session.Query(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	for {
		b, err := rows.Next()
		if b == nil || err != nil {
			return err
		}
		if err := visit(b); err != nil {
			return err
		}
	}
}

// errClosed stops a producer whose stream is no longer read.
var errClosed = errors.New("the stream is closed")

// readerOf returns the batches that produce visits as the source of an export. produce is called only once the first
// is asked for, so an export that refuses its destination has started no query.
func readerOf(fields []column.Field, produce func(visitor) error) array.RecordReader {
	s := &stream{fields: fields}
	s.next, s.stop = iter.Pull(func(yield func(*column.Batch) bool) {
		s.err = produce(func(b *column.Batch) error {
			if !yield(b) {
				return errClosed
			}
			return nil
		})
	})
	return &column.StreamReader{Stream: s}
}

// stream is a column.Stream.
type stream struct {
	fields []column.Field
	next   func() (*column.Batch, bool)
	stop   func()
	err    error
}

func (s *stream) Fields() ([]column.Field, error) { return s.fields, nil }
func (s *stream) Facts() column.Facts             { return column.Facts{} }
func (s *stream) Close()                          { s.stop() }

func (s *stream) Next() (*column.Batch, error) {
	b, _ := s.next()
	return b, s.err
}
