package jsonio

import (
	"context"
	"errors"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
)

// absent takes the place of a token for a key that an object lacks.
const absent = -1

var errTooSparse = errs.New(errs.Data, "the record's objects lack too many of their fields to be held as structs: "+
	"lower map_inference_threshold, or name the fields to read with columns")

// builder makes vectors from a chunk's tape, one vector at a time. Its methods take the token of each row.
type builder struct {
	*chunk
	ctx   context.Context
	slots int // how many more the fields of structs may take
}

type ownedField struct {
	owner   *target
	field   int
	isExact bool
}

func newBuilder(ctx context.Context, c *chunk, records int, limits limits) *builder {
	slots := limits.batchSlots
	if records == 1 {
		slots = limits.recordSlots
	}
	if c.recentFields == nil {
		c.recentFields = make([]ownedField, len(c.keys.keys))
	}
	return &builder{chunk: c, ctx: ctx, slots: slots + len(c.tape)}
}

// columns converts records. wanted says which columns to make, and may be nil for all.
func (b *builder) columns(c *columns, records []int32, wanted []bool) ([]*column.Vector, error) {
	if len(records) > 0 && (wanted == nil || slices.Contains(wanted, true)) {
		// Strings are copied, and each value that is not a field of a struct takes a slot too.
		first, last := &b.tape[records[0]], &b.tape[records[len(records)-1]]
		if err := b.share.Grow(int(last.end-first.start) + int(last.next-records[0])*slotBytes); err != nil {
			return nil, err
		}
	}
	if !c.whole {
		return b.fields(c.target, records, wanted)
	}
	if wanted != nil && !wanted[0] {
		return nil, nil
	}
	v, err := b.vector(c.target, records)
	return []*column.Vector{v}, err
}

func (b *builder) vector(t *target, rows []int32) (*column.Vector, error) {
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	switch {
	case t.kids == nil && t.given:
		return b.cast(t.typ, rows)
	case t.kids == nil:
		return b.scalars(t.typ, rows)
	case t.typ.Kind != column.Struct:
		return b.collections(t, rows)
	}
	kids, err := b.fields(t, rows, nil)
	return column.NewNested(t.typ, len(rows), kids, b.validity(rows)), err
}

func (b *builder) isNull(index int32) bool { return index == absent || b.tape[index].kind == isNull }

func (b *builder) validity(rows []int32) (valid column.Bitmap) {
	for row, index := range rows {
		if b.isNull(index) {
			valid = withNull(valid, row, len(rows))
		}
	}
	return valid
}

func withNull(valid column.Bitmap, row, rows int) column.Bitmap {
	if valid == nil {
		valid = column.FullBitmap(rows)
	}
	valid.Clear(row)
	return valid
}

// misfit refuses a value. With a type that was inferred, this means that the file has changed since.
func (b *builder) misfit(t *token, typ *column.Type) error {
	return errs.New(errs.Data, "%s does not fit %.200s", excerpt(b.raw(t), longExcerpt), typ)
}

// fields makes a vector for each wanted field of a struct.
func (b *builder) fields(t *target, rows []int32, wanted []bool) ([]*column.Vector, error) {
	if err := b.claimFields(t, len(rows), wanted); err != nil {
		return nil, err
	}
	members := make([][]int32, len(t.kids))
	for k := range members {
		if wanted == nil || wanted[k] {
			members[k] = slices.Repeat([]int32{absent}, len(rows))
		}
	}
	if err := b.findMembers(t, rows, members); err != nil {
		return nil, err
	}
	vectors := make([]*column.Vector, len(members))
	for k := range members {
		if wanted != nil && !wanted[k] {
			continue
		}
		var err error
		vectors[k], err = b.vector(t.kids[k], members[k])
		if errors.Is(err, errTooSparse) {
			return nil, err
		}
		if err != nil {
			return nil, errs.New(errs.KindOf(err), "in %q: %w", t.typ.Fields[k].Name, err)
		}
	}
	return vectors, nil
}

// claimFields takes the slots and the memory for the wanted fields of some rows of a struct.
func (b *builder) claimFields(t *target, rows int, wanted []bool) error {
	fields := 0
	for k := range t.kids {
		if wanted == nil || wanted[k] {
			fields++
		}
	}
	b.slots -= fields * rows
	if b.slots < 0 {
		return errTooSparse
	}
	return b.share.Grow(fields * (fileio.VectorBytes + rows*slotBytes))
}

// findMembers stores the token that each row has for each field. The slice of a field that is not wanted is nil.
func (b *builder) findMembers(t *target, rows []int32, members [][]int32) error {
	tape := b.tape
	for row, index := range rows {
		if b.isNull(index) {
			continue
		}
		object := &tape[index]
		if object.kind != isObject {
			return b.misfit(object, t.typ)
		}
		for member := index + 1; member < object.next; member = tape[member].next {
			key := tape[member].key
			found := &b.recentFields[key]
			if found.owner != t {
				found.owner = t
				found.field, found.isExact = t.fieldOf(b.keys.name(key))
			}
			if found.field < 0 && !t.given {
				return errs.New(errs.Data, "the file changed while it was read: the key %.60q is new", b.keys.name(key))
			}
			if found.field < 0 || members[found.field] == nil {
				continue
			}
			if slot := &members[found.field][row]; found.isExact || *slot == absent {
				*slot = member
			}
		}
	}
	return nil
}

// collections makes lists of arrays, or maps of objects.
func (b *builder) collections(t *target, rows []int32) (*column.Vector, error) {
	want := isArray
	if t.typ.Kind == column.Map {
		want = isObject
	}
	offsets := make([]int32, len(rows)+1)
	var items []int32
	for row, index := range rows {
		if !b.isNull(index) {
			collection := &b.tape[index]
			if collection.kind != want {
				return nil, b.misfit(collection, t.typ)
			}
			for item := index + 1; item < collection.next; item = b.tape[item].next {
				items = append(items, item)
			}
		}
		offsets[row+1] = int32(len(items))
	}
	elems, err := b.vector(t.kids[0], items)
	if err == nil && want == isObject {
		elems, err = b.entries(t.typ.Elem(), items, elems)
	}
	return column.NewList(t.typ, offsets, elems, b.validity(rows)), err
}

// entries pairs the values of a map with their keys.
func (b *builder) entries(typ *column.Type, items []int32, values *column.Vector) (*column.Vector, error) {
	offsets := mem.Raw[int32](len(items) + 1)
	offsets[0] = 0
	chars := []byte{}
	for i, item := range items {
		chars = append(chars, b.keys.name(b.tape[item].key)...)
		offsets[i+1] = int32(len(chars))
	}
	keys, err := fileio.Cast(column.NewStrings(textType, offsets, chars, nil), typ.Fields[0].Type)
	return column.NewNested(typ, len(items), []*column.Vector{keys, values}, nil), err
}
