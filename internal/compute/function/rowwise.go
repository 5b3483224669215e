package function

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// The executor of row-wise functions. A function is written on Go values, and its Go signature gives its
// SQL one. The executor deals with layouts, constants and nulls.

// eachRow calls f for the rows that valid marks. The others are null, as is a row for which f returns false.
func eachRow[R any](m *Meter, t *typ, valid column.Bitmap, n int, f func(i int) (R, bool)) *vector {
	out := make([]R, n)
	ownsValid := false // The caller's bitmap is copied before a bit is cleared.
	texts, _ := any(out).([]string)
	blobs, _ := any(out).([][]byte)
	pollMask := m.pollMask()
	for i := range out {
		if i&pollMask == 0 {
			m.poll()
		}
		if !valid.Has(i) {
			continue
		}
		var ok bool
		out[i], ok = f(i)
		switch {
		case !ok:
			if !ownsValid {
				valid = writableBitmap(valid, n)
				ownsValid = true
			}
			valid.Clear(i)
		case texts != nil:
			m.Keep(int64(len(texts[i])))
		case blobs != nil:
			m.Keep(int64(len(blobs[i])))
		}
	}
	return write(t, out, valid)
}

// strictRows is eachRow for the rows in which no argument is null.
func strictRows[R any](m *Meter, t *typ, args []*vector, n int, f func(i int) (R, bool)) *vector {
	return eachRow(m, t, allValid(args, n), n, f)
}

// appendRows makes text or bytes: f appends the value of each row that valid marks. Where that may be long, f uses the
// steps of text_long.go.
func appendRows(m *Meter, t *typ, valid column.Bitmap, n int, f func(dst []byte, i int) []byte) *vector {
	// If the first rows are short, their size is taken to foretell that of the rest.
	const sampleRows, maxSampleBytes = 16, 1 << 10
	offsets := make([]int32, n+1)
	chars := []byte{}
	pollMask := m.pollMask()
	for i := range n {
		if i&pollMask == 0 {
			m.poll()
		}
		if valid.Has(i) {
			chars = f(chars, i)
			m.Expect(int64(len(chars)))
		}
		offsets[i+1] = int32(len(chars))
		if i == sampleRows-1 && len(chars) < maxSampleBytes {
			// Dividing by a little less than the sample leaves some to spare.
			chars = slices.Grow(chars, len(chars)*n/(sampleRows-2))
		}
	}
	m.Keep(int64(len(chars)))
	return column.NewStrings(t, offsets, chars, valid)
}

// rowwise is an overload whose result has the Go type R. A timestamp that it returns is in the zone of its
// timestamp argument, and has at least microseconds.
func rowwise[R any](row func(m *Meter, args []*vector) func(i int) (R, bool), params ...*typ) overload {
	return sig(func(c *call) evaluator {
		if c.result == anyTimestamp {
			c.result = tTimestamp
			if i := slices.IndexFunc(c.types, func(t *typ) bool { return t.Kind == column.Timestamp }); i >= 0 {
				c.result = atLeast(c.types[i], arrow.Microsecond)
			}
		}
		return func(m *Meter, args []*vector, n int) *vector { return strictRows(m, c.result, args, n, row(m, args)) }
	}, sqlType[R](), params...)
}

// fn1 makes an overload of a Go function of one argument. A null argument gives null.
func fn1[A, R any](f func(A) R) overload {
	return rowwise(func(_ *Meter, args []*vector) func(int) (R, bool) {
		a := read[A](args[0])
		return func(i int) (R, bool) { return f(a.at(i)), true }
	}, sqlType[A]())
}

// fn2 is fn1 for two arguments.
func fn2[A, B, R any](f func(A, B) R) overload {
	return rowwise(func(_ *Meter, args []*vector) func(int) (R, bool) {
		a := read[A](args[0])
		b := read[B](args[1])
		return func(i int) (R, bool) { return f(a.at(i), b.at(i)), true }
	}, sqlType[A](), sqlType[B]())
}

// fn3 is fn1 for three arguments.
func fn3[A, B, C, R any](f func(A, B, C) R) overload {
	return rowwise(func(_ *Meter, args []*vector) func(int) (R, bool) {
		a := read[A](args[0])
		b := read[B](args[1])
		c := read[C](args[2])
		return func(i int) (R, bool) { return f(a.at(i), b.at(i), c.at(i)), true }
	}, sqlType[A](), sqlType[B](), sqlType[C]())
}

// metered2 is fn2 for a function whose time or scratch space may be large, and which tells a Meter of them.
func metered2[A, B, R any](f func(*Meter, A, B) R) overload {
	return rowwise(func(m *Meter, args []*vector) func(int) (R, bool) {
		a := read[A](args[0])
		b := read[B](args[1])
		return func(i int) (R, bool) { return f(m, a.at(i), b.at(i)), true }
	}, sqlType[A](), sqlType[B]())
}

// fn0 is a function with one value for the whole statement.
func fn0(value func(*call) *vector, params ...*typ) overload {
	return sig(func(c *call) evaluator {
		v := value(c)
		c.result = v.Type
		return func(_ *Meter, _ []*vector, n int) *vector { return v.Repeat(0, n) }
	}, nil, params...).with(total)
}

// buildRows makes nested values: f appends each row in which no argument is null, and tells m of its size.
func buildRows(_ *Meter, t *typ, args []*vector, n int, f func(b *column.Builder, i int)) *vector {
	b := column.NewBuilder(t, n)
	valid := allValid(args, n)
	for i := range n {
		if valid.Has(i) {
			f(b, i)
		} else {
			b.AppendNull()
		}
	}
	return b.Finish()
}

// textLists builds lists of texts.
type textLists struct {
	m       *Meter
	offsets []int32 // of each text in chars
	chars   []byte
}

func (l *textLists) size() int64 { return int64(len(l.chars) + offsetBytes*len(l.offsets)) }

// add appends a text to the row that is being built.
func (l *textLists) add(s []byte) {
	l.m.Expect(l.size() + int64(len(s)))
	l.chars = l.m.append(l.chars, s)
	l.offsets = append(roomFor(l.m, l.offsets, 1), int32(len(l.chars)))
}

// textListRows makes lists of texts: f adds those of each row that valid marks.
func textListRows(m *Meter, valid column.Bitmap, n int, f func(out *textLists, i int)) *vector {
	out := &textLists{m: m, offsets: []int32{0}, chars: []byte{}}
	ends := make([]int32, n+1)
	for i := range n {
		if valid.Has(i) {
			f(out, i)
		}
		ends[i+1] = int32(len(out.offsets) - 1)
	}
	m.Keep(out.size())
	return column.NewList(tTexts, ends, column.NewStrings(tText, out.offsets, out.chars, nil), valid)
}
