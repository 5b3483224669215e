package tree

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// restoreInterval makes an Interval of a struct of an interval's parts, if its hint says that it was one.
func (n *Node) restoreInterval(h hint) {
	if n.Kind == Struct && h.kind == flatbuf.TypeInterval && intervalparts.IsStruct(n.Storage) {
		n.Kind = Interval
		n.Storage = intervalType(h)
	}
}

func intervalType(h hint) arrow.DataType {
	switch {
	case h.kind != flatbuf.TypeInterval:
	case h.param == flatbuf.IntervalYearMonth:
		return arrow.FixedWidthTypes.MonthInterval
	case h.param == flatbuf.IntervalDayTime:
		return arrow.FixedWidthTypes.DayTimeInterval
	}
	return arrow.FixedWidthTypes.MonthDayNanoInterval
}

// HasParquetInterval reports whether some leaf has Parquet's own type INTERVAL.
func (t *Tree) HasParquetInterval() bool {
	return slices.ContainsFunc(t.Leaves, func(n *Node) bool { return n.Element.Logical.Kind == format.Interval })
}

// arrowLeaves appends the nodes whose Arrow types have no children, depth first. An Interval is one of them.
func arrowLeaves(found, nodes []*Node) []*Node {
	for _, n := range nodes {
		if n.Kind == Leaf || n.Kind == Interval {
			found = append(found, n)
		} else {
			found = arrowLeaves(found, n.Children)
		}
	}
	return found
}
