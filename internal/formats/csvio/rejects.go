package csvio

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/formats/rejects"
)

// This file finds the rows whose values do not fit the types that an option gives. It takes two steps, because what
// 1.250 means is known only after the first pass.
//
//  1. A value of another kind, such as a word among numbers, must not decide how the others are read. So every pass
//     drops its row while it tokenizes, as it does a row with too many fields.
//  2. Whatever else fails to convert is found in a pass of its own, and dropped again by each scan.

// span is the place of a row in its chunk.
type span struct{ start, end int }

// setAside adds a row to the chunk's bad rows, if those are kept.
func (c *chunk) setAside(lines *fileio.LineCounter, row span, reason string) error {
	if c.bad == nil {
		return nil
	}
	text := c.original[row.start:row.end]
	if err := c.share.Grow(rejects.Size(text)); err != nil {
		return err
	}
	c.bad.Add(lines.At(row.start), text, reason)
	return nil
}

// typedColumn is a column that an option makes numbers, dates or times.
type typedColumn struct {
	index int
	typ   *column.Type
	forms form // those that such values have
}

func (f *File) typedColumns() (columns []typedColumn) {
	types := f.opts.typesByName()
	for k, name := range f.names {
		t := types[strings.ToLower(name)]
		switch {
		case t == nil:
		case t.IsNumeric():
			columns = append(columns, typedColumn{k, t, asNumber})
		case t.Kind == column.Date || t.Kind == column.Timestamp:
			columns = append(columns, typedColumn{k, t, asDate})
		case t.Kind == column.Time:
			columns = append(columns, typedColumn{k, t, asClock})
		}
	}
	return columns
}

// strangeValue is the first step. It says which value of a row is not of its column's kind, if one is.
func (f *File) strangeValue(text []byte, row []cell) (problem string) {
	var buf [numberBuffer]byte
	for _, c := range f.typed {
		if c.index >= len(row) {
			break
		}
		value, present := f.valueOf(row[c.index], text, buf[:0])
		if !present {
			continue
		}
		own := evidence{possible: c.forms & f.opts.possibleForms(), hasQuantity: true}
		own.add(value, f.formats)
		if own.possible != 0 {
			continue
		}
		if _, err := fileio.Cast(column.Strings(textType, mem.String(value)), c.typ); err != nil {
			return fmt.Sprintf("column %q: %v", f.names[c.index], err)
		}
	}
	return ""
}

// dropMisfits is the second step, for a tokenized chunk. It returns the number of rows that are left.
func (f *File) dropMisfits(ctx context.Context, c *chunk, rows int) (int, error) {
	if err := c.share.Grow(convertingBytes(c, rows, 1)); err != nil {
		return 0, err
	}
	reasons := map[int]string{}
	for k, field := range f.fields {
		if field.Type.Equal(f.readings[k].typ) {
			continue
		}
		cells := chunkColumn{file: f, chunk: c, index: k}
		err := fileio.Misfits(0, rows, cells.tryRows, func(row int, cause error) error {
			if reasons[row] == "" {
				reasons[row] = fmt.Sprintf("column %q: %v", field.Name, cause)
			}
			return ctx.Err()
		})
		if err != nil {
			return 0, fileio.Named(f.name, err)
		}
	}
	if len(reasons) == 0 {
		return rows, nil
	}
	width := len(f.names)
	lines := fileio.LineCounter{Text: c.original, Line: c.line}
	kept := c.cells[:0]
	for row, at := range c.spans {
		if reasons[row] == "" {
			kept = append(kept, c.cells[row*width:][:width]...)
		} else if err := c.setAside(&lines, at, reasons[row]); err != nil {
			return 0, err
		}
	}
	c.cells = kept
	return rows - len(reasons), nil
}

// mayHaveMisfits reports whether the file needs the second step.
func (f *File) mayHaveMisfits() bool {
	return f.dialect.lenient && !slices.EqualFunc(f.fields, f.readings, func(field column.Field, r reading) bool {
		return field.Type.Equal(r.typ)
	})
}

// setAsideMisfits is the pass of the second step.
func (f *File) setAsideMisfits(ctx context.Context) error {
	log, err := f.opts.OpenRejects(ctx)
	if err != nil {
		return err
	}
	s, err := f.splitRows(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	var kept atomic.Int64
	err = fileio.EachChunk(ctx, f.purpose(), s.next, func(c *chunk) error {
		defer c.release()
		rows, err := f.tokenize(ctx, c)
		if err != nil {
			return err
		}
		c.bad = &rejects.Rows{} // Those that tokenizing finds are in the log of the first pass.
		rows, err = f.dropMisfits(ctx, c, rows)
		if err != nil {
			return err
		}
		kept.Add(int64(rows))
		return log.Add(c.line, *c.bad)
	})
	f.rows = kept.Load()
	return err
}
