package structs

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

func newNestedEncoder(n *node, size *batchSize) encoder {
	if n.form == formStruct {
		return newStructEncoder(n, size)
	}
	elem := newEncoder(n.elem, size)
	elemBytes := n.elem.goType.Size()
	switch n.form {
	case formPointer, formEmbedded:
		return &pointerEncoder{encoder: elem, offset: n.offset}
	case formNull:
		return &nullEncoder{encoder: elem, flag: n.offset}
	case formArray:
		return &arrayEncoder{node: n, elem: elem, stride: elemBytes}
	case formSlice:
		return &sliceEncoder{listEncoder: newListEncoder(n, size), elem: elem, stride: elemBytes}
	}
	return &mapEncoder{
		listEncoder: newListEncoder(n, size),
		key:         newEncoder(n.key, size),
		elem:        elem,
		compare:     keyOrder(n.key),
	}
}

// pointerEncoder adds what lies at an offset from where a pointer points.
type pointerEncoder struct {
	encoder
	offset uintptr
}

func (e *pointerEncoder) add(value address) error {
	target := *at[address](value)
	if target.isNil() {
		e.addNull()
		return nil
	}
	return e.encoder.add(target.plus(e.offset))
}

// nullEncoder is for sql.Null and its like, whose value comes first.
type nullEncoder struct {
	encoder
	flag uintptr
}

func (e *nullEncoder) add(value address) error {
	if !*at[bool](value.plus(e.flag)) {
		e.addNull()
		return nil
	}
	return e.encoder.add(value)
}

type structEncoder struct {
	node    *node
	members []memberEncoder
	rows    int
	nulls   nullRows
}

type memberEncoder struct {
	encoder
	start uintptr
}

func newStructEncoder(n *node, size *batchSize) *structEncoder {
	e := &structEncoder{node: n}
	for _, m := range n.members {
		e.members = append(e.members, memberEncoder{newEncoder(m.node, size), m.start})
	}
	return e
}

func (e *structEncoder) add(value address) error {
	for _, m := range e.members {
		if err := m.add(value.plus(m.start)); err != nil {
			return err
		}
	}
	e.rows++
	return nil
}

func (e *structEncoder) addNull() {
	for _, m := range e.members {
		m.addNull()
	}
	e.nulls.mark(e.rows)
	e.rows++
}

func (e *structEncoder) finish(b *buffers) *column.Vector {
	kids := make([]*column.Vector, len(e.members))
	for i, m := range e.members {
		kids[i] = m.finish(b)
	}
	rows := e.rows
	e.rows = 0
	return column.NewNested(e.node.typ, rows, kids, e.nulls.validity(rows))
}

// addElements adds n values that lie one after another.
func addElements(elem encoder, first address, n int, stride uintptr) error {
	for i := range uintptr(n) {
		if err := elem.add(first.plus(i * stride)); err != nil {
			return err
		}
	}
	return nil
}

type arrayEncoder struct {
	node   *node
	elem   encoder
	stride uintptr
	rows   int
	nulls  nullRows
}

func (e *arrayEncoder) add(value address) error {
	e.rows++
	return addElements(e.elem, value, int(e.node.typ.Size), e.stride)
}

func (e *arrayEncoder) addNull() {
	for range e.node.typ.Size {
		e.elem.addNull()
	}
	e.nulls.mark(e.rows)
	e.rows++
}

func (e *arrayEncoder) finish(b *buffers) *column.Vector {
	rows := e.rows
	e.rows = 0
	return column.NewNested(e.node.typ, rows, []*column.Vector{e.elem.finish(b)}, e.nulls.validity(rows))
}

// listEncoder keeps the offsets of slices or of maps.
type listEncoder struct {
	node      *node
	size      *batchSize
	elemBytes int
	offsets   []int32
	elems     int32
	nulls     nullRows
}

func newListEncoder(n *node, size *batchSize) listEncoder {
	return listEncoder{node: n, size: size, elemBytes: slotBytes(n.typ.Elem()), offsets: []int32{0}}
}

// addRow adds a row of n elements, which the caller then adds.
func (e *listEncoder) addRow(n int) error {
	e.elems += int32(n)
	e.offsets = append(e.offsets, e.elems)
	if !e.size.grow(n * e.elemBytes) {
		return e.node.tooLarge()
	}
	return nil
}

func (e *listEncoder) addNull() {
	e.nulls.mark(len(e.offsets) - 1)
	e.offsets = append(e.offsets, e.elems)
}

func (e *listEncoder) finishOver(b *buffers, elems *column.Vector) *column.Vector {
	offsets := handOver(b, &e.offsets)
	e.offsets = append(e.offsets, 0)
	e.elems = 0
	return column.NewList(e.node.typ, offsets, elems, e.nulls.validity(len(offsets)-1))
}

type sliceEncoder struct {
	listEncoder
	elem   encoder
	stride uintptr
}

func (e *sliceEncoder) add(value address) error {
	first, n := value.elements()
	if first.isNil() {
		e.addNull()
		return nil
	}
	if err := e.addRow(n); err != nil {
		return err
	}
	return addElements(e.elem, first, n, e.stride)
}

func (e *sliceEncoder) finish(b *buffers) *column.Vector {
	return e.finishOver(b, e.elem.finish(b))
}

// mapEncoder adds a map's entries in the order of their keys, so that the same rows always make the same file.
type mapEncoder struct {
	listEncoder
	key, elem encoder
	compare   func(a, b address) int
	entries   []mapEntry // room for the entries of the largest map so far, since Go's have no address
}

type mapEntry struct{ key, elem address }

func (e *mapEncoder) add(value address) error {
	m := value.value(e.node.goType)
	if m.IsNil() {
		e.addNull()
		return nil
	}
	entries := e.copyEntries(m)
	slices.SortFunc(entries, func(a, b mapEntry) int { return e.compare(a.key, b.key) })
	if err := e.addRow(len(entries)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := cmp.Or(e.key.add(entry.key), e.elem.add(entry.elem)); err != nil {
			return err
		}
	}
	return nil
}

func (e *mapEncoder) copyEntries(m reflect.Value) []mapEntry {
	keyType, elemType := m.Type().Key(), m.Type().Elem()
	n := 0
	for cursor := m.MapRange(); cursor.Next(); n++ {
		if n == len(e.entries) {
			e.entries = append(e.entries, mapEntry{allocate(keyType), allocate(elemType)})
		}
		e.entries[n].key.value(keyType).SetIterKey(cursor)
		e.entries[n].elem.value(elemType).SetIterValue(cursor)
	}
	return e.entries[:n]
}

func (e *mapEncoder) finish(b *buffers) *column.Vector {
	kids := []*column.Vector{e.key.finish(b), e.elem.finish(b)}
	return e.finishOver(b, column.NewNested(e.node.typ.Elem(), kids[0].Len, kids, nil))
}

// keyOrder returns how the keys of a map compare, or nil for a type that cannot be a key.
func keyOrder(key *node) func(a, b address) int {
	t := key.goType
	switch {
	case key.form == formString:
		return func(a, b address) int { return cmp.Compare(*at[string](a), *at[string](b)) }
	case key.form == formByteArray:
		return func(a, b address) int { return bytes.Compare(a.bytes(t.Len()), b.bytes(t.Len())) }
	case key.form == formFixed && key.typ.IsSigned():
		return func(a, b address) int { return cmp.Compare(a.value(t).Int(), b.value(t).Int()) }
	case key.form == formFixed && key.typ.IsUnsigned():
		return func(a, b address) int { return cmp.Compare(a.value(t).Uint(), b.value(t).Uint()) }
	}
	return nil
}

// slotBytes returns what each value of a type takes in a vector, even if it is null.
func slotBytes(t *column.Type) int {
	const offsetBytes = 4
	switch {
	case t.Kind == column.Array:
		return int(t.Size) * slotBytes(t.Elem())
	case t.Kind == column.Struct:
		total := 0
		for _, f := range t.Fields {
			total += slotBytes(f.Type)
		}
		return total
	case t.Width() > 0:
		return t.Width()
	}
	return offsetBytes
}
