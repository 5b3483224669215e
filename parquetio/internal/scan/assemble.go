package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/base/simd"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/pool"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// shape is the slots of one field in a batch.
type shape struct {
	length, nulls int
	valid         []byte // nil without nulls
	nullable      bool   // if not, its nulls lie under a null parent and need no bitmap
}

// data makes an array of the shape from its other buffers.
func (sh shape) data(t arrow.DataType, children []arrow.ArrayData, buffers ...[]byte) *array.Data {
	wrapped := make([]*memory.Buffer, 1+len(buffers))
	nulls := 0
	if sh.valid != nil && sh.nullable {
		wrapped[0] = seams.Inert(sh.valid)
		nulls = sh.nulls
	}
	for i, b := range buffers {
		wrapped[1+i] = seams.Inert(b[:len(b):len(b)])
	}
	return array.NewData(t, sh.length, wrapped, children, nulls, 0)
}

// shapeOf takes the definition level of each slot of a field.
func shapeOf(defs []uint8, f *field) shape {
	sh := shape{length: len(defs), nulls: len(defs) - simd.CountAtLeast(defs, f.Def), nullable: f.Nullable}
	if sh.nulls > 0 {
		sh.valid = bitmapAtLeast(defs, f.Def)
	}
	return sh
}

// shape finds the slots of the leaf's own field, or of one around it, from the batch's levels.
func (c *leaf) shape(f *field) (shape, error) {
	switch {
	case c.valid != nil && f.Def > 0 && c.present < c.entries:
		return shape{length: c.entries, nulls: c.entries - c.present, valid: c.valid, nullable: f.Nullable}, nil
	case c.defs == nil, f.Rep == c.Rep && c.Rep > 0 && c.present == c.entries:
		return shape{length: c.entries}, nil
	case f.Rep == c.Rep && (f.Rep == 0 || simd.CountAtLeast(c.defs, f.slotDef) == len(c.defs)): // each entry is a slot
		return shapeOf(c.defs, f), nil
	case f.padding != nil:
		defs, _, err := c.padded(f)
		return shapeOf(defs, f), err
	}
	defs, offsets := c.slots(f)
	defer pool.Put(defs)
	defer pool.Put(offsets)
	return shapeOf(defs, f), nil
}

// list is shape for a list or a map, with the offsets of its elements.
func (c *leaf) list(f *field) (shape, []int32, error) {
	if f.padding != nil {
		defs, offsets, err := c.padded(f)
		return shapeOf(defs, f), offsets, err
	}
	defs, offsets := c.slots(f)
	defer pool.Put(defs)
	defer pool.Put(offsets)
	exact := mem.Raw[int32](len(offsets))
	copy(exact, offsets)
	return shapeOf(defs, f), exact, nil
}

// slots gives the level and the offset of each slot of a field, in buffers of the pool.
func (c *leaf) slots(f *field) (defs []uint8, offsets []int32) {
	defs = pool.Get[uint8](len(c.defs))
	offsets = pool.Get[int32](len(c.defs) + 1)
	n, elements := simd.ListSlots(defs, offsets, c.defs, c.reps, simd.ListLevels{
		SlotDef: uint8(f.slotDef), SlotRep: uint8(f.Rep),
		ElementDef: uint8(f.Def + 1), ElementRep: uint8(f.Rep + 1),
	})
	offsets[n] = int32(elements)
	return defs[:n], offsets[:n+1]
}

// padded gives the level and the offset of each slot of a field below a fixed-size list.
func (c *leaf) padded(f *field) (defs []uint8, offsets []int32, err error) {
	elements := 0
	counted := len(c.defs) // the slots that the meter knows of
	for i, def := range c.defs {
		if int(c.reps[i]) <= f.Rep {
			n := f.slotsAt(int(def))
			if len(defs)+n > min(c.limit/entryBytes, maxEntries) {
				return nil, nil, errTooBig
			}
			if len(defs)+n > counted {
				more := max(len(defs)+n-counted, blockEntries)
				if err := c.memory.build(more * c.listEntryBytes()); err != nil {
					return nil, nil, err
				}
				counted += more
			}
			for range n {
				defs = append(defs, def)
				if f.Kind != tree.Leaf {
					offsets = append(offsets, int32(elements))
				}
			}
		}
		elements += one(int(c.reps[i]) <= f.Rep+1 && int(def) > f.Def)
	}
	return defs, append(offsets, int32(elements)), nil
}

var errSiblings = format.Damaged("the fields of a nested column disagree about its shape")

// assemble builds a field's array from leaves that have read a batch.
func assemble(f *field, leaves []*leaf) (*array.Data, error) {
	c := leaves[f.leaf]
	if f.Kind == tree.Leaf {
		return c.data, nil
	}
	children := make([]arrow.ArrayData, len(f.children))
	for i, child := range f.children {
		data, err := assemble(child, leaves)
		if err != nil {
			return nil, err
		}
		children[i] = data
		if children[i].Len() != children[0].Len() {
			return nil, errSiblings
		}
	}
	if f.Kind == tree.Interval {
		return assembleInterval(f, c, children)
	}
	if f.Kind == tree.Struct {
		sh, err := c.shape(f)
		if err == nil && sh.length != children[0].Len() {
			err = errSiblings
		}
		return sh.data(f.Type(), children), err
	}
	sh, offsets, err := c.list(f)
	switch {
	case err != nil:
		return nil, err
	case f.Kind == tree.FixedList:
		return sh.data(f.Type(), children), checkSizes(f, sh, offsets, children[0].Len())
	case int(offsets[sh.length]) != children[0].Len() || offsets[0] != 0:
		return nil, errSiblings
	case f.Kind == tree.Map:
		err = checkKeys(f.children[0].children[0], leaves)
	}
	return sh.data(f.Type(), children, mem.Bytes(offsets)), err
}

// checkSizes verifies that each fixed-size list that is not null has the size of its type.
func checkSizes(f *field, sh shape, offsets []int32, elements int) error {
	for i := range sh.length {
		if n := offsets[i+1] - offsets[i]; n != f.Size && (sh.valid == nil || isSet(sh.valid, i) == 1) {
			return errs.New(errs.Data, "a list has %d elements, but the stored schema says that each has %d", n, f.Size)
		}
	}
	if elements != sh.length*int(f.Size) {
		return errSiblings
	}
	return nil
}

// checkKeys refuses a null key, which a file can hold if it declares its keys optional.
func checkKeys(key *field, leaves []*leaf) error {
	defs := leaves[key.leaf].defs
	optional := key.Def > key.slotDef
	if optional && simd.CountAtLeast(defs, key.slotDef) != simd.CountAtLeast(defs, key.Def) {
		return errs.New(errs.Data, "a map has a null key")
	}
	return nil
}
