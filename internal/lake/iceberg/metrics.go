package iceberg

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// dataFileOf describes a new file for a manifest.
func (p *plan) dataFileOf(file lake.DataFile) (ice.DataFile, error) {
	partition := map[int]any{}
	for _, field := range p.spec.Fields() {
		partition[field.FieldID] = nil
	}
	for i, field := range activeFields(p.spec) {
		if value := file.Partition[i]; !value.IsNull(0) {
			partition[field.FieldID] = literalAt(value, 0).Any()
		}
	}
	path := p.base.dataDir() + "/" + file.Name
	b, err := ice.NewDataFileBuilder(*p.spec, ice.EntryContentData, path, ice.ParquetFile, partition, nil, nil,
		file.Rows, file.Size)
	if err != nil {
		return nil, err
	}
	m := newMetrics()
	for _, leaf := range file.Leaves {
		declared, isField := p.schema.FindTypeByID(leaf.FieldID)
		if !isField {
			continue
		}
		name, _ := p.schema.FindColumnName(leaf.FieldID)
		mode := metricsModeOf(p.base.properties, name)
		// Java's readers compare UUIDs as signed numbers, so true bounds would make them skip rows.
		if t := leafType(declared, nil); t == nil || t.IsAnnotated() {
			mode.boundLength = 0
		}
		m.add(leaf, mode)
	}
	b.ColumnSizes(m.sizes).ValueCounts(m.values).NullValueCounts(m.nulls).NaNValueCounts(m.nans)
	b.LowerBoundValues(m.lower).UpperBoundValues(m.upper).SplitOffsets(file.RowGroupOffsets)
	return b.Build(), nil
}

// metricsMode is what a table wants its manifests to tell of a column.
type metricsMode struct {
	counts bool
	// boundLength is the most characters or bytes that a bound of text or of a blob has. With 0 there are no bounds.
	boundLength int
}

func metricsModeOf(properties ice.Properties, columnName string) metricsMode {
	const defaultLength, unlimited = 16, 1 << 30
	mode := properties.Get("write.metadata.metrics.column."+columnName, properties["write.metadata.metrics.default"])
	mode = strings.ToLower(strings.TrimSpace(mode))
	switch mode {
	case "none":
		return metricsMode{}
	case "counts":
		return metricsMode{counts: true}
	case "full":
		return metricsMode{counts: true, boundLength: unlimited}
	}
	length, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(mode, "truncate("), ")"))
	if err != nil || length < 1 {
		length = defaultLength
	}
	return metricsMode{counts: true, boundLength: length}
}

// metrics holds a file's statistics by field ID.
type metrics struct {
	sizes, values, nulls, nans map[int]int64
	lower, upper               map[int][]byte
}

func newMetrics() metrics {
	return metrics{
		sizes:  map[int]int64{},
		values: map[int]int64{},
		nulls:  map[int]int64{},
		nans:   map[int]int64{},
		lower:  map[int][]byte{},
		upper:  map[int][]byte{},
	}
}

func (m metrics) add(leaf lake.LeafStats, mode metricsMode) {
	id := leaf.FieldID
	m.sizes[id] = leaf.Bytes
	if leaf.Repeated || !mode.counts {
		return
	}
	m.values[id] = leaf.Values
	m.nulls[id] = leaf.Nulls
	if leaf.NaNs > 0 || leaf.Min != nil && leaf.Min.Type.IsFloat() {
		m.nans[id] = leaf.NaNs
	}
	if leaf.Min == nil || leaf.Max == nil || mode.boundLength == 0 {
		return
	}
	lower, upper := encodeBounds(leaf.Min, leaf.Max, mode.boundLength)
	if lower != nil {
		m.lower[id] = lower
	}
	if upper != nil {
		m.upper[id] = upper
	}
}

// encodeBounds returns nil for a bound that cannot be given.
func encodeBounds(least, greatest *column.Vector, length int) (lower, upper []byte) {
	t := least.Type
	switch {
	case t.Kind == column.Blob:
		low := least.Bytes(0)
		return append([]byte{}, low[:min(len(low), length)]...), blobAbove(greatest.Bytes(0), length)
	case t.IsBytes():
		if !utf8.Valid(least.Bytes(0)) || !utf8.Valid(greatest.Bytes(0)) {
			return nil, nil
		}
		low := []rune(least.Text(0))
		return []byte(string(low[:min(len(low), length)])), textAbove([]rune(greatest.Text(0)), length)
	case theirLeafType(t) == nil:
		return nil, nil
	}
	lower, _ = literalAt(least, 0).MarshalBinary() // Numbers always encode.
	upper, _ = literalAt(greatest, 0).MarshalBinary()
	return lower, upper
}

// blobAbove returns at most length bytes that are no less than a value, or nil if there are none.
func blobAbove(value []byte, length int) []byte {
	if len(value) <= length {
		return append([]byte{}, value...)
	}
	for last := length - 1; last >= 0; last-- {
		if value[last] < 0xff {
			return append(slices.Clone(value[:last]), value[last]+1)
		}
	}
	return nil
}

// textAbove is blobAbove for characters.
func textAbove(value []rune, length int) []byte {
	if len(value) <= length {
		return []byte(string(value))
	}
	if bound, ok := lake.TextAbove(value[:length]); ok {
		return []byte(bound)
	}
	return nil
}
