package sql

import (
	"slices"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// uuidsAsText casts the UUIDs among compared values to VARCHAR, if one of the others is a column or an expression of
// text. A UUID then finds the row that it was stored as. Otherwise the text would be compared with its 16 bytes.
func (b *binder) uuidsAsText(at ast.Node, values []operand) []operand {
	if !slices.ContainsFunc(values, isUUID) || !slices.ContainsFunc(values, isComputedText) {
		return values
	}
	values = slices.Clone(values)
	for i, v := range values {
		if isUUID(v) {
			values[i].Expr = b.cast(at, v.Expr, column.Of(column.String), false)
		}
	}
	return values
}

func isUUID(v operand) bool { return v.Type().IsUUID() }

func isComputedText(v operand) bool {
	switch v.Type().Kind {
	case column.String, column.Categorical, column.Enum:
		return !v.literal && !v.Type().IsAnnotated()
	}
	return false
}
