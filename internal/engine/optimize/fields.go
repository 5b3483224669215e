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
	type place struct {
		scan *plan.Scan
		at   int
	}
	structs := map[expr.ID]place{}
	anchors := map[plan.Node]bool{root: true} // their readers take columns by position
	plan.Walk(root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Scan:
			for i, c := range n.Columns() {
				if c.T.Kind == column.Struct && n.Output == len(n.Cols) {
					structs[c.ID] = place{n, i}
				}
			}
		case *plan.Union, *plan.Recursive:
			for _, in := range n.Inputs() {
				anchors[*in] = true
			}
		}
	})
	if len(structs) == 0 {
		return false
	}
	passes := func(n plan.Node, item plan.Binding) bool {
		c, ok := item.Expr.(*expr.Col)
		return ok && c.ID == item.Col.ID && !anchors[n]
	}
	plan.Walk(root, func(n plan.Node) {
		if p, ok := n.(*plan.Project); ok {
			n = &plan.Project{Items: slices.DeleteFunc(slices.Clone(p.Items), func(b plan.Binding) bool { return passes(p, b) })}
		}
		plan.Exprs(n, func(e *expr.Expr) {
			expr.Walk(*e, func(e expr.Expr) bool {
				if whole, ok := e.(*expr.Col); ok {
					delete(structs, whole.ID)
				}
				c, _ := fieldOf(e)
				return c == nil
			})
		})
	})
	type key struct {
		id    expr.ID
		field int
	}
	made, fields := map[key]*expr.Col{}, map[expr.ID][]*expr.Col{}
	replace := func(e expr.Expr) expr.Expr {
		c, i := fieldOf(e)
		if c == nil || structs[c.ID].scan == nil {
			return e
		}
		if made[key{c.ID, i}] == nil {
			scan, field := structs[c.ID].scan, o.ids.New(c.Name+"."+c.T.Fields[i].Name, e.Type())
			scan.Cols, scan.Paths = append(scan.Cols, field), append(scan.Paths, append(slices.Clip(scan.Paths[structs[c.ID].at]), i))
			scan.Output++
			made[key{c.ID, i}], fields[c.ID] = field, append(fields[c.ID], field)
		}
		return made[key{c.ID, i}]
	}
	plan.Walk(root, func(n plan.Node) { plan.Exprs(n, func(e *expr.Expr) { *e = expr.Rewrite(*e, replace) }) })
	plan.Walk(root, func(n plan.Node) {
		if p, ok := n.(*plan.Project); ok {
			for _, item := range p.Items {
				if passes(p, item) {
					p.Items = append(p.Items, plan.Keep(fields[item.Col.ID])...)
				}
			}
		}
	})
	return len(made) > 0
}
