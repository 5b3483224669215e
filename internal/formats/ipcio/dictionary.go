package ipcio

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// dictionaryIsDelta is a field of the table DictionaryBatch.
const dictionaryIsDelta flatbuf.Field = 2

// outlineBytes is how much of the dictionaries that are not ordered an outline reads.
const outlineBytes = 32 << 20

// dictionary is the values that a dictionary's messages have given so far.
type dictionary struct {
	isOrdered bool
	parts     []arrow.ArrayData // the values, and then the deltas that are not joined to them yet
	bytes     int
	isLeftOut bool // of an outline
}

func (r *Reader) addDictionary(f *field) {
	if r.dictionaries[f.dictionaryID] == nil {
		r.dictionaries[f.dictionaryID] = &dictionary{}
	}
	if arrowbuf.Storage(f.typ).(*arrow.DictionaryType).Ordered {
		r.dictionaries[f.dictionaryID].isOrdered = true
	}
}

// readDictionary takes in a DictionaryBatch, if a selected column uses it.
func (r *Reader) readDictionary(m *message) error {
	id := m.Int64(m.header, flatbuf.DictionaryBatchID)
	isDelta := m.Int8(m.header, dictionaryIsDelta) != 0
	valuesField, ok := r.schema.dictionaries[id]
	if !ok {
		return damaged("no column uses dictionary %d", id)
	}
	parsed, err := parseBatch(m, m.Child(m.header, flatbuf.DictionaryBatchData), []*field{valuesField})
	d := r.dictionaries[id]
	if err != nil || d == nil || isDelta && d.isLeftOut {
		return err
	}
	if isDelta && d.parts == nil {
		return damaged("dictionary %d starts with a delta", id)
	}
	before := r.batchBytes
	values, err := r.loadValues(d, parsed.columns[0])
	if err == nil {
		err = r.finishDecoders()
	}
	if err != nil {
		return err
	}
	size := r.Held() - before
	r.batchBytes = before
	r.pieceBytes = 0
	if !isDelta || d.isLeftOut {
		r.retire(d)
		d.parts = nil
	}
	d.parts = append(d.parts, values)
	d.bytes += size
	return r.add(&r.dictionaryBytes, size)
}

// retire counts a dictionary's values with the current batch, since earlier records may use them a little longer.
func (r *Reader) retire(d *dictionary) {
	r.dictionaryBytes -= d.bytes
	r.batchBytes += d.bytes / 2 // which counts twice
	d.bytes = 0
}

func (r *Reader) loadValues(d *dictionary, a *node) (arrow.ArrayData, error) {
	isTooLarge := func(size int) bool { return r.outlineOnly && !d.isOrdered && r.dictionaryBytes+size > outlineBytes }
	buffers := a.appendBuffers(nil)
	size := storedSize(buffers)
	if !isTooLarge(size) {
		var err error
		size, err = r.fetch(buffers)
		if err != nil {
			return nil, err
		}
	}
	d.isLeftOut = isTooLarge(size)
	if d.isLeftOut {
		return r.take(a, 0)
	}
	return r.take(a, a.length)
}

// valuesOf returns the values of a dictionary, with its deltas.
func (r *Reader) valuesOf(id int) (arrow.ArrayData, error) {
	d := r.dictionaries[id]
	if len(d.parts) == 0 {
		return nil, damaged("dictionary %d is missing", id)
	}
	if len(d.parts) == 1 {
		return d.parts[0], nil
	}
	// The parts stay in use beside their copy for a while.
	if err := r.add(&r.batchBytes, d.bytes/2); err != nil {
		return nil, err
	}
	parts := make([]arrow.Array, len(d.parts))
	for i, part := range d.parts {
		parts[i] = array.MakeFromData(part)
	}
	joined, err := array.Concatenate(parts, &allocator{Allocator: memory.NewGoAllocator(), limit: d.bytes})
	if err != nil {
		return nil, damaged("a dictionary does not fit its delta: %w", err)
	}
	d.parts = []arrow.ArrayData{joined.Data()}
	return joined.Data(), nil
}

// allocator refuses a buffer that a dictionary's parts cannot fill. arrow-go joins those by offsets that nobody has
// checked yet. The reader turns the panic into an error.
type allocator struct {
	memory.Allocator
	limit int
}

func (a *allocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a *allocator) Reallocate(size int, old []byte) []byte {
	const slack = 1 << 20 // for padding, and for a validity bitmap that only one of the deltas had
	if size > a.limit+slack {
		panic(errDamaged)
	}
	return a.Allocator.Reallocate(size, old)
}
