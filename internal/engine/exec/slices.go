package exec

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/pick"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// each returns the result of f for every item.
func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func pickColumns(b *column.Batch, positions []int) *column.Batch {
	return &column.Batch{Cols: pick.At(b.Cols, positions), Len: b.Len}
}

func fill(s []int32, value int32) {
	for i := range s {
		s[i] = value
	}
}

// sized returns n elements of scratch space, whose contents are arbitrary.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }
