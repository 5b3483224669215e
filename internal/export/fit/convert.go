package fit

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// ErrColumns marks the refusal of a column or a field that only one side has.
var ErrColumns = errors.New("the columns differ")

// Options say what a Converter may do besides converting between types that differ only in range or precision.
type Options struct {
	// FillMissing gives nulls to the columns and struct fields that the source lacks.
	FillMissing bool
	// Defaults has, by position, one row for a column that the source may always lack.
	Defaults map[int]*column.Vector
	// Plain turns what a table format has no type for into text, or into its storage.
	Plain bool
}

// Converter gives the batches of one source the columns of a destination, in order.
type Converter struct {
	from, to []column.Field
	children []child
	rows     int64
}

// conversion gives values another type, or says which would change. Nil stands for one that column.Conform makes.
type conversion func(*column.Vector) (*column.Vector, *misfit)

// child says where a column or a struct's field gets its values.
type child struct {
	source   int // or -1
	convert  conversion
	constant *column.Vector // one row, if there is no source
}

// misfit is a value that the destination cannot take.
type misfit struct {
	row  int // of the vector that was being looked at
	kind errs.Kind
	why  string
}

func lost(v *column.Vector, row int, to *column.Type) *misfit {
	why := fmt.Sprintf("the %.200s %.200s does not fit %.200s without loss", v.Type, v.Format(row), to)
	return &misfit{row: row, kind: errs.Data, why: why}
}

// NewConverter matches columns by name, and refuses those whose types do not suit each other.
func NewConverter(from, to []column.Field, opts Options) (*Converter, error) {
	children, err := opts.planFields(from, to, "")
	return &Converter{from: from, to: to, children: children}, err
}

// Convert converts the next batch. It refuses a value that would change, and a null where the destination has NotNull.
func (c *Converter) Convert(b *column.Batch) (*column.Batch, error) {
	out := &column.Batch{Cols: make([]*column.Vector, len(c.to)), Len: b.Len}
	b = column.Conform(b, c.from)
	for i, ch := range c.children {
		v, bad := ch.values(b.Len, func(at int) *column.Vector { return b.Cols[at] })
		if bad == nil {
			out.Cols[i] = v
			bad = findNull(v, c.to[i], nil)
		}
		if bad != nil {
			return nil, errs.New(bad.kind, "column %q, row %d: %s", c.to[i].Name, c.rows+int64(bad.row), bad.why)
		}
	}
	c.rows += int64(b.Len)
	return column.Conform(out, c.to), nil
}

func (ch child) values(rows int, source func(at int) *column.Vector) (*column.Vector, *misfit) {
	switch {
	case ch.source < 0:
		return ch.constant.Repeat(0, rows).Expand(), nil
	case ch.convert == nil:
		return source(ch.source), nil
	}
	return ch.convert(source(ch.source).Expand())
}

// planFields plans the columns of a table or the fields of a struct. prefix is the path that leads to them.
func (o Options) planFields(from, to []column.Field, prefix string) ([]child, error) {
	positions, err := match(from, to, prefix)
	if err != nil {
		return nil, err
	}
	defaults := o.Defaults
	o.Defaults = nil
	children := slices.Repeat([]child{{source: -1}}, len(to))
	for i, at := range positions {
		if at < 0 {
			return nil, errs.New(errs.Invalid, "%w: %q is missing there", ErrColumns, prefix+from[i].Name)
		}
		children[at].source = i
		children[at].convert, err = o.plan(from[i].Type, to[at].Type, prefix+to[at].Name)
		if err != nil {
			return nil, err
		}
	}
	for i, f := range to {
		switch {
		case children[i].source >= 0:
		case defaults[i] != nil:
			children[i].constant = defaults[i]
		case o.FillMissing:
			children[i].constant = column.Nulls(f.Type, 1)
		default:
			return nil, errs.New(errs.Invalid, "%w: %q is missing here", ErrColumns, prefix+f.Name)
		}
	}
	return children, nil
}

func (o Options) plan(from, to *column.Type, path string) (conversion, error) {
	switch {
	case from.Equal(to):
		return nil, nil
	case from.Kind == column.Null:
		return nullsOnly(to), nil
	case !isLeaf(from) && !isLeaf(to) && from.Kind == column.Struct && to.Kind == column.Struct:
		return o.planStruct(from, to, path)
	case !isLeaf(from) && !isLeaf(to) && sameNesting(from, to):
		return o.planList(from, to, path)
	}
	if convert := o.planLeaf(from, to); convert != nil {
		return convert, nil
	}
	if o.Plain && from.IsAnnotated() && !to.IsAnnotated() && !from.IsGeometry() && !from.IsVariant() {
		return o.planStorage(from, to, path)
	}
	// A column without a single value is boolean in R and float64 in pandas, whatever it was meant to hold.
	if !from.IsAnnotated() && (from.Kind == column.Bool || from.Kind == column.Float64) {
		return nullsOnly(to), nil
	}
	return nil, errs.New(errs.Invalid, "column %q is %.1000s there and %.1000s here", path, to, from)
}

func nullsOnly(to *column.Type) conversion {
	return func(v *column.Vector) (*column.Vector, *misfit) {
		for row := 0; v.Type.Kind != column.Null && row < v.Len; row++ {
			if !v.IsNull(row) {
				return nil, lost(v, row, to)
			}
		}
		return column.Nulls(to, v.Len), nil
	}
}

func (o Options) planStorage(from, to *column.Type, path string) (conversion, error) {
	storage := from.Storage()
	convert, err := o.plan(storage, to, path)
	return func(v *column.Vector) (*column.Vector, *misfit) {
		if convert == nil {
			return v.As(storage), nil
		}
		return convert(v.As(storage))
	}, err
}

func (o Options) planStruct(from, to *column.Type, path string) (conversion, error) {
	children, err := o.planFields(from.Fields, to.Fields, path+".")
	return func(v *column.Vector) (*column.Vector, *misfit) {
		kids := make([]*column.Vector, len(children))
		for i, ch := range children {
			var bad *misfit
			kids[i], bad = ch.values(v.Len, v.Field)
			if bad != nil {
				return nil, bad
			}
		}
		return column.NewNested(to, v.Len, kids, v.Valid), nil
	}, err
}

// planList plans the conversion between two maps, or among lists and arrays.
func (o Options) planList(from, to *column.Type, path string) (conversion, error) {
	renamed := childrenNamedAs(from, to)
	convert, err := o.plan(renamed.Elem(), to.Elem(), path+"[]")
	return func(v *column.Vector) (*column.Vector, *misfit) {
		offsets, elements, bad := elementsOf(v, to)
		if bad != nil {
			return nil, bad
		}
		if convert != nil {
			elements, bad = convert(elements.Expand())
		}
		if bad != nil {
			bad.row = sort.Search(v.Len, func(row int) bool { return int(offsets[row+1]) > bad.row })
			return nil, bad
		}
		if to.Kind == column.Array {
			return column.NewNested(to, v.Len, []*column.Vector{elements}, v.Valid), nil
		}
		return column.NewList(to, offsets, elements, v.Valid), nil
	}, err
}

// elementsOf gathers the elements that rows show, as a list or an array of another type lays them out.
func elementsOf(v *column.Vector, to *column.Type) (offsets []int32, elements *column.Vector, bad *misfit) {
	offsets = make([]int32, v.Len+1)
	rows := make([]int32, 0, v.Len)
	for row := range v.Len {
		_, lo, hi := v.Span(row)
		switch {
		case v.IsNull(row) && to.Kind == column.Array:
			rows = append(rows, slices.Repeat([]int32{-1}, int(to.Size))...)
		case v.IsNull(row):
		case to.Kind == column.Array && hi-lo != int(to.Size):
			return nil, nil, lost(v, row, to)
		default:
			for i := lo; i < hi; i++ {
				rows = append(rows, int32(i))
			}
		}
		offsets[row+1] = int32(len(rows))
	}
	return offsets, v.Kids[0].TakeOrNull(rows), nil
}

// findNull looks for a null where a field, or one inside it, has NotNull. Only the rows in shown count.
func findNull(v *column.Vector, f column.Field, shown column.Bitmap) *misfit {
	for row := 0; f.NotNull && v.Valid != nil && row < v.Len; row++ {
		if v.IsNull(row) && shown.Has(row) {
			return &misfit{row: row, kind: errs.Constraint, why: fmt.Sprintf("%q is NOT NULL, but this is a null", f.Name)}
		}
	}
	if isLeaf(f.Type) || !slices.ContainsFunc(f.Type.Fields, forbidsNulls) {
		return nil
	}
	v = v.Expand()
	shown = column.And(shown, v.Valid, v.Len)
	if f.Type.Kind != column.Struct {
		return findNullElement(v, f.Type.Fields[0], shown)
	}
	for i, kid := range f.Type.Fields {
		if bad := findNull(v.Kids[i], kid, shown); bad != nil {
			return bad
		}
	}
	return nil
}

func findNullElement(v *column.Vector, element column.Field, shown column.Bitmap) *misfit {
	inside := column.NewBitmap(v.Kids[0].Len)
	for row := range v.Len {
		_, lo, hi := v.Span(row)
		for i := lo; i < hi && shown.Has(row); i++ {
			inside.Set(i)
		}
	}
	bad := findNull(v.Kids[0], element, inside)
	if bad != nil {
		bad.row = sort.Search(v.Len, func(row int) bool {
			_, _, end := v.Span(row)
			return end > bad.row
		})
	}
	return bad
}

func forbidsNulls(f column.Field) bool {
	return f.NotNull || slices.ContainsFunc(f.Type.Fields, forbidsNulls)
}
