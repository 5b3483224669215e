package layout

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
)

// isVariant reports whether a field has the variant extension, over a struct that Parquet's VARIANT can annotate.
func isVariant(f arrow.Field, storage *arrow.StructType) bool {
	if arrowbuf.ExtensionName(f) != extensions.VariantExtensionName {
		return false
	}
	hasMetadata := false
	for _, part := range storage.Fields() {
		isBytes := Accepts(arrow.BinaryTypes.Binary, part.Type)
		switch {
		case part.Name == "metadata" && isBytes:
			hasMetadata = true
		case part.Name == "value" && isBytes, part.Name == "typed_value":
		default:
			return false
		}
	}
	return hasMetadata && storage.NumFields() > 1
}
