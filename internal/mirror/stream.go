package mirror

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/pull"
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

// readerOf returns the batches that produce visits as the source of an export. produce is called only once the first
// is asked for, so an export that refuses its destination has started no query.
func readerOf(fields []column.Field, produce func(visitor) error) array.RecordReader {
	// produce watches the caller's context itself, so the stream needs none.
	batches := pull.New(context.Background(), pull.Options[*column.Batch]{}, func(_ context.Context, send visitor) error {
		return produce(send)
	})
	return &column.StreamReader{Stream: stream{batches, fields}}
}

// stream is a column.Stream.
type stream struct {
	*pull.Stream[*column.Batch]
	fields []column.Field
}

func (s stream) Fields() ([]column.Field, error) { return s.fields, nil }
func (s stream) Facts() column.Facts             { return column.Facts{} }
func (s stream) Close()                          { s.Stop() }
