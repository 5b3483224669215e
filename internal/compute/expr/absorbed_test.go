package expr_test

import (
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

func TestALongListCostsABatchNothing(t *testing.T) {
	bigint := column.Of(column.Int64)
	x := &expr.Col{T: bigint}
	args := []expr.Expr{x}
	described := []function.Arg{{Type: bigint}}
	for i := range int64(1000) {
		v := column.Scalar(bigint, 2*i)
		args = append(args, &expr.Const{Value: v})
		described = append(described, function.Arg{Type: bigint, Const: v})
	}
	in, err := function.BindScalar(&function.Env{}, "in", described)
	if err != nil {
		t.Fatal(err)
	}
	b := &column.Batch{Cols: []*column.Vector{column.New(bigint, []int64{1, 1998, 2000}, nil)}, Len: 3}
	allocations := testing.AllocsPerRun(1, func() {
		program := expr.Compile([]*expr.Col{x}, &expr.Call{Fn: in, Args: args})
		if rows, err := program.Select(b); err != nil || len(rows) != 1 || rows[0] != 1 {
			t.Errorf("got the rows %v and the error %v", rows, err)
		}
	})
	if allocations > 100 {
		t.Errorf("a batch took %v allocations", allocations)
	}
}
