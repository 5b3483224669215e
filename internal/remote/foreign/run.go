package foreign

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Transaction holds back what a connection changes. The zero value is no transaction.
type Transaction struct{ conn adbc.Connection }

// Begin turns autocommit off. It fails if the driver has no transactions.
func Begin(conn adbc.Connection) (Transaction, error) {
	options, ok := conn.(adbc.PostInitOptions)
	if !ok {
		return Transaction{}, errors.New("it takes no options")
	}
	if err := options.SetOption(adbc.OptionKeyAutoCommit, adbc.OptionValueDisabled); err != nil {
		return Transaction{}, err
	}
	return Transaction{conn}, nil
}

// Commit makes the changes last.
func (t *Transaction) Commit() error {
	if t.conn == nil {
		return nil
	}
	err := t.conn.Commit(context.Background())
	if err == nil {
		t.conn = nil
	}
	return err
}

// Rollback undoes what is not committed. That is not left to Close, since some databases commit there. If it fails,
// the connection is broken, and the database ends the transaction by itself.
func (t *Transaction) Rollback() {
	if t.conn != nil {
		_ = t.conn.Rollback(context.Background())
	}
}

// Statement is something to run through a driver. It is cancelled when its context is.
type Statement struct {
	SQL     string // empty for an ingest
	Options map[string]string
	Params  arrow.RecordBatch // may be nil
}

// Query runs the statement, and passes consume its records, which are valid until that returns.
func (s Statement) Query(ctx context.Context, conn adbc.Connection, consume func(array.RecordReader) error) error {
	return s.run(ctx, conn, func(stmt adbc.Statement) error {
		reader, _, err := stmt.ExecuteQuery(ctx)
		if err != nil {
			return err
		}
		defer reader.Release()
		return consume(reader)
	})
}

// update runs a statement that has no result.
func (s Statement) update(ctx context.Context, conn adbc.Connection) error {
	return s.run(ctx, conn, func(stmt adbc.Statement) error {
		_, err := stmt.ExecuteUpdate(ctx)
		return err
	})
}

func (s Statement) run(ctx context.Context, conn adbc.Connection, execute func(adbc.Statement) error) error {
	stmt, err := conn.NewStatement()
	if err != nil {
		return err
	}
	defer stmt.Close()
	for key, value := range s.Options {
		if err := stmt.SetOption(key, value); err != nil {
			return err
		}
	}
	if s.SQL != "" {
		if err := stmt.SetSqlQuery(s.SQL); err != nil {
			return err
		}
	}
	if s.Params != nil {
		if err := stmt.Bind(ctx, s.Params); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	stop := cancelWhenDone(ctx, stmt)
	defer stop()
	return execute(stmt)
}

// The pause between two requests to cancel doubles, since each may cost the server a connection, and a call that has
// stalled may last for hours.
const (
	firstCancelPause   = 10 * time.Millisecond
	longestCancelPause = 5 * time.Second
)

// cancelWhenDone cancels a foreign statement once ctx is done. A request that arrives before the query does is lost,
// so it is repeated until stop is called. That must happen before the statement is closed.
func cancelWhenDone(ctx context.Context, stmt adbc.Statement) (stop func()) {
	stopping := make(chan struct{})
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		select {
		case <-ctx.Done():
		case <-stopping:
		}
		// The server may still be working on a stream that is no longer read, so even then it gets one request.
		for pause := firstCancelPause; ctx.Err() != nil; pause = min(2*pause, longestCancelPause) {
			cancelStatement(stmt)
			select {
			case <-stopping:
				return
			case <-time.After(pause):
			}
		}
	})
	return func() {
		close(stopping)
		cancelling.Wait()
	}
}
