package engine

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// This file changes attached catalogs. Each change is one commit of the other catalog's, which we cannot undo.

// changeAttached runs a statement that concerns an attached catalog. It reports false for any other.
func (sc *scope) changeAttached(ctx context.Context, st plan.Statement) (rows int64, handled bool, err error) {
	switch st := st.(type) {
	case *plan.Attach:
		return 0, true, sc.attach(ctx, st)
	case *plan.Detach:
		return 0, true, sc.detach(st)
	case *plan.InsertAttached:
		a, name := sc.attachment(st.Table)
		if a == nil {
			return 0, true, errs.New(errs.NotFound, "catalog %q has been detached", st.Table.Catalog)
		}
		rows, err = sc.writeAttached(ctx, a, name, attach.Append, st.Rows)
		return rows, true, err
	case *plan.CreateTable:
		if a, name := sc.attachment(st.Name); a != nil {
			rows, err = sc.createAttached(ctx, a, name, st)
			return rows, true, err
		}
	case *plan.CreateView:
		if a, _ := sc.attachment(st.Name); a != nil {
			return 0, true, errCannot(a, "CREATE VIEW")
		}
	case *plan.CreateSchema:
		if a := sc.db.attached.Get(st.Name.Catalog); a != nil {
			return 0, true, sc.createAttachedSchema(ctx, a, st)
		}
	case *plan.Drop:
		namesOwnSchema := st.Object == plan.Schema && st.Name.Catalog == ""
		if a, name := sc.attachment(st.Name); a != nil && !namesOwnSchema {
			return 0, true, sc.dropAttached(ctx, a, name, st)
		}
	}
	return 0, false, nil
}

func errCannot(a *attach.Attachment, what string) error {
	return errs.New(errs.Unsupported, "%s is not supported in the attached catalog %q", what, a.Name)
}

// checkAttachedChange refuses a change that is not allowed, or that would outlast a rollback.
func (sc *scope) checkAttachedChange(a *attach.Attachment) error {
	switch {
	case sc.readOnly || sc.db.readOnly:
		return errs.New(errs.Denied, "the database, the connection or its transaction is read-only")
	case !sc.txn.single:
		return errs.New(errs.State, "a change to catalog %q commits at once, so it cannot be part of a transaction: "+
			"use autocommit (in Python, connect with autocommit=True) and no BEGIN", a.Name)
	case sc.repeated:
		return errCannot(a, "a change that must run once for each row of parameters")
	}
	return a.CheckWritable()
}

// writerOf takes the attachment's catalog, or the statement's snapshot of that.
func (sc *scope) writerOf(a *attach.Attachment, catalog attach.Catalog) (attach.Writer, error) {
	writer, ok := catalog.(attach.Writer)
	if !ok {
		return nil, errCannot(a, "writing")
	}
	return writer, sc.checkAttachedChange(a)
}

func (sc *scope) writeAttached(
	ctx context.Context, a *attach.Attachment, name attach.Name, mode attach.Mode, q *plan.Query,
) (int64, error) {
	writer, err := sc.writerOf(a, sc.loans.catalog(a))
	if err != nil {
		return 0, err
	}
	rows := sc.query(ctx, q).forFile()
	defer rows.Release()
	return writer.Write(ctx, attach.Write{Name: name, Mode: mode, Rows: rows, Threads: sc.Threads})
}

func (sc *scope) createAttached(
	ctx context.Context, a *attach.Attachment, name attach.Name, st *plan.CreateTable,
) (int64, error) {
	hasDefault := slices.ContainsFunc(st.Defaults, func(text string) bool { return text != "" })
	if st.Temporary || hasDefault || len(st.Constraints) > 0 {
		return 0, errCannot(a, "a temporary table, or one with defaults, keys or checks,")
	}
	if err := checkName(name.Table); err != nil {
		return 0, err
	}
	if err := checkFields(st.Fields); err != nil {
		return 0, err
	}
	q := &plan.Query{Root: st.From, Fields: st.Fields}
	if st.From == nil {
		q.Root = noRows(st.Fields)
	}
	mode := attach.Create
	if st.OnConflict == plan.Replace {
		mode = attach.Replace
	}
	rows, err := sc.writeAttached(ctx, a, name, mode, q)
	return rows, ignoring(err, errs.Exists, st.OnConflict == plan.Ignore)
}

func noRows(fields []column.Field) plan.Node {
	var ids plan.IDs
	values := &plan.Values{}
	for _, f := range fields {
		values.Cols = append(values.Cols, ids.New(f.Name, f.Type))
	}
	return values
}

func (sc *scope) createAttachedSchema(ctx context.Context, a *attach.Attachment, st *plan.CreateSchema) error {
	definer, ok := a.Catalog.(attach.Definer)
	switch {
	case !ok:
		return errCannot(a, "CREATE SCHEMA")
	case st.OnConflict == plan.Replace:
		return errCannot(a, "CREATE OR REPLACE SCHEMA")
	}
	if err := sc.checkAttachedChange(a); err != nil {
		return err
	}
	return ignoring(definer.CreateSchema(ctx, st.Name.Schema), errs.Exists, st.OnConflict == plan.Ignore)
}

func (sc *scope) dropAttached(ctx context.Context, a *attach.Attachment, name attach.Name, st *plan.Drop) error {
	definer, ok := a.Catalog.(attach.Definer)
	switch {
	case !ok:
		return errCannot(a, "DROP")
	case st.Object == plan.View || st.Cascade:
		return errCannot(a, "DROP VIEW, or CASCADE,")
	}
	if err := sc.checkAttachedChange(a); err != nil {
		return err
	}
	if st.Object == plan.Schema {
		return ignoring(definer.DropSchema(ctx, name.Schema), errs.NotFound, st.IfExists)
	}
	return ignoring(definer.DropTable(ctx, name), errs.NotFound, st.IfExists)
}

var attachedModes = map[IngestMode]attach.Mode{
	Create:       attach.Create,
	Append:       attach.Append,
	Replace:      attach.Replace,
	CreateAppend: attach.CreateOrAppend,
}

// ingestAttached is Ingest for a table of an attached catalog. It returns nil and no error for any other table.
func (s *Session) ingestAttached(ctx context.Context, in Ingest, stream array.RecordReader) (*Result, error) {
	if in.Temporary || len(s.db.attached.Names()) == 0 {
		return nil, nil
	}
	var writer attach.Writer
	write := attach.Write{Mode: attachedModes[in.Mode], Rows: stream}
	err := s.statement(ctx, in.Settings, func(sc *scope) (err error) {
		a, name := sc.attachment(in.Table)
		if a != nil {
			write.Name = name
			write.Threads = sc.Threads
			writer, err = sc.writerOf(a, a.Catalog)
		}
		return err
	})
	if writer == nil || err != nil {
		return nil, err
	}
	rows, err := writer.Write(ctx, write)
	if err != nil {
		return nil, err
	}
	return counted(rows), nil
}
