package driver_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// shelf is an attached catalog with one schema, whose tables have columns and no rows.
type shelf map[string][]column.Field

func init() {
	open := func(context.Context, attach.Spec) (attach.Catalog, error) { return shelf{}, nil }
	attach.Register(attach.Kind{Type: "shelf", Schemes: []string{"shelf://"}, ReadOnlyByDefault: true, Open: open})
}

func (s shelf) Close()                                    {}
func (s shelf) DefaultSchema() string                     { return "public" }
func (s shelf) Schemas(context.Context) ([]string, error) { return []string{"public"}, nil }

func (s shelf) Tables(context.Context, string) (entries []attach.Entry, _ error) {
	for name := range s {
		entries = append(entries, attach.Entry{Name: name})
	}
	return entries, nil
}

func (s shelf) Table(_ context.Context, name attach.Name) (*attach.Table, error) {
	found, err := attach.Match(name.Table, slices.Collect(maps.Keys(s)))
	if found == "" || name.Schema != "public" {
		return nil, err
	}
	rows := &column.Batch{}
	for _, f := range s[found] {
		rows.Cols = append(rows.Cols, column.Nulls(f.Type, 0))
	}
	name.Table = found
	return &attach.Table{Name: name, Source: catalog.Borrowed(s[found], rows)}, nil
}

func (s shelf) Write(_ context.Context, w attach.Write) (rows int64, err error) {
	if w.Mode == attach.Create && s[w.Name.Table] != nil {
		return 0, errs.New(errs.Exists, "the shelf has that table")
	}
	if w.Mode != attach.Append {
		s[w.Name.Table], err = column.FromArrow(w.Rows.Schema())
	}
	for w.Rows.Next() {
		rows += w.Rows.RecordBatch().NumRows()
	}
	return rows, err
}

func TestAttachedTablesAreNamedAndListed(t *testing.T) {
	c := open(t, nil)
	c.exec("ATTACH 'shelf://x' AS Far (READ_WRITE); CREATE TABLE far.Things (id INT NOT NULL, name TEXT)")
	equal(t, "created", c.exec("CREATE TABLE far.public.n AS FROM range(3)"), 3)
	equal(t, "not created again", c.exec("CREATE TABLE IF NOT EXISTS far.n AS FROM range(3)"), 0)
	equal(t, "inserted", c.exec("INSERT INTO far.things (name) VALUES ('a'), ('b')"), 2)
	rows, err := c.tryIngest("n", appendTo, streamOf(record("range", i64, "[1]")),
		options{adbc.OptionValueIngestTargetCatalog: "far"})
	ok(err)
	equal(t, "ingested", rows, 1)

	c.want("SELECT count(far.public.things.id) FROM far.public.THINGS", "0")
	c.want("SHOW DATABASES", "far; ursus")
	c.want("SHOW TABLES FROM far", "Things; n")
	c.want("SHOW TABLES FROM far.public", "Things; n")
	c.want("SELECT table_catalog, column_name FROM information_schema.columns", "far id; far name; far range")
	objects := asJSON(testenv.Must(c.GetObjects(t.Context(), adbc.ObjectDepthAll, new("far"), nil, new("n"), nil, nil)))
	if !strings.Contains(objects, "BIGINT") || strings.Contains(objects, "Things") {
		t.Errorf("GetObjects gave %s", objects)
	}
	equal(t, "columns", testenv.Must(c.GetTableSchema(t.Context(), new("far"), nil, "things")).NumFields(), 2)

	c.refuse("ATTACH 'shelf://y' AS far", adbc.StatusAlreadyExists, "attached already")
	c.refuse("DELETE FROM far.n", adbc.StatusNotImplemented, "any change but INSERT")
	c.refuse("ALTER TABLE far.n ADD COLUMN x INT", adbc.StatusNotImplemented, "any change but INSERT")
	c.refuse("DROP TABLE far.n", adbc.StatusNotImplemented, "DROP is not supported")
	c.refuse("COPY (SELECT 1) TO 'far.public.n'", adbc.StatusNotImplemented, "takes no exports")
	c.another().manual().refuse("INSERT INTO far.n VALUES (1)", adbc.StatusInvalidState, "use autocommit")
	c.exec("ATTACH OR REPLACE 'shelf://y' AS far")
	c.refuse("CREATE TABLE far.n (x INT)", adbc.StatusUnauthorized, "READ_WRITE")
	c.exec("DETACH far; DETACH DATABASE IF EXISTS far")
	c.refuse("FROM far.public.n", adbc.StatusNotFound, "does not exist")
}

func TestTheFileRootTurnsAttachOff(t *testing.T) {
	c := open(t, nil)
	c.exec("ATTACH 'shelf://x' AS far (READ_WRITE); CREATE TABLE far.t (x INT)")
	ok(c.db.SetOption(driver.OptionFilesRoot, t.TempDir()))
	c.refuse("FROM far.t", adbc.StatusNotFound, "does not exist")
	c.refuse("ATTACH 'shelf://x' AS other", adbc.StatusUnauthorized, "turned off by ursus.files.root")
}

func TestNoErrorQuotesAnAttach(t *testing.T) {
	c := open(t, nil)
	for _, sql := range []string{
		"ATTACH 'shelf://u:hunter2@x'",
		"ATTACH 'x' AS a (TYPE shelf, TOKEN 'hunter2'); FROM missing",
		"ATTACH 'x' AS b (TYPE shelf, TOKEN 'a' 'hunter2')",
		"ATTACH 'x' AS b (TYPE shelf, TOKEN 'hunter2)",
		"ATTACH 'x' AS b (TYPE shelf, TOKEN 'hunter2', TOKEN 'hunter2')",
		"ATTACH 'x' AS b (TYPE shelf, READ_ONLY 'hunter2')",
		"EXPLAIN ATTACH 'shelf://u:hunter2@x' AS b",
	} {
		if _, err := c.try(sql); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", sql, err)
		}
	}
}
