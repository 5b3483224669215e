package footer

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/seams"
)

var (
	textType   = column.Of(column.String)
	bigintType = column.Of(column.Int64)
)

// table is filled a cell at a time, row by row. The first row declares the columns.
type table struct {
	fields   []column.Field
	builders []*column.Builder
	rows     int
	next     int // the column of the next cell
}

// cell returns the builder to which the caller appends the next cell.
func (t *table) cell(name string, of *column.Type) *column.Builder {
	if t.rows == 0 {
		t.fields = append(t.fields, column.Field{Name: name, Type: of})
		t.builders = append(t.builders, column.NewBuilder(of, 0))
	}
	t.next++
	return t.builders[t.next-1]
}

func (t *table) endRow() {
	t.rows++
	t.next = 0
}

func (t *table) finish() []*column.Vector {
	columns := make([]*column.Vector, len(t.builders))
	for i, b := range t.builders {
		columns[i] = b.Finish()
	}
	return columns
}

// text appends a string, which in a damaged footer may not be UTF-8.
func (t *table) text(name, value string) { t.optionalText(name, &value) }

// word appends the name of an enum's member, or a null for "".
func (t *table) word(name, value string) {
	if value == "" {
		t.optionalText(name, nil)
		return
	}
	t.text(name, value)
}

func (t *table) optionalText(name string, value *string) {
	b := t.cell(name, textType)
	if value == nil {
		b.AppendNull()
		return
	}
	b.AppendString(strings.ToValidUTF8(*value, "\uFFFD"))
}

func (t *table) number(name string, value *int64) { appendOptional(t.cell(name, bigintType), value) }

func (t *table) flag(name string, value *bool) {
	b := t.cell(name, column.Of(column.Bool))
	if value == nil {
		b.AppendNull()
		return
	}
	b.AppendBool(*value)
}

func appendOptional[T any](b *column.Builder, value *T) {
	if value == nil {
		b.AppendNull()
		return
	}
	column.Append(b, *value)
}

// boundText returns a bound as a cast to VARCHAR would. It is nil for nil, and for a value that is not valid.
func boundText(bound arrow.Array) *string {
	if bound == nil {
		return nil
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "bound", Type: bound.DataType()}}, nil)
	record := array.NewRecordBatch(schema, []arrow.Array{bound}, 1)
	fields, err := column.FromArrow(schema)
	if err != nil || seams.Validate(record, 0) != nil {
		return nil
	}
	var importer column.Importer
	batch, err := importer.Batch(record, fields)
	if err != nil {
		return nil
	}
	return new(function.Text(batch.Cols[0].ToUrsus()).Text(0))
}
