package driver

import (
	"context"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine"
)

var _ engine.StreamStatement = (*statement)(nil)

// ExecuteStream implements engine.StreamStatement.
func (s *statement) ExecuteStream(ctx context.Context) (rows column.Stream, affected int64, err error) {
	err = s.withSQL(func(session *engine.Session) error {
		defer s.rebind(nil)
		command, err := s.command(ctx)
		if err != nil {
			return err
		}
		rows, affected, err = session.ExecuteStream(ctx, command)
		if err != nil {
			return err
		}
		rows = columnStream{Stream: rows, sql: command.SQL}
		return nil
	})
	return rows, affected, err
}

// columnStream words its errors as a reader does.
type columnStream struct {
	column.Stream
	sql string
}

func (s columnStream) Next() (*column.Batch, error) {
	b, err := s.Stream.Next()
	return b, adbcerr.Wrap(err, s.sql)
}
