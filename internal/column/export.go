package column

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Exporter converts batches to Arrow records, sharing their buffers except at the seams. It is for one goroutine.
//
// A Categorical's dictionary starts with all that its field lists, so the caller narrows that list by a Usage.
// Apart from that, no buffer holds a value that the rows do not show, unless the mode is AnyLayout.
type Exporter struct {
	// ShareBlocks lets views keep blocks with gaps, for batches that between them show all that the blocks hold.
	ShareBlocks bool

	fields []Field
	mode   StringMode
	schema *arrow.Schema

	dicts, oldDicts map[*Vector]*array.Data // so that batches that share a Base share a dictionary
	inDoubt         bool                    // a seam saw a slot out of range, which may be null
	tooLarge        bool                    // characters passed what 32-bit offsets reach
}

// NewExporter returns an exporter for batches of these fields.
func NewExporter(fields []Field, mode StringMode) *Exporter {
	return &Exporter{fields: fields, mode: mode, schema: ArrowSchema(fields, mode)}
}

// Schema returns the schema of the records.
func (e *Exporter) Schema() *arrow.Schema { return e.schema }

// Records converts a batch to one record, or to several where its text passes 2 GiB. A record is sealed
// unless a seam value is in doubt: whoever knows its first row's number calls seams.Check, then arrowbuf.Seal.
func (e *Exporter) Records(b *Batch) (recs []arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	return fitting(b, e.record), nil
}

// fitting converts b, in halves for as long as convert says that a part is too large.
func fitting[T any](b *Batch, convert func(*Batch) (T, bool)) []T {
	if out, ok := convert(b); ok {
		return []T{out}
	}
	if b.Len <= 1 {
		panic(errs.New(errs.Invalid, "one row holds more than %d bytes of text or binary in one column", maxLen))
	}
	return append(fitting(b.Slice(0, b.Len/2), convert), fitting(b.Slice(b.Len/2, b.Len), convert)...)
}

func (e *Exporter) record(b *Batch) (arrow.RecordBatch, bool) {
	e.dicts, e.oldDicts, e.inDoubt, e.tooLarge = nil, e.dicts, false, false
	cols, schema := make([]arrow.Array, len(e.fields)), e.schema
	for i, f := range e.fields {
		v := b.Cols[i]
		if e.mode != AnyLayout {
			v = v.Scrubbed()
		}
		data := e.data(v, f.Type, schema.Field(i).Type)
		if e.tooLarge {
			return nil, false
		}
		cols[i] = array.MakeFromData(data)
	}
	if e.mode == AnyLayout {
		schema = arrow.NewSchema(retyped(schema.Fields(), func(i int) arrow.DataType { return cols[i].DataType() }), nil)
	}
	rec := array.NewRecordBatch(schema, cols, int64(b.Len))
	if e.inDoubt {
		return rec, true
	}
	return arrowbuf.Seal(rec), true
}

func retyped(fields []arrow.Field, typeOf func(int) arrow.DataType) []arrow.Field {
	for i := range fields {
		fields[i].Type = typeOf(i)
	}
	return fields
}

// arrayOf makes the array of v's rows, over its validity and then the buffers given.
func arrayOf(dt arrow.DataType, v *Vector, children []arrow.ArrayData, buffers ...[]byte) *array.Data {
	wrapped, nulls := make([]*memory.Buffer, 1, 1+len(buffers)), v.NullCount()
	if nulls > 0 && dt.ID() != arrow.NULL {
		wrapped[0] = seams.Inert(v.Valid[:(v.Len+7)/8])
	}
	for _, b := range buffers {
		wrapped = append(wrapped, seams.Inert(b))
	}
	return array.NewData(dt, v.Len, wrapped, children, nulls, 0)
}

func (e *Exporter) data(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	if v.Type.Kind == Null || t.Kind == Null {
		v = Nulls(t, v.Len)
	}
	switch v = v.Expand(); {
	case t.Kind == Null:
		return arrayOf(dt, v, nil)
	case t.Kind == Enum:
		return e.categories(v.EnumText(t), t.Categories, dt)
	case t.IsBytes():
		return e.strings(v, t, dt)
	case t.IsNested():
		return e.nested(v, t, dt)
	case e.mode == AnyLayout && t.Kind == Decimal && t.Precision <= 18 && t.Extension == nil:
		if values, ok := narrowDecimals(v, t.Precision); ok {
			return arrayOf(&arrow.Decimal64Type{Precision: t.Precision, Scale: t.Scale}, v, nil, mem.Bytes(values))
		}
		fallthrough
	case t.Physical() == Int128:
		return arrayOf(dt, v, nil, e.decimals(v, arrowbuf.Storage(dt).(*arrow.Decimal128Type).Precision))
	case t.Kind == Time && t.Unit <= arrow.Millisecond:
		out := mem.Raw[arrow.Time32](v.Len)
		e.doubtUnless(seams.NarrowTime(out, Values[int64](v), t.Unit))
		return arrayOf(dt, v, nil, mem.Bytes(out))
	case t.Kind == Time:
		e.doubtUnless(seams.AllInDay(Values[int64](v), t.Unit))
	}
	return arrayOf(dt, v, nil, v.Data)
}

func (e *Exporter) doubtUnless(ok bool) { e.inDoubt = e.inDoubt || !ok }

func narrowDecimals(v *Vector, precision int32) (values []int64, fit bool) {
	if v.Layout == Narrow {
		return v.Int64s(), seams.AllFit64(v.Int64s(), precision)
	}
	values = mem.Raw[int64](v.Len)
	return values, seams.NarrowOut(values, Values[seams.Int128](v), precision)
}

func (e *Exporter) decimals(v *Vector, precision int32) []byte {
	out := mem.Raw[decimal128.Num](v.Len)
	if v.Layout == Narrow {
		e.doubtUnless(seams.WidenOut(out, v.Int64s(), precision))
	} else {
		e.doubtUnless(seams.SwapOut(out, Values[seams.Int128](v), precision))
	}
	return mem.Bytes(out)
}

func (e *Exporter) nested(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	var buffers [][]byte
	if t.Physical() == List {
		if t.Kind == Map {
			v = v.withoutNullKeys()
		}
		// Shared offsets need the child from its start, which is free only if no row of it is converted.
		if lo, hi := v.extent(); lo > 0 && (t.Kind == Map || !e.shares(v.Kids[0], t.Elem())) {
			v = v.trimmed()
		} else {
			v = NewList(t, v.Offsets(), v.Kids[0].Slice(0, hi), v.Valid)
		}
		buffers = [][]byte{mem.Bytes(v.Offsets())}
	}
	fields := arrowbuf.Storage(dt).(arrow.NestedType).Fields()
	children, changed := make([]arrow.ArrayData, len(fields)), false
	for i, f := range fields {
		inner := e
		if e.mode == AnyLayout && t.Extension != nil { // an extension fixes its storage type
			inner = &Exporter{mode: UTF8}
		}
		children[i] = inner.data(v.Kids[i], t.Fields[i].Type, f.Type)
		if e.inDoubt, e.tooLarge = e.inDoubt || inner.inDoubt, e.tooLarge || inner.tooLarge; e.tooLarge {
			return nil
		}
		changed = changed || children[i].DataType() != f.Type
	}
	if changed {
		dt = nestedType(t, retyped(fields, func(i int) arrow.DataType { return children[i].DataType() }))
	}
	return arrayOf(dt, v, children, buffers...)
}

// shares reports whether exporting v touches none of its rows.
func (e *Exporter) shares(v *Vector, t *Type) bool {
	for i, k := range v.Kids {
		if !e.shares(k, t.Fields[i].Type) {
			return false
		}
	}
	return v.Layout == Flat && sameBytes(t) && (!t.IsBytes() || t.Size == 0 && e.mode%AnyLayout == UTF8)
}

// trimmed returns a list whose child holds just the rows that it spans.
func (v *Vector) trimmed() *Vector {
	offsets := v.Offsets()
	if offsets[0] != 0 {
		offsets = rebased(offsets)
	}
	return NewList(v.Type, offsets, v.elems(), v.Valid)
}

// withoutNullKeys empties the null rows of a map if they hide null keys, which Arrow forbids even there.
func (v *Vector) withoutNullKeys() *Vector {
	if v.Valid == nil || v.elems().Field(0).NullCount() == 0 {
		return v
	}
	return v.withEmptyNulls()
}

func (e *Exporter) strings(v *Vector, t *Type, dt arrow.DataType) *array.Data {
	storage := arrowbuf.Storage(dt)
	switch free := e.mode == AnyLayout && t.Extension == nil; {
	case t.Kind == Categorical:
		return e.categories(v.categorized(t.Categories), t.Categories, dt)
	case free && v.Layout == Dict:
		return e.dictionary(v, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dt}, dt)
	case free && v.Layout == Views: // not compacted, since the consumer keeps no record for long
		return arrayOf(bytesTypes[t.Kind][ViewStrings], v, nil, append([][]byte{v.Data}, v.Blocks...)...)
	case storage.ID() == arrow.STRING_VIEW || storage.ID() == arrow.BINARY_VIEW:
		v = e.views(v)
		return arrayOf(dt, v, nil, append([][]byte{v.Data}, v.Blocks...)...)
	case t.Size > 0:
		return arrayOf(dt, v, nil, v.fixedBytes(int(t.Size)))
	}
	if v = e.offsets(v); e.tooLarge {
		return nil
	}
	if id := storage.ID(); id == arrow.LARGE_STRING || id == arrow.LARGE_BINARY {
		return arrayOf(dt, v, nil, mem.Bytes(collect(v.Offsets(), func(o int32) int64 { return int64(o) })), v.Chars)
	}
	return arrayOf(dt, v, nil, mem.Bytes(v.Offsets()), v.Chars)
}

func (e *Exporter) views(v *Vector) *Vector {
	if e.ShareBlocks || v.isVouched() {
		return v.denseViews()
	}
	return v.tightViews()
}

func (e *Exporter) offsets(v *Vector) *Vector {
	if v.Layout == Flat {
		return v.Compact()
	}
	flat, ok := v.ToOffsets()
	e.tooLarge = e.tooLarge || !ok
	return flat
}

func (e *Exporter) categories(v *Vector, c *Categories, dt arrow.DataType) *array.Data {
	if c == nil || v.Base != c.Values() {
		return e.dictionary(v, dt, arrow.BinaryTypes.String)
	}
	data := arrayOf(dt, v, nil, v.Data)
	data.SetDictionary(c.data())
	return data
}

func (e *Exporter) dictionary(v *Vector, dt, valueType arrow.DataType) *array.Data {
	values := e.oldDicts[v.Base]
	if values == nil || values.DataType() != valueType {
		base := e.offsets(v.Base)
		if e.tooLarge {
			return nil
		}
		values = arrayOf(valueType, base, nil, mem.Bytes(base.Offsets()), base.Chars)
	}
	if e.dicts == nil {
		e.dicts = map[*Vector]*array.Data{}
	}
	e.dicts[v.Base] = values
	data := arrayOf(dt, v, nil, v.Data)
	data.SetDictionary(values)
	return data
}

// fixedBytes lays out values of one width, as an extension type such as UUID needs them.
func (v *Vector) fixedBytes(width int) []byte {
	even := v.Layout == Flat
	for i := range v.Len {
		if n := len(v.Bytes(i)); n != width {
			if even = false; !v.IsNull(i) {
				panic(errs.New(errs.Data, "a value of %d bytes is in a column whose extension type holds %d", n, width))
			}
		}
	}
	if even {
		lo, hi := v.extent()
		return v.Chars[lo:hi]
	}
	out := make([]byte, v.Len*width)
	for i := range v.Len {
		if !v.IsNull(i) {
			copy(out[i*width:][:width], v.Bytes(i))
		}
	}
	return out
}
