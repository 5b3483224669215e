package plan

import (
	"hash/maphash"

	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
)

// Index numbers distinct expressions in the order added. The zero value is empty.
type Index struct {
	List   []expr.Expr
	byHash map[uint64][]int
}

// Find returns the number of an expression equal to e, or -1.
func (x *Index) Find(e expr.Expr) int {
	if len(x.List) == 0 {
		return -1
	}
	return x.find(e, Hash(e))
}

func (x *Index) find(e expr.Expr, hash uint64) int {
	for _, i := range x.byHash[hash] {
		if x.List[i] == e || expr.Equal(x.List[i], e) {
			return i
		}
	}
	return -1
}

// Add returns e's number, and whether e is new.
func (x *Index) Add(e expr.Expr) (int, bool) {
	hash := Hash(e)
	if i := x.find(e, hash); i >= 0 {
		return i, false
	}
	if x.byHash == nil {
		x.byHash = map[uint64][]int{}
	}
	x.byHash[hash] = append(x.byHash[hash], len(x.List))
	x.List = append(x.List, e)
	return len(x.List) - 1, true
}

var seed = maphash.MakeSeed()

// hashMultiplier is 2^64 divided by the golden ratio. It makes a hash depend on the order of the operands.
const hashMultiplier = 0x9e3779b97f4a7c15

// Hash returns a number that expressions written alike share.
func Hash(e expr.Expr) (h uint64) {
	switch e := e.(type) {
	case *expr.Col:
		h = uint64(e.ID)
	case *expr.Call:
		h = maphash.String(seed, e.Fn.Name)
	case *expr.Const:
		if !e.Value.IsNull(0) && !expr.IsLarge(e.Value) {
			h = maphash.String(seed, e.Value.Format(0))
		}
	}
	for _, in := range e.Inputs() {
		h = (h+1)*hashMultiplier ^ Hash(in)
	}
	return h
}
