package scan

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/convert"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/plain"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
)

// fixed is the builder of every type whose Arrow values have one width.
type fixed struct {
	*field
	convert.Converter

	memory                          *meter
	dictionaryCharge, decoderCharge charge

	dictionary        []byte // converted, and checked, once
	dictionarySuspect bool
	indices           indices
	decoder           plain.FixedDecoder // nil on a page of indices

	// pooled says that the values are expected to need another pass, to spread them or to pack them into bits.
	// They are then gathered in a buffer of package pool, and not in the result's own.
	pooled bool

	// The current batch.
	filler          filler
	out             []byte
	outBytes        int // what the meter counts for out
	expected, limit int // in bytes
	suspect         bool
}

// maxStepBytes bounds the values that are decoded at once, since a block of very wide ones would be huge.
const maxStepBytes = 1 << 20

func newFixed(f *field, chunk *format.Chunk, memory *meter) *fixed {
	pooled := chunk.Stats.Nulls > 0 || f.Storage.ID() == arrow.BOOL
	b := &fixed{field: f, Converter: convert.For(&f.Node), pooled: pooled, memory: memory}
	b.dictionaryCharge.meter = memory
	b.decoderCharge.meter = memory
	return b
}

func (b *fixed) close() {
	pool.Free(&b.dictionary)
	b.dictionaryCharge.release()
	b.decoder = nil
	b.decoderCharge.release()
	b.indices = indices{}
}

// step returns the most values to decode at once.
func (b *fixed) step() int { return min(blockEntries, max(maxStepBytes/max(b.In, 1), 1)) }

func (b *fixed) keeps(format.Encoding) bool { return false }

func (b *fixed) setDictionary(data []byte, n int) error {
	isBoolean := b.Element.Type == format.Boolean
	// A value takes at least a byte, or a bit if it is a boolean.
	if n > len(data) && (!isBoolean || n > 8*len(data)) {
		return plain.ErrShort
	}
	size := cap(data)
	if isBoolean || b.Element.Type == format.ByteArray { // the decoder makes a buffer of its own, which doubles
		size += 2 * n * b.In
	}
	if err := b.dictionaryCharge.set(size); err != nil {
		return err
	}
	decoder, err := fixedDecoder(b.Element, format.Plain, data, b.In)
	if err != nil {
		return err
	}
	values, err := decoder.Next(n)
	if err != nil {
		return err
	}
	b.indices.size = n
	if b.Run == nil && !isBoolean { // the page has the bytes that Arrow wants
		b.dictionary = values
		b.dictionarySuspect = b.Suspect != nil && b.Suspect(values)
		return nil
	}
	defer pool.Put(data)
	if err := b.dictionaryCharge.grow(pooledSize(n * b.Out)); err != nil {
		return err
	}
	b.dictionary = pool.Get[byte](n * b.Out)
	b.dictionarySuspect, err = b.convert(filler{}, b.dictionary, values)
	return cmp.Or(err, b.dictionaryCharge.set(cap(b.dictionary)))
}

func (b *fixed) convert(f filler, dst, src []byte) (suspect bool, err error) {
	converted := src
	if b.Run == nil {
		f.copy(dst, src)
	} else {
		converted = f.draft(dst)
		if err := b.Run(converted, src); err != nil {
			return false, err
		}
		f.commit(dst, converted)
	}
	return b.Suspect != nil && b.Suspect(converted), nil
}

func (b *fixed) endPage() { b.decoder = nil }

func (b *fixed) setPage(e format.Encoding, data, _ []byte) (err error) {
	if e.Indexed() {
		return b.indices.reset(data)
	}
	size := 0
	if e != format.Plain || b.Element.Type == format.Boolean || b.Element.Type == format.ByteArray {
		size = b.step()*b.In + decoderBytes(e, data)
	}
	if err := b.decoderCharge.set(size); err != nil {
		return err
	}
	b.decoder, err = fixedDecoder(b.Element, e, data, b.In)
	return err
}

func (b *fixed) begin(f filler, n, limit int) {
	b.filler = f
	b.out = nil
	b.outBytes = 0
	b.expected = min(n*b.Out, limit)
	b.limit = limit
	b.suspect = false
}

// extend lengthens the batch by n values, and returns their bytes.
func (b *fixed) extend(n int) ([]byte, error) {
	used := len(b.out)
	size := used + n*b.Out
	if size > b.limit {
		return nil, errTooBig
	}
	if size > cap(b.out) {
		capacity := max(size, b.expected, used+used/2)
		if err := b.memory.build(capacity); err != nil {
			return nil, err
		}
		b.memory.unbuild(b.outBytes)
		b.outBytes = capacity
		allocate := b.filler.allocate
		if b.pooled {
			allocate = pool.Get[byte]
			defer pool.Put(b.out)
		}
		grown := allocate(capacity)
		copy(grown, b.out)
		b.out = grown
	}
	b.out = b.out[:size]
	return b.out[used:], nil
}

func (b *fixed) read(s *scratch, n int, sel selection) error {
	const narrow = maxStepBytes / blockEntries
	for b.In > narrow && n > b.step() {
		if err := b.readStep(s, b.step(), sel.cut(b.step())); err != nil {
			return err
		}
		n -= b.step()
	}
	return b.readStep(s, n, sel)
}

func (b *fixed) readStep(s *scratch, n int, sel selection) error {
	kept := sel.count(n)
	dst, err := b.extend(kept)
	if err != nil || n == 0 {
		return err
	}
	f := b.filler
	if b.pooled {
		f = filler{} // the values are read again
	}
	if b.decoder == nil {
		at := s.indices[:kept]
		if err := b.indices.read(s, at, n, sel); err != nil {
			return err
		}
		f.gather(dst, b.dictionary, b.Out, at)
		b.suspect = b.suspect || b.dictionarySuspect
		return nil
	}
	values, err := b.decoder.Next(n)
	if err != nil || kept == 0 {
		return err
	}
	if !sel.all {
		s.bytes = slices.Grow(s.bytes[:0], kept*b.In)[:kept*b.In]
		gather(s.bytes, values, b.In, mem.Cast[uint32](sel.at), uint32(sel.base))
		values = s.bytes
	}
	suspect, err := b.convert(f, dst, values)
	b.suspect = b.suspect || suspect
	return err
}

func (b *fixed) finish(sh shape) (*array.Data, bool, error) {
	values := b.out
	b.out = nil
	if b.pooled {
		defer pool.Put(values)
	}
	size := sh.length * b.Out
	switch {
	case size > b.limit:
		return nil, false, errTooBig
	case len(values) != size-sh.nulls*b.Out:
		return nil, false, errLevels
	case !b.pooled && sh.nulls == 0:
		return sh.data(b.Type(), nil, values), b.suspect, nil
	}
	// The slots replace the values, so the two count together only for a moment.
	b.memory.unbuild(b.outBytes)
	both := charge{meter: b.memory}
	defer both.release()
	if err := cmp.Or(both.set(b.outBytes), b.memory.build(size)); err != nil {
		return nil, false, err
	}
	if b.Storage.ID() == arrow.BOOL {
		slots := pool.Get[byte](size)
		defer pool.Put(slots)
		filler{}.spread(slots, values, b.Out, sh)
		values = bitmapAtLeast(slots, 1)
	} else {
		slots := b.filler.allocate(size)
		b.filler.spread(slots, values, b.Out, sh)
		values = slots
	}
	return sh.data(b.Type(), nil, values), b.suspect, nil
}

// nulls is the builder of the null type.
type nulls struct{}

func (nulls) setDictionary([]byte, int) error               { return nil }
func (nulls) keeps(format.Encoding) bool                    { return false }
func (nulls) endPage()                                      {}
func (nulls) setPage(format.Encoding, []byte, []byte) error { return nil }
func (nulls) begin(filler, int, int)                        {}
func (nulls) read(*scratch, int, selection) error           { return nil }
func (nulls) close()                                        {}

func (nulls) finish(sh shape) (*array.Data, bool, error) { return nullData(sh.length), false, nil }

func nullData(n int) *array.Data {
	return array.NewData(arrow.Null, n, []*memory.Buffer{nil}, nil, n, 0)
}
