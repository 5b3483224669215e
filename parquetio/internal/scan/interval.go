package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/ursusbridge/ursusbridge/internal/base/intervalparts"
)

// assembleInterval builds an interval's array from those of its parts. c is the leaf of the first part.
func assembleInterval(f *field, c *leaf, parts []arrow.ArrayData) (*array.Data, error) {
	sh, err := c.shape(f)
	if err != nil {
		return nil, err
	}
	if sh.length != parts[0].Len() {
		return nil, errSiblings
	}
	withAllNulls := sh
	withAllNulls.nullable = true // so that the slots under a null parent are passed over too
	values, err := intervalparts.Join(withAllNulls.data(intervalparts.Struct, parts), f.Storage)
	return sh.data(f.Type(), nil, values), err
}
