package column

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Importer converts Arrow records that have passed seams.Validate. It is for one goroutine.
// Without Copy, vectors share the record's buffers wherever the layouts agree.
type Importer struct {
	Copy bool // share nothing with the record
	Held bool // the producer keeps the record's buffers alive anyway

	// A dictionary that several batches share is converted once, so they share one Base.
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

// NextBatch forgets the dictionaries that the last batch did not use. Batch calls it; callers of Vector do.
func (im *Importer) NextBatch() { im.dicts, im.oldDicts = nil, im.dicts }

// Vector converts one array to the type t.
func (im *Importer) Vector(d arrow.ArrayData, t *Type) (v *Vector, err error) {
	defer errs.Recover(&err)
	return im.vector(d, t), nil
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
		im.fixed(v, d, dt)
	}
	return v
}

// holds reports whether an array of dt has values of t. Children are compared as they are converted.
func holds(dt arrow.DataType, t *Type) bool {
	switch dt := dt.(type) {
	case *arrow.StructType:
		return t.Kind == Struct && slices.EqualFunc(dt.Fields(), t.Fields, func(a arrow.Field, b Field) bool {
			return a.Name == b.Name || b.NotNull || t.Fields[0].NotNull // a map's entries go by many names
		})
	case *arrow.FixedSizeListType:
		return t.Kind == Array && t.Size == dt.Len()
	case arrow.ListLikeType:
		return t.Physical() == List
	}
	got := typeFromArrow(dt)
	return got.Equal(t) || t.Kind == Categorical && got.Kind == String ||
		t.Kind == Int128 && got.Kind == Decimal && got.Scale == 0
}

func (im *Importer) own(b []byte) []byte {
	if im.Copy {
		return append(rawBytes(len(b))[:0], b...)
	}
	return b
}

func (im *Importer) bits(b Bitmap, d arrow.ArrayData) Bitmap {
	return im.own(b.Slice(d.Offset(), d.Offset()+d.Len()))
}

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

func convert[From, To any](d arrow.ArrayData, kernel func([]To, []From)) []byte {
	out := mem.Raw[To](d.Len())
	kernel(out, arrowbuf.Slots[From](d, 1))
	return mem.Bytes(out)
}

func convertEach[From, To any](d arrow.ArrayData, f func(From) To) []byte {
	return mem.Bytes(collect(arrowbuf.Slots[From](d, 1), f))
}

func (im *Importer) fixed(v *Vector, d arrow.ArrayData, dt arrow.DataType) {
	type interval = arrow.MonthDayNanoInterval
	switch dt.ID() {
	case arrow.DECIMAL128:
		v.Data = convert(d, seams.SwapIn)
	case arrow.TIME32:
		v.Data = convert(d, seams.WidenTime)
	case arrow.DECIMAL32:
		v.Layout, v.Data = Narrow, convertEach(d, func(x int32) int64 { return int64(x) })
	case arrow.DECIMAL256:
		low := collect(fitted(v, d, dt.(arrow.DecimalType)), func(x decimal256.Num) decimal128.Num {
			return decimal128.New(int64(x.Array()[1]), x.Array()[0])
		})
		wide := make([]seams.Int128, len(low))
		seams.SwapIn(wide, low)
		v.Data = mem.Bytes(wide)
	case arrow.FLOAT16:
		v.Data = convertEach(d, halfToFloat)
	case arrow.DATE64:
		v.Data = convertEach(d, func(millis int64) int32 { return int32(millis / seams.TicksPerDay(arrow.Millisecond)) })
	case arrow.INTERVAL_MONTHS:
		v.Data = convertEach(d, func(months int32) interval { return interval{Months: months} })
	case arrow.INTERVAL_DAY_TIME:
		v.Data = convertEach(d, func(x arrow.DayTimeInterval) interval {
			return interval{Days: x.Days, Nanoseconds: int64(x.Milliseconds) * 1e6}
		})
	default:
		if dt.ID() == arrow.DECIMAL64 {
			v.Layout = Narrow
		}
		v.Data = im.own(arrowbuf.Bytes(d, 1)[d.Offset()*v.stride():][:d.Len()*v.stride()])
	}
}

// fitted returns 256-bit decimals in the scale of v's type, and refuses one that the type cannot hold exactly.
func fitted(v *Vector, d arrow.ArrayData, dt arrow.DecimalType) []decimal256.Num {
	values := arrowbuf.Slots[decimal256.Num](d, 1)
	if v.Type.Kind != Decimal || dt.GetPrecision() <= v.Type.Precision {
		return values
	}
	out, limit := make([]decimal256.Num, len(values)), decimal256.GetMaxValue(v.Type.Precision)
	for i, x := range values {
		if v.IsNull(i) {
			continue
		}
		var rest decimal256.Num
		if out[i] = x; dt.GetScale() > v.Type.Scale {
			out[i], rest = x.Div(decimal256.GetScaleMultiplier(int(dt.GetScale() - v.Type.Scale)))
		}
		if rest.Sign() != 0 || out[i].Greater(limit) || out[i].Less(limit.Negate()) {
			text := new(big.Rat).SetFrac(x.BigInt(), decimal256.GetScaleMultiplier(int(dt.GetScale())).BigInt()).FloatString(int(dt.GetScale()))
			panic(errs.New(errs.Data, "the DECIMAL(%d,%d) %s does not fit %s, and SQL has no decimal past 38 digits", dt.GetPrecision(), dt.GetScale(), text, v.Type))
		}
	}
	return out
}

// halfToFloat handles subnormals itself, since arrow-go gives them the wrong value.
func halfToFloat(bits uint16) float32 {
	if bits&0x7c00 != 0 {
		return float16.FromBits(bits).Float32()
	}
	f := float32(bits&0x3ff) / (1 << 24)
	if bits>>15 != 0 {
		return -f
	}
	return f
}

func (im *Importer) strings(v *Vector, d arrow.ArrayData, dt arrow.DataType) *Vector {
	v.Held = im.Held && !im.Copy
	switch dt.ID() {
	case arrow.STRING, arrow.BINARY:
		v.Data, v.Chars = mem.Bytes(arrowbuf.Offsets[int32](d)), arrowbuf.Bytes(d, 2)
		if im.Copy {
			concatFlat(v, []*Vector{v.As(v.Type)}, sumChars([]*Vector{v}))
		}
	case arrow.LARGE_STRING, arrow.LARGE_BINARY:
		offsets := arrowbuf.Offsets[int64](d)
		return im.wideStrings(v, offsets, arrowbuf.Bytes(d, 2))
	case arrow.FIXED_SIZE_BINARY:
		offsets := make([]int64, d.Len()+1)
		for i := range offsets {
			offsets[i] = int64(d.Offset()+i) * int64(dt.(*arrow.FixedSizeBinaryType).ByteWidth)
		}
		return im.wideStrings(v, offsets, arrowbuf.Bytes(d, 1))
	default:
		return im.views(v, d)
	}
	return v
}

// wideStrings narrows 64-bit offsets, or makes views where the characters pass 2 GiB.
func (im *Importer) wideStrings(v *Vector, offsets []int64, chars []byte) *Vector {
	if first, last := offsets[0], offsets[v.Len]; last-first <= int64(maxLen) {
		v.Data, v.Chars = mem.Bytes(rebased(offsets)), im.own(chars[first:last])
		return v
	}
	views := make([]View, v.Len)
	for lo, hi := 0, 0; lo < v.Len; lo = hi {
		checkedLen(int(offsets[lo+1] - offsets[lo]))
		for hi < v.Len && offsets[hi+1]-offsets[lo] <= int64(maxLen) {
			hi++
		}
		block := im.own(chars[offsets[lo]:offsets[hi]:offsets[hi]])
		for i := lo; i < hi; i++ {
			views[i].Set(block, len(v.Blocks), int(offsets[i]-offsets[lo]), int(offsets[i+1]-offsets[i]))
		}
		v.Blocks = append(v.Blocks, block)
	}
	v.Layout, v.Data = Views, mem.Bytes(views)
	return v
}

// rebased returns offsets that start at 0.
func rebased[T int32 | int64](offsets []T) []int32 {
	out, first := mem.Raw[int32](len(offsets))[:len(offsets)], offsets[0]
	for i, o := range offsets {
		out[i] = int32(o - first)
	}
	return out
}

func (im *Importer) views(v *Vector, d arrow.ArrayData) *Vector {
	views := cleanNulls(arrowbuf.Slots[View](d, 1), v.Valid, func(w View) bool { return w == View{} })
	v.Layout, v.Data = Views, mem.Bytes(views)
	for i := 2; i < len(d.Buffers()); i++ {
		v.Blocks = append(v.Blocks, arrowbuf.Bytes(d, i))
	}
	if !im.Copy {
		return v
	}
	if flat, ok := v.ToOffsets(); ok {
		return flat
	}
	v.Data, v.Blocks = im.own(v.Data), collect(v.Blocks, bytes.Clone)
	return v
}

// cleanNulls zeroes the null slots, in a copy, if any holds something that is not safe to follow.
func cleanNulls[T any](slots []T, valid Bitmap, safe func(T) bool) []T {
	if valid == nil {
		return slots
	}
	nulls := valid.Not(len(slots)).Rows(len(slots))
	if !slices.ContainsFunc(nulls, func(i int32) bool { return !safe(slots[i]) }) {
		return slots
	}
	slots = slices.Clone(slots)
	for _, i := range nulls {
		clear(slots[i : i+1])
	}
	return slots
}

// child converts rows lo to hi of child i.
func (im *Importer) child(d arrow.ArrayData, i, lo, hi int, t *Type) *Vector {
	child := d.Children()[i]
	if lo != 0 || hi != child.Len() {
		child = array.NewSliceData(child, int64(lo), int64(hi))
		defer child.Release()
	}
	return im.vector(child, t)
}

func (im *Importer) nested(v *Vector, d arrow.ArrayData, dt arrow.DataType) {
	t := v.Type
	switch dt.ID() {
	case arrow.STRUCT:
		for i, f := range t.Fields {
			v.Kids = append(v.Kids, im.child(d, i, d.Offset(), d.Offset()+d.Len(), f.Type))
		}
		return
	case arrow.LIST_VIEW, arrow.LARGE_LIST_VIEW:
		im.listViews(v, d)
		return
	}
	lo, _ := arrowbuf.Span(d, 0)
	_, hi := arrowbuf.Span(d, d.Len()-1)
	switch {
	case dt.ID() == arrow.FIXED_SIZE_LIST:
	case dt.ID() == arrow.LARGE_LIST:
		v.Data = mem.Bytes(rebased(arrowbuf.Offsets[int64](d)))
	case im.Copy || lo > hi-lo && !sameBytes(t.Elem()):
		v.Data = mem.Bytes(rebased(arrowbuf.Offsets[int32](d)))
	default:
		// The offsets are shared, so the child keeps the rows before the first list.
		v.Data, lo = mem.Bytes(arrowbuf.Offsets[int32](d)), 0
	}
	v.Kids = []*Vector{im.child(d, 0, lo, hi, t.Elem())}
}

// sameBytes reports whether a type has no seam at any depth, so that rows that nobody reads cost nothing.
func sameBytes(t *Type) bool {
	return t.Physical() != Int128 && t.Kind != Time && t.Kind != Categorical && t.Kind != Enum &&
		!slices.ContainsFunc(t.Fields, func(f Field) bool { return !sameBytes(f.Type) })
}

func (im *Importer) listViews(v *Vector, d arrow.ArrayData) {
	offsets, total, first, last := make([]int32, v.Len+1), 0, d.Children()[0].Len(), 0
	for i := range v.Len {
		if lo, hi := arrowbuf.Span(d, i); !v.IsNull(i) && lo < hi {
			total, first, last = checkedLen(total+hi-lo), min(first, lo), max(last, hi)
		}
		offsets[i+1] = int32(total)
	}
	elems := make([]int32, 0, total)
	for i := range v.Len {
		for lo, hi := arrowbuf.Span(d, i); lo < hi && !v.IsNull(i); lo++ {
			elems = append(elems, int32(lo-first))
		}
	}
	v.Data, v.Kids = mem.Bytes(offsets), []*Vector{im.child(d, 0, min(first, last), last, v.Type.Elem()).Take(elems)}
}

func (im *Importer) runs(d arrow.ArrayData, t *Type) *Vector {
	first, ends := arrowbuf.Run(d, 0), d.Children()[0]
	end, rows, run := arrowbuf.Ints(ends, ends.DataType()), make([]int32, d.Len()), first
	for i := range rows {
		if d.Offset()+i >= end(run) {
			run++
		}
		rows[i] = int32(run - first)
	}
	return im.child(d, 1, first, run+1, t).Take(rows)
}

func (im *Importer) dictionary(d arrow.ArrayData, dt *arrow.DictionaryType, t *Type) *Vector {
	values, valid := im.dictionaryValues(d.Dictionary(), t), im.validity(d)
	if values.Len == 0 {
		return Nulls(t, d.Len())
	}
	var codes []int32
	if id := dt.IndexType.ID(); id == arrow.INT32 || id == arrow.UINT32 {
		codes = mem.Cast[int32](im.own(mem.Bytes(arrowbuf.Slots[int32](d, 1))))
	} else {
		index := arrowbuf.Ints(d, dt.IndexType)
		codes = make([]int32, d.Len())
		for i := range codes {
			codes[i] = int32(index(i))
		}
	}
	codes = cleanNulls(codes, valid, func(c int32) bool { return uint(c) < uint(values.Len) })
	if !t.IsBytes() {
		return values.Take(codes).Masked(valid)
	}
	if values.Valid != nil {
		valid, values = And(valid, values.Valid.take(codes), len(codes)), values.As(t)
		values.Valid = nil
	}
	return NewDict(t, codes, values, valid)
}

func (im *Importer) dictionaryValues(d arrow.ArrayData, t *Type) *Vector {
	values := im.dicts[d]
	if values == nil {
		values = im.oldDicts[d]
	}
	// A producer that ingest must copy from may have refilled the same dictionary.
	if values == nil || !values.Type.Equal(t) || im.Copy && !sameValues(values, d) {
		values = im.vector(d, t).undict()
	}
	if im.dicts == nil {
		im.dicts = map[arrow.ArrayData]*Vector{}
	}
	im.dicts[d] = values
	return values
}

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
