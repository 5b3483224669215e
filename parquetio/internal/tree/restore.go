package tree

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/flatbuf"
)

// restoreFields applies to each node the hint of its name. Tools that rewrite a file may keep a
// stored schema whose columns have since been dropped or moved.
//
// No hint serves twice, or many nodes of one name could each take a copy of its metadata.
func restoreFields(nodes []*Node, hints []hint) {
	inPlace := func(i int) bool { return i < len(nodes) && i < len(hints) && hints[i].name == nodes[i].Name }
	moved := map[string]hint{}
	for i, h := range hints {
		if !inPlace(i) {
			moved[h.name] = h
		}
	}
	for i, n := range nodes {
		if inPlace(i) {
			n.restore(hints[i])
			continue
		}
		n.restore(moved[n.Name])
		delete(moved, n.Name)
	}
}

// restore applies as much of a hint as suits what is stored, and settles the node's type.
func (n *Node) restore(h hint) {
	if n.geometry != nil {
		h = n.geometry.annotate(h)
	}
	switch n.Kind {
	case Leaf:
		n.Storage = restoreLeaf(n, h)
		if n.Storage.ID() == arrow.DICTIONARY {
			n.Extension = nil // Arrow's JSON type cannot wrap a dictionary.
		}
		n.markCarried(h)
		n.restorePolarsInteger(h)
	case Struct:
		restoreFields(n.Children, h.children)
		n.makeVariantsNullable()
	case List:
		n.Children[0].restore(h.child(0))
		if h.kind == flatbuf.TypeFixedSizeList && h.param > 0 && n.Children[0].canRepeat(float64(h.param)) {
			n.Kind, n.Size = FixedList, int32(h.param)
		}
	case Map:
		n.Sorted = h.kind == flatbuf.TypeMap && h.param != 0
		for i, c := range n.Children[0].Children {
			c.restore(h.child(0).child(i))
		}
	}
	n.Compose()
	if n.variant {
		h = h.asVariant()
	}
	n.restoreInterval(h)
	if len(h.keys) == 0 {
		return
	}
	keys, values := slices.Concat(n.Metadata.Keys(), h.keys), slices.Concat(n.Metadata.Values(), h.values)
	n.Metadata = merge(keys, values)
	if t := n.extension(); t != nil {
		n.Extension, n.Metadata = t, merge(keys, values, arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey)
	}
}

// alwaysCredible is how many values a fixed-size list may hold, however few the file has.
const alwaysCredible = 1 << 17

// canRepeat reports whether it is credible that a fixed-size list holds the node that many times.
// Even a null list takes that much memory, so a large size needs as many values in the file.
func (n *Node) canRepeat(times float64) bool {
	if n.Kind == Leaf {
		return times <= float64(max(alwaysCredible, n.entries))
	}
	times *= float64(max(n.Size, 1))
	return !slices.ContainsFunc(n.Children, func(c *Node) bool { return !c.canRepeat(times) })
}

func (h hint) child(i int) hint {
	if i < len(h.children) {
		return h.children[i]
	}
	return hint{}
}

// extension returns the registered type that the node's metadata names. Any other stays metadata.
func (n *Node) extension() arrow.ExtensionType {
	name, _ := n.Metadata.GetValue(arrowbuf.ExtensionNameKey)
	registered := arrow.GetExtensionType(name)
	if registered == nil {
		return nil
	}
	data, _ := n.Metadata.GetValue(arrowbuf.ExtensionMetadataKey)
	t, err := registered.Deserialize(n.Storage, data)
	if err != nil || !arrow.TypeEqual(t.StorageType(), n.Storage) {
		return nil
	}
	return t
}

func restoreLeaf(n *Node, h hint) arrow.DataType {
	unit := arrow.TimeUnit(h.param)
	// Only our own writer promises that its milliseconds are whole seconds.
	seconds := h.original && unit == arrow.Second
	switch t := n.Storage.(type) {
	case *arrow.StringType, *arrow.BinaryType:
		if h.dictionary {
			return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t, Ordered: h.ordered}
		}
	case *arrow.Int64Type:
		if h.kind == flatbuf.TypeDuration && unit >= arrow.Second && unit <= arrow.Nanosecond {
			return &arrow.DurationType{Unit: unit}
		}
	case *arrow.TimestampType:
		if h.kind != flatbuf.TypeTimestamp {
			break
		}
		restored := &arrow.TimestampType{Unit: t.Unit, TimeZone: t.TimeZone}
		if h.zone != "" && t.TimeZone != "" {
			restored.TimeZone = h.zone
		}
		if seconds && n.Element.Logical.Unit == arrow.Millisecond {
			restored.Unit = arrow.Second
		}
		return restored
	case *arrow.Time64Type:
		if h.kind == flatbuf.TypeDuration {
			return &arrow.DurationType{Unit: t.Unit}
		}
	case *arrow.Time32Type:
		if h.kind == flatbuf.TypeTime && seconds {
			return arrow.FixedWidthTypes.Time32s
		}
	case *arrow.Date32Type:
		if h.kind == flatbuf.TypeDate && h.original && h.param == flatbuf.DateMilliseconds {
			return arrow.FixedWidthTypes.Date64
		}
	case *arrow.Decimal128Type:
		switch {
		case h.kind != flatbuf.TypeDecimal:
		case h.param == 32 && t.Precision <= 9:
			return &arrow.Decimal32Type{Precision: t.Precision, Scale: t.Scale}
		case h.param == 64 && t.Precision <= 18:
			return &arrow.Decimal64Type{Precision: t.Precision, Scale: t.Scale}
		}
	case *arrow.MonthDayNanoIntervalType:
		return intervalType(h)
	}
	return n.Storage
}
