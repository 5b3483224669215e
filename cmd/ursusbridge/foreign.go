package main

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/remote/foreign"
)

// openForeign opens the database of --from-driver.
func openForeign(driver string, options map[string]string) (adbc.Database, error) {
	db, err := foreign.Open(driver, options)
	if errors.Is(err, foreign.ErrNoCgo) {
		return nil, usageError{err}
	}
	return db, err
}

// beginInSource starts a transaction. Where the driver cannot do that, it accepts only SQL that reads.
func beginInSource(conn adbc.Connection, sql string) (foreign.Transaction, error) {
	txn, err := foreign.Begin(conn)
	if word := foreign.ChangingWord(sql); err != nil && word != "" {
		return txn, fmt.Errorf("the driver cannot start a transaction (%w), so a failed export could "+
			"not undo %s: export a SELECT, and change the source once that has succeeded", withoutStatus(err), word)
	}
	return txn, nil
}

// checkKeepsTransaction refuses SQL for another database that would end the transaction which guards it.
func checkKeepsTransaction(sql string) error {
	if word := foreign.TransactionEnder(sql); word != "" {
		return usagef("--from-driver runs the SQL in one transaction, which it commits once the export is "+
			"published: leave out %s", word)
	}
	return nil
}
