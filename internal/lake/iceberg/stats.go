package iceberg

import (
	"math"
	"sync"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// statsOf returns lake.File.Stats for a file.
func statsOf(file ice.DataFile) func(lake.Path) lake.Stats {
	// Each of these copies a map, and most queries need none.
	nullCounts := sync.OnceValue(file.NullValueCounts)
	nanCounts := sync.OnceValue(file.NaNValueCounts)
	lower := sync.OnceValue(file.LowerBoundValues)
	upper := sync.OnceValue(file.UpperBoundValues)
	return func(path lake.Path) lake.Stats {
		f := path.Leaf()
		stats := boundsOf(f.Type, lower()[f.ID], upper()[f.ID])
		nans, nansCounted := nanCounts()[f.ID]
		stats.NoNaNs = nansCounted && nans == 0
		if nulls, counted := nullCounts()[f.ID]; counted {
			// Writers differ in whether a null struct counts as a null of its fields.
			stats.NoNulls = nulls == 0 && len(path) == 1
			stats.AllNulls = nulls == file.Count()
		}
		return stats
	}
}

// boundsOf decodes two bounds, of which either may be nil.
func boundsOf(t *column.Type, lower, upper []byte) lake.Stats {
	// Iceberg's Java library has compared UUIDs as signed numbers, so their bounds cannot be trusted.
	if t.IsAnnotated() || t.IsNested() {
		return lake.Stats{}
	}
	low, high := decodeBound(t, lower), decodeBound(t, upper)
	// Early writers let a NaN into the bounds, which spoils both.
	if isNaN(low) || isNaN(high) {
		return lake.Stats{}
	}
	var stats lake.Stats
	if low != nil {
		stats.Min = scalarOf(t, low)
	}
	if high != nil {
		stats.Max = scalarOf(t, high)
	}
	return stats
}

// decodeBound returns nil for a bound that is missing or of no use.
func decodeBound(t *column.Type, data []byte) ice.Literal {
	// A bound keeps the type that its column had, and only its length tells.
	const narrowBytes = 4
	written := theirLeafType(t)
	switch {
	case written == nil || len(data) == 0 || t.Kind == column.Decimal && len(data) > t.Width():
		return nil
	case len(data) == narrowBytes && t.Kind == column.Int64:
		written = ice.Int32Type{}
	case len(data) == narrowBytes && t.Kind == column.Float64:
		written = ice.Float32Type{}
	}
	literal, err := ice.LiteralFromBytes(written, data)
	if err != nil {
		return nil
	}
	return literal
}

func isNaN(value any) bool {
	x, isFloat := plainValue(value).(float64)
	return isFloat && math.IsNaN(x)
}
