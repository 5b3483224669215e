package csvio

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// chunkColumn is some rows of one column of a tokenized chunk.
type chunkColumn struct {
	file        *File
	chunk       *chunk
	index       int
	first, rows int
	evidence    *evidence // if it is not nil, the values are examined as they are read
}

func (c *chunkColumn) cell(row int) cell {
	return c.chunk.cells[(c.first+row)*len(c.file.names)+c.index]
}

// vector is convert, with errors that say where the value is.
func (c *chunkColumn) vector() (*column.Vector, error) {
	v, err := c.convert()
	if err == nil {
		return v, nil
	}
	name := c.file.names[c.index]
	placed := fileio.Misfits(0, c.rows, c.tryRows, func(row int, cause error) error {
		return c.file.fault(c.chunk.lineAt(c.cell(row).start()), "column %q: %v", name, cause)
	})
	if errs.KindOf(placed) == errs.Data {
		return nil, placed
	}
	return nil, errs.New(errs.KindOf(err), "%s, column %q: %w", c.file.name, name, err)
}

// tryRows reports why the rows of the chunk from lo up to hi do not convert, if they do not.
func (c *chunkColumn) tryRows(lo, hi int) error {
	some := chunkColumn{file: c.file, chunk: c.chunk, index: c.index, first: lo, rows: hi - lo}
	_, err := some.convert()
	return err
}

// convert makes a vector of the rows. A type that an option gave is a cast from what the fields hold.
func (c *chunkColumn) convert() (*column.Vector, error) {
	r := c.file.readings[c.index]
	field := c.file.fields[c.index]
	if r.typ.Kind == column.Float64 && field.Type.Kind == column.Decimal {
		r.typ = field.Type // The digits must not pass through a DOUBLE.
	}
	v, err := c.read(r)
	if err != nil {
		return nil, err
	}
	return fileio.Cast(v, field.Type)
}

// parser reads the fields of one type.
type parser[T any] struct {
	// general takes a value in any spelling, trimmed and not missing.
	general func(value []byte) (T, bool)
	// plain, if it is set, is tried first on the field as it stands. What it takes is not examined.
	plain func(field []byte) (T, bool)
}

func (c *chunkColumn) read(r reading) (*column.Vector, error) {
	mark, order := r.form.mark(), r.form.order()
	formats := c.file.formats
	switch r.typ.Kind {
	case column.Bool:
		values, valid, err := parseCells(c, parser[bool]{general: parseBool})
		bits := column.NewBitmap(c.rows)
		for i, value := range values {
			bits.Put(i, value)
		}
		return column.NewBool(bits, c.rows, valid), err
	case column.Int64:
		p := parser[int64]{general: func(text []byte) (int64, bool) { return parseInt(text, mark) }}
		if c.evidence.knowsIntegers() {
			p.plain = shortInt
		}
		return parseVector(c, r.typ, p)
	case column.Float64:
		p := parser[float64]{general: func(text []byte) (float64, bool) { return parseDouble(text, mark) }}
		if c.evidence.knowsFractions() {
			p.plain = func(text []byte) (float64, bool) { return shortDouble(text, mark) }
		}
		return parseVector(c, r.typ, p)
	case column.Int128, column.Decimal: // These become plain digits, for the cast to read.
		values, valid, err := parseCells(c, parser[string]{general: func(text []byte) (string, bool) {
			n, ok := parseNumber(nil, text, mark)
			return mem.String(n.text), ok
		}})
		return column.Strings(textType, values...).Masked(valid), err
	case column.Date:
		p := parser[int32]{general: func(text []byte) (int32, bool) {
			moment, ok := formats.parse(text)
			return moment.Days[order], ok && moment.Valid[order] && !moment.HasClock
		}}
		if formats == nil && c.evidence.knowsDates() {
			p.plain = func(text []byte) (int32, bool) { return chrono.ParseISODate(mem.String(text)) }
		}
		return parseVector(c, r.typ, p)
	case column.Time, column.Timestamp:
		tickNanos := int64(r.typ.Unit.Multiplier())
		ticksPerDay := chrono.DayNanos / tickNanos
		dated := r.typ.Kind == column.Timestamp
		return parseVector(c, r.typ, parser[int64]{general: func(text []byte) (int64, bool) {
			moment, ok := formats.parse(text)
			return int64(moment.Days[order])*ticksPerDay + moment.Nanos/tickNanos, ok && moment.Valid[order] == dated
		}})
	}
	if c.evidence != nil {
		c.file.examineColumn(c.chunk, c.index, c.evidence)
	}
	return c.text(), nil
}

func parseVector[T any](c *chunkColumn, t *column.Type, p parser[T]) (*column.Vector, error) {
	values, valid, err := parseCells(c, p)
	return column.New(t, values, valid), err
}

func parseCells[T any](c *chunkColumn, p parser[T]) (values []T, valid column.Bitmap, err error) {
	f := c.file
	if f.opts.Nulls != nil { // A plain value may be one of them.
		p.plain = nil
	}
	buf := make([]byte, 0, numberBuffer)
	values = make([]T, c.rows)
	for row := range values {
		cell := c.cell(row)
		if p.plain != nil {
			if value, ok := p.plain(cell.in(c.chunk.text)); ok {
				values[row] = value
				continue
			}
		}
		var value []byte
		var ok bool
		if c.evidence != nil {
			value, ok = f.examineCell(c.chunk, cell, c.evidence, buf)
		} else {
			value, ok = f.valueOf(cell, c.chunk.text, buf)
		}
		if !ok {
			valid = c.withNull(valid, row)
			continue
		}
		values[row], ok = p.general(value)
		if !ok {
			return nil, nil, errs.New(errs.Data, "the file changed while it was read: %q no longer fits", value)
		}
	}
	return values, valid, nil
}

func (c *chunkColumn) withNull(valid column.Bitmap, row int) column.Bitmap {
	if valid == nil {
		valid = column.FullBitmap(c.rows)
	}
	valid.Clear(row)
	return valid
}

func (c *chunkColumn) text() *column.Vector {
	size := 0
	for row := range c.rows {
		cell := c.cell(row)
		size += int(cell.hi) - cell.start()
	}
	offsets := make([]int32, c.rows+1)
	chars := mem.Raw[byte](size + fileio.ShortCopy)[:0]
	var valid column.Bitmap
	t := c.file.fields[c.index].Type
	staysText := t.IsBytes() && !t.IsUUID()
	onlyEmptyIsNull := staysText && c.file.opts.Nulls == nil
	for row := range c.rows {
		cell := c.cell(row)
		text := cell.in(c.chunk.text)
		chars = fileio.AppendField(chars, text)
		offsets[row+1] = int32(len(chars))
		if onlyEmptyIsNull && len(text) > 0 {
			continue
		}
		if c.file.isNull(cell, text) || !staysText && isMissing(trim(text)) {
			valid = c.withNull(valid, row)
		}
	}
	return column.NewStrings(textType, offsets, slices.Clip(chars), valid)
}
