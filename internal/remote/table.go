// Package remote has what the clients of other databases share. Those are postgres, and foreign for any ADBC driver.
//
// table.go turns the executor's request for a scan into a [Selection], which a client spells in its own dialect.
// records.go turns Arrow records, from a driver or for a load, into batches.
package remote

import (
	"context"
	"slices"
	"strconv"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/pace"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// These keep a query within what any database parses. The engine tests what is left out.
const (
	maxConditions = 100
	maxValues     = 10_000
)

// Selection is the part of a table that a scan wants.
type Selection struct {
	// Columns are positions in the table, in ascending order. There are none if only the rows are counted.
	Columns []int
	// Conditions hold for every wanted row. Here, Column is a position in the table. The engine tests the rows again,
	// so a client leaves out any condition by which its database might drop a row that we would keep.
	Conditions []source.Bound
	// Limit is the most rows that are wanted, or -1.
	Limit int64
}

// Rows is a result in another database.
type Rows interface {
	// Next returns the next batch, or nil after the last.
	Next() (*column.Batch, error)
	// Close stops the query, if it has not ended.
	Close()
}

// Table is a table, a view or a query in another database, as a source.Source.
type Table struct {
	Columns []column.Field
	// Pushdown lets the other database select. Without it, Read is always asked for everything.
	Pushdown bool
	// Read starts a query whose batches begin with the selected columns.
	Read func(ctx context.Context, wanted Selection) (Rows, error)
}

// TakePushdown removes the option PUSHDOWN from those of an ATTACH, and returns its value.
func TakePushdown(options map[string]string) (bool, error) {
	value, given := options["pushdown"]
	if !given {
		return true, nil
	}
	delete(options, "pushdown")
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, errs.New(errs.Invalid, "PUSHDOWN must be true or false")
	}
	return on, nil
}

// Fields returns the columns.
func (t *Table) Fields() []column.Field { return t.Columns }

// Stats knows nothing, which also tells the executor that a scan may wait.
func (t *Table) Stats() source.Stats { return source.Stats{Rows: -1} }

// Scan starts a query.
func (t *Table) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	wanted := t.selection(req)
	rows, err := t.Read(ctx, wanted)
	if err != nil {
		return nil, err
	}
	s := &scan{req: &req, columns: wanted.Columns, rows: rows}
	return pace.NewScan(ctx, "holding a batch from another database", s), nil
}

func (t *Table) selection(req source.Request) Selection {
	wanted := Selection{Limit: -1}
	if !t.Pushdown {
		for i := range t.Columns {
			wanted.Columns = append(wanted.Columns, i)
		}
		return wanted
	}
	for _, path := range req.Columns {
		wanted.Columns = append(wanted.Columns, path[0])
	}
	slices.Sort(wanted.Columns)
	wanted.Columns = slices.Compact(wanted.Columns)
	wanted.Conditions = conditions(req)
	// The limit counts the rows that pass the whole filter, of which the other database sees only a part.
	if req.Filter == nil {
		wanted.Limit = req.Limit
	}
	return wanted
}

func conditions(req source.Request) (list []source.Bound) {
	room := maxValues
	for _, bound := range req.Bounds {
		values := 0
		if bound.Values != nil {
			values = bound.Values.Len
		}
		path := req.Columns[bound.Column]
		if len(path) > 1 || values > room || len(list) == maxConditions {
			continue
		}
		room -= values
		bound.Column = path[0]
		list = append(list, bound)
	}
	return list
}

// Operators spells the tests that compare a column with one value.
var Operators = map[source.Op]string{source.Lt: "<", source.Le: "<=", source.Gt: ">", source.Ge: ">="}

// scan makes a part of each batch.
type scan struct {
	req     *source.Request
	columns []int
	rows    Rows
	waiting *column.Batch // for its share
}

func (s *scan) Next(share *pace.Share) (_ source.Part, err error) {
	if s.waiting == nil {
		s.waiting, err = s.rows.Next()
	}
	batch := s.waiting
	if batch == nil || err != nil {
		return nil, err
	}
	if err := share.Resize(int(batch.Size())); err != nil {
		return nil, err
	}
	s.waiting = nil
	return s.req.Whole(batch.Len, func(field int) (*column.Vector, error) {
		at, _ := slices.BinarySearch(s.columns, field)
		return batch.Cols[at], nil
	}), nil
}

func (s *scan) Close() error {
	s.rows.Close()
	return nil
}
