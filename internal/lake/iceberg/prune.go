package iceberg

import (
	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

// partitionFilter is a query's conditions as tests of one spec's partition values. The partition of every wanted row
// passes them all.
type partitionFilter []partitionTest

type partitionTest struct {
	lake.Condition // its path is the partition field
	position       int
}

func newPartitionFilter(spec *ice.PartitionSpec, where []lake.Condition) (filter partitionFilter) {
	for position, field := range spec.Fields() {
		for _, c := range where {
			if c.Path.Leaf().ID != field.SourceID() {
				continue
			}
			if projected, ok := project(c, field); ok {
				filter = append(filter, partitionTest{Condition: projected, position: position})
			}
		}
	}
	return filter
}

// inclusive gives the test of a partition for each test of a value, under a transform that keeps the order.
var inclusive = map[parquetio.Op]parquetio.Op{
	parquetio.Lt: parquetio.Le,
	parquetio.Le: parquetio.Le,
	parquetio.Gt: parquetio.Ge,
	parquetio.Ge: parquetio.Ge,
}

// project turns a condition on a column into one on a partition field that comes from it, if that rules anything out.
func project(c lake.Condition, field ice.PartitionField) (_ lake.Condition, ok bool) {
	t := resultType(field.Transform, c.Path.Leaf().Type)
	if t == nil || isVoid(field) {
		return c, false
	}
	c.Path = lake.Path{{ID: field.FieldID, Type: t}}
	if isIdentity(field) || c.Op == parquetio.IsNull || c.Op == parquetio.NotNull {
		return c, true
	}
	if op, isRange := inclusive[c.Op]; isRange {
		if !field.Transform.PreservesOrder() {
			return c, false
		}
		c.Op = op
	}
	values, err := transformed(field.Transform, c.Values, t)
	if err != nil || isBefore1970(field.Transform, c.Values) {
		return c, false
	}
	c.Values = values
	return c, true
}

// isBefore1970 reports whether a time transform meets such a value. Early writers put some of those one partition late.
func isBefore1970(transform ice.Transform, values *column.Vector) bool {
	_, isTime := transform.(ice.TimeTransform)
	for i := 0; isTime && i < values.Len; i++ {
		if plainValue(literalAt(values, i)).(int64) < 0 {
			return true
		}
	}
	return false
}

func (filter partitionFilter) allowsManifest(manifest ice.ManifestFile) bool {
	if len(filter) == 0 {
		return true
	}
	summaries := manifest.Partitions()
	for _, test := range filter {
		if test.position < len(summaries) && !test.Allows(summaryStats(summaries[test.position], test.Path.Leaf().Type)) {
			return false
		}
	}
	return true
}

func summaryStats(summary ice.FieldSummary, t *column.Type) (stats lake.Stats) {
	if summary.LowerBound != nil && summary.UpperBound != nil {
		stats = boundsOf(t, *summary.LowerBound, *summary.UpperBound)
	}
	stats.NoNulls = !summary.ContainsNull
	stats.NoNaNs = summary.ContainsNaN != nil && !*summary.ContainsNaN
	return stats
}

func (filter partitionFilter) allowsFile(file ice.DataFile) bool {
	if len(filter) == 0 {
		return true
	}
	partition := &lake.File{Partition: map[int]*column.Vector{}}
	values := file.Partition()
	for _, test := range filter {
		field := test.Path.Leaf()
		value, isStated := values[field.ID]
		if !isStated {
			continue
		}
		partition.Partition[field.ID] = scalarOf(field.Type, value)
		if !test.Allows(partition.StatsOf(test.Path)) {
			return false
		}
	}
	return true
}
