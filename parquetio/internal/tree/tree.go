// Package tree turns a file's schema into a tree of Arrow fields, each with its levels.
package tree

import (
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/rebase"
	"github.com/ursusbridge/ursusbridge/seams"
)

// Kind is the shape of a node.
type Kind uint8

// The shapes. A list has one child, and a map one that is a struct of key and value.
// An interval is stored as a struct, whose fields are its children.
const (
	Leaf Kind = iota
	Struct
	List
	FixedList
	Map
	Interval
)

// MaxLevel is the highest level of a readable file. The reader compares levels eight to a word.
const MaxLevel = 127

// Node is one Arrow field, and where its values are.
type Node struct {
	Name     string
	Nullable bool
	Metadata arrow.Metadata
	Kind     Kind
	Children []*Node
	Def      int // the definition level from which a value is not null
	Rep      int // the number of lists around it

	Storage   arrow.DataType      // the type of its values
	Extension arrow.ExtensionType // their wrapper, if any
	Size      int32               // of a FixedList
	Sorted    bool                // of a Map
	variant   bool                // of a Struct

	// A leaf has these.
	Element *format.Element
	Column  int  // its position among the chunks of a row group
	Wraps   bool // its writer's INT96 arithmetic wraps, as Spark's does
	place   *element
	entries int64 // the most in any of its chunks

	geometry *geometry // nil unless a leaf holds WKB
	Polars   PolarsInteger

	Legacy     *rebase.Zone // its writer's zone, if its values are in Spark's legacy calendar
	UnitOption string       // what the user calls the option that picks the unit of 96-bit timestamps
	localTimes bool         // its writer's times are local, whatever the annotation says
}

// Type returns the node's Arrow type.
func (n *Node) Type() arrow.DataType {
	if n.Extension != nil {
		return n.Extension
	}
	return n.Storage
}

// Field returns the node's Arrow field.
func (n *Node) Field() arrow.Field {
	return arrow.Field{Name: n.Name, Type: n.Type(), Nullable: n.Nullable, Metadata: n.Metadata}
}

// Path returns the names from the schema's root to a leaf.
func (n *Node) Path() []string {
	var path []string
	for e := n.place; e.parent != nil; e = e.parent {
		path = append(path, e.Name)
	}
	slices.Reverse(path)
	return path
}

// Compose sets the storage type of a nested node from its children.
func (n *Node) Compose() {
	fields := make([]arrow.Field, len(n.Children))
	for i, c := range n.Children {
		fields[i] = c.Field()
	}
	switch n.Kind {
	case Struct:
		n.Storage = arrow.StructOf(fields...)
	case List:
		n.Storage = arrow.ListOfField(fields[0])
	case FixedList:
		n.Storage = arrow.FixedSizeListOfField(n.Size, fields[0])
	case Map:
		entries := n.Children[0]
		m := arrow.MapOfFields(entries.Children[0].Field(), entries.Children[1].Field())
		m.KeysSorted = n.Sorted
		n.Storage, entries.Storage = m, m.Elem()
	}
}

// Tree is a file's schema.
type Tree struct {
	Columns []*Node
	Leaves  []*Node
	Schema  *arrow.Schema
	byName  map[string][]*Node

	ArrowLeaves []*Node // the leaves of Schema
}

// Named returns the top-level columns that have a name. A file may repeat one.
func (t *Tree) Named(name string) []*Node { return t.byName[name] }

// Find follows a path through structs.
func (t *Tree) Find(path []string) (*Node, error) {
	var nodes []*Node
	if len(path) > 0 {
		nodes = t.Named(path[0])
	}
	for depth, name := range path {
		i := slices.IndexFunc(nodes, func(n *Node) bool { return n.Name == name })
		if i >= 0 && depth == len(path)-1 {
			return nodes[i], nil
		}
		if i < 0 || nodes[i].Kind != Struct {
			break
		}
		nodes = nodes[i].Children
	}
	return nil, errs.New(errs.Invalid, "there is no column %q", strings.Join(path, "."))
}

// element is a schema element among its relatives.
type element struct {
	*format.Element
	parent   *element
	children []*element
	column   int
}

type builder struct {
	rest      []format.Element
	leaves    []*Node
	int96Unit arrow.TimeUnit
	chosen    bool // the caller set int96Unit
	spark     bool
	legacy    rebase.Legacy
}

// Build reads a footer's schema. int96Unit is "s", "ms", "us" or "ns", or empty for the writer's unit.
func Build(f *format.Footer, int96Unit string) (*Tree, error) {
	b := &builder{rest: f.Schema, int96Unit: arrow.Nanosecond, legacy: rebase.Of(f)}
	b.spark = slices.ContainsFunc(f.Keys, func(k string) bool { return strings.HasPrefix(k, "org.apache.spark.") })
	if b.spark {
		b.int96Unit = arrow.Microsecond
	}
	if int96Unit != "" {
		b.chosen = true
		b.int96Unit = arrow.TimeUnit(slices.Index([]string{"s", "ms", "us", "ns"}, int96Unit))
		if b.int96Unit < 0 {
			return nil, errs.New(errs.Invalid, "the INT96 unit is %q, but must be s, ms, us or ns", int96Unit)
		}
	}
	root, err := b.link(nil, 0)
	if err != nil {
		return nil, err
	}
	if len(b.rest) > 0 {
		return nil, format.Damaged("its schema has %d elements outside its root", len(b.rest))
	}
	t := &Tree{Columns: b.fields(root, 0, 0), byName: map[string][]*Node{}}
	t.Leaves = b.leaves
	localTimes := flagsEveryTime(f)
	for _, leaf := range t.Leaves {
		leaf.localTimes = localTimes
		if leaf.Def > MaxLevel {
			return nil, errTooDeep
		}
	}
	for i, g := range f.RowGroups {
		if len(g.Chunks) != len(t.Leaves) {
			return nil, format.Damaged("row group %d has %d columns, and the schema %d", i, len(g.Chunks), len(t.Leaves))
		}
		for k, leaf := range t.Leaves {
			leaf.entries = max(leaf.entries, g.Chunks[k].Values)
		}
	}
	hint, metadata := storedSchema(f)
	metadata = merge(metadata.Keys(), metadata.Values(), b.legacy.StaleKeys()...)
	markSparkVariants(t.Columns, f)
	t.findGeometries(f)
	restoreFields(t.Columns, hint.children)
	t.ArrowLeaves = arrowLeaves(nil, t.Columns)
	fields := make([]arrow.Field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = c.Field()
		t.byName[c.Name] = append(t.byName[c.Name], c)
	}
	t.Schema = arrow.NewSchema(fields, &metadata)
	return t, nil
}

var errTooDeep = errs.New(errs.Invalid, "its schema is nested more than %d deep", seams.MaxDepth)

// link takes the next element, with its descendants, off the footer's list.
func (b *builder) link(parent *element, depth int) (*element, error) {
	if depth > 2*seams.MaxDepth+1 {
		return nil, errTooDeep
	}
	if len(b.rest) == 0 {
		return nil, format.Damaged("its schema ends inside %q", parent.Name)
	}
	e := &element{Element: &b.rest[0], parent: parent}
	b.rest = b.rest[1:]
	if e.Children > 0 || parent == nil {
		e.Type = format.Group
	}
	switch {
	case e.Children < 0, parent != nil && (e.Repetition < format.Required || e.Repetition > format.Repeated),
		e.Type < format.Group, e.Type > format.FixedLenByteArray, e.Type == format.FixedLenByteArray && e.Length <= 0:
		return nil, format.Damaged("its schema does not give %q a valid type", e.Name)
	case e.Type != format.Group:
		e.column = len(b.leaves)
		b.leaves = append(b.leaves, nil)
	}
	for range e.Children {
		child, err := b.link(e, depth+1)
		if err != nil {
			return nil, err
		}
		e.children = append(e.children, child)
	}
	return e, nil
}

func (b *builder) fields(group *element, def, rep int) []*Node {
	nodes := make([]*Node, len(group.children))
	for i, e := range group.children {
		nodes[i] = b.field(e, def, rep)
	}
	return nodes
}

// field converts an element whose parent is present at the levels def and rep.
func (b *builder) field(e *element, def, rep int) *Node {
	var n *Node
	switch e.Repetition {
	case format.Required:
		n = b.value(e, def, rep)
	case format.Optional:
		n = b.value(e, def+1, rep)
		n.Nullable = true
	default: // a bare repeated field is a list, and neither it nor its elements can be null
		n = &Node{Name: e.Name, Kind: List, Def: def, Rep: rep, Children: []*Node{b.value(e, def+1, rep+1)}}
	}
	if e.HasFieldID && e.FieldID >= 0 {
		n.Metadata = arrow.NewMetadata([]string{"PARQUET:field_id"}, []string{strconv.Itoa(int(e.FieldID))})
	}
	return n
}

// value converts an element whose own repetition is already counted in def and rep.
func (b *builder) value(e *element, def, rep int) *Node {
	n := &Node{Name: e.Name, Def: def, Rep: rep}
	if e.Type != format.Group {
		n.Element = e.Element
		n.Column = e.column
		n.place = e
		n.Wraps = b.spark
		n.Storage, n.Extension = leafType(e.Element, b.int96Unit)
		if t, ok := n.Storage.(*arrow.TimestampType); ok && e.Type == format.FixedLenByteArray && b.chosen {
			t.Unit = b.int96Unit
		}
		if t, ok := n.Storage.(*arrow.TimestampType); ok && e.Type == format.Int96 && b.spark {
			t.TimeZone = "UTC" // Spark stores only instants so, whereas other writers store local times too
		}
		n.Legacy = b.legacy.For(e.Element)
		b.leaves[e.column] = n
		return n
	}
	kind := e.Logical.Kind
	if kind != format.List && kind != format.Map || len(e.children) != 1 || e.children[0].Repetition != format.Repeated {
		n.Kind, n.Children = Struct, b.fields(e, def, rep)
		n.variant = kind == format.Variant
		return n
	}
	repeated := e.children[0]
	wrapper := len(repeated.children) == 1 && repeated.children[0].Repetition != format.Repeated
	var child *Node
	n.Kind = List
	switch {
	case kind == format.Map && len(repeated.children) == 2:
		child = &Node{Name: "entries", Kind: Struct, Def: def + 1, Rep: rep + 1}
		child.Children = b.fields(repeated, def+1, rep+1)
		// Presto and others declare keys optional. A key that is really null is an error when it is read.
		n.Kind = Map
		child.Children[0].Nullable = false
	case wrapper && (kind == format.Map || repeated.Name != "array" && repeated.Name != e.Name+"_tuple"):
		child = b.field(repeated.children[0], def+1, rep+1)
	default: // the two-level form: the repeated field is the element
		child = b.value(repeated, def+1, rep+1)
	}
	n.Children = []*Node{child}
	return n
}
