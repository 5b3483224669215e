package foreign

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// standard is the dialect of a database of which we know only what ADBC says. How it compares values and how it
// writes a limit are unknown, so only columns are pushed down.
type standard struct {
	quote string // around a name
}

func standardDialect(vendor string) standard {
	for _, backquoted := range []string{"mysql", "mariadb", "bigquery", "databricks", "spark"} {
		if strings.Contains(vendor, backquoted) {
			return standard{quote: "`"}
		}
	}
	return standard{quote: `"`}
}

// qualified leaves out main, which may stand for no schema at all.
func (d standard) qualified(name attach.Name) string {
	if name.Schema == mainSchema {
		return sqltext.Quote(name.Table, d.quote)
	}
	return sqltext.Quote(name.Schema, d.quote) + "." + sqltext.Quote(name.Table, d.quote)
}

// protect does without a transaction if the driver has none. The words of a user's SQL have been checked.
func (standard) protect(_ context.Context, conn connection) (Transaction, error) {
	txn, _ := Begin(conn.Connection)
	return txn, nil
}

// listedSchema is a schema in the result of GetObjects.
type listedSchema struct {
	Name   string `json:"db_schema_name"`
	Tables []struct {
		Name string `json:"table_name"`
		Type string `json:"table_type"`
	} `json:"db_schema_tables"`
}

func listSchemas(ctx context.Context, conn connection, depth adbc.ObjectDepth) (all []listedSchema, err error) {
	reader, err := conn.GetObjects(ctx, depth, nil, nil, nil, nil, nil)
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		var catalogs []struct {
			Schemas []listedSchema `json:"catalog_db_schemas"`
		}
		text, err := reader.RecordBatch().MarshalJSON()
		if err := cmp.Or(err, json.Unmarshal(text, &catalogs)); err != nil {
			return nil, err
		}
		for _, catalog := range catalogs {
			all = append(all, catalog.Schemas...)
		}
	}
	return all, reader.Err()
}

func (standard) schemas(ctx context.Context, conn connection) (names []string, err error) {
	listed, err := listSchemas(ctx, conn, adbc.ObjectDepthDBSchemas)
	for _, schema := range listed {
		names = append(names, cmp.Or(schema.Name, mainSchema))
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (standard) tables(ctx context.Context, conn connection, name string) (entries []attach.Entry, err error) {
	listed, err := listSchemas(ctx, conn, adbc.ObjectDepthTables)
	for _, schema := range listed {
		if cmp.Or(schema.Name, mainSchema) != name {
			continue
		}
		for _, table := range schema.Tables {
			isView := strings.Contains(strings.ToLower(table.Type), "view")
			entries = append(entries, attach.Entry{Name: table.Name, View: isView})
		}
	}
	return entries, err
}

func (d standard) table(ctx context.Context, conn connection, name attach.Name) (relation, error) {
	table := d.qualified(name)
	columns, err := conn.columns(ctx, "SELECT * FROM "+table+" WHERE 1 = 0")
	sql := func(names []string) string {
		return "SELECT " + cmp.Or(strings.Join(names, ", "), "1") + " FROM " + table
	}
	return standardRelation{columns: columns, quote: d.quote, sql: sql}, err
}

func (d standard) query(ctx context.Context, conn connection, sql string) (relation, error) {
	columns, err := conn.columns(ctx, sql)
	return standardRelation{columns: columns, quote: d.quote, sql: func([]string) string { return sql }}, err
}

type standardRelation struct {
	columns []column.Field
	quote   string
	sql     func(quotedNames []string) string
}

func (r standardRelation) fields() []column.Field { return r.columns }

func (r standardRelation) read(ctx context.Context, conn connection, wanted remote.Selection, emit emitter) error {
	var names []string
	var types []*column.Type
	for _, position := range wanted.Columns {
		names = append(names, sqltext.Quote(r.columns[position].Name, r.quote))
		types = append(types, r.columns[position].Type)
	}
	return conn.read(ctx, Statement{SQL: r.sql(names)}, types, emit)
}

// load uses ADBC's ingest, so the driver chooses the types.
func (standard) load(
	ctx context.Context, conn connection, name attach.Name, mode attach.Mode, rows remote.Batches,
) error {
	if mode == attach.Replace {
		// The rows may come from that table, and many databases commit a DROP at once.
		return errs.New(errs.Unsupported, "this driver cannot replace a table safely: drop it first")
	}
	fields := column.WithoutUnusedCategories(rows.Fields)
	ingest := Statement{Options: map[string]string{adbc.OptionKeyIngestTargetTable: name.Table}}
	if name.Schema != mainSchema {
		ingest.Options[adbc.OptionValueIngestTargetDBSchema] = name.Schema
	}
	if mode == attach.Create {
		ingest.Options[adbc.OptionKeyIngestMode] = adbc.OptionValueIngestModeCreate
		if err := conn.bind(ctx, ingest, fields, column.EmptyBatch(fields)); err != nil {
			return err
		}
	}
	ingest.Options[adbc.OptionKeyIngestMode] = adbc.OptionValueIngestModeAppend
	return each(rows, func(batch *column.Batch) error { return conn.bind(ctx, ingest, fields, batch) })
}
