package engine

import (
	"context"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/guess"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// This file binds the statements that are about to run. Binding opens their files, which has two effects that merely
// describing a statement lacks: bad rows are set aside, and an export may guess a file's types.

// bind binds statement i of a script, and publishes the rows that its readers set aside.
func (sc *scope) bind(ctx context.Context, script *sql.Script, i int, env sql.Env) (plan.Statement, error) {
	gathering, ledger := rejects.Gather(ctx)
	defer ledger.Close()
	st, _, err := sql.Bind(gathering, script, i, env)
	if err != nil {
		return nil, err
	}
	if _, isPartition := sc.watcher.(*descriptor); isPartition { // They were published when it was made.
		return st, nil
	}
	if export, ok := st.(*plan.Copy); ok {
		ctx = rejects.ExportingTo(ctx, export.Dest)
	}
	return st, ledger.Publish(ctx, sc.rejectsFiles)
}

// bindExport is bind for a statement that may be run again. If its plan allows, its readers guess their types, and its
// result confirms them.
func (sc *scope) bindExport(ctx context.Context, script *sql.Script, i int, env sql.Env) (plan.Statement, error) {
	attempt := guess.AttemptOf(ctx)
	if attempt == nil || sc.Disabled.Has(shortcut.OnePass) {
		return sc.bind(ctx, script, i, env)
	}
	// A query that runs during binding could use up a stream, or build a wrong guess into the plan.
	needsRows := false
	guessing := env
	guessing.Run = func(context.Context, plan.Node, func(*column.Batch) error) error {
		needsRows = true
		return errNotOpened
	}
	st, err := sc.bind(attempt.Invite(ctx), script, i, guessing)
	switch {
	case needsRows:
	case !attempt.Pending():
		return st, err
	case err == nil && canStartAgain(st):
		sc.guesses = attempt
		return st, nil
	}
	attempt.Withdraw()
	return sc.bind(ctx, script, i, env)
}

// canStartAgain reports whether a statement only gives the rows of one source, which can be read twice.
// A join is left out because its order depends on the number of rows, which a guess does not know.
func canStartAgain(st plan.Statement) bool {
	if export, ok := st.(*plan.Copy); ok {
		st = export.Query
	}
	query, ok := st.(*plan.Query)
	if !ok {
		return false
	}
	node := query.Root
	for len(node.Inputs()) == 1 {
		node = *node.Inputs()[0]
	}
	scan, ok := node.(*plan.Scan)
	if !ok {
		return false
	}
	_, isStream := scan.Source.(*streamSource)
	return !isStream
}
