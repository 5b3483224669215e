package seams

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/variants"
)

// variantProblem is the valueRule of VARIANT. Of a shredded one, it checks what stays encoded at the top.
func variantProblem(d arrow.ArrayData, i int) string {
	keys, hasKeys := binaryField(d, "metadata", i)
	value, hasValue := binaryField(d, "value", i)
	if !hasKeys || !hasValue {
		return ""
	}
	_, err := variants.Build(func(w *variants.Writer) {
		metadata, err := variant.NewMetadata(keys)
		if err != nil {
			variants.Fail("%w", err)
		}
		variants.NewReader(metadata, value).Copy(w)
	})
	if err != nil {
		return err.Error()
	}
	return ""
}

// binaryField returns a struct's field in row i, unless it is missing, null or not binary.
func binaryField(d arrow.ArrayData, name string, i int) ([]byte, bool) {
	fields, ok := arrowbuf.Storage(d.DataType()).(*arrow.StructType)
	if !ok {
		return nil, false
	}
	position, ok := fields.FieldIdx(name)
	if !ok {
		return nil, false
	}
	child, row := d.Children()[position], d.Offset()+i
	if arrowbuf.IsNull(child, row) {
		return nil, false
	}
	return binaryAt(child, row)
}
