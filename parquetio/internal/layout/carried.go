package layout

import (
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/carried"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// carriedLogical returns a leaf's logical type, with the annotation that the field's marks stand for.
func carriedLogical(f arrow.Field, s Storage, logical format.Logical) format.Logical {
	extension := arrowbuf.ExtensionName(f)
	switch {
	case extension == carried.TimeUTC && logical.Kind == format.Time:
		logical.UTC = true
	case extension == carried.BSON && s.Physical == format.ByteArray && !s.Text:
		logical.Kind = format.BSON
	case f.Metadata.FindKey(carried.EnumKey) >= 0 && logical.Kind == format.String:
		logical.Kind = format.Enum
	}
	return logical
}

// statedByParquet reports whether a field's extension only stands for a logical type. Other readers are not told it.
func statedByParquet(f arrow.Field) bool {
	extension := arrowbuf.ExtensionName(f)
	return extension == carried.TimeUTC || extension == carried.BSON
}

// overLayout returns f with its values in another layout, and its extension, if it has one, in its metadata.
func overLayout(f arrow.Field, layout arrow.DataType) arrow.Field {
	if ext, ok := f.Type.(arrow.ExtensionType); ok {
		f.Metadata = withoutExtension(f.Metadata)
		keys := append(f.Metadata.Keys(), arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey)
		values := append(f.Metadata.Values(), ext.ExtensionName(), ext.Serialize())
		f.Metadata = arrow.NewMetadata(keys, values)
	}
	f.Type = layout
	return f
}

func withoutExtension(meta arrow.Metadata) arrow.Metadata {
	var keys, values []string
	for i, key := range meta.Keys() {
		if !strings.HasPrefix(key, "ARROW:extension:") {
			keys = append(keys, key)
			values = append(values, meta.Values()[i])
		}
	}
	return arrow.NewMetadata(keys, values)
}
