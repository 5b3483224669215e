package sql

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/sqlc-dev/darkwing/ast"
)

// unusedRuns is the error of a parse whose tree has no place for some lifted runs, and so lacks their items. The tokens
// cannot tell the list of a PIVOT from that of an IN operator, for one. Such runs must be left to the parser.
type unusedRuns struct{ offsets map[int]bool }

func (e *unusedRuns) Error() string {
	return fmt.Sprintf("internal error: %d lists of literals have no place in the syntax tree", len(e.offsets))
}

// restoreRuns puts the lifted items into the tree, after the first of their run, so that the binder sees whole lists.
func restoreRuns(stmts []ast.Stmt, runs []run) error {
	if runs == nil {
		return nil
	}
	r := &restorer{lifted: map[int][][]ast.Expr{}, unused: map[int]bool{}, seen: map[any]bool{}}
	for _, run := range runs {
		r.lifted[run.offset()] = run.items[1:]
		r.unused[run.offset()] = true
	}
	r.walk(reflect.ValueOf(stmts))
	if len(r.unused) > 0 {
		return &unusedRuns{r.unused}
	}
	return nil
}

// restorer walks a syntax tree to put the lifted items back.
type restorer struct {
	lifted map[int][][]ast.Expr // by the offset of the item that they follow
	unused map[int]bool         // the offsets that the walk has not come to
	seen   map[any]bool         // the parser shares nodes, such as the operand of a CASE
}

// walk restores the runs in every node below v. It uses reflection because the nodes' Children methods leave some out.
func (r *restorer) walk(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		r.walk(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			r.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			// The parser merges the keys of GROUP BY that look alike, as a IN (1) and a IN (1, 2, 3, 4) do once lifted.
			// A run inside a key therefore stays unused.
			if v.Type().Field(i).Name != "GroupExpressions" {
				r.walk(v.Field(i))
			}
		}
	case reflect.Pointer:
		if v.IsNil() || !v.CanInterface() || r.seen[v.Interface()] {
			return
		}
		r.seen[v.Interface()] = true
		r.walk(v.Elem())
		r.restore(v.Interface())
	}
}

// after returns the items that were lifted from behind an expression, if any were.
func (r *restorer) after(first ast.Expr) [][]ast.Expr {
	delete(r.unused, first.Pos())
	return r.lifted[first.Pos()]
}

func (r *restorer) restore(node any) {
	switch n := node.(type) {
	case *ast.OperatorExpression:
		if n.Type == ast.CompareIn && len(n.Operands) == 2 {
			n.Operands = slices.Concat(n.Operands, slices.Concat(r.after(n.Operands[1])...))
		}
	case *ast.ExpressionListRef:
		var rows [][]ast.Expr
		for _, row := range n.Values {
			rows = append(rows, row)
			if len(row) > 0 {
				rows = append(rows, r.after(row[0])...)
			}
		}
		n.Values = rows
	case *ast.SelectNode:
		if len(n.GroupExpressions) == 0 {
			return
		}
		for _, key := range r.after(n.GroupExpressions[0]) {
			for i, set := range n.GroupSets { // a plain key belongs to every grouping set
				n.GroupSets[i] = append(set, len(n.GroupExpressions))
			}
			n.GroupExpressions = append(n.GroupExpressions, key[0])
		}
	}
}
