package structs

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// wrapperDecoder is for a pointer or a sql.Null that gets a value.
func wrapperDecoder(n *node, t *column.Type) (decoder, error) {
	decodeElem, err := valueDecoder(n.elem, t)
	if n.form == formNull {
		return func(v *column.Vector, i int, to address) error {
			*at[bool](to.plus(n.offset)) = true
			return decodeElem(v, i, to)
		}, err
	}
	elemType := n.goType.Elem()
	return func(v *column.Vector, i int, to address) error {
		target := allocate(elemType)
		*at[address](to) = target
		return decodeElem(v, i, target)
	}, err
}

// embeddedDecoder is for a field behind an embedded pointer, which stays nil if all of its columns are null.
func embeddedDecoder(n *node, t *column.Type) (decoder, error) {
	decodeField, err := newDecoder(n.elem, t)
	return func(v *column.Vector, i int, to address) error {
		target := at[address](to)
		if target.isNil() {
			if v.IsNull(i) {
				return nil
			}
			*target = allocate(n.goType.Elem())
		}
		return decodeField(v, i, target.plus(n.offset))
	}, err
}

func listDecoder(n *node, t *column.Type) (decoder, error) {
	decodeElem, err := newDecoder(n.elem, t.Elem())
	stride := n.goType.Elem().Size()
	return func(v *column.Vector, i int, to address) error {
		elems, lo, hi := v.Span(i)
		first := to
		if n.form == formSlice {
			slice := reflect.MakeSlice(n.goType, hi-lo, hi-lo)
			to.value(n.goType).Set(slice)
			first = firstElement(slice)
		} else if hi-lo != n.goType.Len() {
			return n.fail(errs.Data, "%s cannot hold a list of %d", n.goType, hi-lo)
		}
		for k := range hi - lo {
			if err := decodeElem(elems, lo+k, first.plus(uintptr(k)*stride)); err != nil {
				return err
			}
		}
		return nil
	}, err
}

func mapDecoder(n *node, t *column.Type) (decoder, error) {
	decodeKey, keyErr := newDecoder(n.key, t.Elem().Fields[0].Type)
	decodeElem, elemErr := newDecoder(n.elem, t.Elem().Fields[1].Type)
	keyType, elemType := n.goType.Key(), n.goType.Elem()
	key, elem := allocate(keyType), allocate(elemType)
	return func(v *column.Vector, i int, to address) error {
		entries, lo, hi := v.Span(i)
		keys, elems := entries.Kids[0], entries.Kids[1]
		m := reflect.MakeMapWithSize(n.goType, hi-lo)
		to.value(n.goType).Set(m)
		for k := lo; k < hi; k++ {
			elem.value(elemType).SetZero()
			if err := cmp.Or(decodeKey(keys, k, key), decodeElem(elems, k, elem)); err != nil {
				return err
			}
			m.SetMapIndex(key.value(keyType), elem.value(elemType))
			if m.Len() <= k-lo {
				return n.fail(errs.Data, "the map has the key %.80s twice", keys.Format(k))
			}
		}
		return nil
	}, cmp.Or(keyErr, elemErr)
}

func structDecoder(n *node, t *column.Type) (decoder, error) {
	names := make([]string, len(t.Fields))
	for k, f := range t.Fields {
		names[k] = f.Name
	}
	positions, err := n.findColumns(names)
	if err != nil {
		return nil, err
	}
	decoders := make([]decoder, len(n.members))
	for k, m := range n.members {
		decoders[k], err = newDecoder(m.node, t.Fields[positions[k]].Type)
		if err != nil {
			return nil, err
		}
	}
	embedsPointer := slices.ContainsFunc(n.members, func(m member) bool { return m.form == formEmbedded })
	return func(v *column.Vector, i int, to address) error {
		if v.Layout == column.Const {
			v, i = v.Base, 0
		}
		for k, m := range n.members {
			if err := decoders[k](v.Kids[positions[k]], i, to.plus(m.start)); err != nil {
				return err
			}
		}
		if !embedsPointer {
			return nil
		}
		// A null was passed over while its embedded pointer was nil, but a later column may have set that pointer.
		for k, m := range n.members {
			if kid := v.Kids[positions[k]]; kid.IsNull(i) {
				if err := decoders[k](kid, i, to.plus(m.start)); err != nil {
					return err
				}
			}
		}
		return nil
	}, nil
}
