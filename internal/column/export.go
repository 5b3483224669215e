package column

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/valuerange"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Exporter converts batches to Arrow records, sharing their buffers except at the seams. It is for one goroutine.
//
// A Categorical's dictionary starts with all that its field lists, so the caller narrows that list by a Usage.
// Apart from that, no buffer holds a value that the rows do not show, unless the mode is AnyLayout.
type Exporter struct {
	// ShareBlocks lets views keep blocks with gaps, for batches that between them show all that the blocks hold.
	ShareBlocks bool
	// Checked says that the rows have passed the seam checks already, so that every record is sealed.
	Checked bool

	fields   []Field
	mode     StringMode
	schema   *arrow.Schema
	maxChars int   // of one array with offsets
	refusal  error // why no record of the schema can be made

	// The dictionaries of this record and of the last, so that batches that share a Base share a dictionary.
	dicts, oldDicts map[*Vector]*array.Data

	// What was found while the current record was made.
	inDoubt  bool // a seam saw a slot out of range, which may be null
	tooLarge bool // an array has more than maxChars
}

// NewExporter returns an exporter for batches of these fields.
func NewExporter(fields []Field, mode StringMode) *Exporter {
	schema := ArrowSchema(fields, mode)
	return &Exporter{fields: fields, mode: mode, schema: schema, maxChars: maxLen, refusal: arrowbuf.CheckMaps(schema)}
}

// Schema returns the schema of the records. In the mode AnyLayout, each has its own.
func (e *Exporter) Schema() *arrow.Schema { return e.schema }

// Records converts a batch to one record, or to several where its text passes 2 GiB. A record is sealed
// unless a seam value is in doubt: whoever knows its first row's number calls seams.Check, then arrowbuf.Seal.
func (e *Exporter) Records(b *Batch) (recs []arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	if e.refusal != nil {
		return nil, e.refusal
	}
	return splitToFit(b, e.record), nil
}

func (e *Exporter) record(b *Batch) (arrow.RecordBatch, bool) {
	e.oldDicts = e.dicts
	e.dicts = nil
	e.inDoubt = false
	e.tooLarge = false

	cols := make([]arrow.Array, len(e.fields))
	for i, f := range e.fields {
		v := b.Cols[i]
		v.Verify()
		if e.mode != AnyLayout {
			v = v.Scrubbed()
		}
		data := e.data(v, f.Type, e.schema.Field(i).Type)
		if e.tooLarge {
			return nil, false
		}
		cols[i] = array.MakeFromData(data)
	}
	schema := e.schema
	if e.mode == AnyLayout {
		fields := schema.Fields()
		for i := range fields {
			fields[i].Type = cols[i].DataType()
		}
		schema = arrow.NewSchema(fields, nil)
	}
	rec := array.NewRecordBatch(schema, cols, int64(b.Len))
	if e.inDoubt && !e.Checked {
		return rec, true
	}
	return arrowbuf.Seal(rec), true
}

// arrayOf makes the array of v's rows, over its validity and then the buffers given.
func arrayOf(dt arrow.DataType, v *Vector, children []arrow.ArrayData, buffers ...[]byte) *array.Data {
	nulls := v.NullCount()
	wrapped := make([]*memory.Buffer, 1, 1+len(buffers))
	if nulls > 0 && dt.ID() != arrow.NULL {
		wrapped[0] = inertBuffer(v.Valid[:bitmapBytes(v.Len)])
	}
	for _, b := range buffers {
		wrapped = append(wrapped, inertBuffer(b))
	}
	return array.NewData(dt, v.Len, wrapped, children, nulls, 0)
}

// inertBuffer drops the spare capacity, which may be uncleared memory or the values of other rows.
func inertBuffer(b []byte) *memory.Buffer { return seams.Inert(slices.Clip(b)) }

// data converts a vector of the type t, whose Arrow type in the schema is dt.
func (e *Exporter) data(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	if v.Type.Kind == Null || t.Kind == Null {
		v = Nulls(t, v.Len)
	}
	v = v.Expand()
	if data := keptValues(v, t, dt); data != nil {
		return data
	}
	switch {
	case t.Kind == Null:
		return arrayOf(dt, v, nil)
	case v.Layout == AsArrow: // it was validated on its way in, and nothing has computed on it
		return arrayOf(dt, v, nil, v.Data)
	case t.Kind == Enum:
		return e.categories(v.EnumText(t), t.Categories, dt)
	case t.IsBytes():
		return e.strings(v, t, dt)
	case t.IsNested():
		return e.nested(v, t, dt)
	case t.Physical() == Int128:
		return e.decimals(v, t, dt)
	case t.Kind == Time:
		return e.times(v, t, dt)
	}
	return arrayOf(dt, v, nil, v.Data)
}

// choosesLayout reports whether an array of t may differ from the schema. An extension fixes its storage type.
func (e *Exporter) choosesLayout(t *Type) bool { return e.mode == AnyLayout && t.Extension == nil }

func (e *Exporter) doubtUnless(inRange bool) { e.inDoubt = e.inDoubt || !inRange }

// decimals crosses the first seam: the words of each value are swapped, or a 64-bit value is widened.
func (e *Exporter) decimals(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	precision := t.arrowPrecision()
	if e.choosesLayout(t) && t.isDecimal64() {
		v = v.Narrowed()
		if v.Layout == Narrow && (e.Checked || valuerange.DecimalsFit(v.Int64s(), precision)) {
			return arrayOf(&arrow.Decimal64Type{Precision: precision, Scale: t.Scale}, v, nil, v.Data)
		}
	}
	out := mem.Raw[decimal128.Num](v.Len)
	if v.Layout == Narrow {
		for i, x := range v.Int64s() {
			out[i] = decimal128.New(x>>63, uint64(x))
		}
		e.doubtUnless(valuerange.DecimalsFit(v.Int64s(), precision))
	} else {
		e.doubtUnless(seams.SwapOut(out, Values[seams.Int128](v), precision))
	}
	return arrayOf(dt, v, nil, mem.Bytes(out))
}

// times crosses the second seam: seconds and milliseconds are narrowed to 32 bits.
func (e *Exporter) times(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	ticks := Values[int64](v)
	if !t.isTime32() {
		e.doubtUnless(e.Checked || valuerange.AllInDay(ticks, t.Unit))
		return arrayOf(dt, v, nil, v.Data)
	}
	out := mem.Raw[arrow.Time32](v.Len)
	e.doubtUnless(seams.NarrowTime(out, ticks, t.Unit))
	return arrayOf(dt, v, nil, mem.Bytes(out))
}

func (e *Exporter) nested(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	var buffers [][]byte
	if t.Physical() == List {
		v = e.list(v, t)
		buffers = listBuffers(v.Offsets(), dt)
	}
	if e.mode != AnyLayout && t.IsVariant() {
		v = v.mapKids(withoutNulls)
	}
	if e.mode == AnyLayout && t.Extension != nil { // an extension fixes the types of its children too
		e.mode = UTF8
		defer func() { e.mode = AnyLayout }()
	}
	fields := arrowbuf.Storage(dt).(arrow.NestedType).Fields()
	children := make([]arrow.ArrayData, len(fields))
	retyped := false
	for i, f := range fields {
		children[i] = e.data(v.Kids[i], t.Fields[i].Type, f.Type)
		if e.tooLarge {
			return nil
		}
		fields[i].Type = children[i].DataType()
		retyped = retyped || fields[i].Type != f.Type
	}
	if retyped {
		dt = nestedType(t, fields)
	}
	return arrayOf(dt, v, children, buffers...)
}

// list returns a List or a Map whose child ends with its last row.
func (e *Exporter) list(v *Vector, t *Type) *Vector {
	if t.Kind == Map {
		v = v.withoutNullKeys()
	}
	// Sharing the offsets needs the child from its start, which is free only if no row of the child is converted.
	lo, hi := v.extent()
	if lo > 0 && (t.Kind == Map || !e.shares(v.Kids[0], t.Elem())) {
		return v.trimmed()
	}
	return NewList(t, v.Offsets(), v.Kids[0].Slice(0, hi), v.Valid)
}

// shares reports whether exporting v touches none of its rows.
func (e *Exporter) shares(v *Vector, t *Type) bool {
	for i, kid := range v.Kids {
		if !e.shares(kid, t.Fields[i].Type) {
			return false
		}
	}
	keepsOffsets := t.Size == 0 && e.mode.inSchema() == UTF8
	return v.Layout == Flat && sameBytes(t) && (!t.IsBytes() || keepsOffsets)
}

// withoutNullKeys empties the null rows of a map if they hide null keys, which Arrow forbids even there.
func (v *Vector) withoutNullKeys() *Vector {
	if v.Valid == nil || v.elems().Field(0).NullCount() == 0 {
		return v
	}
	return v.withEmptyNulls()
}
