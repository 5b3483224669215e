package store

import (
	"bytes"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Version 0.1.0 recorded the metadata of a variant as nullable, for which Arrow's reader refuses the whole schema.
// The reader passes over an extension that it does not know. This name is as long as the real one, so no offset moves.
const maskedVariant = "ursus.masked.variant."

// decodeWithOldVariants is decodeFields for a schema that may have such variants.
func decodeWithOldVariants(stream []byte) ([]column.Field, error) {
	fields, err := decodeFields(stream)
	if err == nil {
		return fields, nil
	}
	fields, err = decodeFields(bytes.ReplaceAll(stream, []byte(column.VariantExtension), []byte(maskedVariant)))
	unmaskVariants(fields)
	return fields, err
}

func unmaskVariants(fields []column.Field) {
	for i, f := range fields {
		if f.Type.IsAnnotated() && f.Type.Extension.Name == maskedVariant {
			fields[i].Type = column.VariantType()
		} else {
			unmaskVariants(f.Type.Fields)
		}
	}
}
