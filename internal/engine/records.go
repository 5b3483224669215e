package engine

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// conversion is one way to make records of a result's batches.
type conversion struct {
	fields      []column.Field
	mode        column.StringMode
	shareBlocks bool
}

// conversions tells the workers of one plan which conversion is wanted, which may change while they run.
type conversions struct {
	anyLayout *atomic.Bool
	forFile   *conversion                // keeps unused categories for their order, since the Parquet writer drops them
	forClient atomic.Pointer[conversion] // nil until the categories in use are known
}

func newConversions(fields []column.Field, anyLayout *atomic.Bool) *conversions {
	return &conversions{anyLayout: anyLayout, forFile: &conversion{fields: fields, mode: column.AnyLayout}}
}

func (c *conversions) current() *conversion {
	if c.anyLayout.Load() {
		return c.forFile
	}
	return c.forClient.Load()
}

func (c *conversions) newWorker() func(*column.Batch) (exported, error) {
	var maker recordMaker
	return func(b *column.Batch) (exported, error) { return maker.convert(b, c.current()) }
}

// exported is a batch and its records.
type exported struct {
	batch   *column.Batch
	records []arrow.RecordBatch
	by      *conversion // nil if it has no records yet
}

// recordMaker keeps one goroutine's exporter for as long as the conversion stays the same.
type recordMaker struct {
	by       *conversion
	exporter *column.Exporter
}

func (m *recordMaker) convert(b *column.Batch, by *conversion) (exported, error) {
	if by == nil {
		return exported{batch: b}, nil
	}
	if by != m.by {
		m.by = by
		m.exporter = column.NewExporter(by.fields, by.mode)
		m.exporter.ShareBlocks = by.shareBlocks
	}
	records, err := m.exporter.Records(b)
	return exported{b, records, by}, err
}
