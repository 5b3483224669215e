package capi

// #include "capi.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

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
	return arrow.NewSchema(fields, &metadata), nil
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
		if fields[i], err = im.field(child, depth+1); err != nil {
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
	f.Name, f.Nullable = C.GoString(in.name), in.flags&flagNullable != 0
	if f.Metadata, err = im.metadata(unsafe.Pointer(in.metadata)); err != nil {
		return f, err
	}
	children, err := im.children(in, depth)
	if err != nil {
		return f, err
	}
	if f.Type, err = parseFormat(C.GoString(in.format), children); err != nil {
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

func (im *schemaImporter) metadata(p unsafe.Pointer) (arrow.Metadata, error) {
	if p == nil {
		return arrow.Metadata{}, nil
	}
	// length reads a count, and charges the limit with the least that it stands for.
	length := func(bytesEach int) (int, bool) {
		n := int(int32(binary.NativeEndian.Uint32(unsafe.Slice((*byte)(p), 4))))
		p = unsafe.Add(p, 4)
		im.metadataBytes += n * bytesEach
		return n, n >= 0 && im.metadataBytes <= maxMetadataBytes
	}
	var texts [2][]string
	pairs, ok := length(8)
	for i := 0; ok && i < 2*pairs; i++ {
		var n int
		if n, ok = length(1); ok {
			texts[i%2] = append(texts[i%2], C.GoStringN((*C.char)(p), C.int(n)))
			p = unsafe.Add(p, n)
		}
	}
	if !ok {
		return arrow.Metadata{}, errs.New(errs.Invalid, "metadata has a negative length, or more than %d bytes", maxMetadataBytes)
	}
	return arrow.NewMetadata(texts[0], texts[1]), nil
}
