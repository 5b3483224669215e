package foreign

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/secret"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/remote"
)

// mainSchema is the schema of a database that has none.
const mainSchema = "main"

// dialect is what depends on the database behind a driver.
type dialect interface {
	// protect keeps a connection from changing anything, as far as it can. The caller rolls the transaction back.
	protect(ctx context.Context, conn connection) (Transaction, error)
	schemas(ctx context.Context, conn connection) ([]string, error)
	tables(ctx context.Context, conn connection, schema string) ([]attach.Entry, error)
	// qualified writes a table's name as SQL.
	qualified(name attach.Name) string
	table(ctx context.Context, conn connection, name attach.Name) (relation, error)
	query(ctx context.Context, conn connection, sql string) (relation, error)
	// load writes rows, inside a transaction. The mode is Create, Replace or Append, and suits the table.
	load(ctx context.Context, conn connection, name attach.Name, mode attach.Mode, rows remote.Batches) error
}

// relation is a table or a query whose columns are known.
type relation interface {
	fields() []column.Field
	read(ctx context.Context, conn connection, wanted remote.Selection, emit emitter) error
}

// catalog is an attached database.
type catalog struct {
	db            *database
	dialect       dialect
	defaultSchema string
	pushdown      bool
}

// Attach opens a catalog of the TYPE adbc.
func Attach(ctx context.Context, spec attach.Spec) (attach.Catalog, error) {
	pushdown, err := remote.TakePushdown(spec.Options)
	if err != nil {
		return nil, err
	}
	db, err := databaseOf(spec)
	if err != nil {
		return nil, err
	}
	c := &catalog{db: db, pushdown: pushdown}
	if err := c.connect(ctx); err != nil {
		// After a cancellation, the driver may still be connecting, and that is not waited for.
		go c.Close()
		return nil, err
	}
	return c, nil
}

func databaseOf(spec attach.Spec) (_ *database, err error) {
	db := &database{driver: spec.Options[optionDriver], options: spec.Options, secrets: secret.In(spec.URI)}
	delete(db.options, optionDriver)
	if db.driver == "" {
		return nil, errs.New(errs.Invalid, "TYPE adbc needs a DRIVER, such as 'sqlite'")
	}
	for key, value := range db.options {
		if err := checkSQLOption(key); err != nil && !spec.FromHost {
			return nil, err
		}
		db.secrets = append(db.secrets, secret.In(value)...)
		if secret.IsKey(key) {
			db.secrets = append(db.secrets, value)
		}
	}
	if strings.Contains(spec.URI, "\x00") {
		return nil, errs.New(errs.Invalid, "a URI cannot hold a zero byte")
	}
	if isSQLiteDriver(db.driver) {
		spec.URI, err = sqliteFile(spec.URI, spec.ReadOnly)
		if err != nil {
			return nil, err
		}
	}
	if spec.URI != "" {
		db.options[adbc.OptionKeyURI] = spec.URI
	}
	if spec.FromHost {
		return db, nil
	}
	// The driver manager would read such a URI as the path of a file that names a library.
	if strings.HasPrefix(spec.URI, "profile:") {
		return nil, errs.New(errs.Denied, "SQL cannot name a connection profile, since that may load a library")
	}
	db.driver, err = driverForSQL(db.driver, spec.DriverPath)
	return db, err
}

// connect chooses the dialect and the default schema.
func (c *catalog) connect(ctx context.Context) (err error) {
	c.dialect, err = ask(ctx, c.db, c.db.use, func(conn connection) (dialect, error) {
		vendor := strings.ToLower(vendorOf(ctx, conn))
		if vendor != "sqlite" {
			return standardDialect(vendor), nil
		}
		return openSQLite(ctx, conn)
	})
	if err != nil {
		return err
	}
	schemas, err := c.Schemas(ctx)
	isUsual := func(schema string) bool {
		return slices.Contains([]string{mainSchema, "public", "dbo"}, strings.ToLower(schema))
	}
	c.defaultSchema = mainSchema
	if len(schemas) > 0 {
		c.defaultSchema = schemas[max(slices.IndexFunc(schemas, isUsual), 0)]
	}
	return err
}

// vendorOf returns the name of the database's product, or "" if the driver does not give it.
func vendorOf(ctx context.Context, conn connection) string {
	reader, err := conn.GetInfo(ctx, []adbc.InfoCode{adbc.InfoVendorName})
	if err != nil {
		return ""
	}
	defer reader.Release()
	if !reader.Next() || reader.RecordBatch().NumRows() == 0 {
		return ""
	}
	values, ok := reader.RecordBatch().Column(1).(*array.DenseUnion)
	if !ok {
		return ""
	}
	return strings.Clone(values.Field(values.ChildID(0)).ValueStr(int(values.ValueOffset(0))))
}

// reading calls f with a connection that changes nothing.
func (c *catalog) reading(ctx context.Context, f func(connection) error) error {
	return c.db.use(ctx, func(conn connection) error {
		txn, err := c.dialect.protect(ctx, conn)
		if err != nil {
			return err
		}
		defer txn.Rollback()
		return f(conn)
	})
}

func (c *catalog) Close() { c.db.detach() }

func (c *catalog) DefaultSchema() string { return c.defaultSchema }

func (c *catalog) Schemas(ctx context.Context) ([]string, error) {
	return ask(ctx, c.db, c.reading, func(conn connection) ([]string, error) {
		return c.dialect.schemas(ctx, conn)
	})
}

func (c *catalog) Tables(ctx context.Context, schema string) ([]attach.Entry, error) {
	return ask(ctx, c.db, c.reading, func(conn connection) ([]attach.Entry, error) {
		return c.dialect.tables(ctx, conn, schema)
	})
}

// find returns the database's spelling of as much of a name as exists, and whether the table does.
func (c *catalog) find(ctx context.Context, conn connection, name attach.Name) (_ attach.Name, exists bool, _ error) {
	schemas, err := c.dialect.schemas(ctx, conn)
	if err != nil {
		return name, false, err
	}
	schema, err := attach.Match(name.Schema, schemas)
	if schema == "" {
		return name, false, err
	}
	entries, err := c.dialect.tables(ctx, conn, schema)
	if err != nil {
		return name, false, err
	}
	tables := make([]string, len(entries))
	for i, entry := range entries {
		tables[i] = entry.Name
	}
	table, err := attach.Match(name.Table, tables)
	return attach.Name{Schema: schema, Table: cmp.Or(table, name.Table)}, table != "", err
}

func (c *catalog) Table(ctx context.Context, written attach.Name) (*attach.Table, error) {
	return ask(ctx, c.db, c.reading, func(conn connection) (*attach.Table, error) {
		name, exists, err := c.find(ctx, conn, written)
		if !exists || err != nil {
			return nil, err
		}
		r, err := c.dialect.table(ctx, conn, name)
		if err != nil {
			return nil, err
		}
		return &attach.Table{Name: name, Source: c.source(r, c.pushdown)}, nil
	})
}

func (c *catalog) Query(ctx context.Context, sql string) (source.Source, error) {
	if err := checkOnlyReads(sql); err != nil {
		return nil, err
	}
	r, err := ask(ctx, c.db, c.reading, func(conn connection) (relation, error) {
		return c.dialect.query(ctx, conn, sql)
	})
	if err != nil {
		return nil, err
	}
	return c.source(r, false), nil
}

func (c *catalog) source(r relation, pushdown bool) source.Source {
	read := func(ctx context.Context, wanted remote.Selection) (remote.Rows, error) {
		return c.db.startRows(ctx, func(ctx context.Context, emit emitter) error {
			return c.reading(ctx, func(conn connection) error { return r.read(ctx, conn, wanted, emit) })
		}), nil
	}
	return &remote.Table{Columns: r.fields(), Pushdown: pushdown, Read: read}
}

func (c *catalog) Write(ctx context.Context, w attach.Write) (count int64, err error) {
	given, err := remote.BatchesOf(ctx, w.Rows)
	if err != nil {
		return 0, err
	}
	names := w.Name.Schema + w.Name.Table
	for _, f := range given.Fields {
		names += f.Name
	}
	if strings.Contains(names, "\x00") {
		return 0, errs.New(errs.Invalid, "a name for an ADBC driver cannot hold a zero byte")
	}
	next := func() (*column.Batch, error) {
		batch, err := given.Next()
		if batch == nil {
			return nil, err
		}
		count += int64(batch.Len)
		return batch.Detached(), err // The rows may be borrowed, and the driver may outlive the statement.
	}
	err = c.db.change(ctx, next, func(conn connection, next nextBatch) error {
		name, exists, err := c.find(ctx, conn, w.Name)
		if err := cmp.Or(err, w.Mode.Check(name, exists)); err != nil {
			return err
		}
		mode := attach.Append
		if !exists {
			mode = attach.Create
		} else if w.Mode == attach.Replace {
			mode = attach.Replace
		}
		return c.dialect.load(ctx, conn, name, mode, remote.Batches{Fields: given.Fields, Next: next})
	})
	return count, err
}

func (c *catalog) DropTable(ctx context.Context, written attach.Name) error {
	return c.db.change(ctx, nil, func(conn connection, _ nextBatch) error {
		name, exists, err := c.find(ctx, conn, written)
		if err != nil {
			return err
		}
		if !exists {
			return errs.New(errs.NotFound, "table %s does not exist", c.dialect.qualified(name))
		}
		return conn.exec(ctx, "DROP TABLE "+c.dialect.qualified(name))
	})
}

var errSchemas = errs.New(errs.Unsupported, "schemas cannot be created or dropped through an ADBC driver")

func (c *catalog) CreateSchema(context.Context, string) error { return errSchemas }

func (c *catalog) DropSchema(context.Context, string) error { return errSchemas }
