package seams

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
)

// geometryProblem is the valueRule of GEOMETRY and GEOGRAPHY.
func geometryProblem(d arrow.ArrayData, i int) string {
	var value []byte
	switch arrowbuf.Storage(d.DataType()).ID() {
	case arrow.BINARY, arrow.LARGE_BINARY:
		lo, hi := arrowbuf.Span(d, i)
		value = arrowbuf.Bytes(d, 2)[lo:hi]
	case arrow.BINARY_VIEW:
		value = arrowbuf.Slots[arrowbuf.View](d, 1)[i].In(d)
	default:
		return ""
	}
	if err := wkb.Check(value); err != nil {
		return err.Error()
	}
	return ""
}
