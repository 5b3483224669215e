package column

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestListsThatShareStorageStayApart(t *testing.T) {
	base := CategoriesOf("a").Union(CategoriesOf("b"))
	left := base.Union(CategoriesOf("c", "a"))
	right := base.Union(CategoriesOf("d", "c"))
	require.Equal(t, []string{"a", "b"}, base.texts())
	require.Equal(t, []string{"a", "b", "c"}, left.texts())
	require.Equal(t, []string{"a", "b", "d", "c"}, right.texts())
	require.Equal(t, []int32{-1, 2, 3}, []int32{base.Code("c"), left.Code("c"), right.Code("c")})
	require.Same(t, base.grown, left.grown)

	left.Union(CategoriesOf("e"))
	again := base.Union(CategoriesOf("c"))
	require.Equal(t, left.texts(), again.texts())
	require.Same(t, base.grown, again.grown)
}
