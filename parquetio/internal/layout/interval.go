package layout

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// addInterval lays out an interval as a group of its parts. They are required, so they share its levels and its steps.
func (s *Schema) addInterval(group format.Element, at Leaf) {
	group.Children = int32(intervalparts.Struct.NumFields())
	s.elements = append(s.elements, group)
	for i, f := range intervalparts.Struct.Fields() {
		part := at
		part.Name += "." + f.Name
		part.Path = append(slices.Clip(at.Path), f.Name)
		part.Storage = integer(f.Type.(arrow.FixedWidthDataType).Bytes(), Signed)
		part.IntervalPart = i
		s.elements = append(s.elements, format.Element{Name: f.Name, Type: part.Physical})
		s.Leaves = append(s.Leaves, &part)
	}
}

// splitIntervals replaces, in place, each interval in fields from storedFields by the struct of its parts.
func splitIntervals(fields []arrow.Field) (changed bool) {
	for i, f := range fields {
		t := withSplitIntervals(f.Type)
		if t == f.Type {
			continue
		}
		changed = true
		fields[i].Type = t
		metadata := f.Metadata.ToMap()
		for key := range metadata {
			if strings.HasPrefix(key, "ARROW:extension:") { // an extension need not be valid over the struct
				delete(metadata, key)
			}
		}
		fields[i].Metadata = arrow.MetadataFrom(metadata)
	}
	return changed
}

// withSplitIntervals returns typ itself if it has no interval.
func withSplitIntervals(typ arrow.DataType) arrow.DataType {
	switch t := Unwrap(typ).(type) {
	case *arrow.MonthDayNanoIntervalType:
		return intervalparts.Struct
	case *arrow.StructType:
		if fields := t.Fields(); splitIntervals(fields) {
			return arrow.StructOf(fields...)
		}
	case *arrow.MapType:
		if entry := []arrow.Field{t.KeyField(), t.ItemField()}; splitIntervals(entry) {
			split := arrow.MapOfFields(entry[0], entry[1])
			split.KeysSorted = t.KeysSorted
			return split
		}
	case arrow.ListLikeType:
		item := []arrow.Field{t.ElemField()}
		if !splitIntervals(item) {
			break
		}
		if fixed, ok := t.(*arrow.FixedSizeListType); ok {
			return arrow.FixedSizeListOfField(fixed.Len(), item[0])
		}
		return arrow.ListOfField(item[0])
	}
	return typ
}
