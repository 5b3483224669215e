package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"
)

// sourceTransaction holds back what a query changes in another database. The zero value is no transaction.
type sourceTransaction struct{ conn adbc.Connection }

// beginInSource turns autocommit off. Where the driver cannot do that, it accepts only SQL that reads.
func beginInSource(conn adbc.Connection, sql string) (sourceTransaction, error) {
	err := errors.New("it takes no options")
	if options, ok := conn.(adbc.PostInitOptions); ok {
		err = options.SetOption(adbc.OptionKeyAutoCommit, adbc.OptionValueDisabled)
	}
	if err == nil {
		return sourceTransaction{conn}, nil
	}
	if word := changingWord(sql); word != "" {
		return sourceTransaction{}, fmt.Errorf("the driver cannot start a transaction (%w), so a failed export could "+
			"not undo %s: export a SELECT, and change the source once that has succeeded", withoutStatus(err), word)
	}
	return sourceTransaction{}, nil
}

func (t *sourceTransaction) commit() error {
	if t.conn == nil {
		return nil
	}
	err := t.conn.Commit(context.Background())
	if err == nil {
		t.conn = nil
	}
	return err
}

// rollback is not left to Close, since some databases commit there. If it fails, the connection is broken, and the
// database ends the transaction by itself.
func (t *sourceTransaction) rollback() {
	if t.conn != nil {
		_ = t.conn.Rollback(context.Background())
	}
}

// cancelInterval is the pause between two requests to cancel.
const cancelInterval = 100 * time.Millisecond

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
		for ctx.Err() != nil {
			cancelForeign(stmt)
			select {
			case <-stopping:
				return
			case <-time.After(cancelInterval):
			}
		}
	})
	return func() {
		close(stopping)
		cancelling.Wait()
	}
}
