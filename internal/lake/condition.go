package lake

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

// Selector lists the rows of a batch for which a condition is true. It is safe for concurrent use.
type Selector func(*column.Batch) ([]int32, error)

// Compiler binds a condition in the engine's SQL, over batches of some fields.
type Compiler func(ctx context.Context, condition string, fields []column.Field) (Selector, error)

// compiler is set while the program starts, if that links the engine.
var compiler Compiler

// RegisterCompiler is for the engine, which calls it from an init function.
func RegisterCompiler(c Compiler) { compiler = c }

// CompileCondition is how a format enforces a table's constraints. It fails in a program that has no engine.
func CompileCondition(ctx context.Context, condition string, fields []column.Field) (Selector, error) {
	if compiler == nil {
		return nil, errors.New(`that takes the SQL engine: add import _ "github.com/ursusbridge/ursusbridge/driver"`)
	}
	return compiler(ctx, condition, fields)
}
