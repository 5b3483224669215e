package capi

// #include "capi.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Children are pointers, so a small schema can describe a huge or endless tree. These limits end the walk.
const (
	maxFields        = 1 << 20
	maxMetadataBytes = 1 << 28
	// A map takes two nodes for one level. seams.CheckSchema has the exact limit.
	maxNodeDepth = 2*seams.MaxDepth + 2
)

// schemaImporter counts what it has read, against the limits.
type schemaImporter struct{ fields, metadataBytes int }

// importSchema reads the schema of a record batch, and releases it.
func importSchema(in *cSchema) (*arrow.Schema, error) {
	if in == nil || in.release == nil {
		return nil, errs.New(errs.Invalid, "the schema is NULL or released")
	}
	defer C.ursus_call_release_schema(in)
	if format := C.GoString(in.format); format != "+s" {
		return nil, errs.New(errs.Invalid, "bound data must be a struct of columns, but has format %.40q", format)
	}
	var im schemaImporter
	fields, err := im.children(in, 0)
	if err != nil {
		return nil, err
	}
	metadata, err := im.metadata(unsafe.Pointer(in.metadata))
	if err != nil {
		return nil, err
	}
	schema := arrow.NewSchema(fields, &metadata)
	if err := arrowbuf.CheckMaps(schema); err != nil {
		return nil, err
	}
	return schema, nil
}

func (im *schemaImporter) children(in *cSchema, depth int) ([]arrow.Field, error) {
	if in.n_children < 0 || (in.n_children > 0 && in.children == nil) {
		return nil, errs.New(errs.Invalid, "the schema lacks its %d children", in.n_children)
	}
	if in.n_children > C.int64_t(maxFields-im.fields) {
		return nil, errs.New(errs.Invalid, "the schema has more than %d fields", maxFields)
	}
	im.fields += int(in.n_children)
	fields := make([]arrow.Field, in.n_children)
	for i, child := range unsafe.Slice(in.children, in.n_children) {
		var err error
		fields[i], err = im.field(child, depth+1)
		if err != nil {
			if depth == 0 {
				err = fmt.Errorf("column %q: %w", fields[i].Name, err)
			}
			return nil, err
		}
	}
	return fields, nil
}

func (im *schemaImporter) field(in *cSchema, depth int) (f arrow.Field, err error) {
	if in == nil || in.format == nil {
		return f, errs.New(errs.Invalid, "a field or its format is NULL")
	}
	if depth > maxNodeDepth {
		return f, errs.New(errs.Invalid, "the type is nested more than %d deep", seams.MaxDepth)
	}
	f.Name = C.GoString(in.name)
	f.Nullable = in.flags&flagNullable != 0
	f.Metadata, err = im.metadata(unsafe.Pointer(in.metadata))
	if err != nil {
		return f, err
	}
	children, err := im.children(in, depth)
	if err != nil {
		return f, err
	}
	f.Type, err = parseFormat(C.GoString(in.format), children)
	if err != nil {
		return f, err
	}
	if m, ok := f.Type.(*arrow.MapType); ok {
		m.KeysSorted = in.flags&flagKeysSorted != 0
	}
	if in.dictionary != nil {
		if !arrow.IsInteger(f.Type.ID()) {
			return f, errs.New(errs.Invalid, "a dictionary's indices must be integers, not %s", f.Type)
		}
		values, err := im.field(in.dictionary, depth+1)
		if err != nil {
			return f, err
		}
		f.Type = &arrow.DictionaryType{IndexType: f.Type, ValueType: values.Type, Ordered: in.flags&flagOrdered != 0}
	}
	return restoreExtension(f)
}

// metadata reads a count of pairs, and then each key and each value after its length. All numbers are int32.
func (im *schemaImporter) metadata(p unsafe.Pointer) (arrow.Metadata, error) {
	if p == nil {
		return arrow.Metadata{}, nil
	}
	const minPairBytes = 2 * arrow.Int32SizeBytes
	pairs, p, err := im.count(p, minPairBytes)
	if err != nil {
		return arrow.Metadata{}, err
	}
	var keys, values []string
	for range pairs {
		for _, texts := range []*[]string{&keys, &values} {
			length, text, err := im.count(p, 1)
			if err != nil {
				return arrow.Metadata{}, err
			}
			*texts = append(*texts, C.GoStringN((*C.char)(text), C.int(length)))
			p = unsafe.Add(text, length)
		}
	}
	return arrow.NewMetadata(keys, values), nil
}

// count reads a number of items, which take at least itemBytes each, and returns the address after it.
func (im *schemaImporter) count(p unsafe.Pointer, itemBytes int) (int, unsafe.Pointer, error) {
	n := int(int32(binary.NativeEndian.Uint32(unsafe.Slice((*byte)(p), arrow.Int32SizeBytes))))
	im.metadataBytes += n * itemBytes
	if n < 0 || im.metadataBytes > maxMetadataBytes {
		return 0, nil, errs.New(errs.Invalid, "metadata has a negative length, or more than %d bytes", maxMetadataBytes)
	}
	return n, unsafe.Add(p, arrow.Int32SizeBytes), nil
}
