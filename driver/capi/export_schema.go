package capi

// #include "capi.h"
import "C"

import (
	"context"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// The flags of an ArrowSchema.
const (
	flagOrdered    = 1
	flagNullable   = 2
	flagKeysSorted = 4
)

// schemaNode is an ArrowSchema still in Go memory. The whole tree is built first, so that a failure leaves no C
// memory to free.
type schemaNode struct {
	format, name, metadata string
	flags                  C.int64_t
	children               []schemaNode
	dictionary             *schemaNode
	size                   int // of the C memory that it points at, its descendants' included
}

// schema makes a cancellable call that answers with a schema.
func (s scope) schema(out *cSchema, get func(context.Context) (*arrow.Schema, error)) error {
	if out == nil {
		return errNull("the place for the schema")
	}
	return s.run(func(ctx context.Context) error {
		schema, err := get(ctx)
		if err != nil {
			return err
		}
		return exportSchema(schema, out)
	})
}

func exportSchema(schema *arrow.Schema, out *cSchema) error {
	root := schemaNode{format: "+s"}
	if err := root.complete(arrow.Field{Metadata: schema.Metadata()}, schema.Fields()); err != nil {
		return err
	}
	b := newBlock(root.size)
	zero(out)
	root.write(&b, out)
	return nil
}

func (n *schemaNode) describe(f arrow.Field) (err error) {
	dt := storageOf(f.Type)
	n.format, err = formatOf(dt)
	if err != nil {
		return err
	}
	if f.Nullable {
		n.flags |= flagNullable
	}
	var children []arrow.Field
	switch dt := dt.(type) {
	case *arrow.DictionaryType:
		if dt.Ordered {
			n.flags |= flagOrdered
		}
		n.dictionary = &schemaNode{}
		if err := n.dictionary.describe(arrow.Field{Type: dt.ValueType, Nullable: true}); err != nil {
			return err
		}
		n.size += C.sizeof_struct_ArrowSchema + n.dictionary.size
	case arrow.NestedType:
		if m, ok := dt.(*arrow.MapType); ok && m.KeysSorted {
			n.flags |= flagKeysSorted
		}
		children = dt.Fields()
	}
	return n.complete(f, children)
}

// complete adds the name, the metadata and the children to a node that has its format.
func (n *schemaNode) complete(f arrow.Field, children []arrow.Field) (err error) {
	n.name = f.Name
	if strings.IndexByte(n.name, 0) >= 0 {
		return errs.New(errs.Data, "the name %q holds a zero byte, which Arrow's C interface cannot carry", n.name)
	}
	n.metadata, err = encodeMetadata(f)
	if err != nil {
		return err
	}
	n.size += padded(len(n.format)+1) + padded(len(n.name)+1) + padded(len(n.metadata)+1)
	n.children = make([]schemaNode, len(children))
	for i, child := range children {
		if err := n.children[i].describe(child); err != nil {
			return err
		}
		n.size += wordSize + C.sizeof_struct_ArrowSchema + n.children[i].size
	}
	return nil
}

func (n *schemaNode) write(b *block, out *cSchema) {
	b.head.nodes++
	out.format = b.text(n.format)
	out.name = b.text(n.name)
	out.flags = n.flags
	if n.metadata != "" {
		out.metadata = b.text(n.metadata)
	}
	pointers := take[*cSchema](b, len(n.children))
	children := take[cSchema](b, len(n.children))
	for i := range children {
		pointers[i] = &children[i]
		n.children[i].write(b, pointers[i])
	}
	out.n_children = C.int64_t(len(children))
	out.children = unsafe.SliceData(pointers)
	if n.dictionary != nil {
		out.dictionary = &take[cSchema](b, 1)[0]
		n.dictionary.write(b, out.dictionary)
	}
	out.private_data = unsafe.Pointer(b.head)
	out.release = (*[0]byte)(C.ursus_release_schema)
}
