package csvio

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// chunkColumn is one column of a tokenized chunk.
type chunkColumn struct {
	file        *File
	chunk       *chunk
	rows, index int
}

func (c chunkColumn) cell(row int) cell { return c.chunk.cells[row*len(c.file.names)+c.index] }

// vector converts the column. A type that an option gave is a cast from what the fields hold.
func (c chunkColumn) vector() (*column.Vector, error) {
	r := c.file.readings[c.index]
	field := c.file.fields[c.index]
	if r.typ.Kind == column.Float64 && field.Type.Kind == column.Decimal {
		r.typ = field.Type // The digits must not pass through a DOUBLE.
	}
	v, err := c.read(r)
	if err != nil || v.Type.Equal(field.Type) {
		return v, err
	}
	out, err := cast(v, field.Type)
	if err == nil && field.Type.IsInteger() && v.Type.IsNumeric() && !v.Type.IsInteger() {
		err = checkWhole(v, out)
	}
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "%s, column %q, at or after line %d: %w",
			c.file.name, field.Name, c.chunk.line, err)
	}
	return out, nil
}

func cast(v *column.Vector, to *column.Type) (*column.Vector, error) {
	bound, err := function.BindCast(&function.Env{Zone: "UTC"}, v.Type, to, false)
	if err != nil {
		return nil, err
	}
	return bound.Eval([]*column.Vector{v}, v.Len)
}

// checkWhole refuses numbers that lost a fraction on their way to integers.
func checkWhole(numbers, integers *column.Vector) error {
	back, err := cast(integers, numbers.Type)
	if err != nil {
		return err
	}
	if lost := kernel.Compare(kernel.Distinct, numbers, back).TrueRows(); len(lost) > 0 {
		return errs.New(errs.Data, "%s does not fit %s without rounding", numbers.Format(int(lost[0])), integers.Type)
	}
	return nil
}

func (c chunkColumn) read(r reading) (*column.Vector, error) {
	mark, order := r.form.mark(), r.form.order()
	formats := c.file.formats
	switch r.typ.Kind {
	case column.Bool:
		values, valid, err := parseCells(c, parseBool)
		bits := column.NewBitmap(c.rows)
		for i, value := range values {
			bits.Put(i, value)
		}
		return column.NewBool(bits, c.rows, valid), err
	case column.Int64:
		return parseVector(c, r.typ, func(text []byte) (int64, bool) { return parseInt(text, mark) })
	case column.Float64:
		return parseVector(c, r.typ, func(text []byte) (float64, bool) { return parseDouble(text, mark) })
	case column.Int128, column.Decimal: // These become plain digits, for the cast to read.
		values, valid, err := parseCells(c, func(text []byte) (string, bool) {
			n, ok := parseNumber(nil, text, mark)
			return mem.String(n.text), ok
		})
		return column.Strings(textType, values...).Masked(valid), err
	case column.Date:
		return parseVector(c, r.typ, func(text []byte) (int32, bool) {
			moment, ok := formats.parse(text)
			return moment.Days[order], ok && moment.Valid[order] && !moment.HasClock
		})
	case column.Time, column.Timestamp:
		tickNanos := int64(r.typ.Unit.Multiplier())
		ticksPerDay := chrono.DayNanos / tickNanos
		dated := r.typ.Kind == column.Timestamp
		return parseVector(c, r.typ, func(text []byte) (int64, bool) {
			moment, ok := formats.parse(text)
			return int64(moment.Days[order])*ticksPerDay + moment.Nanos/tickNanos, ok && moment.Valid[order] == dated
		})
	}
	return c.text(), nil
}

func parseVector[T any](c chunkColumn, t *column.Type, parse func([]byte) (T, bool)) (*column.Vector, error) {
	values, valid, err := parseCells(c, parse)
	return column.New(t, values, valid), err
}

func parseCells[T any](c chunkColumn, parse func([]byte) (T, bool)) (values []T, valid column.Bitmap, err error) {
	values = make([]T, c.rows)
	for row := range values {
		cell := c.cell(row)
		text := cell.in(c.chunk.text)
		value := trim(text)
		if isMissing(value) || c.file.opts.Nulls != nil && c.file.isNull(cell, text) {
			valid = c.withNull(valid, row)
			continue
		}
		var ok bool
		values[row], ok = parse(value)
		if !ok {
			return nil, nil, c.file.fault(c.chunk.lineAt(cell.start()),
				"the file changed while it was read: %q no longer fits column %q", value, c.file.names[c.index])
		}
	}
	return values, valid, nil
}

func (c chunkColumn) withNull(valid column.Bitmap, row int) column.Bitmap {
	if valid == nil {
		valid = column.FullBitmap(c.rows)
	}
	valid.Clear(row)
	return valid
}

func (c chunkColumn) text() *column.Vector {
	offsets := make([]int32, c.rows+1)
	for row := range c.rows {
		cell := c.cell(row)
		offsets[row+1] = offsets[row] + cell.hi - int32(cell.start())
	}
	chars := mem.Raw[byte](int(offsets[c.rows]))
	var valid column.Bitmap
	t := c.file.fields[c.index].Type
	staysText := t.IsBytes() && !t.IsUUID()
	for row := range c.rows {
		cell := c.cell(row)
		text := cell.in(c.chunk.text)
		copy(chars[offsets[row]:], text)
		if c.file.isNull(cell, text) || !staysText && isMissing(trim(text)) {
			valid = c.withNull(valid, row)
		}
	}
	return column.NewStrings(textType, offsets, chars, valid)
}
