package foreign

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/remote"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// storedAs returns the type that SQLite declares for a column of ours, or "" if it has none, and the type to bind.
// A decimal is text, since a real would round it.
func storedAs(t *column.Type) (declared string, bound *column.Type) {
	switch {
	case t.IsUUID() || t.IsJSON():
		return "TEXT", column.Of(column.String)
	case t.IsAnnotated() || t.IsNested():
		return "", nil
	case t.Kind == column.Int128:
		return "INTEGER", column.Of(column.Int64)
	case t.Kind == column.Bool || t.IsInteger():
		return "INTEGER", t
	case t.IsFloat():
		return "REAL", t
	case t.Kind == column.Blob:
		return "BLOB", t
	}
	return "TEXT", column.Of(column.String)
}

// load binds the rows to an INSERT. The driver's own ingest takes few types, and declares none for a timestamp.
func (d sqlite) load(
	ctx context.Context, conn connection, name attach.Name, mode attach.Mode, rows remote.Batches,
) error {
	var names, definitions []string
	var fields []column.Field
	for _, f := range rows.Fields {
		declared, bound := storedAs(f.Type)
		if declared == "" {
			return errs.New(errs.Unsupported,
				"column %q is %.200s, for which SQLite has no type: cast it, or convert it with to_json", f.Name, f.Type)
		}
		if f.NotNull {
			declared += " NOT NULL"
		}
		names = append(names, sqltext.Name(f.Name))
		definitions = append(definitions, sqltext.Name(f.Name)+" "+declared)
		fields = append(fields, column.Field{Name: f.Name, Type: bound})
	}
	// The rows may come from this file. Their query must start before our changes can lock it out.
	first, err := rows.Next()
	if err != nil {
		return err
	}
	table := d.qualified(name)
	if err := prepareTable(ctx, conn, table, mode, definitions); err != nil {
		return err
	}
	marks := "?" + strings.Repeat(", ?", len(names)-1)
	statement := Statement{SQL: "INSERT INTO " + table + " (" + strings.Join(names, ", ") + ") VALUES (" + marks + ")"}
	insert := func(batch *column.Batch) error { return insertBatch(ctx, conn, statement, fields, batch) }
	if first != nil {
		if err := insert(first); err != nil {
			return err
		}
		if err := each(rows, insert); err != nil {
			return err
		}
	}
	// Only the commit waits for readers. Until now, one of them may have been our own query.
	return conn.exec(ctx, waitForLocks)
}

func prepareTable(ctx context.Context, conn connection, table string, mode attach.Mode, definitions []string) error {
	if mode == attach.Append {
		return nil
	}
	if mode == attach.Replace {
		if err := conn.exec(ctx, "DROP TABLE "+table); err != nil {
			return err
		}
	}
	return conn.exec(ctx, "CREATE TABLE "+table+" ("+strings.Join(definitions, ", ")+")")
}

// insertBatch goes in small steps, since the driver cannot be cancelled within one.
func insertBatch(ctx context.Context, conn connection, insert Statement, fields []column.Field, b *column.Batch) error {
	for start := 0; start < b.Len; start += column.BatchRows {
		given := b.Slice(start, min(start+column.BatchRows, b.Len))
		bound := &column.Batch{Len: given.Len}
		for i, v := range given.Cols {
			converted, err := forBinding(v, fields[i].Type)
			if err != nil {
				return errs.New(errs.Data, "cannot load column %q: %w", fields[i].Name, err)
			}
			bound.Cols = append(bound.Cols, converted)
		}
		if err := conn.bind(ctx, insert, fields, bound); err != nil {
			return err
		}
	}
	return nil
}

// forBinding converts a vector to the type that storedAs chose.
func forBinding(v *column.Vector, t *column.Type) (*column.Vector, error) {
	switch {
	case v.Type.Kind == column.Null:
		return column.Nulls(t, v.Len), nil
	case v.Type.Kind == column.Int128:
		return narrowed(v, t)
	case hasNaN(v):
		return nil, errors.New("SQLite would store its NaN as a null: replace it, or cast the column to VARCHAR")
	case t.Kind == column.String:
		return function.Text(v), nil
	}
	return v, nil
}

func narrowed(v *column.Vector, t *column.Type) (*column.Vector, error) {
	values := make([]int64, v.Len)
	for i, wide := range column.Values[int128.Int](v) {
		value, fits := int128.To[int64](wide)
		if !fits && !v.IsNull(i) {
			return nil, errors.New("SQLite's integers have 64 bits: cast it to VARCHAR")
		}
		values[i] = value
	}
	return column.New(t, values, v.Valid), nil
}

func hasNaN(v *column.Vector) bool {
	switch v.Type.Kind {
	case column.Float32:
		return anyNaN[float32](v)
	case column.Float64:
		return anyNaN[float64](v)
	}
	return false
}

func anyNaN[T float32 | float64](v *column.Vector) bool {
	for i, value := range column.Values[T](v) {
		if math.IsNaN(float64(value)) && !v.IsNull(i) {
			return true
		}
	}
	return false
}
