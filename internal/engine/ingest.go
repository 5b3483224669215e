package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/notes"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/catalog"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/seams"
)

// IngestMode says what an ingest does about a table that exists, or does not.
type IngestMode uint8

// The modes of ADBC.
const (
	Create IngestMode = iota
	Append
	Replace
	CreateAppend
)

// Ingest says where a stream goes.
type Ingest struct {
	Table     plan.Name
	Temporary bool
	Mode      IngestMode
	Settings  Settings
}

// destination returns the table that an ingest fills: one that exists, or else a new entry.
func (sc *scope) destination(
	in Ingest, fields []column.Field,
) (t *catalog.Txn, table *catalog.Entry, exists bool, err error) {
	name, err := sc.target(in.Table, in.Temporary)
	if err != nil {
		return nil, nil, false, err
	}
	appends := in.Mode == Append || in.Mode == CreateAppend && sc.get(name) != nil
	if appends {
		t, table, err = sc.table(name)
		if err != nil {
			return nil, nil, false, err
		}
		table, err = withCategories(withoutContradictedNotes(table, fields), fields)
		return t, table, true, err
	}
	onConflict := plan.Fail
	if in.Mode == Replace {
		onConflict = plan.Replace
	}
	table = &catalog.Entry{Kind: plan.Table, Fields: fields}
	t, err = sc.checkCreate(name, table, onConflict)
	return t, table, false, err
}

// Ingest stores a whole stream, or nothing. The stream is read on the calling goroutine, and each record is
// copied before the next is asked for. Meanwhile the session is free, so the producer may use it.
// That takes two statements: one finds the table before the stream is read, and one adds the rows afterwards.
func (s *Session) Ingest(ctx context.Context, in Ingest, stream array.RecordReader) (*Result, error) {
	ctx, ledger := mem.OpenLedger(ctx, s.db.budget)
	defer ledger.Close()
	if result, err := s.ingestAttached(ctx, in, stream); result != nil || err != nil {
		return result, err
	}
	if index := notes.RangeOf(stream.Schema()); index != nil {
		return s.ingestIndexed(ctx, in, stream, index)
	}
	return s.ingest(ctx, in, stream, func() (bool, error) { return false, nil })
}

// ingest asks dropLast, once the stream has ended, whether to leave out its last column after all.
func (s *Session) ingest(
	ctx context.Context, in Ingest, stream array.RecordReader, dropLast func() (bool, error),
) (*Result, error) {
	fields, err := column.FromArrow(stream.Schema())
	if err != nil {
		return nil, err
	}
	if err := checkFields(fields); err != nil {
		return nil, err
	}
	schema := stream.Schema()
	fields, stream = column.Peek(fields, stream)
	var l *loader
	err = s.statement(ctx, in.Settings, func(sc *scope) error {
		t, table, _, err := sc.destination(in, fields)
		if err != nil {
			return err
		}
		l, err = sc.newLoader(ctx, t, table, fields)
		if err != nil {
			return err
		}
		t.Retain() // the loader writes in it after this statement has ended
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer l.txn.Release()
	defer l.writer.Close()
	if err := eachRecord(ctx, stream, l.load); err != nil {
		return nil, err
	}
	segments, err := l.writer.Finish()
	if err != nil {
		return nil, err
	}
	added := &catalog.Entry{Fields: l.table.Fields, Segments: segments}
	drop, err := dropLast()
	if err != nil {
		return nil, err
	}
	if drop {
		return s.ingestWithoutLast(ctx, in, l, added, schema)
	}
	return counted(added.Rows()), s.statement(ctx, in.Settings, func(sc *scope) error {
		t, table, exists, err := sc.destination(in, fields)
		if err != nil {
			return err
		}
		if !l.fits(table) {
			return errs.New(errs.Conflict, "write conflict: the columns of %q changed during the ingest", table.Name)
		}
		t.Adopt(l.txn)
		if !exists {
			table.Fields = l.withNotNull(table.Fields, schema)
			table.Segments = segments
			t.Create(table)
			return nil
		}
		if err := sc.constrain(ctx, t, table, added); err != nil {
			return err
		}
		return t.Append(ctx, table, segments, sc.Threads)
	})
}

// constrain checks rows that are to be appended against a table's keys and checks.
func (sc *scope) constrain(ctx context.Context, t *catalog.Txn, table, added *catalog.Entry) error {
	if len(table.Constraints) == 0 {
		return nil
	}
	catalogName := MainCatalog
	if t == sc.txn.temp {
		catalogName = TempCatalog
	}
	rows := scanAll(catalog.Table{Entry: added})
	checked, err := sql.Constrain(ctx, sc.relation(catalogName, table), rows, sc.env(nil))
	if err != nil {
		return err
	}
	return sc.each(ctx, checked, func(*column.Batch) error { return nil })
}

// scanAll returns the plan that reads a whole source.
func scanAll(src source.Source) *plan.Scan {
	scan := &plan.Scan{Source: src, Output: len(src.Fields()), Limit: -1}
	for i, f := range src.Fields() {
		scan.Cols = append(scan.Cols, &expr.Col{ID: expr.ID(i), Name: f.Name, T: f.Type})
		scan.Paths = append(scan.Paths, source.Path{i})
	}
	return scan
}

// loader turns the records of a stream into rows of a table.
type loader struct {
	ctx     context.Context
	txn     *catalog.Txn
	table   *catalog.Entry
	writer  *catalog.Writer
	threads int
	inputs  []input
	fillers []filler

	hasNulls []bool // for each column of the table, whether a null has been loaded
}

// fits reports whether the loaded rows still suit a table, which may have changed while the stream was read.
func (l *loader) fits(table *catalog.Entry) bool {
	if len(table.Fields) != len(l.table.Fields) {
		return false
	}
	for i, now := range table.Fields {
		loaded := l.table.Fields[i]
		sameColumn := now.Name == loaded.Name && now.Type.Equal(loaded.Type)
		breaksNotNull := now.NotNull && l.hasNulls[i]
		if !sameColumn || breaksNotNull {
			return false
		}
	}
	return true
}

// withNotNull returns a new table's fields, NOT NULL where the stream's are not nullable. A field that held a null
// all the same stays nullable: Go's arrow.Field is not nullable unless it says so, and many programs leave that out.
func (l *loader) withNotNull(fields []column.Field, schema *arrow.Schema) []column.Field {
	fields = slices.Clone(fields)
	for i := range fields {
		canHoldValues := fields[i].Type.Kind != column.Null
		fields[i].NotNull = canHoldValues && !schema.Field(i).Nullable && !l.hasNulls[i]
	}
	return fields
}

// input is a column of the stream.
type input struct {
	field    column.Field
	position int       // in the table
	convert  converter // nil when the types agree
}

// filler makes a column of the table that the stream lacks.
type filler struct {
	position int
	fill     func(rows int) (*column.Vector, error)
}

func (sc *scope) newLoader(
	ctx context.Context, t *catalog.Txn, table *catalog.Entry, fields []column.Field,
) (*loader, error) {
	l := &loader{ctx: ctx, txn: t, table: table, threads: sc.Threads, hasNulls: make([]bool, len(table.Fields))}
	positions := make(map[string]int, len(table.Fields))
	for i, f := range table.Fields {
		positions[strings.ToLower(f.Name)] = i
	}
	for _, f := range fields {
		position, ok := positions[strings.ToLower(f.Name)]
		if !ok {
			return nil, errs.New(errs.Exists, "table %q has no column %q", table.Name, f.Name)
		}
		delete(positions, strings.ToLower(f.Name))
		to := table.Fields[position]
		convert, err := sc.lossless(f.Type, to)
		if err != nil {
			return nil, err
		}
		l.inputs = append(l.inputs, input{field: f, position: position, convert: convert})
	}
	for _, position := range positions { // the columns that the stream lacks
		fill, err := sc.defaultOf(ctx, table, position)
		if err != nil {
			return nil, err
		}
		l.fillers = append(l.fillers, filler{position: position, fill: fill})
	}
	l.writer = t.NewWriter(ctx, table, sc.Threads)
	return l, nil
}

// loadRows bounds the work between two looks at the context, and the copies that conversions make.
const loadRows = 256 << 10

func (l *loader) load(rec arrow.RecordBatch, firstRow int64) error {
	if int(rec.NumCols()) != len(l.inputs) {
		return errs.New(errs.Data, "a batch has %d columns, but its stream has %d", rec.NumCols(), len(l.inputs))
	}
	for i, in := range l.inputs {
		if name := rec.ColumnName(i); name != in.field.Name {
			return errs.New(errs.Data, "a batch has the column %q where its stream has %q", name, in.field.Name)
		}
	}
	if err := l.validate(rec, firstRow); err != nil {
		return err
	}
	if err := seams.CheckAnnotated(rec, firstRow); err != nil {
		return err
	}
	for lo := int64(0); lo < rec.NumRows(); lo += loadRows {
		if err := l.loadSlice(rec, lo, min(rec.NumRows(), lo+loadRows), firstRow); err != nil {
			return err
		}
	}
	return nil
}

const (
	// validationCost weighs the check of one value, in the units of catalog.Parallel.
	validationCost = 4
	// minParallelCost is the cost from which a record's columns are checked in parallel.
	minParallelCost = 1 << 19
)

// validate checks a large record's columns side by side.
func (l *loader) validate(rec arrow.RecordBatch, firstRow int64) error {
	cost := validationCost * rec.NumRows() * rec.NumCols()
	if arrowbuf.Sealed(rec) || cost < minParallelCost {
		return seams.Validate(rec, firstRow)
	}
	err := catalog.Parallel(len(l.inputs), l.threads, cost, func(i int) error {
		if err := l.ctx.Err(); err != nil {
			return err
		}
		schema := arrow.NewSchema([]arrow.Field{{Name: rec.ColumnName(i), Type: rec.Column(i).DataType()}}, nil)
		one := array.NewRecordBatch(schema, rec.Columns()[i:i+1], rec.NumRows())
		defer one.Release()
		return seams.Validate(one, firstRow)
	})
	if err != nil && l.ctx.Err() == nil {
		// Checking the whole record names its earliest bad row, as a fetch or an export would.
		return seams.Validate(rec, firstRow)
	}
	return err
}

func (l *loader) loadSlice(rec arrow.RecordBatch, lo, hi, firstRow int64) error {
	b := &column.Batch{Cols: make([]*column.Vector, len(l.table.Fields)), Len: int(hi - lo)}
	err := catalog.Parallel(len(l.inputs), l.threads, (hi-lo)*rec.NumCols(), func(i int) error {
		in := &l.inputs[i]
		data := rec.Column(i).Data()
		if int64(data.Len()) != hi-lo {
			data = array.NewSliceData(data, lo, hi)
			defer data.Release()
		}
		// The writer crosses the seams while it copies, unless a cast comes first.
		importer := column.Importer{Copy: !catalog.Copies(l.table.Fields[in.position].Type), KeepArrow: in.convert == nil}
		v, err := importer.Vector(data, in.field.Type)
		if err == nil && in.convert != nil {
			v, err = in.convert(v, firstRow+lo)
		}
		if err != nil {
			return errs.New(errs.KindOf(err), "column %q: %w", in.field.Name, err)
		}
		b.Cols[in.position] = v
		return nil
	})
	if err != nil {
		return err
	}
	for _, f := range l.fillers {
		b.Cols[f.position], err = f.fill(b.Len)
		if err != nil {
			return err
		}
	}
	for i, v := range b.Cols {
		l.hasNulls[i] = l.hasNulls[i] || v.NullCount() > 0
	}
	return l.writer.Write(b)
}
