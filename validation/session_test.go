package validation

import (
	"context"
	"testing"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// session is a database with one connection, which the end of its test closes.
type session struct {
	db   *driver.Database
	conn adbc.Connection
}

func connect(t *testing.T, opts map[string]string) session {
	db := testenv.Must(driver.Open(opts))
	conn := testenv.Must(db.Open(t.Context()))
	t.Cleanup(func() {
		conn.Close()
		db.Close()
	})
	return session{db: db, conn: conn}
}

// fetch runs SQL, and returns its whole result.
func (s session) fetch(sql string) (*arrow.Schema, []arrow.RecordBatch, error) {
	stmt := testenv.Must(s.conn.NewStatement())
	defer stmt.Close()
	if err := stmt.SetSqlQuery(sql); err != nil {
		return nil, nil, err
	}
	r, _, err := stmt.ExecuteQuery(context.Background())
	if err != nil {
		return nil, nil, err
	}
	schema := r.Schema()
	recs, err := arrowtest.Drain(r)
	return schema, recs, err
}

// text returns a query's rows on one line, or its error.
func (s session) text(sql string) string {
	_, recs, err := s.fetch("SELECT string_agg(t::VARCHAR, ' ') FROM (" + sql + ") t")
	if err != nil {
		return err.Error()
	}
	return recs[0].Column(0).ValueStr(0)
}

// typeNames returns a schema's types as text, with their Int128 marks, and without the names of lists' children.
func typeNames(schema *arrow.Schema) string {
	var spell func(f arrow.Field) string
	spell = func(f arrow.Field) string {
		// Parquet does not restore an extension's layouts, such as large offsets, and the name in SQL has none.
		if t := testenv.Must(column.TypeFromArrow(f)); t.IsAnnotated() {
			return t.String()
		}
		mark, _ := f.Metadata.GetValue("ursus:type")
		nested, ok := f.Type.(arrow.NestedType)
		if !ok {
			return f.Type.String() + mark
		}
		name := f.Type.Name() + "<"
		for _, child := range nested.Fields() {
			name += spell(child) + " "
		}
		return name + ">"
	}
	return spell(arrow.Field{Type: arrow.StructOf(schema.Fields()...)})
}
