package notes

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Range is a named pandas index of evenly spaced integers, which pandas stores in its key and not as a column.
//
// The key outlives a filter or a slice in pyarrow. So, as there, a range holds only for exactly Len rows.
type Range struct {
	Field arrow.Field // the column that it becomes
	Len   int64

	start, step int64
}

// storedRange is a range as the key has it.
type storedRange struct {
	Kind              string
	Name              json.RawMessage
	Start, Stop, Step int64
}

// rangeIndex returns the frame's index if that is a range, named or not.
func (f pandasFrame) rangeIndex() *storedRange {
	var r storedRange
	if len(f.Index) != 1 || !decode(string(f.Index[0]), &r) || r.Kind != "range" || r.Step == 0 {
		return nil
	}
	return &r
}

// length is that of Python's range. The ends may be further apart than an int64 can say.
func (r storedRange) length() *big.Int {
	span := new(big.Int).Sub(big.NewInt(r.Stop), big.NewInt(r.Start))
	steps, rest := new(big.Int).QuoRem(span, big.NewInt(r.Step), new(big.Int))
	switch {
	case span.Sign() != big.NewInt(r.Step).Sign():
		return new(big.Int)
	case rest.Sign() != 0:
		return steps.Add(steps, big.NewInt(1))
	}
	return steps
}

// RangeOf returns the range that a schema's metadata states, or nil. One without a name only numbers the rows, and
// one with the name of a column repeats it, as after set_index(drop=False). Neither counts.
func RangeOf(schema *arrow.Schema) *Range {
	text, _ := schema.Metadata().GetValue(pandasKey)
	var frame pandasFrame
	if !decode(text, &frame) {
		return nil
	}
	stored := frame.rangeIndex()
	if stored == nil || !stored.length().IsInt64() {
		return nil
	}
	var name string
	facts := pandasFacts{Level: 1}
	if !decode(string(stored.Name), &name) { // a number, for example
		name = string(stored.Name)
		facts.Label = stored.Name
	}
	if name == "" || schema.HasField(name) {
		return nil
	}
	// SQL cannot tell names apart by case, so this takes pyarrow's name for an index that cannot have its own.
	if slices.ContainsFunc(schema.Fields(), func(f arrow.Field) bool { return strings.EqualFold(f.Name, name) }) {
		name = "__index_level_0__"
		facts.Label = stored.Name
	}
	if facts.Label != nil {
		facts.Field = name
	}
	note := arrow.NewMetadata([]string{pandasNote}, []string{string(encode(facts))})
	return &Range{
		Field: arrow.Field{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true, Metadata: note},
		Len:   stored.length().Int64(),
		start: stored.Start,
		step:  stored.Step,
	}
}

// At returns the value of a row.
func (r *Range) At(row int64) int64 { return r.start + row*r.step }

// Values returns the values of n rows from first on.
func (r *Range) Values(first int64, n int) arrow.ArrayData {
	values := make([]int64, n)
	for i := range values {
		values[i] = r.At(first + int64(i))
	}
	buffer := memory.NewBufferBytes(arrow.Int64Traits.CastToBytes(values))
	return array.NewData(r.Field.Type, n, []*memory.Buffer{nil, buffer}, nil, 0, 0)
}

// AddField returns a schema with the range as its last field.
func (r *Range) AddField(schema *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(append(schema.Fields(), r.Field), new(schema.Metadata()))
}

// AddColumn returns a record with the range as its last column. The caller releases it.
func (r *Range) AddColumn(rec arrow.RecordBatch, firstRow int64) arrow.RecordBatch {
	values := array.MakeFromData(r.Values(firstRow, int(rec.NumRows())))
	columns := append(slices.Clip(rec.Columns()), values)
	return array.NewRecordBatch(r.AddField(rec.Schema()), columns, rec.NumRows())
}
