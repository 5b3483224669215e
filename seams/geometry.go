package seams

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/wkb"
)

// geometryProblem is the valueRule of GEOMETRY and GEOGRAPHY.
func geometryProblem(d arrow.ArrayData, i int) string {
	value, ok := binaryAt(d, i)
	if !ok {
		return ""
	}
	if err := wkb.Check(value); err != nil {
		return err.Error()
	}
	return ""
}
