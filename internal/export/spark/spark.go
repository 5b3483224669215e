// Package spark converts the rows of an export to what Spark reads, and refuses a value that would lose something.
//
// spark.go converts a batch. types.go chooses the conversion of each type, values.go has those of single values, and
// keys.go checks partition values, whose type Spark guesses from the names of directories.
package spark

import (
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Converter converts the batches of one export, in order.
type Converter struct {
	// Fields are the columns after conversion.
	Fields []column.Field

	from        []column.Field
	conversions []*conversion // nil for a column that stays as it is
	keys        []*keyCheck
	rows        int64
}

// NewConverter refuses the names and types that Spark cannot be given. keys are the positions of partition columns.
func NewConverter(fields []column.Field, keys []int) (*Converter, error) {
	converted, conversions, err := planFields(fields, "")
	if err != nil {
		return nil, err
	}
	c := &Converter{Fields: converted, from: fields, conversions: conversions}
	for _, at := range keys {
		check, err := newKeyCheck(converted[at], at)
		if err != nil {
			return nil, err
		}
		c.keys = append(c.keys, check)
	}
	return c, nil
}

// Convert converts the next batch.
func (c *Converter) Convert(b *column.Batch) (*column.Batch, error) {
	out := column.Conform(b, c.from)
	for i, conversion := range c.conversions {
		if conversion == nil {
			continue
		}
		v, lost := conversion.run(out.Cols[i].Scrubbed()) // what lies beneath a null must not be refused
		if lost != nil {
			return nil, lost.in(c.from[i].Name, c.rows)
		}
		out.Cols[i] = v
	}
	for _, key := range c.keys {
		if err := key.add(out.Cols[key.column], c.rows); err != nil {
			return nil, err
		}
	}
	c.rows += int64(b.Len)
	return out, nil
}

// Finish reports what shows only once all rows are known.
func (c *Converter) Finish() error {
	at := slices.IndexFunc(c.keys, func(key *keyCheck) bool { return key.changed != nil && !key.staysText })
	if at < 0 {
		return nil
	}
	return c.keys[at].changed
}

// loss is a value that Spark cannot be given.
type loss struct {
	row int // of the vector that was being converted
	why string
}

func lose(row int, format string, args ...any) *loss {
	return &loss{row: row, why: fmt.Sprintf(format, args...)}
}

func (l *loss) in(name string, firstRow int64) error {
	return errs.New(errs.Data, "column %q, row %d: %s", name, firstRow+int64(l.row), l.why)
}
