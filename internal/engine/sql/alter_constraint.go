package sql

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// constrained returns the positions of the columns that a constraint uses. columns is a scan of its table.
func (b *binder) constrained(at ast.Node, c constraint, columns *relation) (positions []int) {
	if c.check == "" {
		for _, name := range slices.Concat(c.key, c.indexed) {
			positions = append(positions, columns.mustFind(at, name, "the table"))
		}
		return positions
	}
	used := plan.SetOf(expr.Columns(b.storedExpr(at, "CHECK", c.check, columns)))
	for i, e := range columns.entries {
		if used.Touches(e.value) {
			positions = append(positions, i)
		}
	}
	return positions
}

func failConstrained(at ast.Node, column string, c constraint) {
	fail(at, errs.Invalid, "column %q cannot be dropped or given another type, because %s uses it", column, c.text)
}

// constraintsWithout returns the constraints that a table keeps when column i is dropped. A CHECK of that column alone
// goes with it.
func (b *binder) constraintsWithout(at ast.Node, table *Relation, columns *relation, i int) (kept []string) {
	for _, c := range b.constraintsOf(table) {
		used := b.constrained(at, c, columns)
		switch {
		case !slices.Contains(used, i):
			kept = append(kept, c.text)
		case c.check == "" || len(used) > 1:
			failConstrained(at, columns.entries[i].Name, c)
		}
	}
	return kept
}

// renameInConstraints returns a table's constraints with another name for column i.
func (b *binder) renameInConstraints(at ast.Node, table *Relation, columns *relation, i int, name string) []string {
	renamed := &relation{entries: slices.Clone(columns.entries)}
	renamed.entries[i].Name = name
	texts := slices.Clone(table.Constraints)
	for k, c := range b.constraintsOf(table) {
		if !slices.Contains(b.constrained(at, c, columns), i) {
			continue
		}
		texts[k] = renameWord(at, c.text, columns.entries[i].Name, name)
		if c.check != "" {
			refuseIf(!b.sameCheck(at, c, columns, texts[k], renamed), at, "renaming this column in "+c.text)
		}
	}
	return texts
}

// renameTableInChecks returns a table's constraints for its new name, since a CHECK may qualify columns by the old.
func (b *binder) renameTableInChecks(at ast.Node, table *Relation, columns *relation, name plan.Name) []string {
	renamed := (&relation{entries: slices.Clone(columns.entries)}).named(at, name, nil)
	texts := slices.Clone(table.Constraints)
	for k, c := range b.constraintsOf(table) {
		if c.check != "" && !b.sameCheck(at, c, columns, c.text, renamed) {
			texts[k] = renameWord(at, c.text, table.Name.Table, name.Table)
			refuseIf(!b.sameCheck(at, c, columns, texts[k], renamed), at, "renaming this table in "+c.text)
		}
	}
	return texts
}

// sameCheck reports whether a new text, over renamed columns, means what a CHECK did. It may not, since the word that
// was replaced may also have been the name of a field or a type.
func (b *binder) sameCheck(at ast.Node, c constraint, columns *relation, text string, renamed *relation) bool {
	before := b.storedExpr(at, "CHECK", c.check, columns)
	nesting := b.nesting // a refusal skips the calls of leave
	var after expr.Expr
	refusal := attempt(func() { after = b.storedExpr(at, "CHECK", strings.TrimPrefix(text, "CHECK "), renamed) })
	b.nesting = nesting
	return refusal == nil && expr.Equal(before, after)
}

// renameWord replaces a name inside the parentheses of a constraint's text, except where it is that of a function.
func renameWord(at ast.Node, text, old, name string) string {
	tokens, err := lexer.Tokenize(text)
	check(at, err)
	var out strings.Builder
	copied := 0
	opening := slices.IndexFunc(tokens, func(t token.Token) bool { return is(t, "(") })
	for i := opening; i < len(tokens)-1; i++ {
		if is(tokens[i], quote(old)) && !is(tokens[i+1], "(") {
			out.WriteString(text[copied:tokens[i].Span.Start] + quote(name))
			copied = tokens[i].Span.End
		}
	}
	return out.String() + text[copied:]
}
