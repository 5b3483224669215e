package parquetio

import (
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/parquetprivate"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/bloom"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/prune"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// inspector implements parquetprivate.Inspector.
type inspector struct{ *File }

func (f inspector) Describe() (_ *parquetprivate.Footer, err error) {
	defer errs.Recover(&err)
	// A chunk or an element is described by many small allocations, and then becomes a row of some thirty columns.
	const describedBytes = 2 << 10
	described := len(f.footer.Schema) + len(f.footer.RowGroups)*(len(f.tree.Leaves)+1)
	if err := f.source.Charge(int64(describedBytes * described)); err != nil {
		return nil, f.named(err)
	}
	d, err := format.Describe(f.source)
	if err != nil {
		return nil, f.named(err)
	}
	f.addFields(d.Schema)
	for k, leaf := range f.tree.Leaves {
		valueType, decode := prune.BoundDecoder(leaf, f.footer)
		for _, g := range d.RowGroups {
			c := &g.Chunks[k]
			for _, bound := range []*parquetprivate.Bound{&c.LegacyMin, &c.LegacyMax, &c.Min, &c.Max} {
				bound.Value = oneValue(leaf, valueType, decode(bound.Stored))
			}
		}
	}
	return d, nil
}

// addFields says what each leaf and each top-level column is read as.
func (f inspector) addFields(elements []parquetprivate.Element) {
	leaves, columns := f.tree.Leaves, f.tree.Columns
	var leftInColumn int64
	for i := 1; i < len(elements); i++ {
		e := &elements[i]
		var children int64
		if e.Children != nil {
			children = *e.Children
		}
		if children == 0 && e.Type != "" && len(leaves) > 0 {
			e.Field = new(leaves[0].Field())
			leaves = leaves[1:]
		}
		if leftInColumn == 0 {
			leftInColumn = 1
			if len(columns) > 0 && columns[0].Name == e.Name {
				e.Field = new(columns[0].Field())
				columns = columns[1:]
			}
		}
		leftInColumn += children - 1
	}
}

func (f inspector) Summarize() []parquetprivate.Summary {
	summaries := make([]parquetprivate.Summary, len(f.tree.Leaves))
	for k, leaf := range f.tree.Leaves {
		span := prune.SpanOf(leaf, f.footer)
		valueType, _ := prune.BoundDecoder(leaf, f.footer)
		summaries[k] = parquetprivate.Summary{
			Path:    leaf.Path(),
			FieldID: -1,
			Nulls:   span.Nulls,
			Empty:   span.Empty,
			Min:     oneValue(leaf, valueType, span.Min),
			Max:     oneValue(leaf, valueType, span.Max),
			MinKey:  slices.Clone(span.MinKey),
			MaxKey:  slices.Clone(span.MaxKey),
		}
		if leaf.Element.HasFieldID {
			summaries[k].FieldID = int(leaf.Element.FieldID)
		}
	}
	return summaries
}

// oneValue makes an array of a bound in Arrow's bytes. It returns nil for nil. A bound of bytes may have been cut
// short, so it loses its annotation, and is a blob if it is not UTF-8.
func oneValue(leaf *tree.Node, valueType arrow.DataType, value []byte) arrow.Array {
	if value == nil {
		return nil
	}
	buffers := []*memory.Buffer{nil}
	id := valueType.ID()
	switch {
	case id == arrow.STRING || id == arrow.BINARY:
		if !utf8.Valid(value) {
			valueType = arrow.BinaryTypes.Binary
		}
		buffers = append(buffers, seams.Inert(arrow.Int32Traits.CastToBytes([]int32{0, int32(len(value))})))
	case leaf.Storage.ID() != arrow.DICTIONARY:
		valueType = leaf.Type()
	}
	buffers = append(buffers, seams.Inert(slices.Clone(value)))
	return array.MakeFromData(array.NewData(valueType, 1, buffers, nil, 0, 0))
}

func (f inspector) HasPolarsIntegers() bool {
	return slices.ContainsFunc(f.tree.Leaves, func(leaf *tree.Node) bool { return leaf.Polars != tree.NotPolars })
}

func (f inspector) CheckIndexes() (err error) {
	defer errs.Recover(&err)
	for _, g := range f.footer.RowGroups {
		for k := range g.Chunks {
			if err := f.checkIndexesOf(&g.Chunks[k], g.Rows); err != nil {
				return f.named(err)
			}
		}
	}
	return nil
}

func (f inspector) checkIndexesOf(c *format.Chunk, rows int64) error {
	if _, err := format.ReadOffsetIndex(f.source, c, rows); err != nil {
		return err
	}
	if _, err := format.ReadColumnIndex(f.source, c); err != nil || c.Bloom.Offset <= 0 {
		return err
	}
	_, err := bloom.MayContain(f.source, c.Bloom.Offset, nil)
	return err
}
