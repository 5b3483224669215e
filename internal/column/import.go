package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// Importer converts Arrow records that have passed seams.Validate. It is for one goroutine.
// Without Copy, vectors share the record's buffers wherever the layouts agree.
type Importer struct {
	Copy      bool // share nothing with the record
	Held      bool // the producer keeps the record's buffers alive anyway
	KeepArrow bool // leave decimal128 and time32 values in the AsArrow layout, since nothing will compute on them

	// The dictionaries of this batch and of the last. One that batches share is converted once, so they share a Base.
	dicts, oldDicts map[arrow.ArrayData]*Vector
}

// Batch converts a record, whose columns match fields by position. The layouts may differ from batch to batch.
func (im *Importer) Batch(rec arrow.RecordBatch, fields []Field) (*Batch, error) {
	if int(rec.NumCols()) != len(fields) {
		return nil, errs.New(errs.Data, "a batch has %d columns, but its schema has %d", rec.NumCols(), len(fields))
	}
	im.NextBatch()
	b := &Batch{Cols: make([]*Vector, len(fields)), Len: int(rec.NumRows())}
	for i, f := range fields {
		v, err := im.Vector(rec.Column(i).Data(), f.Type)
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "column %q: %w", f.Name, err)
		}
		b.Cols[i] = v.Slice(0, b.Len)
	}
	return b, nil
}

// NextBatch forgets the dictionaries that the last batch did not use. Batch calls it; callers of Vector must.
func (im *Importer) NextBatch() {
	im.oldDicts = im.dicts
	im.dicts = nil
}

// Vector converts one array to the type t.
func (im *Importer) Vector(d arrow.ArrayData, t *Type) (_ *Vector, err error) {
	defer errs.Recover(&err)
	v := im.vector(d, t)
	v.Verify()
	return v, nil
}

func (im *Importer) vector(d arrow.ArrayData, t *Type) *Vector {
	dt := arrowbuf.Storage(d.DataType())
	if checkedLen(d.Len()) == 0 || dt.ID() == arrow.NULL {
		return Nulls(t, d.Len())
	}
	if t.Kind == Enum {
		return im.vector(d, Of(Categorical)).mustBeEnum(t)
	}
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		return im.dictionary(d, dt, t)
	case *arrow.RunEndEncodedType:
		return im.runs(d, t)
	}
	if t.IsVariant() {
		return im.variants(d, false)
	}
	if !holds(dt, t) {
		panic(errs.New(errs.Data, "a batch holds %s where its schema says %s", dt, t))
	}
	v := &Vector{Type: t, Len: d.Len(), Valid: im.validity(d)}
	switch {
	case t.Kind == Bool:
		v.Data = im.bits(arrowbuf.Bytes(d, 1), d)
	case t.IsBytes():
		return im.strings(v, d, dt)
	case t.IsNested():
		im.nested(v, d, dt)
	default:
		return im.fixed(v, d, dt)
	}
	return v
}

// holds reports whether an array of dt has values of t. Children are compared as they are converted.
func holds(dt arrow.DataType, t *Type) bool {
	switch dt := dt.(type) {
	case *arrow.StructType:
		if t.Kind == Interval { // the older files of a database directory do not say that their structs are intervals
			return intervalparts.IsStruct(dt)
		}
		return t.Kind == Struct && slices.EqualFunc(dt.Fields(), t.Fields, func(a arrow.Field, b Field) bool {
			inMapEntry := b.NotNull || t.Fields[0].NotNull // whose key and value go by many names
			return a.Name == b.Name || inMapEntry
		})
	case *arrow.FixedSizeListType:
		return t.Kind == Array && t.Size == dt.Len()
	case arrow.ListLikeType:
		return t.Physical() == List
	}
	if wide := t.WideDecimal(); wide != nil {
		return arrow.TypeEqual(dt, wide)
	}
	got := typeFromArrow(dt)
	decodedCategorical := t.Kind == Categorical && got.Kind == String
	unmarkedInt128 := t.Kind == Int128 && got.Kind == Decimal && got.Scale == 0
	// An annotation may be in the metadata of the array's field, which is not at hand.
	return got.Storage().Equal(t.Storage()) || decodedCategorical || unmarkedInt128
}

// own returns bytes that the vector may keep: b itself, or a copy.
func (im *Importer) own(b []byte) []byte {
	if im.Copy {
		return alignedCopy(b)
	}
	return b
}

func alignedCopy(b []byte) []byte { return append(mem.RawBytes(len(b))[:0], b...) }

func (im *Importer) bits(b Bitmap, d arrow.ArrayData) Bitmap {
	return im.own(b.Slice(d.Offset(), d.Offset()+d.Len()))
}

// validity returns nil if no row is null.
func (im *Importer) validity(d arrow.ArrayData) Bitmap {
	b := arrowbuf.Validity(d)
	if b == nil {
		return nil
	}
	if valid := im.bits(b, d); valid.Count(d.Len()) < d.Len() {
		return valid
	}
	return nil
}

// runs writes out a run-end encoded array.
func (im *Importer) runs(d arrow.ArrayData, t *Type) *Vector {
	const valuesChild = 1
	ends := d.Children()[0]
	endOf := arrowbuf.Ints(ends, ends.DataType())
	first := arrowbuf.Run(d, 0)
	run := first
	rows := make([]int32, d.Len())
	for i := range rows {
		if d.Offset()+i >= endOf(run) {
			run++
		}
		rows[i] = int32(run - first)
	}
	return im.child(d, valuesChild, first, run+1, t).Take(rows)
}

// dictionary keeps a dictionary of bytes as it is, and writes out any other.
func (im *Importer) dictionary(d arrow.ArrayData, dt *arrow.DictionaryType, t *Type) *Vector {
	values := im.dictionaryValues(d.Dictionary(), t)
	if values.Len == 0 {
		return Nulls(t, d.Len())
	}
	valid := im.validity(d)
	inBounds := func(code int32) bool { return uint(code) < uint(values.Len) }
	codes := cleanNulls(im.codes(d, dt.IndexType), valid, inBounds)
	if !t.IsBytes() {
		return values.Take(codes).Masked(valid)
	}
	if values.Valid != nil { // a Base has no nulls, so they move to the rows
		valid = And(valid, values.Valid.take(codes), len(codes))
		values = values.As(t)
		values.Valid = nil
	}
	return NewDict(t, codes, values, valid)
}

func (im *Importer) codes(d arrow.ArrayData, indexType arrow.DataType) []int32 {
	if id := indexType.ID(); id == arrow.INT32 || id == arrow.UINT32 {
		shared := mem.Bytes(arrowbuf.Slots[int32](d, 1))
		return mem.Cast[int32](im.own(shared))
	}
	index := arrowbuf.Ints(d, indexType)
	codes := make([]int32, d.Len())
	for i := range codes {
		codes[i] = int32(index(i))
	}
	return codes
}

func (im *Importer) dictionaryValues(d arrow.ArrayData, t *Type) *Vector {
	values := im.dicts[d]
	if values == nil {
		values = im.oldDicts[d]
	}
	known := values != nil && values.Type.Equal(t)
	// A producer that ingest must copy from may have refilled the same dictionary.
	if !known || im.Copy && !sameValues(values, d) {
		values = im.vector(d, t).withoutDict()
	}
	if im.dicts == nil {
		im.dicts = map[arrow.ArrayData]*Vector{}
	}
	im.dicts[d] = values
	return values
}

// sameValues reports whether an array still holds the bytes that v was copied from.
func sameValues(v *Vector, d arrow.ArrayData) bool {
	if !v.Type.IsBytes() || v.Len != d.Len() {
		return false
	}
	now := new(Importer).vector(d, v.Type)
	for i := range v.Len {
		if v.IsNull(i) != now.IsNull(i) || v.Text(i) != now.Text(i) {
			return false
		}
	}
	return true
}
