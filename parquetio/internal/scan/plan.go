package scan

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/tree"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Layout is the form of a text or binary column.
type Layout uint8

// The layouts. The first three are those of parquetio.
const (
	Offsets Layout = iota
	Views
	Native
	categorical // always a dictionary, because the schema says so
)

// Filter is parquetio's RowFilter.
type Filter struct {
	Columns []int
	Keep    func(arrow.RecordBatch) ([]int32, error)
	Discard []int
}

// field is a node of the schema as one read wants it.
type field struct {
	tree.Node
	children []*field
	layout   Layout
	leaf     int   // the first leaf below it, in Plan.leaves
	slotDef  int   // the definition level from which an entry makes a slot in this field
	padding  []int // below a fixed-size list: the slots that each lower level makes
}

// output is a column of the result: decoded from field, or if that is nil taken from the filter's input.
type output struct {
	field       *field
	filterInput int  // its position in Plan.filterFields
	discard     bool // it is returned with the null type
}

// Plan is what a read decodes from each row group.
type Plan struct {
	schema  *arrow.Schema
	outputs []output
	leaves  []*field // the filter's come first
	// copiesOut says that every value is copied into the records, which nothing here looks at again.
	copiesOut bool

	keep         func(arrow.RecordBatch) ([]int32, error) // nil without a filter
	filterSchema *arrow.Schema
	filterFields []*field
	filterLeaves int // how many of leaves are the filter's
}

// wanted is a tree of the paths that a read asks for. An empty one stands for everything below its node.
type wanted map[*tree.Node]wanted

// NewPlan resolves the columns of a read. A nil paths means all of them.
func NewPlan(t *tree.Tree, paths [][]string, layout Layout, filter *Filter) (*Plan, error) {
	if layout > Native {
		return nil, errs.New(errs.Invalid, "there is no string layout number %d", layout)
	}
	columns, want, err := project(t, paths)
	if err != nil {
		return nil, err
	}
	p := &Plan{outputs: make([]output, len(columns)), copiesOut: layout == Offsets && filter == nil}
	fields := make([]arrow.Field, len(columns))
	add := func(i int) *field {
		f := p.add(columns[i], want[columns[i]], layout, nil)
		fields[i] = f.Field()
		return f
	}
	if filter == nil {
		filter = &Filter{}
	} else if filter.Keep == nil {
		return nil, errs.New(errs.Invalid, "the row filter has no Keep function")
	}
	p.keep = filter.Keep
	for _, i := range slices.Concat(filter.Columns, filter.Discard) {
		if i < 0 || i >= len(columns) {
			return nil, errs.New(errs.Invalid, "the row filter names column %d of %d", i, len(columns))
		}
	}
	var filterColumns []arrow.Field
	for _, i := range filter.Columns {
		p.filterFields = append(p.filterFields, add(i))
		filterColumns = append(filterColumns, fields[i])
	}
	p.filterLeaves = len(p.leaves)
	for i := range columns {
		at := slices.Index(filter.Columns, i)
		switch {
		case slices.Contains(filter.Discard, i):
			p.outputs[i].discard = true
			fields[i] = arrow.Field{Name: columns[i].Name, Type: arrow.Null, Nullable: true}
		case at >= 0 && columns[i].Kind == tree.Leaf:
			p.outputs[i].filterInput = at
		default: // a nested column of the filter is decoded again, for the kept rows alone
			p.outputs[i].field = add(i)
		}
	}
	metadata := t.Schema.Metadata()
	p.schema = arrow.NewSchema(fields, &metadata)
	p.filterSchema = arrow.NewSchema(filterColumns, nil)
	return p, p.check()
}

// project returns the top-level columns that the paths start with, and what is wanted of each.
func project(t *tree.Tree, paths [][]string) ([]*tree.Node, wanted, error) {
	if paths == nil {
		return t.Columns, nil, nil
	}
	var columns []*tree.Node
	want := wanted{}
	for _, path := range paths {
		if _, err := t.Find(path); err != nil {
			return nil, nil, err
		}
		// Asking again for a name that the file repeats gives its next column.
		named := t.Named(path[0])
		node := named[0]
		if len(path) == 1 {
			unused := slices.IndexFunc(named, func(n *tree.Node) bool { return want[n] == nil })
			node = named[max(0, unused)]
		}
		if want[node] == nil {
			columns = append(columns, node)
		}
		want.insert(node, path[1:])
	}
	return columns, want, nil
}

// insert adds a path below n. Once a node is wanted whole, it stays so.
func (w wanted) insert(n *tree.Node, path []string) {
	below, seen := w[n]
	if seen && len(below) == 0 {
		return
	}
	if !seen || len(path) == 0 {
		w[n] = wanted{}
	}
	if len(path) > 0 {
		child := slices.IndexFunc(n.Children, func(c *tree.Node) bool { return c.Name == path[0] })
		w[n].insert(n.Children[child], path[1:])
	}
}

// add makes the field of a node and of its wanted children, and appends their leaves to the plan's.
func (p *Plan) add(n *tree.Node, want wanted, layout Layout, parent *field) *field {
	f := &field{Node: *n, leaf: len(p.leaves)}
	if parent != nil {
		f.placeIn(parent)
	}
	if n.Kind == tree.Leaf {
		f.applyLayout(layout)
		p.leaves = append(p.leaves, f)
		return f
	}
	if len(want) > 0 {
		f.Extension = nil // a part of its storage is no longer the extension type
	}
	if layout == Native || f.Extension != nil {
		layout = Offsets
	}
	f.Children = nil
	for _, c := range n.Children {
		if len(want) == 0 || want[c] != nil {
			child := p.add(c, want[c], layout, f)
			f.children = append(f.children, child)
			f.Children = append(f.Children, &child.Node)
		}
	}
	f.Compose()
	return f
}

// placeIn works out which entries make slots in a field, from its parent.
func (f *field) placeIn(parent *field) {
	if parent.Kind == tree.Struct || parent.Kind == tree.Interval {
		f.slotDef = parent.slotDef
		f.padding = parent.padding
		return
	}
	f.slotDef = parent.Def + 1
	if parent.Kind == tree.FixedList {
		// Arrow gives a null fixed-size list its elements all the same.
		f.padding = make([]int, f.slotDef)
		for def := range f.padding {
			f.padding[def] = min(parent.slotsAt(def)*int(parent.Size), maxEntries+1)
		}
	}
}

// slotsAt returns the number of slots that an entry of a definition level makes.
func (f *field) slotsAt(def int) int {
	switch {
	case def >= f.slotDef:
		return 1
	case f.padding != nil:
		return f.padding[def]
	}
	return 0
}

// applyLayout fits a leaf's type to the layout. An extension type fixes its own storage.
func (f *field) applyLayout(layout Layout) {
	switch t := f.Storage.(type) {
	case *arrow.DictionaryType:
		f.layout = categorical
	case *arrow.StringType, *arrow.BinaryType:
		if f.Extension == nil {
			f.layout = layout
		}
		if f.layout == Views {
			f.Storage = viewType(t)
		}
	case arrow.DecimalType:
		if layout == Native && f.Extension == nil && t.GetPrecision() <= maxDecimal64Digits {
			f.Storage = &arrow.Decimal64Type{Precision: t.GetPrecision(), Scale: t.GetScale()}
		}
	}
}

func viewType(t arrow.DataType) arrow.DataType {
	if t.ID() == arrow.STRING {
		return arrow.BinaryTypes.StringView
	}
	return arrow.BinaryTypes.BinaryView
}

const (
	// maxWidth bounds a FIXED_LEN_BYTE_ARRAY, since even its nulls take that much memory.
	maxWidth = 16 << 20

	maxDecimal64Digits  = 18
	maxDecimal256Digits = 76
)

// check refuses what the reader cannot build. Only the fields of this read count, so the others stay readable.
func (p *Plan) check() error {
	roots := slices.Clone(p.filterFields)
	for _, o := range p.outputs {
		if o.field != nil {
			roots = append(roots, o.field)
		}
	}
	var nested []arrow.Field
	for _, f := range roots {
		if err := f.check(1); err != nil {
			return err
		}
		if f.Kind != tree.Leaf {
			nested = append(nested, f.Field())
		}
	}
	return arrowbuf.CheckMaps(arrow.NewSchema(nested, nil))
}

func (f *field) check(depth int) error {
	if depth > seams.MaxDepth {
		return errs.New(errs.Invalid, "column %q is nested deeper than the limit of %d", f.Name, seams.MaxDepth)
	}
	if t, ok := f.Storage.(arrow.DecimalType); ok {
		precision, scale := t.GetPrecision(), t.GetScale()
		if precision > maxDecimal256Digits || scale < 0 || scale > precision {
			return errs.New(errs.Unsupported, "column %q: DECIMAL(%d,%d) is not supported", f.Name, precision, scale)
		}
	}
	if f.Kind != tree.Leaf && len(f.children) == 0 {
		return errs.New(errs.Unsupported, "the group %q has no fields", f.Name)
	}
	if f.Kind == tree.Leaf && f.Element.Type == format.FixedLenByteArray && f.Element.Length > maxWidth {
		width := f.Element.Length
		return errs.New(errs.Invalid, "column %q has values of %d bytes, past the limit of %d", f.Name, width, maxWidth)
	}
	for _, c := range f.children {
		if err := c.check(depth + 1); err != nil {
			return err
		}
	}
	return nil
}
