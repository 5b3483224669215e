package csvio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Fields implements source.Source.
func (f *File) Fields() []column.Field { return f.fields }

// Stats implements source.Source.
func (f *File) Stats() source.Stats { return source.Stats{Rows: f.rows} }

// Scan implements source.Source. Each chunk is a part.
func (f *File) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	s, err := f.split(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.skipPreamble(); err != nil {
		s.source.Close()
		return nil, err
	}
	return &scan{s, req}, nil
}

type scan struct {
	*splitter
	req source.Request
}

func (s *scan) Close() error { return s.source.Close() }

func (s *scan) Next() (source.Part, error) {
	c, err := s.next()
	if c == nil {
		return nil, err
	}
	return &part{scan: s, chunk: c}, nil
}

type part struct {
	scan  *scan
	chunk *chunk
	rows  source.Part
}

func (p *part) Close() {
	if p.chunk != nil {
		chunkPool.Put(p.chunk)
		p.chunk = nil
	}
}

func (p *part) Next() (*column.Batch, error) {
	if f := p.scan.file; p.rows == nil {
		n, err := f.tokenize(p.chunk)
		if err != nil {
			return nil, err
		}
		p.rows = p.scan.req.Whole(n, func(k int) (*column.Vector, error) { return f.column(p.chunk, n, k) })
	}
	return p.rows.Next()
}

// column converts field k of a chunk's n rows. A type that an option gave is a cast from what the fields hold.
func (f *File) column(c *chunk, n, k int) (*column.Vector, error) {
	r, want := f.readings[k], f.fields[k].Type
	if r.typ.Kind == column.Float64 && want.Kind == column.Decimal {
		r.typ = want // straight from the digits
	}
	v, err := fields{f, c, n, k}.read(r)
	if err != nil || v.Type.Equal(want) {
		return v, err
	}
	out, err := cast(v, want)
	if err == nil && want.IsInteger() && v.Type.IsNumeric() && !v.Type.IsInteger() {
		err = checkWhole(v, out)
	}
	if err != nil {
		return nil, errs.New(errs.KindOf(err), "%s, column %q, at or after line %d: %w", f.name, f.names[k], c.line, err)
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

// fields is one column of a chunk.
type fields struct {
	file  *File
	chunk *chunk
	n, k  int
}

func (s fields) cell(row int) cell { return s.chunk.cells[row*len(s.file.names)+s.k] }

func (s fields) read(r reading) (*column.Vector, error) {
	mark, formats := decimalMarks[r.index], &s.file.formats
	switch r.typ.Kind {
	case column.Bool:
		values, valid, err := convert(s, parseBool)
		bits := column.NewBitmap(s.n)
		for i, v := range values {
			bits.Put(i, v)
		}
		return column.NewBool(bits, s.n, valid), err
	case column.Int64:
		return vector(s, r.typ, func(b []byte) (int64, bool) { return parseInt(b, mark) })
	case column.Float64:
		return vector(s, r.typ, func(b []byte) (float64, bool) { return parseDouble(b, mark) })
	case column.Int128, column.Decimal: // as plain digits, for the cast to read
		values, valid, err := convert(s, func(b []byte) (string, bool) {
			n, ok := parseNumber(nil, b, mark)
			return mem.String(n.text), ok
		})
		return column.Strings(asText.typ, values...).Masked(valid), err
	case column.Date:
		return vector(s, r.typ, func(b []byte) (int32, bool) {
			m, ok := parseMoment(b, formats)
			return m.days[r.index], ok && m.valid[r.index] && !m.hasClock
		})
	case column.Time, column.Timestamp:
		tick := int64(r.typ.Unit.Multiplier())
		perDay := 86_400 * int64(arrow.Second.Multiplier()) / tick
		return vector(s, r.typ, func(b []byte) (int64, bool) {
			m, ok := parseMoment(b, formats)
			return int64(m.days[r.index])*perDay + m.nanos/tick, ok && m.valid[r.index] == (r.typ.Kind == column.Timestamp)
		})
	}
	return s.text(), nil
}

func vector[T any](s fields, t *column.Type, parse func([]byte) (T, bool)) (*column.Vector, error) {
	values, valid, err := convert(s, parse)
	return column.New(t, values, valid), err
}

func convert[T any](s fields, parse func([]byte) (T, bool)) (values []T, valid column.Bitmap, err error) {
	values = make([]T, s.n)
	for i := range values {
		c, ok := s.cell(i), false
		field := c.in(s.chunk.text)
		if value := trim(field); missing(value) || s.file.opts.Nulls != nil && s.file.isNull(c, field) {
			valid = s.withNull(valid, i)
		} else if values[i], ok = parse(value); !ok {
			return nil, nil, s.file.fault(s.chunk.lineAt(c.start()), "the file changed while it was read: %q no longer fits column %q", value, s.file.names[s.k])
		}
	}
	return values, valid, nil
}

func (s fields) withNull(valid column.Bitmap, row int) column.Bitmap {
	if valid == nil {
		valid = column.FullBitmap(s.n)
	}
	valid.Clear(row)
	return valid
}

func (s fields) text() *column.Vector {
	offsets := make([]int32, s.n+1)
	for i := range s.n {
		offsets[i+1] = offsets[i] + s.cell(i).hi - int32(s.cell(i).start())
	}
	chars, valid := mem.Raw[byte](int(offsets[s.n])), column.Bitmap(nil)
	for i := range s.n {
		field := s.cell(i).in(s.chunk.text)
		if copy(chars[offsets[i]:], field); s.file.isNull(s.cell(i), field) {
			valid = s.withNull(valid, i)
		}
	}
	return column.NewStrings(asText.typ, offsets, chars, valid)
}
