//go:build cgo

package capi

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// encodeMetadata gives a field's metadata in the C interface's form, or "" if it has none.
func encodeMetadata(f arrow.Field) (string, error) {
	var pairs []string
	ext, isExtension := f.Type.(arrow.ExtensionType)
	for i, key := range f.Metadata.Keys() {
		if !isExtension || (key != arrowbuf.ExtensionNameKey && key != arrowbuf.ExtensionMetadataKey) {
			pairs = append(pairs, key, f.Metadata.Values()[i])
		}
	}
	if isExtension {
		pairs = append(pairs, arrowbuf.ExtensionNameKey, ext.ExtensionName(), arrowbuf.ExtensionMetadataKey, ext.Serialize())
	}
	if len(pairs) == 0 {
		return "", nil
	}
	out := binary.NativeEndian.AppendUint32(nil, uint32(len(pairs)/2))
	for _, text := range pairs {
		if len(text) > math.MaxInt32 {
			return "", errs.New(errs.Invalid, "the metadata of field %q is past 2 GiB", f.Name)
		}
		out = binary.NativeEndian.AppendUint32(out, uint32(len(text)))
		out = append(out, text...)
	}
	return string(out), nil
}

// restoreExtension gives a field its extension type, if Go knows it. Otherwise the metadata carries it on.
func restoreExtension(f arrow.Field) (arrow.Field, error) {
	name, _ := f.Metadata.GetValue(arrowbuf.ExtensionNameKey)
	known := arrow.GetExtensionType(name)
	if known == nil {
		return f, nil
	}
	serialized, _ := f.Metadata.GetValue(arrowbuf.ExtensionMetadataKey)
	ext, err := known.Deserialize(f.Type, serialized)
	if err != nil {
		return f, errs.New(errs.Invalid, "extension type %s: %w", name, err)
	}
	var keys, values []string
	for i, key := range f.Metadata.Keys() {
		if key != arrowbuf.ExtensionNameKey && key != arrowbuf.ExtensionMetadataKey {
			keys = append(keys, key)
			values = append(values, f.Metadata.Values()[i])
		}
	}
	f.Type = ext
	f.Metadata = arrow.NewMetadata(keys, values)
	return f, nil
}
