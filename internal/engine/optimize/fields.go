package optimize

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// fieldOf returns the struct column and the field that e takes from it, or nil.
func fieldOf(e expr.Expr) (*expr.Col, int) {
	args := plan.Operands(e, "struct_extract")
	if len(args) != 2 || !plan.IsConst(args[1]) || isNull(args[1]) {
		return nil, 0
	}
	c, ok := args[0].(*expr.Col)
	if !ok || c.T.Kind != column.Struct {
		return nil, 0
	}
	key := args[1].(*expr.Const).Value
	position := -1
	var name string
	if key.Type.Kind == column.Int64 {
		name = c.T.Fields[column.At[int64](key, 0)-1].Name
	} else {
		name = key.Text(0)
	}
	for i, field := range c.T.Fields {
		if !strings.EqualFold(field.Name, name) {
			continue
		}
		if position >= 0 { // files are matched and pruned by name, so fields that share one are read together
			return nil, 0
		}
		position = i
	}
	if position < 0 {
		return nil, 0
	}
	return c, position
}

// pushFields has a scan read just the fields of a struct, when nothing needs it whole. Each round goes one
// level deeper.
func (o *optimizer) pushFields(root plan.Node) {
	for o.pushFieldsOnce(root) {
	}
}

func (o *optimizer) pushFieldsOnce(root plan.Node) bool {
	p := &fieldPusher{
		ids:        &o.ids,
		structs:    map[expr.ID]scanColumn{},
		byPosition: map[plan.Node]bool{root: true},
	}
	plan.Walk(root, p.findStructs)
	if len(p.structs) == 0 {
		return false
	}
	plan.Walk(root, p.dropWholeUses)
	p.made = map[structField]*expr.Col{}
	p.fields = map[expr.ID][]*expr.Col{}
	plan.Walk(root, func(n plan.Node) {
		plan.Exprs(n, func(e *expr.Expr) { *e = expr.Rewrite(*e, p.replace) })
	})
	plan.Walk(root, p.passFields)
	return len(p.made) > 0
}

// fieldPusher is the state of one round of pushFields.
type fieldPusher struct {
	ids        *plan.IDs
	structs    map[expr.ID]scanColumn // the struct columns that may be read by field
	byPosition map[plan.Node]bool     // the operators whose readers take columns by position
	made       map[structField]*expr.Col
	fields     map[expr.ID][]*expr.Col // the values of made for each struct, in order
}

type scanColumn struct {
	scan *plan.Scan
	at   int
}

type structField struct {
	id    expr.ID
	field int
}

func (p *fieldPusher) findStructs(node plan.Node) {
	switch n := node.(type) {
	case *plan.Scan:
		for i, c := range n.Columns() {
			if c.T.Kind == column.Struct && n.Output == len(n.Cols) {
				p.structs[c.ID] = scanColumn{n, i}
			}
		}
	case *plan.Union, *plan.Recursive:
		for _, in := range n.Inputs() {
			p.byPosition[*in] = true
		}
	}
}

// passes reports whether an item only hands a column on, in a projection that may gain other columns.
func (p *fieldPusher) passes(n *plan.Project, item plan.Binding) bool {
	c, ok := item.Expr.(*expr.Col)
	return ok && c.ID == item.Col.ID && !p.byPosition[n]
}

// dropWholeUses forgets the structs that an operator uses for more than to take a field.
func (p *fieldPusher) dropWholeUses(n plan.Node) {
	if project, ok := n.(*plan.Project); ok {
		passed := func(b plan.Binding) bool { return p.passes(project, b) }
		n = &plan.Project{Items: slices.DeleteFunc(slices.Clone(project.Items), passed)}
	}
	plan.Exprs(n, func(e *expr.Expr) {
		expr.Walk(*e, func(e expr.Expr) bool {
			if whole, ok := e.(*expr.Col); ok {
				delete(p.structs, whole.ID)
			}
			c, _ := fieldOf(e)
			return c == nil
		})
	})
}

// replace returns a column of the scan in place of an expression that takes a field.
func (p *fieldPusher) replace(e expr.Expr) expr.Expr {
	c, i := fieldOf(e)
	if c == nil {
		return e
	}
	from, ok := p.structs[c.ID]
	if !ok {
		return e
	}
	key := structField{c.ID, i}
	if p.made[key] == nil {
		field := p.ids.New(c.Name+"."+c.T.Fields[i].Name, e.Type())
		scan := from.scan
		scan.Cols = append(scan.Cols, field)
		scan.Paths = append(scan.Paths, append(slices.Clip(scan.Paths[from.at]), i))
		scan.Output++
		p.made[key] = field
		p.fields[c.ID] = append(p.fields[c.ID], field)
	}
	return p.made[key]
}

// passFields has a projection that hands a struct on do the same for its new fields.
func (p *fieldPusher) passFields(n plan.Node) {
	project, ok := n.(*plan.Project)
	if !ok {
		return
	}
	for _, item := range project.Items {
		if p.passes(project, item) {
			project.Items = append(project.Items, plan.Keep(p.fields[item.Col.ID])...)
		}
	}
}
